//! What a partition remembers of idempotent producers, so that it stores a retry only once.
//!
//! Such a producer gives each event a *publishing number*, which has nothing to do with the
//! sequence number that the partition gives it.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use crate::error::{Result, ensure, error};
use crate::hub::model::event::{Appended, Repeats};
use crate::time::{Time, days, hours};

/// Publishing numbers wrap to zero here.
const PUBLISHING_NUMBERS: u64 = 1 << 31;
const MAX_PRODUCERS: usize = 100_000;
/// Kafka recognises a repeat of this many of a producer's latest batches.
const KAFKA_BATCHES: usize = 5;
/// Like Kafka, a partition forgets a producer that has been silent for this long.
const MAX_SILENCE: Duration = days(1);
/// Silent producers are looked for no more often than this.
const PURGE_INTERVAL: Duration = hours(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ProducerId {
    Amqp(i64),
    Kafka(i64),
}

/// Which of the producers with one id is the latest. A higher epoch shuts out the lower ones.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Epoch {
    /// An AMQP owner level, or a Kafka epoch.
    pub(crate) level: i64,
    /// Counts the AMQP links that were opened with the id. It is zero for Kafka.
    pub(crate) link: u64,
}

/// `IdempotentProducer`'s own `Debug` shows its epoch, as a pair.
impl fmt::Debug for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.level, self.link).fmt(f)
    }
}

impl Epoch {
    pub(crate) fn of_kafka(epoch: i64) -> Epoch {
        Epoch { level: epoch, link: 0 }
    }
}

/// Who sends a batch, and how they numbered it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Claim {
    pub(crate) id: ProducerId,
    pub(crate) epoch: Epoch,
    /// The publishing number of the batch's first event.
    pub(crate) first: u32,
}

/// What an AMQP producer is told when it opens a link.
pub(crate) struct ProducerLink {
    pub(crate) epoch: Epoch,
    /// The publishing number that it must send next, if its id has sent any.
    pub(crate) next_number: Option<u32>,
}

/// The publishing number that follows `count` events, numbered from `first`.
pub(crate) fn number_after(first: u32, count: usize) -> u32 {
    ((u64::from(first) + count as u64) % PUBLISHING_NUMBERS) as u32
}

/// How many steps lead from one publishing number to another, across the wrap if need be.
fn distance(from: u32, to: u32) -> u64 {
    (u64::from(to) + PUBLISHING_NUMBERS - u64::from(from)) % PUBLISHING_NUMBERS
}

#[derive(Default)]
pub(super) struct ProducerState {
    pub(super) epoch: Epoch,
    /// The publishing number that must come next, once any has come.
    pub(super) next_number: Option<u32>,
    pub(super) stored_events: u64,
    /// A Kafka producer's latest batches, oldest first.
    pub(super) recent_batches: Vec<RecentBatch>,
    pub(super) last_active: Time,
}

#[derive(Clone, Copy)]
pub(super) struct RecentBatch {
    pub(super) first_number: u32,
    pub(super) len: usize,
    pub(super) first_sequence: u64,
}

impl ProducerState {
    fn new(epoch: Epoch) -> ProducerState {
        ProducerState { epoch, ..ProducerState::default() }
    }

    fn check_epoch(&self, offered: Epoch) -> Result<()> {
        ensure!(
            offered >= self.epoch,
            ProducerDisconnected / InvalidProducerEpoch,
            "a producer with the owner level {} has taken this one's place",
            self.epoch.level
        );
        Ok(())
    }

