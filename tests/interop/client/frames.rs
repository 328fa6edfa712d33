//! Each operation's frames, beside those of Microsoft's Go clients.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use hearthbus::*;

use crate::facts::facts_of;
use crate::proxy::{Direction, Proxy};

const OPERATIONS: [&str; 19] = [
    "send",
    "send-batch",
    "schedule",
    "receive-and-delete",
    "complete",
    "abandon",
    "dead-letter",
    "defer",
    "renew",
    "peek",
    "next-session",
    "renew-session",
    "session-state",
    "list-sessions",
    "send-events-by-key",
    "send-events-to-partition",
    "read-from-earliest",
    "read-as-owner",
    "partition-properties",
];

/// Each line is a pattern of the facts that only one side has. The file gives the reasons.
const KNOWN_DIFFERENCES: &str = include_str!("differences.txt");

fn order() -> Message {
    Message::new("body")
        .with_message_id("id")
        .with_correlation_id("correlation")
        .with_subject("subject")
        .with_to("to")
        .with_reply_to("reply")
        .with_reply_to_session_id("answers")
        .with_content_type("text/plain")
        .with_session_id("key")
        .with_partition_key("key")
        .with_time_to_live(Duration::from_secs(60))
        .with_property("qty", 2)
}

/// It does what `go/operations` does.
async fn run_ours(client: &Client, operation: &str) -> Result<()> {
    let sender = client.create_sender("plain");
    let receiver = client.create_receiver("plain");
    let sessions = client.sessions("sessions");
    let producer = client.create_producer("clicks");
    let event = Message::new("body").with_message_id("id");
    let dead_letter = Settlement::dead_letter()
        .with_reason("reason")
        .with_description("description")
        .with_property("tries", 1);
    match operation {
        "send" => sender.await?.send_message(order()).await.map(drop)?,
        "send-batch" => drop(sender.await?.send_messages([order(), order()]).await?),
        "schedule" => {
            let sender = sender.await?;
            let number = sender
                .schedule_message(order(), UNIX_EPOCH + Duration::from_secs(4_000_000_000))
                .await?;
            sender.cancel_scheduled_message(number).await?;
        }
        "receive-and-delete" => {
            client
                .create_receiver_with_mode("plain", ReceiveMode::ReceiveAndDelete)
                .await?
                .receive_message()
                .await?;
        }
        "complete" | "abandon" | "dead-letter" | "defer" | "renew" => {
            let receiver = receiver.await?;
            let message = receiver.receive_message().await?;
            match operation {
                "complete" => receiver.complete_message(&message).await?,
                "abandon" => {
                    receiver
                        .settle_message(&message, Settlement::abandon().with_property("tries", 1))
                        .await?
                }
                "dead-letter" => receiver.settle_message(&message, dead_letter).await?,
                "renew" => receiver.renew_message_lock(&message).await.map(drop)?,
                _ => {
                    receiver.defer_message(&message).await?;
                    let deferred =
                        receiver.receive_deferred_message(message.sequence_number()).await?;
                    receiver.settle_message(&deferred, dead_letter).await?;
                }
            }
        }
        "peek" => drop(receiver.await?.peek_messages(5).await?),
        "next-session" => {
            drop(sessions.await?.accept_next_session().await?.receive_message().await?)
        }
        "renew-session" => {
            sessions.await?.accept_session("key").await?.renew_session_lock().await?;
        }
        "session-state" => {
            let session = sessions.await?.accept_session("key").await?;
            session.set_session_state("state").await?;
            session.session_state().await?;
        }
        "list-sessions" => drop(sessions.await?.list_sessions().await?),
        "send-events-by-key" => {
            drop(producer.await?.send_events(vec![event.with_partition_key("key"); 2]).await?)
        }
        "send-events-to-partition" => {
            drop(producer.await?.to_partition(0)?.send_events(vec![event; 2]).await?)
        }
        "read-from-earliest" => drop(
            client
                .create_reader("clicks", 0, StartPosition::Earliest)
                .await?
                .receive_event()
                .await?,
        ),
        "read-as-owner" => {
            let options = ReaderOptions::new(StartPosition::AtSequenceNumber(0)).owner_level(3);
            client.create_reader("clicks", 0, options).await?.receive_event().await?;
        }
        "partition-properties" => drop(client.partition_properties("clicks", 0).await?),
        unknown => panic!("there is no operation {unknown}"),
    }
    Ok(())
}

