//! Listening on a port, for every protocol.

mod authority;
pub(crate) mod listener;
pub(crate) mod options;
pub(crate) mod tls;
mod workers;
