//! What finds a subqueue's messages by their state, and how a message enters and leaves it.

use std::sync::Arc;

use super::entry::{Entry, EntryState};
use super::message_locks::MessageLocks;
use super::outbox::Outbox;
use super::schedule::Schedule;
use super::sessions::SessionIndex;
use crate::bus::fragment::charge::Charge;
use crate::bus::fragment::context::Context;
use crate::bus::model::address::{SubQueueId, SubQueueKind};
use crate::bus::model::config::Config;
use crate::collections::deadline_queue::{Deadline, DeadlineQueue, DeadlineTicket};
use crate::collections::range_set::RangeSet;
use crate::time::Time;
use crate::wait_key::WaitKey;

pub(super) struct Indexes {
    pub(super) id: SubQueueId,
    /// The ready messages. Empty if there are sessions, each of which has a set like it.
    pub(super) ready: RangeSet,
    /// The ends of the messages' locks. Empty if there are sessions, where the session's lock is
    /// the only one that ends.
    pub(super) locks: MessageLocks,
    pub(super) sessions: Option<SessionIndex>,
    /// When the ready messages expire.
    pub(super) expiries: DeadlineQueue,
    pub(super) schedule: Schedule,
    /// The entity that available messages move to, if the subqueue is forwarded.
    pub(super) forward_to: Option<Arc<str>>,
    pub(super) outbox: Outbox,
    /// How many messages are locked, in sessions or not.
    pub(super) locked: usize,
    /// How many messages are deferred and not locked.
    pub(super) deferred: usize,
    /// No active message has a lower number. The search for the oldest one starts here.
    pub(super) active_from: u64,
    /// The charge of the messages and the sessions' states.
    pub(super) charge: Charge,
    /// This subqueue's instant in the fragment's deadlines: no later than its first deadline.
    pub(super) due: Time,
}

impl Indexes {
    pub(super) fn new(kind: SubQueueKind, config: &Config) -> Indexes {
        let id = SubQueueId { slot: config.slot, kind };
        let is_main = kind == SubQueueKind::Main;
        let has_sessions = is_main && config.settings.requires_session;
        let mut schedule = Schedule::default();
        if is_main && config.pauses_schedule() {
            schedule.pause();
        }
        Indexes {
            id,
            ready: RangeSet::default(),
            locks: MessageLocks::default(),
            sessions: has_sessions.then(|| SessionIndex::new(id)),
            expiries: DeadlineQueue::default(),
            schedule,
            forward_to: config.target(kind),
            outbox: Outbox::default(),
            locked: 0,
            deferred: 0,
            active_from: 0,
            charge: Charge::NONE,
            due: Time::NEVER,
        }
    }

    /// Dead letters and messages in transfer never expire.
    pub(super) fn can_expire(&self, entry: &Entry) -> bool {
        entry.expires != Time::NEVER && self.id.kind == SubQueueKind::Main
    }

    /// The entity that an available message must move to, if any.
    pub(super) fn target_of(&self, entry: &Entry) -> Option<Arc<str>> {
        if entry.is_stranded {
            None
        } else if self.id.kind == SubQueueKind::Transfer {
            entry.other_entity.as_ref().map(|target| target.as_str().into())
        } else {
            self.forward_to.clone()
        }
    }
}

/// What holds of a message for as long as it is in the subqueue, whatever its state.
impl Indexes {
    /// Counts the bytes of a message that is new here, and has it saved.
    #[inline]
    pub(super) fn charge_for(&mut self, number: u64, entry: &Entry, context: &mut Context) {
        context.effects.journal.note_entry(self.id, number);
        self.recharge(Charge::NONE, entry.charge(), context);
    }

    /// Replaces one charge by another, in the subqueue's total and in the fragment's.
    pub(super) fn recharge(
        &mut self,
        old_charge: Charge,
        new_charge: Charge,
        context: &mut Context,
    ) {
        self.charge.replace(old_charge, new_charge);
        context.charge.replace(old_charge, new_charge);
    }

    #[inline]
    pub(super) fn join_session(&mut self, number: u64, entry: &Entry, context: &mut Context) {
        if let Some(sessions) = &mut self.sessions {
            sessions.edit(entry.session_id(), context, |session| session.members.insert(number));
        }
    }

