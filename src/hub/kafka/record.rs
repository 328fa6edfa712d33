//! Kafka's view of an event.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;

use super::headers::headers_of;
use crate::brief;
use crate::hub::model::event::ReceivedEvent;
use crate::hub::shell::Hub;
use crate::message::{BodyKind, KAFKA_KEY, Message, PropertyValue};

/// The annotation that holds the time that a producer gave a record.
const TIMESTAMP: &str = "x-opt-kafka-timestamp";

/// A header's name, and its value unless that is null.
pub(crate) type RecordHeader = (String, Option<Bytes>);

/// Which time the consumers of a hub see on its records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimestampType {
    /// The time at which the hub enqueued the record.
    LogAppendTime,
    /// The time that the producer gave the record.
    CreateTime,
}

impl TimestampType {
    pub(super) fn of(hub: &Hub) -> TimestampType {
        if hub.config().options.has_producer_timestamps {
            TimestampType::CreateTime
        } else {
            TimestampType::LogAppendTime
        }
    }
}

/// A key, a value and headers.
///
/// The library's readers see the value as the body, the headers as binary properties, and the key
/// as the annotation `x-opt-kafka-key`. In the other direction, an event's partition key becomes
/// the header `x-opt-partition-key`. That header and typed properties are in AMQP's encoding.
#[derive(Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct Record {
    pub(super) key: Option<Bytes>,
    pub(super) value: Option<Bytes>,
    pub(super) headers: Vec<RecordHeader>,
    pub(super) partition: Option<usize>,
    pub(super) timestamp: Option<SystemTime>,
}

impl Record {
    /// A record with that value and no key.
    pub fn new(value: impl Into<Bytes>) -> Record {
        Record { value: Some(value.into()), ..Record::default() }
    }

    /// A record with a null value, which compaction takes as the deletion of its key.
    pub fn tombstone(key: impl Into<Bytes>) -> Record {
        Record::default().with_key(key)
    }

    /// Sets the key.
    pub fn with_key(self, key: impl Into<Bytes>) -> Record {
        Record { key: Some(key.into()), ..self }
    }

    /// Adds a header, after any others of that name.
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<Bytes>) -> Record {
        self.headers.push((name.into(), Some(value.into())));
        self
    }

    /// Names the partition, whatever the key.
    pub fn with_partition(self, partition: usize) -> Record {
        Record { partition: Some(partition), ..self }
    }

    /// Sets the time that consumers see if the hub has
    /// [`producer_timestamps`](crate::HubOptions::producer_timestamps).
    pub fn with_timestamp(self, timestamp: SystemTime) -> Record {
        Record { timestamp: Some(timestamp), ..self }
    }

    /// The key.
    pub fn key(&self) -> Option<&Bytes> {
        self.key.as_ref()
    }

    /// The value, which a tombstone lacks.
    pub fn value(&self) -> Option<&Bytes> {
        self.value.as_ref()
    }

    /// The headers, in order. A name may repeat and a value may be null.
    pub fn headers(&self) -> impl Iterator<Item = (&str, Option<&Bytes>)> {
        self.headers.iter().map(|(name, value)| (name.as_str(), value.as_ref()))
    }

    /// The event that a hub stores for the record.
    pub(super) fn into_message(self, timestamp_type: TimestampType) -> Message {
        let mut message = match self.value {
            Some(value) => Message::new(value),
            None => Message::default().with_body_kind(BodyKind::Null),
        };
        for (name, value) in self.headers {
            let value = value.map_or(PropertyValue::Null, PropertyValue::Binary);
            message.push_property(&name, value);
        }
        if let Some(key) = self.key {
            message.set_annotation(KAFKA_KEY, PropertyValue::Binary(key));
        }
        if timestamp_type == TimestampType::CreateTime
            && let Some(timestamp) = self.timestamp
        {
            message.set_annotation(TIMESTAMP, timestamp.into());
        }
        message
    }
}

/// A record as a consumer gets it. It dereferences to the [`Record`].
#[derive(Clone, Debug)]
pub struct ConsumerRecord {
    record: Record,
    topic: Arc<str>,
    partition: usize,
    offset: i64,
    timestamp: SystemTime,
}

impl ConsumerRecord {
    pub(super) fn of(
        event: &ReceivedEvent,
        topic: &Arc<str>,
        timestamp_type: TimestampType,
    ) -> ConsumerRecord {
        let timestamp = match (timestamp_type, event.annotation(TIMESTAMP)) {
            (TimestampType::CreateTime, Some(PropertyValue::Timestamp(time))) => *time,
            _ => event.enqueued_time(),
        };
        let record = Record {
            key: event.kafka_key().cloned(),
            value: (event.body_kind() != BodyKind::Null).then(|| event.body().clone()),
            headers: headers_of(event),
            ..Record::default()
        };
        ConsumerRecord {
            record,
            topic: topic.clone(),
            partition: event.partition(),
            offset: event.sequence_number(),
            timestamp,
        }
    }

    /// The hub's name, in lower case.
    pub fn topic(&self) -> &str {
        &self.topic
    }

    /// The partition.
    pub fn partition(&self) -> usize {
        self.partition
    }

    /// The offset, which is the event's sequence number.
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// When it was enqueued, or the producer's time if the hub keeps those.
    pub fn timestamp(&self) -> SystemTime {
        self.timestamp
    }
}

impl Deref for ConsumerRecord {
    type Target = Record;

    fn deref(&self) -> &Record {
        &self.record
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("key", &brief::one_line(self.key.as_deref().map(brief::bytes)))
            .field("value", &brief::one_line(self.value.as_deref().map(brief::bytes)))
            .field("headers", &brief::map(self.headers.iter().map(show_header)))
            .field("partition", &brief::one_line(self.partition))
            .field("timestamp", &brief::one_line(self.timestamp))
            .finish()
    }
}

fn show_header((name, value): &RecordHeader) -> (&str, impl fmt::Debug) {
    (name, value.as_deref().map(brief::bytes))
}