    /// Accepts a batch that comes next or is a retry, and tells which of its events are repeats.
    fn check_order(&self, claim: Claim, len: usize) -> Result<Repeats> {
        // A new epoch numbers from zero, and has nothing to repeat.
        let is_new_epoch = claim.epoch > self.epoch;
        let expected = if is_new_epoch { 0 } else { self.next_number.unwrap_or(claim.first) };
        let behind = distance(claim.first, expected);
        if behind == 0 {
            return Ok(Repeats::NONE);
        }
        let repeats = match claim.id {
            _ if is_new_epoch => None,
            ProducerId::Amqp(_) => self.amqp_repeats(behind, len),
            ProducerId::Kafka(_) => self.kafka_repeats(claim.first, len),
        };
        repeats.ok_or_else(|| {
            error!(
                InvalidClientState / OutOfOrderSequenceNumber,
                "the producer sent the sequence number {} out of order; {expected} comes next",
                claim.first
            )
        })
    }

    /// An AMQP retry may start at any stored event. A number that is behind by more than half of
    /// all the numbers counts as ahead.
    fn amqp_repeats(&self, behind: u64, len: usize) -> Option<Repeats> {
        let is_retry = behind <= self.stored_events.min(PUBLISHING_NUMBERS / 2);
        is_retry.then(|| Repeats { count: len.min(behind as usize), first_sequence: None })
    }

    /// A Kafka retry must be exactly one of the recent batches.
    fn kafka_repeats(&self, first_number: u32, len: usize) -> Option<Repeats> {
        let mut batches = self.recent_batches.iter();
        let batch = batches.find(|batch| batch.first_number == first_number && batch.len == len)?;
        Some(Repeats { count: len, first_sequence: Some(batch.first_sequence) })
    }

    fn remember(&mut self, batch: RecentBatch) {
        if self.recent_batches.len() == KAFKA_BATCHES {
            self.recent_batches.remove(0);
        }
        self.recent_batches.push(batch);
    }
}

#[derive(Default)]
pub(super) struct Producers {
    pub(super) by_id: BTreeMap<ProducerId, ProducerState>,
    next_purge: Time,
    /// The producers that have changed or gone since they were last saved. `None` in memory.
    unsaved: Option<Vec<ProducerId>>,
}

impl Producers {
    pub(super) fn tracking_changes() -> Producers {
        Producers { unsaved: Some(Vec::new()), ..Producers::default() }
    }

    /// Opens an AMQP link in place of any earlier one with that id.
    pub(super) fn open(
        &mut self,
        id: ProducerId,
        owner_level: i64,
        now: Time,
    ) -> Result<ProducerLink> {
        self.make_room_for(id, now)?;
        let before_any_link = Epoch { level: owner_level, link: 0 };
        let producer = self.by_id.entry(id).or_insert_with(|| ProducerState::new(before_any_link));
        let epoch = Epoch { level: owner_level, link: producer.epoch.link + 1 };
        producer.check_epoch(epoch)?;
        producer.epoch = epoch;
        producer.last_active = now;
        let next_number = producer.next_number;
        self.note_change(id);
        Ok(ProducerLink { epoch, next_number })
    }

    /// Checks a batch of `len` events, and tells which of them are stored already.
    pub(super) fn admit(&mut self, claim: Claim, len: usize, now: Time) -> Result<Repeats> {
        self.make_room_for(claim.id, now)?;
        // A producer that is new, or was forgotten, may start at any number.
        let Some(producer) = self.by_id.get(&claim.id) else { return Ok(Repeats::NONE) };
        producer.check_epoch(claim.epoch)?;
        producer.check_order(claim, len)
    }

    /// Records an admitted batch that has new events.
    pub(super) fn record(&mut self, claim: Claim, appended: &Appended, now: Time) {
        self.note_change(claim.id);
        let producer = self.by_id.entry(claim.id).or_default();
        if claim.epoch != producer.epoch {
            *producer = ProducerState::new(claim.epoch);
        }
        producer.next_number = Some(number_after(claim.first, appended.len));
        producer.last_active = now;
        producer.stored_events += (appended.len - appended.repeats.count) as u64;
        if matches!(claim.id, ProducerId::Kafka(_)) {
            producer.remember(RecentBatch {
                first_number: claim.first,
                len: appended.len,
                first_sequence: appended.first_new_sequence,
            });
        }
    }

