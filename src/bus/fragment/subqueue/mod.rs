//! The messages at one address: a queue's live messages, its dead letters, and so on.
//!
//! A subqueue only keeps its indexes true. *When* a message changes state is for the queue to say.
//!
//! A method that takes a message's number panics if the message is not there, except for
//! [`SubQueue::get`].

mod entry;
mod gauges;
mod indexes;
mod invariants;
mod message_locks;
mod outbox;
mod schedule;
mod sessions;
mod timing;

use std::sync::Arc;

use super::charge::Charge;
pub(crate) use entry::Provenance;
pub(super) use entry::{Entry, EntryState};
use indexes::Indexes;
use outbox::Outbox;
use schedule::Schedule;
pub(super) use sessions::{MessageSession, SessionIndex, SessionLock, SessionState};
pub(super) use timing::TimedAction;

use super::context::Context;
use crate::bus::model::address::{Requester, SubQueueId, SubQueueKind};
use crate::bus::model::config::Config;
use crate::bus::model::metrics::Totals;
use crate::collections::range_set::RangeSet;
use crate::collections::seq_map::SeqMap;
use crate::message::Message;
use crate::time::Time;

const PRESENT: &str = "the caller has just found the message, or its number in an index";

/// The entries and the indexes are apart so that one lookup of an entry serves for all the indexes'
/// changes.
pub(super) struct SubQueue {
    /// By sequence number.
    entries: SeqMap<Entry>,
    indexes: Indexes,
    /// The queue adds to these, since only it knows why a message changes state.
    pub(super) totals: Totals,
}

/// Reading.
impl SubQueue {
    pub(super) fn new(kind: SubQueueKind, config: &Config) -> Box<SubQueue> {
        Box::new(SubQueue {
            entries: SeqMap::default(),
            indexes: Indexes::new(kind, config),
            totals: Totals::default(),
        })
    }

    pub(super) fn id(&self) -> SubQueueId {
        self.indexes.id
    }

    /// How many messages there are, in any state.
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// The charge of the messages and the sessions' states.
    pub(super) fn bytes(&self) -> u64 {
        self.charge().bytes
    }

    pub(super) fn charge(&self) -> Charge {
        self.indexes.charge
    }

    pub(super) fn get(&self, number: u64) -> Option<&Entry> {
        self.entries.get(number)
    }

    pub(super) fn entry(&self, number: u64) -> &Entry {
        self.entries.get(number).expect(PRESENT)
    }

    /// The messages and their numbers, in order.
    pub(super) fn iter(&self) -> impl Iterator<Item = (u64, &Entry)> {
        self.entries.iter()
    }

    pub(super) fn iter_from(&self, from: u64) -> impl Iterator<Item = (u64, &Entry)> {
        self.entries.iter_from(from)
    }

    /// The numbers that the requester may receive in order. A session that is gone has none.
    pub(super) fn ready_for(&self, requester: &Requester) -> Option<&RangeSet> {
        match (&requester.session, &self.indexes.sessions) {
            (Some(lease), Some(sessions)) => Some(&sessions.get(&lease.id)?.ready),
            _ => Some(&self.indexes.ready),
        }
    }

    /// `None` unless this is the main subqueue of a queue that requires sessions.
    pub(super) fn sessions(&self) -> Option<&SessionIndex> {
        self.indexes.sessions.as_ref()
    }

    pub(super) fn schedule(&self) -> &Schedule {
        &self.indexes.schedule
    }

    pub(super) fn outbox(&self) -> &Outbox {
        &self.indexes.outbox
    }
}

/// Adding and removing messages.
impl SubQueue {
    /// Stores a message and makes it available.
    #[inline(always)]
    pub(super) fn put(&mut self, number: u64, entry: Entry, context: &mut Context) {
        // It goes to its place first, because moving what was just changed stalls the processor.
        self.entries.insert(number, entry);
        let entry = self.entries.get_mut(number).expect(PRESENT);
        self.indexes.charge_for(number, entry, context);
        self.indexes.join_session(number, entry, context);
        self.indexes.make_available(number, entry, context);
    }

    /// Stores a message and holds it back until `at`.
    pub(super) fn put_scheduled(
        &mut self,
        number: u64,
        mut entry: Entry,
        at: Time,
        context: &mut Context,
    ) {
        self.indexes.charge_for(number, &entry, context);
        self.indexes.schedule(number, &mut entry, at, context);
        self.entries.insert(number, entry);
    }

    /// Removes a message, whatever its state, and hands it over.
    pub(super) fn take(&mut self, number: u64, context: &mut Context) -> Entry {
        self.forget(number, context);
        self.entries.remove(number).expect(PRESENT)
    }

    /// Like `take`, for a message that nobody wants. It spares moving the entry.
    #[inline(always)]
    pub(super) fn discard(&mut self, number: u64, context: &mut Context) {
        self.forget(number, context);
        self.entries.discard(number);
    }

