//! Messages, between AMQP's sections and the library's [`Message`](crate::Message).
//!
//! On the way in, `sections` takes a message apart and `decode` builds the library's from the parts.
//! On the way out, `encode` and `body` write the sections. The endpoint adds a broker's `stamps`. The
//! client reads those in `delivered`, and packs its own messages in `sending`.

pub(super) mod annotation;
mod body;
mod decode;
#[cfg(feature = "azure")]
pub(super) mod delivered;
mod encode;
mod sections;
#[cfg(feature = "azure")]
pub(super) mod sending;
#[cfg(feature = "amqp")]
mod stamps;

use std::time::Duration;

pub(super) use annotation::Annotation;
pub(crate) use body::plain_body;
use bytes::Bytes;
use bytes::buf::Chain;
pub(super) use decode::{Property, read_batch, read_properties, unpack};
pub(super) use sections::{MAX_PARTS, Sections};
#[cfg(feature = "amqp")]
pub(super) use stamps::{encode_event, encode_message};

/// The message format of a delivery that is one ordinary message.
pub(super) const STANDARD_FORMAT: u32 = 0;
/// The message format in which each data section is a message.
const BATCH_FORMAT: u32 = 0x8001_3700;
const LONGEST_TIME_IN_HEADER: Duration = Duration::from_millis(u32::MAX as u64);

/// An encoded message: what comes before its body's bytes, those bytes, and what follows them.
pub(crate) type Payload = Chain<Chain<Bytes, Bytes>, Bytes>;
