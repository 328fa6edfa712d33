//! Connections that are cut and stalled.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use hearthbus::*;

use crate::proxy::{Direction, Proxy, draw};
use crate::site::*;
use crate::support::{Refusal, Task, rounds, secs};

const TIMEOUT: u64 = 1000;

fn impatient() -> ClientOptions {
    ClientOptions::new().timeout(millis(TIMEOUT))
}

/// Each connection but the first is cut, stalled or silenced in each direction, at a byte that the
/// seed chooses.
fn troubled_client(served: &Served, seed: usize) -> (Proxy, Client) {
    let proxy = Proxy::meddling(served.endpoint.address(), move |chunk| {
        let connection = chunk.connection;
        let stream = 2 * connection + usize::from(chunk.direction == Direction::ToClient);
        let draw = |question, limit| draw(seed, stream, question, limit);
        let position = draw(1, 12_000);
        if connection == 0 {
            return;
        }
        if draw(4, 6) == 0 && chunk.index_of(position / 2).is_some() {
            thread::sleep(millis(draw(5, 300) as u64));
        }
        match (draw(2, 12), chunk.index_of(position)) {
            (0, Some(index)) => chunk.bytes.truncate(index),
            (0, None) if chunk.offset > position => chunk.bytes.clear(),
            (1, Some(index)) => {
                thread::sleep(millis(draw(3, 2 * TIMEOUT as usize) as u64));
                chunk.cut_at(index);
            }
            (_, Some(index)) => chunk.cut_at(index),
            _ => {}
        }
    });
    let client = served.client_through(&proxy, impatient());
    proxy.cut();
    (proxy, client)
}

fn patiently<T>(mut call: impl FnMut() -> Result<T>) -> T {
    for _ in 0..100 {
        match call() {
            Ok(value) => return value,
            Err(error) => assert!(error.is_transient(), "{error}"),
        }
    }
    panic!("the call never succeeded");
}

fn numbered(number: usize) -> Message {
    Message::new(format!("{number:03}{}", " ".repeat(300))).with_message_id(number.to_string())
}

fn number_of(message: &Message) -> usize {
    message.message_id().parse().unwrap()
}

fn eager() -> RetryPolicy {
    RetryPolicy::new().max_retries(100).back_off(millis(1), millis(20))
}

#[test]
fn with_duplicate_detection_each_retried_send_is_stored_once() {
    for seed in 0..rounds(2) {
        let served = Served::standard();
        let (proxy, client) = troubled_client(&served, seed);
        let sender =
            patiently(|| client.create_sender("partitioned").wait()).with_retry(eager()).unwrap();
        thread::scope(|scope| {
            for first in 0..4 {
                let sender = &sender;
                scope.spawn(move || {
                    for number in (first..120).step_by(4) {
                        sender.send_message(numbered(number)).wait().unwrap();
                    }
                });
            }
        });
        let stored = served
            .shop
            .create_receiver("partitioned")
            .unwrap()
            .try_receive_messages(999)
            .wait()
            .unwrap();
        let mut numbers: Vec<usize> = stored.iter().map(|message| number_of(message)).collect();
        numbers.sort();
        assert!(numbers.into_iter().eq(0..120), "seed {seed}");
        assert!(proxy.connections() > 3, "seed {seed}");
    }
}

#[test]
fn without_a_retry_policy_no_send_is_doubled_or_falsely_acknowledged() {
    for seed in 0..rounds(2) {
        let served = Served::standard();
        let (_proxy, client) = troubled_client(&served, seed);
        let sender = patiently(|| client.create_sender("plain").wait());
        let results: Vec<_> =
            (0..100).map(|number| sender.send_message(numbered(number)).wait()).collect();
        let stored =
            served.shop.create_receiver("plain").unwrap().try_receive_messages(999).wait().unwrap();
        for (number, result) in results.iter().enumerate() {
            let copies = stored.iter().filter(|message| number_of(message) == number).count();
            match result {
                Ok(_) => assert_eq!(copies, 1, "seed {seed}, message {number}"),
                Err(error) => assert!(error.is_transient() && copies <= 1, "seed {seed}: {error}"),
            }
        }
        assert!(
            results.iter().any(Result::is_err) && results.iter().any(Result::is_ok),
            "seed {seed}"
        );
    }
}

