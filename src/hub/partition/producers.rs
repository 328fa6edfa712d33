//! What a partition remembers of idempotent producers, so that it stores a retry only once.

use std::collections::BTreeMap;

use crate::error::{Result, ensure};
use crate::time::{Time, days, hours};

/// Publishing numbers wrap here.
const NUMBERS: u64 = 1 << 31;
const MAX_PRODUCERS: usize = 100_000;
/// Kafka recognises a repeat of this many batches.
const KAFKA_BATCHES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ProducerId {
    Amqp(i64),
    Kafka(i64),
}

/// Who sends a batch, and the number that they gave its first event.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Claim {
    pub(crate) id: ProducerId,
    pub(crate) epoch: Epoch,
    pub(crate) first: u32,
}

/// An owner level or Kafka epoch, and which of the links of that level this is.
pub(crate) type Epoch = (i64, u64);

/// How many of a batch's events are stored already, and the sequence number of the first.
pub(super) type Repeats = (usize, Option<u64>);

pub(crate) fn number_after(first: u32, count: usize) -> u32 {
    ((u64::from(first) + count as u64) % NUMBERS) as u32
}

#[derive(Clone, Default)]
pub(super) struct Producer {
    pub(super) epoch: Epoch,
    /// The number that must come next, once any has come.
    pub(super) next: Option<u32>,
    pub(super) stored: u64,
    /// The first number, the length and the first sequence number of the latest batches.
    pub(super) batches: Vec<(u32, usize, u64)>,
    pub(super) last_active: Time,
}

#[derive(Default)]
pub(crate) struct Producers {
    pub(super) by_id: BTreeMap<ProducerId, Producer>,
    next_purge: Time,
    /// Those that have changed or gone since they were saved, if they are saved.
    pub(super) touched: Option<Vec<ProducerId>>,
}

impl Producers {
    pub(super) fn new(is_durable: bool) -> Producers {
        Producers { touched: is_durable.then(Vec::new), ..Producers::default() }
    }

    /// Opens an AMQP link in place of any earlier one, and tells the number that it must send next.
    pub(crate) fn open(
        &mut self,
        id: ProducerId,
        owner_level: i64,
        now: Time,
    ) -> Result<(Epoch, Option<u32>)> {
        self.make_room(id, now)?;
        let producer = self
            .by_id
            .entry(id)
            .or_insert_with(|| Producer { epoch: (owner_level, 0), ..Producer::default() });
        let epoch = (owner_level, producer.epoch.1 + 1);
        check_epoch(epoch, producer.epoch)?;
        (producer.epoch, producer.last_active) = (epoch, now);
        self.touched.iter_mut().for_each(|all| all.push(id));
        Ok((epoch, producer.next))
    }

    /// Like Kafka, it forgets a producer that has been silent for a day.
    fn make_room(&mut self, id: ProducerId, now: Time) -> Result<()> {
        if self.by_id.contains_key(&id) {
            return Ok(());
        }
        if now >= self.next_purge {
            self.by_id.retain(|id, producer| {
                let is_kept = now.since(producer.last_active) < days(1);
                self.touched.iter_mut().filter(|_| !is_kept).for_each(|all| all.push(*id));
                is_kept
            });
            self.next_purge = now.plus(hours(1));
        }
        ensure!(
            self.by_id.len() < MAX_PRODUCERS,
            QuotaExceeded / PolicyViolation,
            "the partition has had {MAX_PRODUCERS} idempotent producers within a day; reuse them"
        );
        Ok(())
    }

    pub(super) fn admit(&mut self, claim: Claim, len: usize, now: Time) -> Result<Repeats> {
        self.make_room(claim.id, now)?;
        let Some(producer) = self.by_id.get(&claim.id) else { return Ok((0, None)) };
        check_epoch(claim.epoch, producer.epoch)?;
        let is_new_epoch = claim.epoch > producer.epoch;
        let next = if is_new_epoch { 0 } else { producer.next.unwrap_or(claim.first) };
        let behind = (u64::from(next) + NUMBERS - u64::from(claim.first)) % NUMBERS;
        let repeats = match claim.id {
            _ if behind == 0 => Some((0, None)),
            _ if is_new_epoch => None,
            ProducerId::Amqp(_) => (behind <= producer.stored.min(NUMBERS / 2))
                .then(|| (len.min(behind as usize), None)),
            ProducerId::Kafka(_) => (producer.batches.iter())
                .find(|(first, own_len, _)| (*first, *own_len) == (claim.first, len))
                .map(|(.., sequence)| (len, Some(*sequence))),
        };
        ensure!(
            repeats.is_some(),
            InvalidClientState / OutOfOrderSequenceNumber,
            "the producer sent the sequence number {} out of order; {next} comes next",
            claim.first
        );
        Ok(repeats.unwrap_or_default())
    }

    /// Records an admitted batch, of which `new` events were appended from `sequence` on.
    pub(super) fn record(
        &mut self,
        claim: Claim,
        len: usize,
        new: usize,
        sequence: u64,
        now: Time,
    ) {
        self.touched.iter_mut().for_each(|all| all.push(claim.id));
        let producer = self.by_id.entry(claim.id).or_default();
        if claim.epoch != producer.epoch {
            *producer = Producer { epoch: claim.epoch, ..Producer::default() };
        }
        (producer.next, producer.last_active) = (Some(number_after(claim.first, len)), now);
        producer.stored += new as u64;
        if matches!(claim.id, ProducerId::Kafka(_)) {
            if producer.batches.len() == KAFKA_BATCHES {
                producer.batches.remove(0);
            }
            producer.batches.push((claim.first, len, sequence));
        }
    }
}

fn check_epoch(own: Epoch, current: Epoch) -> Result<()> {
    ensure!(
        own >= current,
        ProducerDisconnected / InvalidProducerEpoch,
        "a producer with the owner level {} has taken this one's place",
        current.0
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::KafkaError::{self, InvalidProducerEpoch, OutOfOrderSequenceNumber};

    #[test]
    fn kafka_recognises_five_batches_and_fences_old_epochs() {
        let mut producers = Producers::default();
        let mut send = |epoch, first: u32| -> Result<Repeats, KafkaError> {
            let claim = Claim { id: ProducerId::Kafka(7), epoch: (epoch, 0), first };
            let repeats =
                producers.admit(claim, 2, Time(0)).map_err(|e| e.kafka_error().unwrap())?;
            if repeats.0 == 0 {
                producers.record(claim, 2, 2, 100 + u64::from(first), Time(0));
            }
            Ok(repeats)
        };
        for first in [0, 2, 4, 6, 8, 10] {
            assert_eq!(send(1, first), Ok((0, None)));
        }
        assert_eq!(send(1, 2), Ok((2, Some(102))));
        assert_eq!(send(1, 0), Err(OutOfOrderSequenceNumber));
        assert_eq!(send(1, 14), Err(OutOfOrderSequenceNumber));
        assert_eq!(send(2, 12), Err(OutOfOrderSequenceNumber));
        assert_eq!(send(2, 0), Ok((0, None)));
        assert_eq!(send(1, 12), Err(InvalidProducerEpoch));
    }
}
