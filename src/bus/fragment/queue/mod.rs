//! One fragment's share of a queue or subscription, and the rules of a message's life in it.
//!
//! | File | Rules |
//! |---|---|
//! | `delivery` | Receiving in order and by number, peeking, deleting |
//! | `message_locks` | Who holds a message's lock, renewing it, and what follows when it ends |
//! | `ended_locks` | Remembering how locks ended, for the error of a former holder |
//! | `delivery_limit` | Dead-lettering a message that was delivered too often |
//! | `settling` | Complete, abandon, defer, dead-letter |
//! | `session_locks` | Accepting, holding and releasing a session |
//! | `expiry` | The end of a time to live, in and out of sessions |
//! | `scheduling` | Holding a message back, and cancelling it |
//! | `dead_letters` | Moving a message to a dead-letter queue |
//! | `forwarding` | Moving a message to another entity, and the limit on hops |
//! | `undoing` | Taking back a delivery that never arrived |
//! | `explaining` | No rules: the routine steps that go into a message's history |

mod dead_letters;
mod delivery;
mod delivery_limit;
mod ended_locks;
mod expiry;
mod explaining;
mod forwarding;
mod message_locks;
mod scheduling;
mod session_locks;
mod settling;
mod undoing;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use delivery::not_found;
use ended_locks::EndedLocks;
pub(crate) use ended_locks::LockEnd;
pub(super) use forwarding::waits_for_target;
pub(crate) use forwarding::{Forward, ForwardProgress, MAX_HOPS};
pub(crate) use message_locks::lock_lost;

use super::context::{Context, DecisionSubject};
use super::records::CountersV1;
use super::subqueue::{Entry, MessageSession, Provenance, SessionIndex, SubQueue};
use crate::bus::model::address::SubQueueKind;
use crate::bus::model::config::Config;
use crate::bus::model::dead_letter::Cause;
use crate::bus::model::metrics::Totals;
use crate::message::Message;
use crate::time::Time;

pub(super) struct QueueState {
    pub(super) config: Arc<Config>,
    /// By kind. Each is made on first use, since most dead-letter queues stay empty.
    subqueues: [Option<Box<SubQueue>>; SubQueueKind::ALL.len()],
    pub(super) next_number: u64,
    /// The messages with lower numbers were there before the queue was last cleared.
    pub(super) cleared_below: u64,
    /// The scheduled messages that were cancelled lately, because cancelling one again succeeds.
    pub(super) cancelled: BTreeSet<u64>,
    pub(super) ended_locks: EndedLocks,
    /// The counters as they are on disk.
    pub(super) saved_counters: CountersV1,
}

impl QueueState {
    pub(super) fn new(config: Arc<Config>, context: &Context) -> QueueState {
        let first_number = context.first_sequence_number();
        QueueState {
            config,
            subqueues: Default::default(),
            next_number: first_number,
            cleared_below: 0,
            cancelled: BTreeSet::new(),
            ended_locks: EndedLocks::default(),
            saved_counters: CountersV1 { next_number: first_number, next_transfer: first_number },
        }
    }

    /// `None` if the subqueue has never been used.
    pub(super) fn subqueue(&self, kind: SubQueueKind) -> Option<&SubQueue> {
        self.subqueues[kind as usize].as_deref()
    }

    #[inline(always)]
    pub(super) fn subqueue_mut(&mut self, kind: SubQueueKind) -> &mut SubQueue {
        match &mut self.subqueues[kind as usize] {
            Some(subqueue) => subqueue,
            unused => unused.insert(SubQueue::new(kind, &self.config)),
        }
    }

    /// The subqueues that have been used.
    pub(super) fn subqueues(&self) -> impl Iterator<Item = &SubQueue> {
        self.subqueues.iter().filter_map(Option::as_deref)
    }

    pub(super) fn entry(&self, kind: SubQueueKind, number: u64) -> Option<&Entry> {
        self.subqueue(kind)?.get(number)
    }

    fn session_index(&self) -> Option<&SessionIndex> {
        self.subqueue(SubQueueKind::Main)?.sessions()
    }

    pub(super) fn session(&self, id: &str) -> Option<&MessageSession> {
        self.session_index()?.get(id)
    }

    /// The sessions, in no particular order.
    pub(super) fn sessions(&self) -> impl Iterator<Item = &MessageSession> {
        self.session_index().into_iter().flat_map(SessionIndex::iter)
    }

    /// Names one of this queue's messages, for a decision about it.
    pub(super) fn subject<'a>(&'a self, number: u64, message: &'a Message) -> DecisionSubject<'a> {
        DecisionSubject { path: &self.config.path, number: Some(number), message }
    }

    /// The totals of the queue's live messages.
    pub(super) fn totals_mut(&mut self) -> &mut Totals {
        &mut self.subqueue_mut(SubQueueKind::Main).totals
    }

    pub(super) fn issue_number(&mut self) -> u64 {
        let number = self.next_number;
        self.next_number += 1;
        number
    }

    /// Makes a new message available. It expires by `latest_expiry`, whatever this queue's time to
    /// live. A queue that requires sessions dead-letters a message that has none.
    #[inline(always)]
    pub(super) fn enqueue(
        &mut self,
        number: u64,
        message: Message,
        provenance: &Provenance,
        latest_expiry: Time,
        context: &mut Context,
    ) {
        let expires = self.config.expiry_of(&message, context.now).min(latest_expiry);
        let entry = Entry::new(message, provenance, context.now, expires);
        if self.config.lacks_session(&entry.message) {
            self.store_dead_letter(SubQueueKind::Dead, number, entry, Cause::no_session(), context);
        } else {
            self.subqueue_mut(SubQueueKind::Main).put(number, entry, context);
        }
    }

    pub(super) fn reconfigure(&mut self, config: Arc<Config>, context: &mut Context) {
        let was_paused = self.config.pauses_schedule();
        let is_paused = config.pauses_schedule();
        self.config = config;
        for subqueue in self.subqueues.iter_mut().flatten() {
            subqueue.redirect(self.config.target(subqueue.id().kind), context);
        }
        if is_paused && !was_paused {
            self.subqueue_mut(SubQueueKind::Main).pause_schedule();
        } else if was_paused && !is_paused {
            self.subqueue_mut(SubQueueKind::Main).resume_schedule(context);
        }
    }

    /// Forgets the messages, the sessions' states and the totals, and returns them to be freed. A
    /// receiver that holds a session keeps it.
    pub(super) fn clear(&mut self, context: &mut Context) -> impl Sized + use<> {
        let held_sessions: Vec<_> = self
            .sessions()
            .filter_map(|session| Some((session.id.clone(), session.lock?)))
            .collect();
        self.withdraw(context);
        let subqueues = std::mem::take(&mut self.subqueues);
        self.cancelled.clear();
        self.cleared_below = self.next_number;
        self.ended_locks = EndedLocks::default();
        for (id, lock) in held_sessions {
            self.set_session_lock(&id, lock, context);
        }
        subqueues
    }

    /// Takes the queue's bytes and deadlines out of the fragment's, before it is dropped.
    pub(super) fn withdraw(&mut self, context: &mut Context) {
        for subqueue in self.subqueues.iter_mut().flatten() {
            subqueue.withdraw(context);
        }
    }
}
