//! What a producer remembers about one topic.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::delivery::producer_id_from;
use crate::hub::client::link::KnownPartitionCount;
use crate::hub::kafka::partitioner::{Partitioner, Streak};
use crate::hub::partition::{Claim, Epoch, ProducerId, number_after};
use crate::hub::shell::Hub;
use crate::message::Message;
use crate::random::Random;
use crate::time::Time;

pub(super) struct KnownTopic {
    /// The hub that the other fields are about. A later hub may take its name.
    hub: Weak<Hub>,
    metadata: KnownPartitionCount,
    streak: Option<Streak>,
    /// A send takes one of these for as long as it lasts, so its retries are never overtaken.
    pub(super) idle_sequencers: Vec<Sequencer>,
}

impl KnownTopic {
    pub(super) fn fetch(hub: &Arc<Hub>) -> KnownTopic {
        KnownTopic {
            hub: Arc::downgrade(hub),
            metadata: KnownPartitionCount::fetch(hub),
            streak: None,
            idle_sequencers: Vec::new(),
        }
    }

    /// Starts afresh if the topic is another hub by now, and catches up with the periodic refresh.
    pub(super) fn refresh(&mut self, hub: &Arc<Hub>, max_age: Duration) {
        if self.hub.as_ptr() != Arc::as_ptr(hub) {
            *self = KnownTopic::fetch(hub);
        }
        self.metadata.refresh(hub, hub.services.clock.time(), max_age);
    }

    pub(super) fn partition_count(&self) -> usize {
        self.metadata.partitions
    }

    /// Tells whether the partition exists. One beyond the known count causes a refresh first.
    pub(super) fn discover(&mut self, hub: &Hub, partition: usize) -> bool {
        if partition >= self.partition_count() {
            self.metadata = KnownPartitionCount::fetch(hub);
        }
        partition < self.partition_count()
    }

    /// The partition for a record that names none.
    pub(super) fn place(
        &mut self,
        message: &Message,
        partitioner: Partitioner,
        now: Time,
        random: &mut Random,
    ) -> usize {
        let count = self.partition_count();
        let key = message.kafka_key().map(|key| &key[..]);
        partitioner.by_key(key, count, random).unwrap_or_else(|| {
            partitioner.by_chance(&mut self.streak, count, message.event_size(), now, random)
        })
    }

    /// An idle sequencer, or else a new one.
    pub(super) fn take_sequencer(&mut self, random: &mut Random) -> Sequencer {
        self.idle_sequencers.pop().unwrap_or_else(|| Sequencer {
            producer_id: producer_id_from(random.next_u64()),
            next_numbers: BTreeMap::new(),
        })
    }
}

/// Numbers records under one producer id, so that a partition can tell a retry from a new record.
pub(super) struct Sequencer {
    producer_id: i64,
    /// The number of the next record in each partition.
    next_numbers: BTreeMap<usize, u32>,
}

impl Sequencer {
    /// Takes the number for one record.
    pub(super) fn claim_next(&mut self, partition: usize) -> Claim {
        let next = self.next_numbers.entry(partition).or_default();
        let first = *next;
        *next = number_after(first, 1);
        Claim { id: ProducerId::Kafka(self.producer_id), epoch: Epoch::of_kafka(0), first }
    }
}
