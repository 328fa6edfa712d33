//! The handles that users hold.

#[cfg(feature = "amqp")]
mod endpoint;
pub(crate) mod link;
pub(crate) mod receiver;
pub(crate) mod sender;
pub(crate) mod session;
#[cfg(feature = "stream")]
mod stream;
pub(crate) mod transaction;
