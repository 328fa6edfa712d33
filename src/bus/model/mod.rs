//! The plain data of queues and topics: settings, addresses, and what calls answer with.

#[cfg(feature = "topology")]
#[cfg_attr(not(feature = "amqp"), allow(dead_code, reason = "only an endpoint uses keys"))]
pub(crate) mod access_keys;
pub(crate) mod address;
pub(crate) mod config;
pub(crate) mod counts;
pub(crate) mod dead_letter;
pub(crate) mod description;
pub(crate) mod lock_token;
mod made_up;
pub(crate) mod metrics;
pub(crate) mod options;
pub(crate) mod placement;
pub(crate) mod receipt;
pub(crate) mod received;
#[cfg(feature = "topology")]
pub(crate) mod setting_table;
pub(crate) mod settings;
pub(crate) mod settlement;
pub(crate) mod snapshot;
pub(crate) mod tray;
