//! A partition as records, with only a few of its segments in memory.

use std::collections::VecDeque;

use super::Partition;
use super::log::{Cold, Stored};
use super::producers::{Producer, ProducerId};
use crate::codec::{Codec, fields, variants};
use crate::error::{Result, ensure};
use crate::hub::model::config::Config;
use crate::hub::model::stamp::Stamp;
use crate::message::Message;
use crate::store::{Change, Family, Key};
use crate::time::Time;

/// The segments that stay in memory once they are on disk.
const WARM_SEGMENTS: usize = 8;
/// Where a partition's own record sits: after its events, in the page that a send writes anyway.
const SUMMARY: u64 = u64::MAX;

/// What the events do not say, since they may all be gone.
#[derive(Clone, Copy, Default)]
struct Summary {
    last: Option<Stamp>,
    next_offset: u64,
    freed_end: u64,
    floor: Time,
}

fields!(Stamp { sequence, offset, time });
fields!(Summary { last, next_offset, freed_end, floor });
fields!(Producer { epoch, next, stored, batches, last_active });
variants!(ProducerId { 0 => Amqp(id), 1 => Kafka(id) });

pub(super) struct Journal {
    /// The hub's key and the partition's index.
    owner: (u64, u16),
    saved: Summary,
    /// The events that compaction has removed since.
    pub(super) removed: Vec<u64>,
    /// The segments in memory by their first numbers, least recently changed or loaded first, each
    /// with the ticket of its last change.
    warm: VecDeque<(u64, u64)>,
    /// For each append that is not yet on disk, its ticket and where the log then ended.
    unwritten: VecDeque<(u64, u64)>,
}

impl Journal {
    pub(super) fn new(config: &Config, index: usize) -> Journal {
        let (saved, removed, warm, unwritten) = Default::default();
        Journal { owner: (config.key.unwrap_or(0), index as u16), saved, removed, warm, unwritten }
    }

    fn key(&self, sequence: u64) -> Key {
        Key::of(Family::Partition).and((self.owner, sequence))
    }

    fn mark(&mut self, first: u64, ticket: u64) {
        self.warm.retain(|(own, _)| *own != first);
        self.warm.push_back((first, ticket));
    }
}

impl Partition {
    /// Lets readers see the appends up to a ticket.
    pub(crate) fn reveal(&mut self, visible: u64) {
        let Some(journal) = &mut self.journal else { return };
        while let Some(&(_, end)) =
            journal.unwritten.front().filter(|(ticket, _)| *ticket <= visible)
        {
            self.visible_end = end;
            journal.unwritten.pop_front();
        }
    }

    /// Hands what has changed to `submit`, which gives its ticket. The floor follows from the time,
    /// so it is saved only with something else or when `is_reconfigured`.
    pub(crate) fn save(&mut self, is_reconfigured: bool, submit: impl FnOnce(Vec<Change>) -> u64) {
        let (Some(journal), log) = (&mut self.journal, &self.log) else { return };
        let (saved_end, mut changes) =
            (journal.saved.last.map_or(0, |own| own.sequence + 1), Vec::new());
        let appended = || log.segments.range(log.reaching(saved_end)..);
        for Stored { message, stamp } in
            appended().flat_map(|own| &own.events).filter(|own| own.stamp.sequence >= saved_end)
        {
            changes.push(Change::put_message(
                journal.key(stamp.sequence),
                &(stamp.offset, stamp.time),
                message,
            ));
        }
        changes
            .extend(journal.removed.iter().map(|sequence| Change::Delete(journal.key(*sequence))));
        if log.freed_end > journal.saved.freed_end {
            changes.push(Change::DeleteRange(journal.key(0), journal.key(log.freed_end)));
        }
        for id in self.producers.touched.iter_mut().flat_map(|all| all.drain(..)) {
            let key = Key::of(Family::Producer).and((journal.owner, id));
            changes.push(
                self.producers
                    .by_id
                    .get(&id)
                    .map_or(Change::Delete(key.clone()), |own| Change::put(key, own)),
            );
        }
        if !changes.is_empty() || is_reconfigured {
            journal.saved = Summary {
                last: log.last,
                next_offset: log.next_offset,
                freed_end: log.freed_end,
                floor: log.floor,
            };
            changes.push(Change::put(journal.key(SUMMARY), &journal.saved));
            let ticket = submit(changes);
            let sifted = std::mem::take(&mut journal.removed).pop().and_then(|removed| {
                log.segments.get(log.reaching(removed)).filter(|own| own.first.sequence <= removed)
            });
            sifted
                .into_iter()
                .chain(appended())
                .for_each(|own| journal.mark(own.first.sequence, ticket));
            journal.unwritten.extend((log.end() > saved_end).then_some((ticket, log.end())));
        }
    }

