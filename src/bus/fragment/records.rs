//! Stored records. Never change one: `codec` says how a record gains a field.
//!
//! The keys and values under which a fragment is saved. `docs/format.md` describes the bytes.

use bytes::Bytes;

use super::subqueue::{Entry, EntryState, SessionState};
use crate::bus::model::address::SubQueueKind;
use crate::bus::model::config::Config;
use crate::codec::{Added, fields, variants};
use crate::name::fold;
use crate::store::{Family, RecordKey};
use crate::time::Time;

/// What a record is about. It is the byte of the key that follows the fragment's index.
#[derive(Clone, Copy)]
pub(super) enum SectionV1 {
    Main,
    Dead,
    Transfer,
    TransferDead,
    SessionStates,
    Cancellations,
}

variants!(SectionV1 {
    0 => Main,
    1 => Dead,
    2 => Transfer,
    3 => TransferDead,
    4 => SessionStates,
    5 => Cancellations
});

impl From<SubQueueKind> for SectionV1 {
    fn from(kind: SubQueueKind) -> SectionV1 {
        match kind {
            SubQueueKind::Main => SectionV1::Main,
            SubQueueKind::Dead => SectionV1::Dead,
            SubQueueKind::Transfer => SectionV1::Transfer,
            SubQueueKind::TransferDead => SectionV1::TransferDead,
        }
    }
}

/// Which of an entry's two records this is. It is the last byte of the key.
#[derive(Clone, Copy)]
pub(super) enum EntryPartV1 {
    /// An [`EntryV1`], and then the message without its body, to which the record links. Format 1
    /// had the body there too.
    Whole,
    /// A later [`StandingV1`], which overrides the whole's. It is small, so that a lock or a
    /// settlement does not write the message again.
    Standing,
}

variants!(EntryPartV1 { 0 => Whole, 1 => Standing });

/// All of a stored message but the message itself.
pub(super) struct EntryV1 {
    pub(super) standing: StandingV1,
    pub(super) enqueued: Time,
    pub(super) expires: Time,
    pub(super) first_number: u64,
    pub(super) other_entity: Option<String>,
    pub(super) hops: u8,
    pub(super) has_generated_id: bool,
}

fields!(EntryV1 {
    standing,
    enqueued,
    expires,
    first_number,
    other_entity,
    hops,
    has_generated_id
});

impl From<&Entry> for EntryV1 {
    fn from(entry: &Entry) -> EntryV1 {
        EntryV1 {
            standing: entry.into(),
            enqueued: entry.enqueued,
            expires: entry.expires,
            first_number: entry.first_number,
            other_entity: entry.other_entity.as_deref().cloned(),
            hops: entry.hops,
            has_generated_id: entry.has_generated_id,
        }
    }
}

/// The part of an entry that changes as the message is delivered.
#[derive(Clone, Copy)]
pub(super) struct StandingV1 {
    pub(super) phase: PhaseV1,
    pub(super) deliveries: u32,
}

fields!(StandingV1 { phase, deliveries });

impl From<&Entry> for StandingV1 {
    fn from(entry: &Entry) -> StandingV1 {
        StandingV1 { phase: entry.into(), deliveries: entry.deliveries }
    }
}

/// An entry's state. A lock's end is not saved, because no lock outlives its process.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PhaseV1 {
    Available,
    Locked,
    LockedAndDeferred,
    Deferred,
    Scheduled(Time),
}

variants!(PhaseV1 {
    0 => Available,
    1 => Locked,
    2 => LockedAndDeferred,
    3 => Deferred,
    4 => Scheduled(at)
});

impl From<&Entry> for PhaseV1 {
    fn from(entry: &Entry) -> PhaseV1 {
        match entry.state() {
            // The queue's settings will tell these two apart again.
            EntryState::Ready | EntryState::Outgoing => PhaseV1::Available,
            EntryState::Locked => PhaseV1::Locked,
            EntryState::LockedAndDeferred => PhaseV1::LockedAndDeferred,
            EntryState::Deferred => PhaseV1::Deferred,
            EntryState::Scheduled => PhaseV1::Scheduled(entry.until()),
            EntryState::Unindexed => unreachable!("a message was left between two states"),
        }
    }
}

/// The numbers of a queue's next message, and of its fragment's next transfer.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct CountersV1 {
    pub(super) next_number: u64,
    pub(super) next_transfer: u64,
}

fields!(CountersV1 { next_number, next_transfer });

pub(super) struct SessionStateV1 {
    /// The session's id as it was first written. The key has it folded.
    pub(super) id: String,
    pub(super) bytes: Bytes,
    pub(super) set_at: Time,
}

fields!(SessionStateV1 { id, bytes, set_at });

impl From<SessionStateV1> for SessionState {
    fn from(record: SessionStateV1) -> SessionState {
        SessionState { bytes: record.bytes, set_at: record.set_at }
    }
}

/// The identities that a fragment accepted at one time.
pub(crate) struct AcceptedIdsV1 {
    pub(crate) ids: Vec<Bytes>,
    /// The record was ahead of the clock at an opening, and was copied to that time.
    pub(crate) is_copied: Added<bool>,
}

fields!(AcceptedIdsV1 { ids, is_copied });

/// The keys of the records of one fragment's share of one queue.
pub(super) struct QueueKeys {
    prefix: RecordKey,
}

impl QueueKeys {
    pub(super) fn new(entity: &Config, queue: &Config, fragment: u16) -> QueueKeys {
        QueueKeys { prefix: queue_key(entity, queue).and(fragment) }
    }

    /// What all of the keys start with.
    pub(super) fn prefix(self) -> RecordKey {
        self.prefix
    }

    pub(super) fn entry(self, kind: SubQueueKind, number: u64, part: EntryPartV1) -> RecordKey {
        self.prefix.and((SectionV1::from(kind), number, part))
    }

    /// The counters sit at the end of the main subqueue, in the page that a send writes anyway.
    pub(super) fn counters(self) -> RecordKey {
        self.prefix.and((SectionV1::Main, u64::MAX))
    }

    pub(super) fn session_state(self, id: &str) -> RecordKey {
        self.prefix.and(SectionV1::SessionStates).and_text(&fold(id))
    }

    /// The value is the flag `true`.
    pub(super) fn cancellation(self, number: u64) -> RecordKey {
        self.prefix.and((SectionV1::Cancellations, number))
    }
}

/// The prefix of all that `queue` holds, which is `entity` itself or one of its subscriptions.
pub(crate) fn queue_key(entity: &Config, queue: &Config) -> RecordKey {
    RecordKey::of(Family::Queue).and((entity.key.unwrap_or(0), queue.key.unwrap_or(0)))
}

/// The prefix of an entity's accepted ids, which are in the order of their times.
pub(crate) fn ids_key(entity: &Config) -> RecordKey {
    RecordKey::of(Family::Ids).and(entity.key.unwrap_or(0))
}

/// The key of an [`AcceptedIdsV1`].
pub(super) fn accepted_ids_key(
    entity: &Config,
    time: Time,
    serial: u64,
    fragment: u16,
) -> RecordKey {
    ids_key(entity).and((time, serial, fragment))
}
