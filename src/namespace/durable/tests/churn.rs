//! Work that leaves most of what it stores as garbage, so that packs are emptied and removed.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    CleanupPolicy, HubOptions, Message, Namespace, QueueOptions, Result, StartPosition, Wait,
};

/// How many messages wait in the queue, which is enough for them to reach a pack.
const BACKLOG: usize = 24;
/// One message in this many is deferred, and so keeps a part of its pack alive.
const KEPT_ONE_IN: u64 = 6;
const KEYS: u64 = 3;

/// What has been acknowledged.
#[derive(Default)]
pub(super) struct Churn {
    next_number: u64,
    /// A message whose completion was under way at a crash is in neither set.
    present: BTreeSet<u64>,
    completed: BTreeSet<u64>,
    latest_by_key: BTreeMap<String, u64>,
}

fn message(number: u64) -> Message {
    Message::new(number.to_be_bytes().repeat(80)).with_message_id(number.to_string())
}

/// It also checks the body.
#[track_caller]
fn number_of(found: &Message) -> u64 {
    let number = found.message_id().parse().unwrap();
    assert_eq!(found.body(), message(number).body());
    number
}

impl Churn {
    pub(super) fn set_up(shop: &Namespace) {
        shop.create_queue("q", QueueOptions::new().max_delivery_count(1000)).unwrap();
        let options = HubOptions::new().partitions(1).cleanup_policy(CleanupPolicy::Compact);
        shop.create_hub("latest", options).unwrap();
    }

    pub(super) fn step(&mut self, shop: &Namespace) -> Result<()> {
        let number = self.next_number;
        self.next_number += 1;
        shop.create_sender("q")?.send_message(message(number)).wait()?;
        self.present.insert(number);

        let key = (number % KEYS).to_string();
        shop.create_producer("latest")?
            .send_event(message(number).with_partition_key(&key))
            .wait()?;
        self.latest_by_key.insert(key, number);
        if number.is_multiple_of(16) {
            shop.compact_hub("latest")?;
        }
        if shop.counts("q")?.active() > BACKLOG {
            self.settle_one(shop)?;
        }
        Ok(())
    }

    fn settle_one(&mut self, shop: &Namespace) -> Result<()> {
        let receiver = shop.create_receiver("q")?;
        let Some(received) = receiver.try_receive_message().wait()? else { return Ok(()) };
        let number = number_of(&received);
        if number.is_multiple_of(KEPT_ONE_IN) {
            return receiver.defer_message(&received).wait();
        }
        self.present.remove(&number);
        receiver.complete_message(&received).wait()?;
        self.completed.insert(number);
        Ok(())
    }

    pub(super) fn check(&self, shop: &Namespace) {
        let queue = shop.inspect("q").unwrap();
        let held = queue.available().iter().chain(queue.deferred());
        let held: BTreeSet<u64> = held.map(|message| number_of(message)).collect();
        assert!(held.is_superset(&self.present), "lost: {:?}", &self.present - &held);
        assert!(held.is_disjoint(&self.completed), "back: {:?}", &self.completed & &held);

        let reader = shop.create_reader("latest", 0, StartPosition::Earliest).unwrap();
        let mut latest = BTreeMap::new();
        for event in reader.try_receive_events(usize::MAX).wait().unwrap() {
            latest.insert(event.partition_key().unwrap().to_owned(), number_of(&event));
        }
        for (key, number) in &self.latest_by_key {
            assert!(latest[key] >= *number, "key {key} has lost {number}");
        }
    }
}
