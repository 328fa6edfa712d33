//! The facts about a message from which traps are recognised.

use std::time::Duration;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::Outline;
use crate::message::Message;

/// The hexadecimal digits in a UUID.
const UUID_DIGITS: usize = 32;

/// What the detectors of traps need to know of a message, beyond its decision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Clue {
    #[default]
    None,
    /// An entity that detects duplicates accepted the message.
    Checked {
        /// The entity's identity.
        entity: u64,
        /// How long the entity remembers ids.
        window: Duration,
        /// The hash of the body, if there is a body and the message's id looks generated.
        body: Option<u64>,
        outline: Outline,
    },
    /// A queue or topic dropped the message as a duplicate.
    Dropped { outline: Outline, is_forwarded: bool },
    /// A receiver of a queue or subscription got the message.
    Delivered { is_dead_letter: bool },
    /// The sender chose a scheduled time that had passed by this much.
    Overdue { by: Duration },
    /// A hub stored an event that has a key.
    Keyed {
        /// Stands for the hub, the key and who placed the event.
        fingerprint: u64,
        /// Whether the key's events could be processed out of order if the key has moved.
        may_disorder: bool,
        /// Whether the hub chose the partition, and not the client.
        is_placed_by_hub: bool,
    },
}

impl Clue {
    /// The clue of an event that the hub with the identity `hub` has stored.
    pub(crate) fn keyed(
        hub: u64,
        event: &Message,
        may_disorder: bool,
        is_placed_by_hub: bool,
    ) -> Clue {
        let Some(key) = event.any_event_key() else { return Clue::None };
        // A hub and a client may place one key differently, which is no sign that it has moved.
        let seed = if is_placed_by_hub { hub ^ 1 } else { hub };
        Clue::Keyed { fingerprint: xxh3_64_with_seed(key, seed), may_disorder, is_placed_by_hub }
    }

    /// The clue of a message that has passed the duplicate check of the entity with this identity.
    pub(crate) fn checked(entity: u64, window: Duration, message: &Message) -> Clue {
        let watches_body = looks_generated(message.id_bytes()) && message.body_len() > 0;
        // A forwarded message's body may be only on disk, and is not worth reading for this.
        let body = watches_body.then(|| message.body_at_hand()).flatten();
        let body = body.map(|bytes| xxh3_64(&bytes));
        Clue::Checked { entity, window, body, outline: Outline::of(message) }
    }
}

/// Whether a message id is missing or looks like a UUID, so that a retry would have another.
fn looks_generated(id: &[u8]) -> bool {
    let digits = || id.iter().filter(|byte| **byte != b'-');
    id.is_empty() || (digits().count() == UUID_DIGITS && digits().all(u8::is_ascii_hexdigit))
}
