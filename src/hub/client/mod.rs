//! The handles with which users send to a hub and read one partition.

mod batch_keys;
mod connected_producer;
mod embedded_producer;
mod embedded_reader;
#[cfg(feature = "amqp")]
pub(crate) mod endpoint;
pub(super) mod idempotent;
pub(super) mod link;
pub(super) mod producer;
pub(super) mod reader;
pub(super) mod reader_options;
#[cfg(feature = "stream")]
mod stream;
