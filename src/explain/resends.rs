//! Telling a consumer's resend from a producer's retry, when either is dropped as a duplicate.
//!
//! Dropping a retry is what detection is for. Dropping a resend loses the message, since its
//! consumer goes on to complete the original.
//!
//! In this process the two are told apart exactly, because a delivered message has a mark that its
//! copies keep. A copy that was rebuilt, as an SDK's always is, has no mark. It is judged by what
//! has happened to the original.

use std::num::NonZeroU32;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::watchlist::Watchlist;
use super::{Clue, Decision, DecisionKind};
use crate::message::Message;

/// What a retry has in common with the first try, and a resend may not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Outline {
    mark: Option<NonZeroU32>,
    /// Stands for the properties' names in any order. Their values may differ on a retry, as a
    /// trace's id does.
    property_names: u64,
    is_scheduled: bool,
}

impl Outline {
    pub(crate) fn of(message: &Message) -> Outline {
        let name_hashes = message.properties().map(|(name, _)| xxh3_64(name.as_bytes()));
        Outline {
            mark: message.receipt_mark(),
            property_names: name_hashes.fold(0, u64::wrapping_add),
            is_scheduled: message.scheduled_enqueue_time().is_some(),
        }
    }
}

/// The mark of a message with this id that is delivered at this address.
pub(crate) fn receipt_mark(path: &str, message_id: &str) -> NonZeroU32 {
    NonZeroU32::new(fingerprint(path, message_id) as u32).unwrap_or(NonZeroU32::MIN)
}

/// Stands for an id in a queue or topic, with its subscriptions and dead letters. The path must be
/// spelled as the broker spells it.
fn fingerprint(path: &str, message_id: &str) -> u64 {
    xxh3_64_with_seed(message_id.as_bytes(), xxh3_64(top_level_of(path).as_bytes()))
}

fn top_level_of(path: &str) -> &str {
    // Most paths are a plain name, and searching for a text is slow to set up.
    if !path.contains('/') {
        return path;
    }
    let without_subqueue = path.split_once("/$").map_or(path, |(queue, _)| queue);
    without_subqueue.rsplit_once("/Subscriptions/").map_or(without_subqueue, |(topic, _)| topic)
}

/// Follows the messages that entities with duplicate detection have accepted.
#[derive(Default)]
pub(super) struct ResendDetector {
    originals: Watchlist<FollowedMessage>,
}

#[derive(Default)]
struct FollowedMessage {
    outline: Outline,
    /// Its sender was told that the send failed, so a retry is to be expected.
    awaits_retry: bool,
    was_received: bool,
    was_received_as_dead_letter: bool,
    /// A client of an endpoint holds its lock.
    is_locked_remotely: bool,
}

impl ResendDetector {
    /// Takes note of a decision, and returns the warning that it gives rise to.
    pub(super) fn watch(&mut self, decision: &Decision) -> Option<Decision> {
        let fingerprint = fingerprint(decision.entity(), decision.message_id()?);
        match decision.clue {
            Clue::Checked { outline, .. } => {
                let original = FollowedMessage { outline, ..FollowedMessage::default() };
                self.originals.replace(fingerprint, original);
                None
            }
            Clue::Dropped { outline, is_forwarded } => {
                let own_mark = receipt_mark(decision.entity(), decision.message_id()?);
                let has_own_mark = outline.mark == Some(own_mark);
                let is_resend = match self.originals.get_mut(fingerprint) {
                    Some(original) => original.judge_copy(outline, has_own_mark, is_forwarded),
                    // The original is from before a restart, or has made way for newer ones.
                    None => has_own_mark,
                };
                is_resend.then(|| resend_dropped(decision))
            }
            _ => {
                self.originals.get_mut(fingerprint)?.follow(decision);
                None
            }
        }
    }

    #[cfg(feature = "amqp")]
    pub(super) fn note_remote_lock(&mut self, path: &str, message_id: &str) {
        if let Some(original) = self.originals.get_mut(fingerprint(path, message_id)) {
            original.is_locked_remotely = true;
        }
    }
}

impl FollowedMessage {
    fn follow(&mut self, decision: &Decision) {
        use DecisionKind::{Abandoned, Completed, DeadLettered, Deferred, LockLost, Released};
        if let Clue::Delivered { is_dead_letter } = decision.clue {
            self.was_received = true;
            self.was_received_as_dead_letter |= is_dead_letter;
        }
        match decision.kind() {
            // The lost reply of a settlement has a sequence number, and that of a send has none.
            DecisionKind::ReplyLost if decision.sequence_number().is_none() => {
                self.awaits_retry = true;
            }
            Completed | Abandoned | Deferred | DeadLettered | LockLost | Released => {
                self.is_locked_remotely = false;
            }
            _ => {}
        }
    }

    /// Whether a dropped copy is a resend. If it is the retry that was expected, no more is.
    fn judge_copy(&mut self, copy: Outline, has_own_mark: bool, is_forwarded: bool) -> bool {
        // If the original had a mark too, a consumer of another entity may be passing it on again.
        if copy.mark.is_some() && self.outline.mark.is_none() {
            return true;
        }
        if copy == self.outline && std::mem::take(&mut self.awaits_retry) {
            return false;
        }
        if copy.mark.is_some() {
            return has_own_mark;
        }
        // Several subscriptions may forward to one queue, so that it keeps one of their copies.
        if is_forwarded {
            return false;
        }
        let was_changed_by_consumer = self.was_received && copy != self.outline;
        was_changed_by_consumer || self.was_received_as_dead_letter || self.is_locked_remotely
    }
}

fn resend_dropped(decision: &Decision) -> Decision {
    let detail = "this is a copy of a message that was received, and it was dropped because its id \
                  is still within the duplicate window. Return dead letters with \
                  Namespace::resubmit_dead_letters, or give the copy a new id";
    decision.turned_into(DecisionKind::ResendDropped, detail.to_owned())
}
