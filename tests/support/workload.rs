//! Mixed work that says what was acknowledged, and the check of what a crash left of it.

use std::collections::BTreeSet;
use std::time::Duration;

use hearthbus::*;

/// "front" forwards to the topic "t". A worker moves its subscription "work" to "done" by
/// transactions, and its subscription "audit" keeps everything.
pub fn set_up(shop: &Namespace) -> Result<()> {
    let detecting = QueueOptions::new().duplicate_detection(Duration::from_secs(3600));
    shop.create_hub("h", HubOptions::new().partitions(1))?;
    shop.create_topic("t", TopicOptions::new())?;
    shop.create_subscription("t", "work", SubscriptionOptions::new().max_delivery_count(10_000))?;
    shop.create_subscription("t", "audit", SubscriptionOptions::new())?;
    shop.create_queue("done", QueueOptions::new())?;
    shop.create_queue("front", detecting.partitions(3).forward_to("t")).map(drop)
}

fn batch(name: &str) -> [Message; 3] {
    [0, 1, 2].map(|n| {
        Message::new(vec![n; 300]).with_message_id(format!("{name}/{n}")).with_partition_key(name)
    })
}

#[track_caller]
pub fn check_body(message: &Message) {
    let (_, position) = message.message_id().split_once('/').unwrap();
    assert_eq!(message.body(), &vec![position.parse::<u8>().unwrap(); 300]);
}

/// One step of work. `acknowledge` hears of each thing after its call has returned.
pub fn step(shop: &Namespace, name: &str, acknowledge: &mut impl FnMut(String)) -> Result<()> {
    shop.create_sender("front")?.send_messages(batch(name)).wait()?;
    acknowledge(format!("sent {name}"));
    shop.create_producer("h")?.send_events(batch(name)).wait()?;
    acknowledge(format!("appended {name}"));
    let receiver = shop.create_receiver("t/Subscriptions/work")?;
    let done = shop.create_sender("done")?;
    for message in receiver.try_receive_messages(4).wait()? {
        let mut transaction = shop.cross_entity_transaction()?;
        transaction.complete_message(&receiver, &message).wait()?;
        transaction.send_message(&done, Message::clone(&message)).wait()?;
        transaction.commit().wait()?;
        acknowledge(format!("completed {}", message.message_id()));
    }
    if name.ends_with("7") {
        shop.grow_hub("h", (shop.get_hub("h")?.partition_count() + 1).min(8)).ok();
    }
    Ok(())
}

#[track_caller]
fn in_whole_batches(ids: Vec<String>) -> BTreeSet<String> {
    let set: BTreeSet<String> = ids.iter().cloned().collect();
    assert_eq!(set.len(), ids.len(), "something is there twice");
    for (name, _) in set.iter().filter_map(|id| id.split_once('/')) {
        assert!((0..3).all(|n| set.contains(&format!("{name}/{n}"))), "{name} is there in part");
    }
    set
}

/// The ids of the messages that an entity holds, all of which must be available.
fn held(shop: &Namespace, path: &str) -> Vec<String> {
    let snapshot = shop.inspect(path).unwrap();
    assert_eq!(shop.counts(path).unwrap().total(), snapshot.available().len(), "{path}");
    snapshot.available().iter().for_each(|message| check_body(message));
    snapshot.available().iter().map(|message| message.message_id().to_owned()).collect()
}

fn event_ids(shop: &Namespace) -> Vec<String> {
    let mut ids = Vec::new();
    for partition in 0..shop.get_hub("h").unwrap().partition_count() {
        let reader = shop.create_reader("h", partition, StartPosition::Earliest).unwrap();
        let events = reader.try_receive_events(usize::MAX).wait().unwrap();
        events.iter().for_each(|event| check_body(event));
        ids.extend(events.iter().map(|event| event.message_id().to_owned()));
    }
    ids
}

pub fn check(shop: &Namespace, acknowledged: &[String]) {
    let audit = in_whole_batches(held(shop, "t/Subscriptions/audit"));
    let done = held(shop, "done");
    assert_eq!(
        in_whole_batches([held(shop, "t/Subscriptions/work"), done.clone()].concat()),
        audit
    );
    assert!(held(shop, "front").is_empty());
    assert!(held(shop, "t").is_empty());
    let events = in_whole_batches(event_ids(shop));
    let done = BTreeSet::from_iter(done);
    for line in acknowledged {
        let is_kept = match line.split_once(' ').unwrap() {
            ("sent", name) => audit.contains(&format!("{name}/0")),
            ("appended", name) => events.contains(&format!("{name}/0")),
            (_, id) => done.contains(id),
        };
        assert!(is_kept, "lost: {line}");
    }
    let sender = shop.create_sender("front").unwrap();
    for name in audit.iter().filter_map(|id| id.strip_suffix("/0")) {
        let retry = sender.dry_run(&batch(name)).unwrap();
        assert!(
            retry.iter().all(|forecast| forecast.duplicate_of().is_some()),
            "a retry of {name} is new"
        );
    }
    if let Some(name) = acknowledged.iter().rev().find_map(|line| line.strip_prefix("sent ")) {
        assert!(
            sender.send_messages(batch(name)).wait().unwrap().iter().all(Receipt::is_duplicate)
        );
    }
}
