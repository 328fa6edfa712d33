//! From the messages of a client's send to the one delivery that carries them.

use std::time::SystemTime;

use bytes::{Buf, BufMut, Bytes};

use super::annotation::{Annotation, PARTITION_KEY, VIA_PARTITION_KEY};
use super::encode::{Lifespan, StampedMessage, last_instant, message_id_of, well_formed};
use super::{BATCH_FORMAT, LONGEST_TIME_IN_HEADER, Payload, STANDARD_FORMAT};
use crate::message::{Message, type_code};
use crate::tier::KIB;
use crate::wire::amqp::codes::descriptor::{DATA, MESSAGE_ANNOTATIONS, PROPERTIES};
use crate::wire::amqp::dialect::Dialect;
use crate::wire::amqp::values::{Value, described, list, map, put_descriptor, symbol};

/// The most that a batch's envelope takes: four ids or keys of the greatest length, and their syntax.
pub(crate) const MAX_ENVELOPE_BYTES: usize = 2 * KIB;
/// A data section's descriptor, type code and length.
const DATA_SECTION_BYTES: usize = 8;
/// Azure's brokers read values as .NET's client does.
const BROKERS_DIALECT: Dialect = Dialect::DotNet;

#[derive(Clone)]
pub(crate) struct Parcel {
    pub(crate) format: u32,
    pub(crate) payload: Bytes,
    pub(crate) transaction_id: Option<Bytes>,
}

impl Parcel {
    /// One message of the standard format.
    pub(crate) fn single(payload: impl Into<Bytes>) -> Parcel {
        Parcel { format: STANDARD_FORMAT, payload: payload.into(), transaction_id: None }
    }
}

/// The messages must be valid, and there must be at least one.
pub(crate) fn pack(messages: &[Message]) -> Parcel {
    if let [only] = messages {
        return Parcel::single(encode_whole(only));
    }
    let mut payload = envelope_of(&messages[0]);
    for message in messages {
        let encoded = encode(message);
        put_descriptor(DATA, &mut payload);
        payload.push(type_code::BINARY_32);
        payload.put_u32(encoded.remaining() as u32);
        payload.put(encoded);
    }
    Parcel { format: BATCH_FORMAT, ..Parcel::single(payload) }
}

/// The room that a message takes in a batch.
pub(crate) fn packed_size(message: &Message) -> usize {
    DATA_SECTION_BYTES + encode(message).remaining()
}

pub(crate) fn encode_whole(message: &Message) -> Bytes {
    let mut encoded = encode(message);
    encoded.copy_to_bytes(encoded.remaining())
}

/// The key that was set as such. A session id is not repeated as one.
pub(crate) fn own_partition_key(message: &Message) -> Option<&str> {
    message.partition_key_bytes().and(message.partition_key())
}

/// A property's value as it is sent.
pub(crate) fn property_value(value: &Value) -> Value {
    BROKERS_DIALECT.adapt(well_formed(value))
}

fn encode(message: &Message) -> Payload {
    let stamped = StampedMessage {
        message,
        earlier_deliveries: None,
        time_to_live: message.time_to_live(),
        lifespan: long_lifespan(message),
        annotations: &[Annotation::optional(PARTITION_KEY, own_partition_key(message))],
        delivery_annotations: &[],
    };
    stamped.encode(BROKERS_DIALECT)
}

/// The two instants that tell a time to live which the header cannot hold.
fn long_lifespan(message: &Message) -> Option<Lifespan> {
    let time_to_live = message.time_to_live().filter(|span| *span >= LONGEST_TIME_IN_HEADER)?;
    let created = SystemTime::now();
    Some(Lifespan { created, expires: created.checked_add(time_to_live).unwrap_or(last_instant()) })
}

/// Azure places a batch by the keys on its envelope, which are those of its first message.
fn envelope_of(first: &Message) -> Vec<u8> {
    const GROUP_ID_FIELD: usize = 10;
    let mut envelope = Vec::new();
    let keys = [
        (PARTITION_KEY, own_partition_key(first)),
        (VIA_PARTITION_KEY, first.transaction_partition_key()),
    ];
    let keys: Vec<(Value, Value)> =
        keys.into_iter().filter_map(|(name, key)| Some((symbol(name), key?.into()))).collect();
    if !keys.is_empty() {
        described(MESSAGE_ANNOTATIONS, map(keys)).put_amqp(&mut envelope);
    }
    if first.has_id() || first.session_id().is_some() {
        let mut fields = [const { Value::Null }; GROUP_ID_FIELD + 1];
        fields[0] = message_id_of(first);
        fields[GROUP_ID_FIELD] = first.session_id().into();
        described(PROPERTIES, list(fields)).put_amqp(&mut envelope);
    }
    envelope
}
