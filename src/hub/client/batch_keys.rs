//! The rules for the partition keys of a producer's batch.

use crate::error::{Result, ensure};
use crate::message::Message;

/// Whether the events all have the same key, or all have none.
pub(super) fn share_a_key(events: &[Message]) -> bool {
    events.windows(2).all(|pair| pair[0].event_key() == pair[1].event_key())
}

/// Refuses a batch whose keys differ, and gives the key of any other.
pub(super) fn shared_key(events: &[Message]) -> Result<Option<&[u8]>> {
    ensure!(
        share_a_key(events),
        InvalidOperation,
        "all the events of a batch must have the same partition key, or none. Send each key's on \
         their own"
    );
    Ok(events.first().and_then(Message::event_key))
}

/// For a batch that is sent to a partition of the producer's choice.
pub(super) fn check_has_no_key(key: Option<&[u8]>) -> Result<()> {
    ensure!(
        key.is_none(),
        Argument,
        "a send can name a partition or have a partition key, but not both"
    );
    Ok(())
}