#[test]
fn a_message_is_gone_only_if_it_was_received() {
    for seed in 0..rounds(2) {
        let served = Served::new(Tier::Unrestricted);
        served
            .shop
            .create_queue(
                "work",
                QueueOptions::new().lock_duration(secs(1)).max_delivery_count(999),
            )
            .unwrap();
        served
            .shop
            .create_sender("work")
            .unwrap()
            .send_messages((0..60).map(numbered))
            .wait()
            .unwrap();
        let (proxy, client) = troubled_client(&served, seed);
        let receiver = patiently(|| client.create_receiver("work").wait());
        let mut is_completed = BTreeMap::new();
        while served.shop.counts("work").unwrap().active() > 0 {
            for message in
                patiently(|| receiver.receive_messages_with_max_wait_time(3, millis(200)).wait())
            {
                let result = receiver.complete_message(&message).wait();
                if let Err(error) = &result {
                    assert!(
                        error.is_transient() || error.kind() == ErrorKind::MessageLockLost,
                        "{error}"
                    );
                }
                let was_completed = is_completed.insert(number_of(&message), result.is_ok());
                assert_ne!(was_completed, Some(true), "seed {seed}: a completed message came back");
            }
        }
        assert!(is_completed.into_keys().eq(0..60), "seed {seed}");
        assert!(proxy.connections() > 3, "seed {seed}");
    }
}

#[test]
fn a_reader_gets_each_event_once() {
    for seed in 0..rounds(2) {
        let served = Served::standard();
        let (proxy, client) = troubled_client(&served, seed);
        let reader = patiently(|| client.create_reader("clicks", 0, StartPosition::Latest).wait());
        proxy.cut();
        let producer = served.shop.create_producer("clicks").unwrap().to_partition(0).unwrap();
        producer.send_events((0..100).map(numbered)).wait().unwrap();
        let mut numbers = Vec::new();
        while numbers.len() < 100 {
            let events =
                patiently(|| reader.receive_events_with_max_wait_time(4, millis(200)).wait());
            numbers.extend(events.iter().map(|event| number_of(event)));
        }
        assert!(numbers.into_iter().eq(0..100), "seed {seed}");
        assert!(reader.reopen_count() > 1, "seed {seed}");
    }
}

#[test]
fn an_open_ended_receive_outlasts_an_outage_without_hammering() {
    let served = Served::standard();
    let proxy = Proxy::to(served.endpoint.address());
    let client = served.client_through(&proxy, ClientOptions::new().timeout(millis(300)));
    let receivers: Vec<_> =
        (0..10).map(|_| patiently(|| client.create_receiver("plain").wait())).collect();
    let sender = patiently(|| client.create_sender("plain").wait());
    proxy.refuse(true);
    proxy.cut();
    thread::scope(|scope| {
        for receiver in &receivers {
            scope.spawn(|| receiver.receive_message().wait().unwrap());
        }
        thread::sleep(secs(1));
        sender
            .send_message(Message::new("a"))
            .wait()
            .is(ErrorKind::ServiceCommunicationProblem, "Before that, the connection");
        let tries = proxy.connections();
        proxy.refuse(false);
        served.fill("plain", &["a"; 10]);
        assert!((3..12).contains(&tries), "{tries}");
    });
}

#[test]
fn a_silent_connection_is_replaced() {
    let served = Served::standard();
    let is_silent = Arc::new(AtomicBool::new(false));
    let silence = is_silent.clone();
    let proxy = Proxy::meddling(served.endpoint.address(), move |chunk| {
        if chunk.connection == 0 && silence.load(SeqCst) {
            chunk.bytes.clear();
        }
    });
    let client = served.client_through(&proxy, impatient());
    let sender = client.create_sender("plain").wait().unwrap();
    let reader = client.create_reader("clicks", 0, StartPosition::Latest).wait().unwrap();
    // A broker that answers its probes may be idle for any time.
    assert!(reader.receive_events_with_max_wait_time(1, millis(3500)).wait().unwrap().is_empty());
    assert_eq!(proxy.connections(), 1);
    is_silent.store(true, SeqCst);
    sender
        .send_message(Message::new("a"))
        .wait()
        .is(ErrorKind::ServiceTimeout, "no answer within 1s");
    let producer = served.shop.create_producer("clicks").unwrap().to_partition(0).unwrap();
    producer.send_event(Message::new("b")).wait().unwrap();
    assert_eq!(texts(&read(&reader, 1)), ["b"]);
    sender.send_message(Message::new("c")).wait().unwrap();
}

