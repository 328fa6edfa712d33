//! A fragment as records: saving what it has touched, and reading it all back.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_128;

use super::Fragment;
use super::context::Context;
use super::duplicates::Duplicates;
use super::journal::Dirty;
use super::queue::QueueState;
use super::subqueue::entry::{Entry, Provenance, State};
use crate::bus::model::address::{SubQueueId, SubQueueKind};
use crate::bus::model::config::Config;
use crate::codec::{Codec, fields, get_text, variants};
use crate::message::Message;
use crate::name::fold;
use crate::store::{Change, Family, Key, WriteBatch};
use crate::time::Time;

/// The kinds of record in a queue, after the four subqueues.
const SESSION: u8 = 4;
const CANCELLED: u8 = 5;
/// The counters sit at the end of the main subqueue, in the page that a send writes anyway.
const COUNTERS: (u8, u64) = (0, u64::MAX);
/// The two parts of an entry. The second is small, and overrides the first's standing.
const WHOLE: u8 = 0;
const STANDING: u8 = 1;

/// What is on disk already.
pub(crate) struct Saved {
    counters: (u64, u64),
    ids_purged: Time,
}

impl Saved {
    pub(crate) fn at(first_number: u64) -> Saved {
        Saved { counters: (first_number, first_number), ids_purged: Time(0) }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Available,
    Locked,
    LockedAndDeferred,
    Deferred,
    Scheduled(Time),
}

/// A phase and a delivery count.
type Standing = (Phase, u32);

struct Stamps {
    standing: Standing,
    enqueued: Time,
    expires: Time,
    first_number: u64,
    other_entity: Option<String>,
    hops: u8,
    has_generated_id: bool,
}

variants!(Phase { 0 => Available, 1 => Locked, 2 => LockedAndDeferred, 3 => Deferred, 4 => Scheduled(at) });
fields!(Stamps { standing, enqueued, expires, first_number, other_entity, hops, has_generated_id });

impl Entry {
    fn standing(&self) -> Standing {
        let phase = match self.state {
            State::Loose | State::Ready | State::Outgoing => Phase::Available,
            State::Locked { is_deferred: false } => Phase::Locked,
            State::Locked { is_deferred: true } => Phase::LockedAndDeferred,
            State::Deferred => Phase::Deferred,
            State::Scheduled => Phase::Scheduled(self.until),
        };
        (phase, self.deliveries)
    }

    fn stamps(&self) -> Stamps {
        let Entry { enqueued, expires, first_number, hops, has_generated_id, .. } = *self;
        let (standing, other_entity) = (self.standing(), self.other_entity.as_deref().cloned());
        Stamps { standing, enqueued, expires, first_number, other_entity, hops, has_generated_id }
    }
}

/// The prefix of all that a queue, topic or subscription of `entity` holds.
pub(crate) fn queue_key(entity: &Config, own: &Config) -> Key {
    Key::of(Family::Queue).and((entity.key.unwrap_or(0), own.key.unwrap_or(0)))
}

/// The prefix of an entity's ids, which are in the order of their times.
pub(crate) fn ids_key(entity: &Config) -> Key {
    Key::of(Family::Ids).and(entity.key.unwrap_or(0))
}

impl Config {
    /// Deletes the ids that have expired by `now`.
    pub(crate) fn purge_ids(&self, now: Time) -> Option<Change> {
        let expired = now.back(self.settings.duplicate_window?)?;
        Some(Change::DeleteRange(ids_key(self), ids_key(self).and(expired).end()))
    }
}

impl Fragment {
    fn key_in(&self, queue: &QueueState) -> Key {
        queue_key(&self.top_level.config, &queue.config)
            .and(self.context.index().unwrap_or(0) as u16)
    }

