//! Admitting a batch to a partition, and appending it.

use super::Partition;
use super::producers::{Claim, ProducerId, ProducerLink};
use crate::error::{Result, ensure};
use crate::hub::model::event::{Appended, Repeats};
use crate::message::{Message, memory_allowed_for};
use crate::tier::MIB;
use crate::time::Time;

impl Partition {
    /// Appends a batch, less the events that its idempotent producer has stored before.
    pub(crate) fn append(
        &mut self,
        events: impl ExactSizeIterator<Item = Message>,
        claim: Option<Claim>,
    ) -> Result<Appended> {
        self.check_available()?;
        let len = events.len();
        let repeats = match claim {
            Some(claim) => self.producers.admit(claim, len, self.now)?,
            None => Repeats::NONE,
        };
        let appended =
            Appended { partition: self.index, len, repeats, first_new_sequence: self.log.end() };
        // A batch that is all repeats needs no room, so even a full partition confirms it.
        if repeats.count == len {
            return Ok(appended);
        }
        self.admit()?;
        if let Some(claim) = claim {
            self.producers.record(claim, &appended, self.now);
        }
        let time = self.now.floor_to_millis();
        for event in events.skip(repeats.count) {
            self.log.push(event, time);
        }
        Ok(appended)
    }

    /// Fails if the partition is down, or is full even without its expired events.
    pub(crate) fn admit(&mut self) -> Result<()> {
        self.check_available()?;
        // Each append frees more than it adds, so a busy log needs no timer.
        while self.tidy() && self.is_full() {}
        ensure!(
            !self.is_full(),
            QuotaExceeded / PolicyViolation,
            "partition {} holds its limit of {} MiB, or the {} bytes of memory that this limit \
             allows. Wait for events to expire or be compacted, or raise the limit",
            self.index,
            self.config.partition_megabytes(),
            memory_allowed_for(self.size_limit())
        );
        Ok(())
    }

    fn size_limit(&self) -> u64 {
        self.config.partition_megabytes() * MIB as u64
    }

    pub(super) fn is_full(&self) -> bool {
        let limit = self.size_limit();
        // A durable partition's memory has a budget of its own.
        let is_in_memory = self.journal.is_none();
        self.log.bytes >= limit || (is_in_memory && self.log.memory >= memory_allowed_for(limit))
    }

    /// Opens an idempotent AMQP producer's link, in place of any earlier one with that id.
    pub(crate) fn open_producer(
        &mut self,
        id: ProducerId,
        owner_level: i64,
        now: Time,
    ) -> Result<ProducerLink> {
        self.producers.open(id, owner_level, now)
    }
}
