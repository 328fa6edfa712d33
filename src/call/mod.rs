//! The steps that every call takes, in queues, topics and hubs alike.

pub(crate) mod grouping;
pub(crate) mod services;
#[cfg(feature = "stream")]
pub(crate) mod stream;
pub(crate) mod wait;