    /// Writes all that has changed since the last time.
    pub(crate) fn save_into(&mut self, batch: &mut WriteBatch<'_>) {
        let (mut changes, mut ids) = (Vec::new(), Vec::new());
        let mut dirty = std::mem::take(&mut self.context.journal.dirty);
        dirty.dedup();
        for touch in dirty {
            match touch {
                Dirty::Id(message) => ids.extend(
                    Duplicates::identity_in(&self.top_level.config, &message).map(Bytes::from),
                ),
                Dirty::Entry(subqueue, number) => {
                    changes.extend(self.save_entry(subqueue, number));
                    if subqueue.slot > 0 {
                        changes.extend(self.save_counters(subqueue.slot));
                    }
                }
                Dirty::State(subqueue, number) => self.save_state(subqueue, number, &mut changes),
                Dirty::Session(slot, id) => changes.extend(self.save_session(slot, &id)),
                Dirty::Cancelled(number) => {
                    let key = self.key_in(&self.top_level).and((CANCELLED, number));
                    let is_kept = self.top_level.cancelled.contains(&number);
                    changes.push(if is_kept {
                        Change::put(key, &true)
                    } else {
                        Change::Delete(key)
                    });
                }
            }
        }
        changes.extend(self.save_counters(0));
        if !ids.is_empty() {
            let (config, now, index) =
                (&self.top_level.config, self.context.now, self.context.index().unwrap_or(0));
            changes.push(Change::put(
                ids_key(config).and((now, batch.next_serial(), index as u16)),
                &ids,
            ));
            if now.since(self.top_level.saved.ids_purged) >= Duration::from_secs(1) {
                changes.extend(config.purge_ids(now));
                self.top_level.saved.ids_purged = now;
            }
        }
        batch.extend(changes);
    }

    /// The key of an entry's two records, and the entry if it is still there.
    fn find_entry(&self, subqueue: SubQueueId, number: u64) -> Option<(Key, Option<&Entry>)> {
        let queue = self.slot(subqueue.slot)?;
        let entry = queue.subqueues.get(subqueue.kind).and_then(|own| own.entries.get(number));
        Some((self.key_in(queue).and((subqueue.kind as u8, number)), entry))
    }

    fn save_entry(&self, subqueue: SubQueueId, number: u64) -> Option<Change> {
        let (key, entry) = self.find_entry(subqueue, number)?;
        entry.map(|entry| Change::put_message(key.and(WHOLE), &entry.stamps(), &entry.message))
    }

    fn save_state(&self, subqueue: SubQueueId, number: u64, changes: &mut Vec<Change>) {
        match self.find_entry(subqueue, number) {
            Some((key, Some(entry))) => {
                changes.push(Change::put(key.and(STANDING), &entry.standing()))
            }
            Some((key, None)) => {
                changes.extend([WHOLE, STANDING].map(|part| Change::Delete(key.clone().and(part))))
            }
            None => {}
        }
    }

    fn save_session(&self, slot: u32, id: &str) -> Option<Change> {
        let queue = self.slot(slot)?;
        let key = self.key_in(queue).and(SESSION).and_text(&fold(id));
        let state =
            queue.session(id).and_then(|own| Some((own.id.to_string(), own.state.clone()?)));
        Some(state.map_or(Change::Delete(key.clone()), |state| Change::put(key, &state)))
    }

