//! Building a fragment again from its records, which come in the order of their keys.
//!
//! Throughout, `None` means that a record makes no sense, and that opening must fail.

mod upgrading;

use std::collections::HashMap;
use std::sync::Arc;

pub(crate) use upgrading::EntryUpgrader;
use xxhash_rust::xxh3::xxh3_128;

use super::duplicates::Duplicates;
use super::queues::TOP_LEVEL_SLOT;
use super::records::{
    CountersV1, EntryPartV1, EntryV1, PhaseV1, SectionV1, SessionStateV1, StandingV1,
};
use super::subqueue::{Entry, Provenance};
use super::{Fragment, LockEnd};
use crate::blob::Blob;
use crate::bus::model::address::{SubQueueId, SubQueueKind};
use crate::codec::Codec;
use crate::message::Message;
use crate::time::Time;

/// What is kept from one of an entity's records to the next, and what is left to do after the last.
pub(crate) struct Restoration {
    opened_at: Time,
    /// The messages that were locked: the index of the fragment, the subqueue and the number.
    pub(crate) locked: Vec<(usize, SubQueueId, u64)>,
    /// A topic's copies by their body's id and the hash of the rest, so that they share one message
    /// again.
    copies: HashMap<(Option<u64>, u128), Message>,
}

impl Restoration {
    pub(crate) fn at(opened_at: Time) -> Restoration {
        Restoration { opened_at, locked: Vec::new(), copies: HashMap::new() }
    }

    /// Reads a subscription's message, and shares it with the equal copies that were read before.
    fn read_copy(&mut self, value: &mut &[u8], body: Option<&Arc<Blob>>) -> Option<Message> {
        let key = (body.map(|blob| blob.id()), xxh3_128(value));
        let message = Message::get_stored(value, body)?;
        Some(self.copies.entry(key).or_insert(message).clone())
    }
}

impl Fragment {
    /// Takes in one record of the queue in `slot`. `key` is what follows the fragment's index.
    /// `body` is what the record links to. Tells whether the record was a session's state.
    pub(crate) fn restore(
        &mut self,
        slot: u32,
        key: &mut &[u8],
        value: &mut &[u8],
        body: Option<&Arc<Blob>>,
        restoration: &mut Restoration,
    ) -> Option<bool> {
        let section = SectionV1::get(key)?;
        let mut restore_in = |kind| {
            self.restore_in_subqueue(SubQueueId { slot, kind }, key, value, body, restoration)
        };
        match section {
            SectionV1::Main => restore_in(SubQueueKind::Main)?,
            SectionV1::Dead => restore_in(SubQueueKind::Dead)?,
            SectionV1::Transfer => restore_in(SubQueueKind::Transfer)?,
            SectionV1::TransferDead => restore_in(SubQueueKind::TransferDead)?,
            SectionV1::SessionStates => {
                self.restore_session_state(slot, SessionStateV1::get(value)?)?;
            }
            SectionV1::Cancellations => {
                self.queues.get_mut(slot)?.cancelled.insert(u64::get(key)?);
            }
        }
        // What the journal has just noted is on the disk already.
        self.context.effects.journal.take();
        Some(matches!(section, SectionV1::SessionStates))
    }

    /// Identities must come back in the order of their times.
    pub(crate) fn restore_id(&mut self, identity: &[u8], seen: Time) {
        if let Some(duplicates) = &mut self.duplicates {
            duplicates.restore(identity, seen);
        }
        self.plan_first_trim();
    }

    /// A lock does not outlive its process, and its delivery counts.
    pub(crate) fn lose_restored_lock(&mut self, subqueue: SubQueueId, number: u64) {
        // The entity may have ended since its records were read.
        if let Some(queue) = self.queues.holding(subqueue, number) {
            queue.lose_message_lock(subqueue.kind, number, LockEnd::Restarted, &mut self.context);
        }
    }

    fn restore_in_subqueue(
        &mut self,
        subqueue: SubQueueId,
        key: &mut &[u8],
        value: &mut &[u8],
        body: Option<&Arc<Blob>>,
        restoration: &mut Restoration,
    ) -> Option<()> {
        let number = u64::get(key)?;
        // Only the key of the counters ends with the number.
        if key.is_empty() {
            return self.restore_counters(subqueue.slot, CountersV1::get(value)?);
        }
        let standing = match EntryPartV1::get(key)? {
            EntryPartV1::Whole => self.restore_entry(subqueue, number, value, body, restoration)?,
            EntryPartV1::Standing => StandingV1::get(value)?,
        };
        self.restore_standing(subqueue, number, standing)?;

        // An entry's second record comes right after its first, and overrides it.
        let address = (self.context.fragment_index().unwrap_or(0), subqueue, number);
        restoration.locked.pop_if(|last| *last == address);
        if matches!(standing.phase, PhaseV1::Locked | PhaseV1::LockedAndDeferred) {
            restoration.locked.push(address);
        }
        Some(())
    }

