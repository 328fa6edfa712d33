//! A message on disk.

use bytes::Bytes;

use super::amqp::Carried;
use super::{BodyKind, Decimal, Extras, Field, IdKind, Message, Properties, PropertyValue, Uuid};
use crate::codec::{Codec, encoded_as, fields, get_text, put_bytes, variants};

variants!(IdKind { 0 => String, 1 => Number, 2 => Uuid, 3 => Binary });
variants!(BodyKind { 0 => Data, 1 => Null, 2 => Value, 3 => Sequence });
variants!(Field {
    0 => SessionId, 1 => CorrelationId, 2 => Subject, 3 => To, 4 => ReplyTo,
    5 => ReplyToSessionId, 6 => ContentType, 7 => TransactionPartitionKey
});
variants!(Carried {
    0 => Durable, 1 => Priority, 2 => FirstAcquirer, 3 => UserId, 4 => ContentEncoding,
    5 => AbsoluteExpiryTime, 6 => CreationTime, 7 => GroupSequence, 8 => DeliveryAnnotations,
    9 => Footer, 10 => DataSections, 11 => NumberedAnnotations
});
variants!(PropertyValue {
    0 => Null, 1 => Bool(own), 2 => I8(own), 3 => I16(own), 4 => I32(own), 5 => I64(own),
    6 => U8(own), 7 => U16(own), 8 => U32(own), 9 => U64(own), 10 => F32(own), 11 => F64(own),
    12 => Decimal(own), 13 => Char(own), 14 => String(own), 15 => Binary(own), 16 => Uuid(own),
    17 => Timestamp(own), 18 => Duration(own), 19 => Amqp(own)
});
encoded_as!(Uuid, u128, |own| own.as_u128(), |bits| Some(Uuid::from_u128(bits)));
encoded_as!(Decimal, (i128, u32), |own| (own.mantissa(), own.scale()), |(mantissa, scale)| {
    Decimal::new(mantissa, scale).ok()
});
fields!(Extras {
    fields,
    properties,
    annotations,
    id_kind,
    correlation_id_kind,
    body_kind,
    time_to_live,
    scheduled_enqueue_time,
    carried
});

impl Codec for Properties {
    fn put(&self, out: &mut Vec<u8>) {
        (self.iter().len() as u32).put(out);
        for (name, value) in self.iter() {
            put_bytes(name.as_bytes(), out);
            value.put(out);
        }
    }

    fn get(input: &mut &[u8]) -> Option<Properties> {
        let mut properties = Properties::default();
        for _ in 0..u32::get(input)? {
            properties.push(Codec::get(input)?, Codec::get(input)?);
        }
        Some(properties)
    }
}

impl Message {
    /// All but the body's bytes, which come next. They are not copied while a lock is held.
    pub(crate) fn put_head(&self, out: &mut Vec<u8>) {
        put_bytes(self.id_bytes(), out);
        self.0.partition_key.is_some().put(out);
        self.partition_key_bytes().inspect(|key| put_bytes(key, out));
        self.0.extras.is_some().put(out);
        self.0.extras.iter().for_each(|extras| extras.put(out));
        (self.body().len() as u32).put(out);
    }
}

impl Codec for Message {
    fn put(&self, out: &mut Vec<u8>) {
        self.put_head(out);
        out.extend_from_slice(self.body());
    }

    fn get(input: &mut &[u8]) -> Option<Message> {
        let mut message = Message::default().with_message_id(get_text(input)?);
        if bool::get(input)? {
            message.set_partition_key(Some(get_text(input)?));
        }
        message.parts_mut().extras = Option::get(input)?.map(Box::new);
        message.parts_mut().body = Bytes::get(input)?;
        Some(message)
    }
}