    /// The numbers of the next message and the next transfer, if they have moved.
    fn save_counters(&mut self, slot: u32) -> Option<Change> {
        let counters = (self.slot(slot)?.next_number, self.next_transfer);
        let saved = std::mem::replace(&mut self.slot_mut(slot)?.0.saved.counters, counters);
        (saved != counters)
            .then(|| Some(Change::put(self.key_in(self.slot(slot)?).and(COUNTERS), &counters)))?
    }
}

/// What a fragment's records leave to do once all are read.
pub(crate) struct Restoration {
    opened: Time,
    /// The messages that were locked, each with its fragment.
    pub(crate) locked: Vec<(usize, SubQueueId, u64)>,
    /// A topic's copies by the hash of their bytes, so that they share one message again.
    copies: HashMap<u128, Message>,
}

impl Restoration {
    pub(crate) fn at(opened: Time) -> Restoration {
        Restoration { opened, locked: Vec::new(), copies: HashMap::new() }
    }
}

impl Stamps {
    /// A message that was enqueued under a clock which ran ahead counts as enqueued now. A
    /// scheduled time is its sender's own, and stays.
    fn no_later_than(mut self, now: Time) -> Stamps {
        let ahead = self.enqueued.since(now);
        let is_scheduled = matches!(self.standing, (Phase::Scheduled(_), _));
        if self.expires != Time::NEVER && !is_scheduled {
            self.expires = self.expires.back(ahead).unwrap_or(now);
        }
        self.enqueued = self.enqueued.min(now);
        self
    }
}

impl Fragment {
    /// Takes in one record of a queue. It tells whether that was a session's state, or `None` if
    /// it makes no sense.
    pub(crate) fn restore(
        &mut self,
        slot: u32,
        key: &mut &[u8],
        value: &mut &[u8],
        rest: &mut Restoration,
    ) -> Option<bool> {
        let (kind, index) = (u8::get(key)?, self.context.index().unwrap_or(0));
        let (queue, context) = self.slot_mut(slot)?;
        if kind == SESSION {
            let (id, (state, set)) = (get_text(value)?, <(Bytes, Time)>::get(value)?);
            let now = std::mem::replace(&mut context.now, set);
            queue.set_session_state(id, Some(state), context);
            context.now = now;
        } else if kind == CANCELLED {
            queue.cancelled.insert(u64::get(key)?);
        } else if let (number, Some(part)) = (u64::get(key)?, u8::get(key)) {
            let subqueue = SubQueueId { slot, kind: *SubQueueKind::ALL.get(usize::from(kind))? };
            let standing = if part == WHOLE {
                let stamps = Stamps::get(value)?.no_later_than(rest.opened);
                let hash = (slot > 0).then(|| xxh3_128(value));
                let message = Message::get(value)?;
                let message = hash.map_or(message.clone(), |hash| {
                    rest.copies.entry(hash).or_insert(message).clone()
                });
                queue.restore_entry(subqueue.kind, number, message, stamps, context)
            } else {
                Codec::get(value)?
            };
            rest.locked.pop_if(|last| *last == (index, subqueue, number));
            rest.locked.extend(
                queue
                    .restore_standing(subqueue.kind, number, standing, context)?
                    .then_some((index, subqueue, number)),
            );
        } else {
            queue.saved.counters = Codec::get(value)?;
            let (next_number, next_transfer) = queue.saved.counters;
            queue.next_number = next_number;
            self.next_transfer = self.next_transfer.max(next_transfer);
        }
        self.context.journal.dirty.clear();
        Some(kind == SESSION)
    }

    pub(crate) fn restore_id(&mut self, identity: &[u8], seen: Time) {
        self.duplicates.iter_mut().for_each(|own| own.restore(identity, seen));
        self.expect_trim();
    }

    /// A lock does not outlive its process, and its delivery counts.
    pub(crate) fn lose_restored_lock(&mut self, subqueue: SubQueueId, number: u64) {
        if let Some((queue, context)) = self.slot_mut(subqueue.slot) {
            queue.lose_lock(subqueue.kind, number, context);
        }
    }
}

impl QueueState {
    fn restore_entry(
        &mut self,
        kind: SubQueueKind,
        number: u64,
        message: Message,
        stamps: Stamps,
        context: &mut Context,
    ) -> Standing {
        let Stamps {
            standing,
            enqueued,
            expires,
            first_number,
            other_entity,
            hops,
            has_generated_id,
        } = stamps;
        let provenance =
            Provenance { hops, first_number, dead_letter_source: other_entity.map(Arc::new) };
        let entry =
            Entry { has_generated_id, ..Entry::new(message, &provenance, enqueued, expires) };
        match standing.0 {
            Phase::Scheduled(at) => self.subqueue(kind).put_scheduled(number, entry, at, context),
            _ => self.subqueue(kind).put(number, || entry, context),
        }
        standing
    }

    /// Tells whether the entry is now locked.
    fn restore_standing(
        &mut self,
        kind: SubQueueKind,
        number: u64,
        (phase, deliveries): Standing,
        context: &mut Context,
    ) -> Option<bool> {
        let subqueue = self.subqueue(kind);
        let entry = subqueue.entries.get_mut(number)?;
        entry.deliveries = deliveries;
        if entry.standing().0 != phase {
            subqueue.indexes.unindex(number, entry, context);
            match phase {
                Phase::Available => subqueue.indexes.make_available(number, entry, context),
                Phase::Deferred => entry.state = State::Deferred,
                Phase::Scheduled(_) => return None,
                locked => subqueue.indexes.lock(
                    number,
                    entry,
                    Time::NEVER,
                    locked == Phase::LockedAndDeferred,
                    context,
                ),
            }
        }
        Some(entry.is_locked())
    }
}
