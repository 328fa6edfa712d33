//! How a queue's latest locks ended, so that a former holder can be told.
//!
//! Completing a message is not noted, because nearly every lock ends so. It is inferred: the lock
//! ended in no other way, and its message is gone.

use std::collections::VecDeque;
use std::fmt;

use crate::bus::model::address::SubQueueKind;
use crate::bus::model::received::Lock;
use crate::bus::model::settlement::Disposition;
use crate::time::{Time, rfc3339};

/// How many locks one fragment of a queue remembers. The oldest is forgotten first.
const MAX_REMEMBERED: usize = 1024;

/// How the lock of a message or a session ended. It prints as sentences for the former holder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LockEnd {
    Expired {
        at: Time,
    },
    Injected,
    Settled(Disposition),
    /// Its holder gave the session up, or gave the message back.
    Released,
    /// The namespace was cleared, which also forgot whether the lock had ended already.
    Cleared,
    /// The process that held it has ended.
    #[cfg_attr(not(feature = "durable"), expect(dead_code, reason = "memory has no restart"))]
    Restarted,
}

impl fmt::Display for LockEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            LockEnd::Expired { at } => write!(
                f,
                "This lock expired at {}. Renew the lock or lengthen the lock duration if the work \
                 takes longer",
                rfc3339(at.into())
            ),
            LockEnd::Injected => f.write_str("This lock was ended by an injected fault"),
            LockEnd::Settled(disposition) => {
                let settled = match disposition {
                    Disposition::Complete => "completed",
                    Disposition::Abandon => "abandoned",
                    Disposition::Defer => "deferred",
                    Disposition::DeadLetter => "dead-lettered",
                };
                write!(f, "This delivery was already settled: it was {settled}")
            }
            LockEnd::Released => f.write_str("This lock was released by its holder"),
            LockEnd::Cleared => f.write_str("This lock is from before the namespace was cleared"),
            LockEnd::Restarted => f.write_str("This lock ended when the broker restarted"),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LockId {
    Message(SubQueueKind, Lock),
    Session { serial: u64 },
}

#[derive(Default)]
pub(crate) struct EndedLocks {
    /// Oldest first.
    latest: VecDeque<(LockId, LockEnd)>,
    /// A message with a lower number may have had a lock whose end is forgotten.
    known_from: u64,
}

impl EndedLocks {
    pub(super) fn note(&mut self, id: LockId, end: LockEnd) {
        if self.latest.len() == MAX_REMEMBERED
            && let Some((LockId::Message(_, forgotten), _)) = self.latest.pop_front()
        {
            self.doubt_below(forgotten.number + 1);
        }
        self.latest.push_back((id, end));
    }

    /// Call it when messages below this number may have had locks that ended without a note.
    pub(crate) fn doubt_below(&mut self, number: u64) {
        self.known_from = self.known_from.max(number);
    }

    pub(super) fn find(&self, id: LockId) -> Option<LockEnd> {
        self.latest.iter().rfind(|(ended, _)| *ended == id).map(|(_, end)| *end)
    }

    /// Whether `find` knows of each lock of this message that did not end by completing it.
    pub(super) fn knows_all_of(&self, number: u64) -> bool {
        number >= self.known_from
    }
}