fn run_theirs(connection_string: &str, operation: &str) {
    let program =
        std::env::var("HEARTHBUS_GO_OPERATIONS").expect("run this by tests/interop/run client");
    assert!(Command::new(program).args([connection_string, operation]).status().unwrap().success());
}

/// What a client sends to a fresh namespace that has one message or event in each entity.
fn record(run: impl FnOnce(&str)) -> BTreeSet<String> {
    let shop = Namespace::builder("shop").build().unwrap();
    for (name, options) in
        [("plain", QueueOptions::new()), ("sessions", QueueOptions::new().requires_session())]
    {
        shop.create_queue(name, options).unwrap();
        shop.create_sender(name).unwrap().send_message(order()).wait().unwrap();
    }
    shop.create_hub("clicks", HubOptions::new().partitions(1)).unwrap();
    shop.create_producer("clicks").unwrap().send_event(order()).wait().unwrap();
    let endpoint =
        Endpoint::amqp(&shop, EndpointOptions::new().key(AccessKey::new("root", "secret")))
            .unwrap();
    let streams = Arc::new(Mutex::new(BTreeMap::<usize, Vec<u8>>::new()));
    let recording = streams.clone();
    let proxy = Proxy::meddling(endpoint.address(), move |chunk| {
        if chunk.direction == Direction::ToBroker {
            recording.lock().unwrap().entry(chunk.connection).or_default().extend(&chunk.bytes);
        }
    });
    run(&endpoint
        .connection_string()
        .replace(&endpoint.host_and_port(), &proxy.address().to_string()));
    while !proxy.is_idle() {
        std::thread::sleep(Duration::from_millis(5));
    }
    let streams = streams.lock().unwrap();
    streams.values().flat_map(|stream| facts_of(stream, proxy.address().port())).collect()
}

/// A `*` stands for any text.
fn matches(pattern: &str, line: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == line };
    let Some(line) = line.strip_prefix(start) else { return false };
    (0..=line.len()).filter_map(|index| line.get(index..)).any(|tail| matches(rest, tail))
}

#[test]
fn frames_differ_from_gos_only_as_listed() {
    let patterns: Vec<&str> = KNOWN_DIFFERENCES
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    let mut unused: BTreeSet<&str> = patterns.iter().copied().collect();
    let mut unexplained = Vec::new();
    for operation in OPERATIONS {
        let theirs = record(|string| run_theirs(string, operation));
        let ours = record(|string| {
            run_ours(&Client::connect(string).wait().unwrap(), operation).wait().unwrap()
        });
        let shared = ours.intersection(&theirs).count();
        println!(
            "{operation}: {shared} facts are shared, of our {} and Go's {}",
            ours.len(),
            theirs.len()
        );
        let only_ours = ours.difference(&theirs).map(|fact| format!("{operation} | ours | {fact}"));
        let only_theirs = theirs.difference(&ours).map(|fact| format!("{operation} | go | {fact}"));
        for difference in only_ours.chain(only_theirs) {
            match patterns.iter().find(|pattern| matches(pattern, &difference)) {
                Some(pattern) => unused.retain(|other| other != pattern),
                None => unexplained.push(difference),
            }
        }
    }
    assert!(unexplained.is_empty(), "{}", unexplained.join("\n"));
    assert!(unused.is_empty(), "these differences are gone: {unused:#?}");
}
