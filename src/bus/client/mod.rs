//! The handles that users hold. Each call is a request to the shell, and no broker state lives here.

#[cfg(feature = "amqp")]
pub(crate) mod endpoint;
pub(crate) mod receiver;
pub(crate) mod sender;
pub(crate) mod session;
#[cfg(feature = "stream")]
mod stream;
pub(crate) mod transaction;
