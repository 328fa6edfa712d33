//! A message as an event of a hub, which has fewer rules than a queue.

use super::text::Text;
use super::{Message, PropertyValue, check_id_length};
use crate::error::Result;

/// The annotation that holds a Kafka record's key.
pub(crate) const KAFKA_KEY: &str = "x-opt-kafka-key";
/// What AMQP puts around a body. A hub's limit is on the encoded event.
const ENVELOPE_BYTES: usize = 8;

impl Message {
    #[inline]
    pub(crate) fn event_size(&self) -> usize {
        self.size() + ENVELOPE_BYTES
    }

    /// As a Kafka record. Clients fill a batch up to its limit, so none of our own bytes may count.
    pub(crate) fn record_size(&self) -> usize {
        let headers = self.0.extras.as_ref().map_or(0, |extras| extras.properties.size());
        self.body().len() + self.kafka_key().map_or(0, |key| key.len()) + headers
    }

    /// An empty key is none, and a session id is never one.
    #[inline]
    pub(crate) fn event_key(&self) -> Option<&[u8]> {
        self.partition_key_bytes().filter(|key| !key.is_empty())
    }

    pub(crate) fn kafka_key(&self) -> Option<&bytes::Bytes> {
        match self.annotation(KAFKA_KEY)? {
            PropertyValue::Binary(key) => Some(key),
            _ => None,
        }
    }

    /// The key that it was sent with, by either protocol.
    pub(crate) fn any_event_key(&self) -> Option<&[u8]> {
        self.event_key().or_else(|| self.kafka_key().map(|key| &key[..]))
    }

    #[inline]
    pub(crate) fn validate_event(&self) -> Result<()> {
        match &self.0.partition_key {
            Some(Text::Shared(key)) => check_id_length("PartitionKey", key),
            _ => Ok(()),
        }
    }
}