    /// Takes a message that is about to leave out of every index and count.
    #[inline(always)]
    fn forget(&mut self, number: u64, context: &mut Context) {
        let entry = self.entries.get_mut(number).expect(PRESENT);
        self.indexes.unindex(number, entry, context);
        self.indexes.recharge(entry.charge(), Charge::NONE, context);
        self.indexes.leave_session(number, entry, context);
    }

    /// Takes the subqueue's bytes and deadlines out of the fragment's, before it is dropped.
    pub(super) fn withdraw(&mut self, context: &mut Context) {
        self.indexes.recharge(self.indexes.charge, Charge::NONE, context);
        self.indexes.set_due(Time::NEVER, context);
    }
}

/// Changing a stored message, from whatever state it is in.
impl SubQueue {
    /// Offers the message to receivers, or to the entity that it must move to.
    pub(super) fn make_available(&mut self, number: u64, context: &mut Context) {
        let entry = self.entries.get_mut(number).expect(PRESENT);
        self.indexes.unindex(number, entry, context);
        self.indexes.make_available(number, entry, context);
    }

    /// Locks the message, or moves the end of its lock. A deferred message stays deferred.
    #[inline(always)]
    pub(super) fn lock(&mut self, number: u64, until: Time, context: &mut Context) -> &mut Entry {
        let entry = self.entries.get_mut(number).expect(PRESENT);
        let locked =
            if entry.is_deferred() { EntryState::LockedAndDeferred } else { EntryState::Locked };
        self.indexes.unindex(number, entry, context);
        entry.state = locked;
        entry.until = until;
        self.indexes.add_lock(number, entry, context);
        entry
    }

    /// Sets the message aside, to be received only by its number.
    pub(super) fn defer(&mut self, number: u64, context: &mut Context) {
        let entry = self.entries.get_mut(number).expect(PRESENT);
        self.indexes.unindex(number, entry, context);
        entry.state = EntryState::Deferred;
        self.indexes.deferred += 1;
    }

    /// Makes a locked message become deferred when its lock ends.
    pub(super) fn defer_when_unlocked(&mut self, number: u64) {
        let entry = self.entry_mut(number);
        debug_assert!(entry.is_locked(), "message {number} is not locked");
        entry.state = EntryState::LockedAndDeferred;
    }

    /// For the fields that no index depends on, such as the counts of deliveries.
    pub(super) fn entry_mut(&mut self, number: u64) -> &mut Entry {
        self.entries.get_mut(number).expect(PRESENT)
    }

    /// Changes the message's properties. `edit` tells whether it changed any.
    pub(super) fn edit_message(
        &mut self,
        number: u64,
        context: &mut Context,
        edit: impl FnOnce(&mut Message) -> bool,
    ) {
        let entry = self.entries.get_mut(number).expect(PRESENT);
        let old_charge = entry.charge();
        if edit(&mut entry.message) {
            context.effects.journal.note_entry(self.indexes.id, number);
            self.indexes.recharge(old_charge, entry.charge(), context);
        }
    }

    /// Sends the available messages to a new target or, without one, keeps them for receivers.
    pub(super) fn redirect(&mut self, target: Option<Arc<str>>, context: &mut Context) {
        if self.indexes.forward_to == target {
            return;
        }
        let available: Vec<u64> = self
            .iter()
            .filter(|(_, entry)| matches!(entry.state, EntryState::Ready | EntryState::Outgoing))
            .map(|(number, _)| number)
            .collect();
        // The outbox finds a message by its target, so all must leave before the target changes.
        for &number in &available {
            let entry = self.entries.get_mut(number).expect(PRESENT);
            self.indexes.unindex(number, entry, context);
        }
        self.indexes.forward_to = target;
        self.expect_active_from(0);
        for &number in &available {
            let entry = self.entries.get_mut(number).expect(PRESENT);
            entry.is_stranded = false;
            self.indexes.make_available(number, entry, context);
        }
    }
}

/// Changing a session. The subqueue must have sessions.
impl SubQueue {
    pub(super) fn edit_session<T>(
        &mut self,
        id: &str,
        context: &mut Context,
        edit: impl FnOnce(&mut MessageSession) -> T,
    ) -> T {
        let sessions = self.indexes.sessions.as_mut();
        let sessions = sessions.expect("only a queue that requires sessions is asked for one");
        sessions.edit(id, context, edit)
    }

    /// Gives the state that it replaces.
    pub(super) fn set_session_state(
        &mut self,
        id: &str,
        state: Option<SessionState>,
        context: &mut Context,
    ) -> Option<SessionState> {
        context.effects.journal.note_session_state(self.indexes.id.slot, id);
        let new_charge = state.as_ref().map_or(0, SessionState::charge);
        let old_state =
            self.edit_session(id, context, |session| std::mem::replace(&mut session.state, state));
        let old_charge = old_state.as_ref().map_or(0, SessionState::charge);
        self.indexes.recharge(Charge::of_bytes(old_charge), Charge::of_bytes(new_charge), context);
        old_state
    }
}