    fn make_room_for(&mut self, id: ProducerId, now: Time) -> Result<()> {
        if self.by_id.contains_key(&id) {
            return Ok(());
        }
        if now >= self.next_purge {
            self.forget_silent(now);
            self.next_purge = now.plus(PURGE_INTERVAL);
        }
        ensure!(
            self.by_id.len() < MAX_PRODUCERS,
            QuotaExceeded / PolicyViolation,
            "the partition has had {MAX_PRODUCERS} idempotent producers within a day; reuse them"
        );
        Ok(())
    }

    fn forget_silent(&mut self, now: Time) {
        self.by_id.retain(|id, producer| {
            let is_silent = now.since(producer.last_active) >= MAX_SILENCE;
            if is_silent && let Some(unsaved) = &mut self.unsaved {
                unsaved.push(*id);
            }
            !is_silent
        });
    }

    /// A producer that is still open goes on, since a forgotten one may start at any number.
    pub(super) fn forget_all(&mut self) {
        for id in std::mem::take(&mut self.by_id).into_keys() {
            self.note_change(id);
        }
    }

    fn note_change(&mut self, id: ProducerId) {
        if let Some(unsaved) = &mut self.unsaved {
            unsaved.push(id);
        }
    }

    /// The producers that have changed or gone since `note_saved`.
    pub(super) fn unsaved(&self) -> &[ProducerId] {
        self.unsaved.as_deref().unwrap_or_default()
    }

    pub(super) fn note_saved(&mut self) {
        if let Some(unsaved) = &mut self.unsaved {
            unsaved.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::KafkaError::{self, InvalidProducerEpoch, OutOfOrderSequenceNumber};

    /// Sends two events, whose sequence numbers are 100 above their publishing numbers.
    fn send(producers: &mut Producers, epoch: i64, first: u32) -> Result<Repeats, KafkaError> {
        let claim = Claim { id: ProducerId::Kafka(7), epoch: Epoch::of_kafka(epoch), first };
        let admitted = producers.admit(claim, 2, Time(0));
        let repeats = admitted.map_err(|error| error.kafka_error().unwrap())?;
        if repeats == Repeats::NONE {
            let first_new_sequence = 100 + u64::from(first);
            let appended = Appended { partition: 0, len: 2, repeats, first_new_sequence };
            producers.record(claim, &appended, Time(0));
        }
        Ok(repeats)
    }

    fn after_six_batches_in_epoch_one() -> Producers {
        let mut producers = Producers::default();
        for first in [0, 2, 4, 6, 8, 10] {
            assert_eq!(send(&mut producers, 1, first), Ok(Repeats::NONE));
        }
        producers
    }

    #[test]
    fn kafka_recognises_only_the_last_five_batches() {
        let mut producers = after_six_batches_in_epoch_one();
        assert_eq!(send(&mut producers, 1, 2), Ok(Repeats { count: 2, first_sequence: Some(102) }));
        assert_eq!(send(&mut producers, 1, 0), Err(OutOfOrderSequenceNumber));
    }

    #[test]
    fn kafka_refuses_a_gap() {
        let mut producers = after_six_batches_in_epoch_one();
        assert_eq!(send(&mut producers, 1, 14), Err(OutOfOrderSequenceNumber));
    }

    #[test]
    fn a_new_kafka_epoch_numbers_from_zero() {
        let mut producers = after_six_batches_in_epoch_one();
        assert_eq!(send(&mut producers, 2, 12), Err(OutOfOrderSequenceNumber));
        assert_eq!(send(&mut producers, 2, 0), Ok(Repeats::NONE));
    }

    #[test]
    fn a_new_kafka_epoch_fences_the_old_one() {
        let mut producers = after_six_batches_in_epoch_one();
        assert_eq!(send(&mut producers, 2, 0), Ok(Repeats::NONE));
        assert_eq!(send(&mut producers, 1, 12), Err(InvalidProducerEpoch));
    }
}
