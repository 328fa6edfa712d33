//! The two sides on which a handle's broker can be.

use std::time::Duration;

use crate::clock::Clock;
use crate::error::{Error, Result, error};

/// A remote broker never says that it has nothing, so even a `try_` call gives it this long.
pub(crate) const LEAST_REMOTE_WAIT: Duration = Duration::from_millis(100);

/// How a handle reaches its broker.
#[derive(Clone)]
pub(crate) enum Side<E, C> {
    /// It calls a namespace of this process.
    Embedded(E),
    /// It asks a broker elsewhere.
    Connected(C),
}

impl<E, C> Side<E, C> {
    pub(crate) fn connected(&self) -> Option<&C> {
        match self {
            Side::Embedded(_) => None,
            Side::Connected(connected) => Some(connected),
        }
    }

    /// For a call that only a namespace of this process can make. `what` names the call.
    pub(crate) fn embedded(&self, what: &str) -> Result<&E> {
        match self {
            Side::Embedded(embedded) => Ok(embedded),
            Side::Connected(_) => Err(needs_embedded(what)),
        }
    }
}

pub(crate) fn needs_embedded(what: &str) -> Error {
    error!(InvalidOperation, "{what} needs an embedded namespace, and this client is connected")
}

/// What a connected handle knows of its entity without asking.
pub(crate) trait RemoteEntity: Send + Sync {
    /// The path as the user gave it.
    fn path(&self) -> &str;

    /// The system's clock, by which its waits are timed.
    fn clock(&self) -> &Clock;
}
