//! The settings of a connected client.

use std::fmt;
use std::time::Duration;

use super::machine::MAX_CREDIT;
use crate::error::Result;
use crate::tier::check_range;
use crate::time::hours;

/// The settings of a connected [`Client`](crate::Client). They are checked when it connects.
#[derive(Clone)]
#[must_use]
pub struct ClientOptions {
    pub(super) timeout: Duration,
    pub(super) prefetch: usize,
    pub(super) root_certificates: Vec<Vec<u8>>,
}

impl ClientOptions {
    /// The defaults that each method names.
    pub fn new() -> ClientOptions {
        ClientOptions {
            timeout: Duration::from_secs(60),
            prefetch: 0,
            root_certificates: Vec::new(),
        }
    }

    /// How long a call may take, reconnecting included: 60 seconds by default, and 10 milliseconds to
    /// an hour. A receive has this on top of its own wait.
    pub fn timeout(self, timeout: Duration) -> ClientOptions {
        ClientOptions { timeout, ..self }
    }

    /// How many messages or events each receiver or reader fetches ahead: none by default, and 1,000
    /// at most.
    ///
    /// A message's lock runs while it waits in the receiver. In the mode `ReceiveAndDelete` it is lost
    /// if the receiver is dropped.
    pub fn prefetch(self, count: usize) -> ClientOptions {
        ClientOptions { prefetch: count, ..self }
    }

    /// Trusts the certificates in this PEM text, beside the system's roots and any given before.
    pub fn root_certificate(mut self, pem: impl Into<Vec<u8>>) -> ClientOptions {
        self.root_certificates.push(pem.into());
        self
    }

    pub(super) fn validate(&self) -> Result<()> {
        check_range("the timeout", self.timeout, Duration::from_millis(10), hours(1))?;
        check_range("the prefetch count", self.prefetch, 0, MAX_CREDIT)
    }
}

impl Default for ClientOptions {
    fn default() -> ClientOptions {
        ClientOptions::new()
    }
}

impl fmt::Debug for ClientOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientOptions")
            .field("timeout", &self.timeout)
            .field("prefetch", &self.prefetch)
            .finish_non_exhaustive()
    }
}