    #[inline]
    pub(super) fn leave_session(&mut self, number: u64, entry: &Entry, context: &mut Context) {
        if let Some(sessions) = &mut self.sessions {
            sessions.edit(entry.session_id(), context, |session| session.members.remove(number));
        }
    }
}

/// Entering a state. The message must be in no index.
impl Indexes {
    /// Offers a message to receivers, or to the entity that it must move to.
    #[inline(always)]
    pub(super) fn make_available(&mut self, number: u64, entry: &mut Entry, context: &mut Context) {
        debug_assert_eq!(entry.state, EntryState::Unindexed);
        match self.target_of(entry) {
            None => self.make_ready(number, entry, context),
            Some(target) => {
                entry.state = EntryState::Outgoing;
                self.outbox.add(&target, number);
                context.effects.signal_outgoing(self.id, target);
            }
        }
    }

    #[inline(always)]
    fn make_ready(&mut self, number: u64, entry: &mut Entry, context: &mut Context) {
        entry.state = EntryState::Ready;
        match &mut self.sessions {
            None => {
                self.ready.insert(number);
                context.effects.signal_ready(self.id, WaitKey::Anyone, 1);
            }
            Some(sessions) => sessions.make_ready(entry.session_id(), number, context),
        }
        if self.can_expire(entry) {
            entry.ticket = self.expiries.add(Deadline { at: entry.expires, number });
            self.wake_by(entry.expires, context);
        }
    }

    /// Indexes a message whose state and `until` say that it is locked.
    #[inline]
    pub(super) fn add_lock(&mut self, number: u64, entry: &mut Entry, context: &mut Context) {
        self.locked += 1;
        match &mut self.sessions {
            None => {
                entry.ticket = self.locks.add(Deadline { at: entry.until, number });
                self.wake_by(entry.until, context);
            }
            Some(sessions) => {
                sessions.edit(entry.session_id(), context, |session| session.locked.insert(number));
            }
        }
    }

    pub(super) fn schedule(
        &mut self,
        number: u64,
        entry: &mut Entry,
        at: Time,
        context: &mut Context,
    ) {
        entry.state = EntryState::Scheduled;
        entry.until = at;
        entry.ticket = self.schedule.add(Deadline { at, number });
        self.wake_by(at, context);
    }
}

/// Leaving a state.
impl Indexes {
    /// Takes a message out of the indexes of its state. Every change of state starts here, so this
    /// is also where the journal learns of it.
    #[inline(always)]
    pub(super) fn unindex(&mut self, number: u64, entry: &mut Entry, context: &mut Context) {
        context.effects.journal.note_standing(self.id, number);
        match entry.state {
            EntryState::Ready => self.remove_ready(number, entry, context),
            EntryState::Locked | EntryState::LockedAndDeferred => {
                self.remove_lock(number, entry, context)
            }
            EntryState::Deferred => self.deferred -= 1,
            EntryState::Scheduled => self.schedule.cancel(entry.ticket, context.now),
            EntryState::Outgoing => {
                let target = self.target_of(entry).expect("an outgoing message has a target");
                self.outbox.remove(&target, number);
            }
            EntryState::Unindexed => unreachable!("message {number} was left between two states"),
        }
        entry.state = EntryState::Unindexed;
        entry.ticket = DeadlineTicket::NONE;
    }

    #[inline(always)]
    fn remove_ready(&mut self, number: u64, entry: &mut Entry, context: &mut Context) {
        self.cancel_expiry(entry);
        match &mut self.sessions {
            None => self.ready.remove(number),
            Some(sessions) => {
                sessions.edit(entry.session_id(), context, |session| session.ready.remove(number));
            }
        }
    }

    #[inline(always)]
    fn remove_lock(&mut self, number: u64, entry: &Entry, context: &mut Context) {
        self.locked -= 1;
        match &mut self.sessions {
            None => self.locks.cancel(number, entry.ticket),
            Some(sessions) => {
                sessions.edit(entry.session_id(), context, |session| session.locked.remove(number));
            }
        }
    }

    /// Cancels the expiry of an available message, if it has one that has not been played.
    pub(super) fn cancel_expiry(&mut self, entry: &mut Entry) {
        if entry.ticket != DeadlineTicket::NONE {
            self.expiries.cancel(entry.ticket);
            entry.ticket = DeadlineTicket::NONE;
        }
    }
}