    /// Drops from memory the segments that are on disk and were used longest ago.
    pub(crate) fn cool(&mut self, committed: u64) {
        let Some(Journal { warm, .. }) = &mut self.journal else { return };
        let (segments, mut excess) =
            (&mut self.log.segments, warm.len().saturating_sub(WARM_SEGMENTS));
        warm.retain(|&(first, ticket)| {
            if excess == 0 || ticket > committed {
                return true;
            }
            match segments.binary_search_by_key(&first, |own| own.first.sequence) {
                Ok(open) if open + 1 == segments.len() => return true,
                Ok(index) => segments[index].events = Vec::new(),
                Err(_) => {}
            }
            excess -= 1;
            false
        });
    }

    /// Takes in a loaded segment, unless it has changed or gone meanwhile.
    pub(crate) fn warm(&mut self, Loaded(cold, events): Loaded) -> Result<()> {
        let index = self.log.reaching(cold.first);
        let segment =
            self.log.segments.get_mut(index).filter(|own| own.events().err() == Some(cold));
        if let (Some(segment), Some(journal)) = (segment, &mut self.journal) {
            ensure!(
                !events.is_empty(),
                Storage,
                "events {} to {} are missing from the disk",
                cold.first,
                cold.last
            );
            segment.fill(events);
            journal.mark(cold.first, 0);
        }
        Ok(())
    }

    /// Takes in the next record of the partition, or answers `None` if it makes no sense.
    pub(crate) fn restore(&mut self, sequence: u64, value: &mut &[u8]) -> Option<()> {
        let journal = self.journal.as_mut()?;
        if sequence == SUMMARY {
            journal.saved = Summary::get(value)?;
            let Summary { last, next_offset, freed_end, floor } = journal.saved;
            (self.log.last, self.log.next_offset, self.log.freed_end) =
                (last, next_offset, freed_end);
            (self.log.floor, self.visible_end) = (floor, self.log.end());
        } else {
            let Stored { message, stamp } = get_event(sequence, value)?;
            self.log.push_stamped(message, stamp);
            let first = &mut self.log.segments.back_mut()?.first;
            // The segment may be only on disk by the time that the log is rewound.
            first.time = first.time.min(stamp.time);
            if first.sequence == sequence {
                journal.mark(sequence, 0);
                self.cool(0);
            }
        }
        Some(())
    }

    /// Call it once all the records are in.
    pub(crate) fn finish_restoring(&mut self, now: Time) {
        self.log.rewind(now.in_millis());
    }

    pub(crate) fn restore_producer(&mut self, key: &mut &[u8], value: &mut &[u8]) -> Option<()> {
        self.producers.by_id.insert(Codec::get(key)?, Codec::get(value)?);
        Some(())
    }
}

/// A cold segment's events, as the shell reads them from disk.
pub(crate) struct Loaded(Cold, Vec<Stored>);

impl Loaded {
    pub(crate) fn of(cold: Cold) -> Loaded {
        Loaded(cold, Vec::new())
    }

    /// `None` if the record makes no sense.
    pub(crate) fn push(&mut self, sequence: u64, value: &mut &[u8]) -> Option<()> {
        get_event(sequence, value).map(|event| self.1.push(event))
    }
}

fn get_event(sequence: u64, value: &mut &[u8]) -> Option<Stored> {
    let (offset, time, message) = <(u64, Time, Message)>::get(value)?;
    Some(Stored { message, stamp: Stamp { sequence, offset, time } })
}