#[test]
fn a_settlement_waits_for_its_answer() {
    let (served, proxy, receiver) = through_proxy(ReceiveMode::PeekLock);
    served.fill("plain", &["a"]);
    let message = next(&receiver);
    proxy.hold(true);
    let mut completion = Task::waiting(receiver.complete_message(&message));
    eventually("the broker has completed it", || {
        served.shop.counts("plain").unwrap().active() == 0
    });
    assert!(completion.poll().is_none());
    proxy.cut();
    proxy.hold(false);
    let mut result = None;
    eventually("the call ends", || {
        result = completion.poll();
        result.is_some()
    });
    result.unwrap().is(ErrorKind::MessageLockLost, "may have settled the message");
}

#[test]
fn a_lock_can_be_used_after_a_cut() {
    let (served, proxy, receiver) = through_proxy(ReceiveMode::PeekLock);
    served.fill("plain", &["a"]);
    let message = next(&receiver);
    proxy.cut();
    receiver.renew_message_lock(&message).wait().unwrap();
    receiver.complete_message(&message).wait().unwrap();
    assert_eq!(served.shop.counts("plain").unwrap().active(), 0);
}

#[test]
fn a_cut_loses_a_session() {
    let served = Served::standard();
    let proxy = Proxy::to(served.endpoint.address());
    let sessions =
        served.client_through(&proxy, ClientOptions::new()).sessions("sessions").wait().unwrap();
    let session = sessions.accept_session("a").wait().unwrap();
    proxy.cut();
    session.receive_message().wait().is(ErrorKind::SessionLockLost, "the connection");
    session.renew_session_lock().wait().is(ErrorKind::SessionLockLost, "the connection");
    session.close().wait().unwrap();
    eventually("it can be accepted again", || sessions.accept_session("a").wait().is_ok());
}

#[test]
fn a_processor_that_is_cut_off_says_so() {
    let served = Served::standard();
    let proxy = Proxy::to(served.endpoint.address());
    let client = served.client_through(&proxy, ClientOptions::new().timeout(millis(1000)));
    let options = ProcessorOptions::new().update_interval(millis(200));
    let options = options.checkpoint_store(std::sync::Arc::new(OwnStore::default()));
    let mut processor = client.create_processor("clicks", options).wait().unwrap();
    eventually("it owns both partitions", || {
        processor.try_receive_events(1).wait().unwrap();
        processor.owned_partitions().len() == 2
    });
    proxy.refuse(true);
    proxy.cut();
    let read = processor.receive_events_with_max_wait_time(1, millis(5000)).wait();
    assert!(read.unwrap_err().is_transient());
}

#[test]
fn a_settlement_that_runs_out_of_time_is_in_doubt() {
    let served = Served::standard();
    let proxy = Proxy::to(served.endpoint.address());
    let client = served.client_through(&proxy, ClientOptions::new().timeout(millis(1000)));
    let receiver = client.create_receiver("plain").wait().unwrap();
    served.fill("plain", &["a"]);
    let message = next(&receiver);
    proxy.hold(true);
    receiver.complete_message(&message).wait().is(ErrorKind::ServiceTimeout, "may or may not");
}

#[test]
fn a_break_rolls_a_transaction_back() {
    let served = Served::standard();
    let proxy = Proxy::to(served.endpoint.address());
    let client = served.client_through(&proxy, ClientOptions::new());
    let sender = client.create_sender("plain").wait().unwrap();
    let mut transaction = client.transaction().wait().unwrap();
    transaction.send_message(&sender, Message::new("a")).wait().unwrap();
    proxy.cut();
    client.partition_count("clicks").wait().unwrap();
    let step = transaction.send_message(&sender, Message::new("b")).wait();
    step.is(ErrorKind::ServiceCommunicationProblem, "rolled back");
    transaction.commit().wait().is(ErrorKind::ServiceCommunicationProblem, "rolled back");
    assert_eq!(served.shop.counts("plain").unwrap().total(), 0);
}

#[test]
fn a_transaction_with_a_dropped_step_cannot_be_committed() {
    let served = Served::standard();
    let proxy = Proxy::to(served.endpoint.address());
    let client = served.client_through(&proxy, ClientOptions::new());
    let sender = client.create_sender("plain").wait().unwrap();
    let mut transaction = client.transaction().wait().unwrap();
    proxy.hold(true);
    drop(crate::support::Task::waiting(transaction.send_message(&sender, Message::new("a"))));
    proxy.hold(false);
    transaction.commit().wait().is(ErrorKind::ServiceCommunicationProblem, "was dropped");
    assert_eq!(served.shop.counts("plain").unwrap().total(), 0);
}
