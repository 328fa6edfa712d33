//! The batches of a connected sender or producer, which are measured as they are encoded.

use fe2o3_amqp_types::performatives::Attach;

use super::machine::max_message_bytes;
use crate::error::Result;
use crate::message::{BoundFor, Message, MessageBatch, MessageId};
use crate::tier::{MIB, STANDARD_BATCH_MESSAGES};
use crate::wire::amqp::attach::number_property;
use crate::wire::amqp::codes::name::MAX_BATCH_SIZE;
use crate::wire::amqp::message::sending::{MAX_ENVELOPE_BYTES, packed_size};

/// What a generated id adds to a message without one. That may be a whole section of properties.
const GENERATED_ID_BYTES: usize = MessageId::GENERATED_BYTES + 32;

/// An empty batch for a queue or topic whose link has these terms.
pub(super) fn for_messages(terms: &Attach) -> MessageBatch {
    let measure = |message: &Message| -> Result<usize> {
        message.validate()?;
        Ok(packed_size(message) + if message.has_id() { 0 } else { GENERATED_ID_BYTES })
    };
    MessageBatch::new(room(terms), STANDARD_BATCH_MESSAGES, BoundFor::Remote(measure))
}

/// An empty batch for a hub whose link has these terms.
pub(super) fn for_events(terms: &Attach) -> MessageBatch {
    let measure = |event: &Message| -> Result<usize> {
        event.validate_event()?;
        Ok(packed_size(event))
    };
    MessageBatch::new(room(terms), usize::MAX, BoundFor::Remote(measure))
}

/// A Premium link takes a message of up to 100 MiB, but no batch of more than one, and may not say so.
fn room(terms: &Attach) -> usize {
    let told = number_property(terms, MAX_BATCH_SIZE).and_then(|bytes| usize::try_from(bytes).ok());
    let limit = told.unwrap_or(MIB).min(max_message_bytes(terms).unwrap_or(usize::MAX));
    // A limit that leaves no room for the largest envelope is shared with it.
    limit - MAX_ENVELOPE_BYTES.min(limit / 2)
}
