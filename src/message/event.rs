//! A message as an event of a hub, which has fewer rules than a queue.

use bytes::Bytes;

use super::{Message, PropertyValue};
use crate::error::Result;

/// The annotation that holds a Kafka record's key.
pub(crate) const KAFKA_KEY: &str = "x-opt-kafka-key";
/// The bytes that AMQP puts around a body.
const ENVELOPE_BYTES: usize = 8;

impl Message {
    /// The size that counts against a hub's limit, which is on the encoded event.
    pub(crate) fn event_size(&self) -> usize {
        self.size() + ENVELOPE_BYTES
    }

    /// The size of the event as a Kafka record. Kafka's clients fill a batch up to its limit, so
    /// no byte that the broker adds may count.
    pub(crate) fn record_size(&self) -> usize {
        let key_size = self.kafka_key().map_or(0, Bytes::len);
        let headers_size =
            self.properties().map(|(name, value)| name.len() + value.size()).sum::<usize>();
        self.body().len() + key_size + headers_size
    }

    /// The event's partition key. An empty key counts as none, and a session id is never a key.
    pub(crate) fn event_key(&self) -> Option<&[u8]> {
        self.partition_key_bytes().filter(|key| !key.is_empty())
    }

    /// The key of an event that came as a Kafka record.
    pub(crate) fn kafka_key(&self) -> Option<&Bytes> {
        match self.annotation(KAFKA_KEY)? {
            PropertyValue::Binary(key) => Some(key),
            _ => None,
        }
    }

    /// The key that the event was sent with, by either protocol.
    pub(crate) fn any_event_key(&self) -> Option<&[u8]> {
        self.event_key().or_else(|| self.kafka_key().map(Bytes::as_ref))
    }

    /// Refuses an event that no hub would take.
    pub(crate) fn validate_event(&self) -> Result<()> {
        self.check_partition_key_length()
    }
}