    /// Stores a message as scheduled or available, and returns the standing that it should have.
    fn restore_entry(
        &mut self,
        id: SubQueueId,
        number: u64,
        value: &mut &[u8],
        body: Option<&Arc<Blob>>,
        restoration: &mut Restoration,
    ) -> Option<StandingV1> {
        let mut record = EntryV1::get(value)?;
        record.move_back_to(restoration.opened_at);
        let message = match id.slot {
            TOP_LEVEL_SLOT => Message::get_stored(value, body)?,
            _ => restoration.read_copy(value, body)?,
        };
        let standing = record.standing;
        let entry = record.into_entry(message);

        let subqueue = self.queues.get_mut(id.slot)?.subqueue_mut(id.kind);
        if subqueue.get(number).is_some() {
            return None;
        }
        match standing.phase {
            // Only the queue or topic itself holds scheduled messages.
            PhaseV1::Scheduled(_) if id != SubQueueId::QUEUE => return None,
            PhaseV1::Scheduled(at) => subqueue.put_scheduled(number, entry, at, &mut self.context),
            _ => subqueue.put(number, entry, &mut self.context),
        }
        Some(standing)
    }

    fn restore_standing(
        &mut self,
        id: SubQueueId,
        number: u64,
        standing: StandingV1,
    ) -> Option<()> {
        let context = &mut self.context;
        let subqueue = self.queues.get_mut(id.slot)?.subqueue_mut(id.kind);
        let old_phase = PhaseV1::from(subqueue.get(number)?);
        subqueue.entry_mut(number).deliveries = standing.deliveries;
        if old_phase == standing.phase {
            return Some(());
        }
        // A restored lock has no end of its own, because `lose_restored_lock` will end it.
        match standing.phase {
            PhaseV1::Available => subqueue.make_available(number, context),
            PhaseV1::Deferred => subqueue.defer(number, context),
            PhaseV1::Locked => {
                subqueue.lock(number, Time::NEVER, context);
            }
            PhaseV1::LockedAndDeferred => {
                subqueue.lock(number, Time::NEVER, context);
                subqueue.defer_when_unlocked(number);
            }
            // A message is scheduled from its start or never.
            PhaseV1::Scheduled(_) => return None,
        }
        Some(())
    }

    fn restore_counters(&mut self, slot: u32, counters: CountersV1) -> Option<()> {
        let queue = self.queues.get_mut(slot)?;
        queue.saved_counters = counters;
        queue.next_number = counters.next_number;
        queue.ended_locks.doubt_below(counters.next_number);
        // A subscription's record has the number as it was when that record was last written.
        self.next_transfer = self.next_transfer.max(counters.next_transfer);
        Some(())
    }

    fn restore_session_state(&mut self, slot: u32, record: SessionStateV1) -> Option<()> {
        let queue = self.queues.get_mut(slot)?;
        if !queue.config.settings.requires_session {
            return None;
        }
        let id = record.id.clone();
        let subqueue = queue.subqueue_mut(SubQueueKind::Main);
        subqueue.set_session_state(&id, Some(record.into()), &mut self.context);
        Some(())
    }
}

impl Duplicates {
    /// Identities must come back in the order of their times.
    pub(crate) fn restore(&mut self, identity: &[u8], seen: Time) {
        self.index.advance(seen);
        self.index.record(identity);
    }
}

impl EntryV1 {
    /// A message that was enqueued under a clock which ran ahead counts as enqueued now, and
    /// expires that much earlier. A scheduled time is its sender's choice, and stays.
    fn move_back_to(&mut self, now: Time) {
        let lead = self.enqueued.since(now);
        let is_scheduled = matches!(self.standing.phase, PhaseV1::Scheduled(_));
        if self.expires != Time::NEVER && !is_scheduled {
            self.expires = self.expires.checked_minus(lead).unwrap_or(now);
        }
        self.enqueued = self.enqueued.min(now);
    }

    /// All but the standing, which takes a subqueue to restore.
    fn into_entry(self, message: Message) -> Entry {
        let mut entry = Entry::new(message, Provenance::FIRST_HAND, self.enqueued, self.expires);
        entry.first_number = self.first_number;
        entry.other_entity = self.other_entity.map(Arc::new);
        entry.hops = self.hops;
        entry.has_generated_id = self.has_generated_id;
        entry
    }
}
