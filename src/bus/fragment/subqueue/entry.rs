//! A stored message, with all that the broker knows about it.

use std::sync::Arc;

use crate::bus::fragment::charge::Charge;
use crate::bus::model::address::Requester;
use crate::bus::model::received::{DeliveryKind, MessageState, ReceivedMessage, Stamps};
use crate::collections::deadline_queue::DeadlineTicket;
use crate::message::Message;
use crate::time::Time;

/// What a stored message is charged beyond its size, so that empty messages also fill an entity.
const OVERHEAD_BYTES: u64 = 64;

/// A message's state decides which indexes of its subqueue hold its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryState {
    /// In no index, on its way between two states. No operation leaves a message so.
    Unindexed,
    /// Among the ready messages of the subqueue or of its session, and in the expiries if it can
    /// expire.
    Ready,
    /// In the message locks, or among its session's locked messages.
    Locked,
    /// Like `Locked`, but it becomes `Deferred` rather than `Ready` when the lock ends.
    LockedAndDeferred,
    /// In no index, because it is received only by its number.
    Deferred,
    /// In the schedule.
    Scheduled,
    /// In the outbox, under the entity that it will move to.
    Outgoing,
}

/// Where a message has been. The message takes this along when it moves to another entity.
#[derive(Clone, Debug)]
pub(crate) struct Provenance {
    /// How many times the message has been forwarded.
    pub(crate) hops: u8,
    /// The sequence number that the first entity gave the message, or zero if this is the first.
    pub(crate) first_number: u64,
    pub(crate) dead_letter_source: Option<Arc<String>>,
}

impl Provenance {
    /// That of a message which a client has just sent.
    pub(crate) const FIRST_HAND: &Provenance =
        &Provenance { hops: 0, first_number: 0, dead_letter_source: None };

    pub(crate) fn is_forwarded(&self) -> bool {
        self.hops > 0
    }

    /// Keeps `number` as the message's first, unless an earlier entity has given it one.
    pub(crate) fn keep_first_number(&mut self, number: u64) {
        if self.first_number == 0 {
            self.first_number = number;
        }
    }
}

/// Each byte here counts against the memory per queued message in `docs/performance.md`. That is
/// why some fields have a meaning for each state, and why names are behind thin pointers.
pub(crate) struct Entry {
    pub(crate) message: Message,
    pub(crate) enqueued: Time,
    pub(crate) expires: Time,
    pub(super) state: EntryState,
    /// When a locked message's lock ends, or when a scheduled message is due.
    pub(super) until: Time,
    /// Cancels the deadline that goes with the state: the expiry, lock's end or activation.
    pub(super) ticket: DeadlineTicket,
    /// Deliveries that ended without completing the message.
    pub(crate) deliveries: u32,
    /// Counts the message's locks, so that an earlier lock is told from the present one.
    pub(crate) generation: u32,
    /// See [`Provenance::hops`].
    pub(crate) hops: u8,
    /// See [`Provenance::first_number`].
    pub(crate) first_number: u64,
    /// For a dead letter, where it came from. For a message in transfer, where it goes.
    pub(crate) other_entity: Option<Arc<String>>,
    /// A scheduled message whose id the broker made up, which a rule's action may still replace.
    pub(crate) has_generated_id: bool,
    /// A dead letter that forwarding has given up on.
    pub(crate) is_stranded: bool,
}

impl Entry {
    pub(crate) fn new(
        message: Message,
        provenance: &Provenance,
        enqueued: Time,
        expires: Time,
    ) -> Entry {
        Entry {
            message,
            enqueued,
            expires,
            state: EntryState::Unindexed,
            until: Time::NEVER,
            ticket: DeadlineTicket::NONE,
            deliveries: 0,
            generation: 0,
            hops: provenance.hops,
            first_number: provenance.first_number,
            other_entity: provenance.dead_letter_source.clone(),
            has_generated_id: false,
            is_stranded: false,
        }
    }

    pub(crate) fn state(&self) -> EntryState {
        self.state
    }

    /// When a locked message's lock ends, or when a scheduled message is due.
    pub(crate) fn until(&self) -> Time {
        self.until
    }

    pub(crate) fn is_locked(&self) -> bool {
        matches!(self.state, EntryState::Locked | EntryState::LockedAndDeferred)
    }

    /// A deferred message stays deferred while it is locked.
    pub(crate) fn is_deferred(&self) -> bool {
        matches!(self.state, EntryState::Deferred | EntryState::LockedAndDeferred)
    }

    /// Whether the message is waiting, locked or deferred.
    pub(super) fn is_active(&self) -> bool {
        !matches!(self.state, EntryState::Scheduled | EntryState::Outgoing)
    }

    /// What the message counts for in its entity's limits.
    #[inline]
    pub(super) fn charge(&self) -> Charge {
        let bytes = self.message.size() as u64 + OVERHEAD_BYTES;
        Charge { bytes, memory: (self.message.memory() + size_of::<Entry>()) as u64 }
    }

    /// The id of the message's session. Only a scheduled message can lack one in a subqueue with
    /// sessions, and it is a member of none.
    pub(crate) fn session_id(&self) -> &str {
        self.message.session_id().unwrap_or_default()
    }

    pub(crate) fn provenance(&self) -> Provenance {
        Provenance {
            hops: self.hops,
            first_number: self.first_number,
            dead_letter_source: self.other_entity.clone(),
        }
    }

    /// Starts a new delivery. The count skips zero, which stands for a message never delivered.
    pub(crate) fn next_generation(&mut self) {
        self.generation = self.generation.wrapping_add(1).max(1);
    }

    /// A copy of the message as a peek shows it.
    pub(crate) fn peek(&self, number: u64, requester: &Requester) -> ReceivedMessage {
        ReceivedMessage::new(self.message.clone(), self.stamps(number, requester))
    }

    /// The stamps of a peek, from which those of a delivery are made.
    pub(crate) fn stamps(&self, number: u64, requester: &Requester) -> Stamps {
        Stamps {
            number,
            first_number: if self.first_number == 0 { number } else { self.first_number },
            enqueued: self.enqueued,
            expires: self.expires,
            locked_until: if self.is_locked() { self.until } else { Time::NEVER },
            dead_letter_source: self.other_entity.clone(),
            origin: requester.origin,
            token_seed: requester.token_seed,
            deliveries: self.deliveries,
            generation: self.generation,
            delivery_kind: DeliveryKind::Peeked,
            hops: self.hops,
            state: self.message_state(),
        }
    }

    fn message_state(&self) -> MessageState {
        if self.is_deferred() {
            MessageState::Deferred
        } else if self.state == EntryState::Scheduled {
            MessageState::Scheduled
        } else {
            MessageState::Active
        }
    }
}
