//! A message at rest.

use std::sync::Arc;

use crate::collections::deadline_queue::Ticket;
use crate::message::Message;
use crate::time::Time;

/// What a stored message is charged beyond its size, so that empty ones also fill an entity.
const OVERHEAD_BYTES: u64 = 64;

/// Each state names the indexes of its subqueue that hold the message's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum State {
    /// In no index, on its way between two states.
    Loose,
    /// In the subqueue's or its session's line, and in the expiries if it has one.
    Ready,
    /// In the locks, or among its session's locked messages.
    Locked { is_deferred: bool },
    /// In no index: it is found by number.
    Deferred,
    /// In the schedule.
    Scheduled,
    /// In the line for the entity that it will move to.
    Outgoing,
}

/// Where a message has been, which it takes along when it moves.
#[derive(Clone, Debug, Default)]
pub(crate) struct Provenance {
    pub(crate) hops: u8,
    /// The number that the first entity gave it, or zero if this is the first.
    pub(crate) first_number: u64,
    pub(crate) dead_letter_source: Option<Arc<String>>,
}

impl Provenance {
    pub(crate) fn is_forwarded(&self) -> bool {
        self.hops > 0
    }
}

pub(crate) struct Entry {
    pub(crate) message: Message,
    pub(crate) enqueued: Time,
    pub(crate) expires: Time,
    /// The end of its lock, or when it is scheduled for.
    pub(crate) until: Time,
    pub(crate) ticket: Ticket,
    pub(crate) first_number: u64,
    /// For a dead letter, where it came from. For a message in transfer, where it goes.
    pub(crate) other_entity: Option<Arc<String>>,
    /// Deliveries that ended without completing it.
    pub(crate) deliveries: u32,
    /// Counts its locks, so that an earlier one is told from the present one.
    pub(crate) generation: u32,
    pub(crate) state: State,
    pub(crate) hops: u8,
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
            until: Time::NEVER,
            ticket: Ticket::default(),
            first_number: provenance.first_number,
            other_entity: provenance.dead_letter_source.clone(),
            deliveries: 0,
            generation: 0,
            state: State::Loose,
            hops: provenance.hops,
            has_generated_id: false,
            is_stranded: false,
        }
    }

    pub(crate) fn provenance(&self) -> Provenance {
        let dead_letter_source = self.other_entity.clone();
        Provenance { hops: self.hops, first_number: self.first_number, dead_letter_source }
    }

    pub(crate) fn charge(&self) -> u64 {
        self.message.size() as u64 + OVERHEAD_BYTES
    }

    pub(crate) fn is_locked(&self) -> bool {
        matches!(self.state, State::Locked { .. })
    }
}
