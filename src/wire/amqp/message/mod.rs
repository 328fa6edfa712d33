//! Messages, between AMQP's sections and the library's [`Message`](crate::Message).
//!
//! On the way in, `sections` takes a message apart and `decode` builds the library's from the parts.
//! On the way out, `stamps` chooses what the broker adds, and `encode` and `body` write the sections.

pub(super) mod annotation;
mod body;
mod decode;
mod encode;
mod sections;
mod stamps;

pub(super) use annotation::Annotation;
pub(super) use decode::{Property, read_batch, read_properties, unpack};
pub(super) use sections::{MAX_PARTS, Sections};
pub(super) use stamps::{encode_event, encode_message};
