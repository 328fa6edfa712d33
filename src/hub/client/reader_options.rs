//! The settings of a reader.

use std::time::Duration;

use crate::hub::model::position::StartPosition;
use crate::name::DEFAULT;

/// Where and as whom a reader reads. A [`StartPosition`] converts to one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ReaderOptions {
    pub(super) start: StartPosition,
    pub(super) consumer_group: String,
    pub(super) owner_level: Option<i64>,
    pub(super) retries: bool,
    /// The name that an AMQP client gave its reader.
    pub(super) identifier: Option<String>,
    /// How long an AMQP client may take to attach to a partition that was added.
    pub(super) discovery_time: Option<Duration>,
    /// One read stops once it has this many bytes.
    pub(super) max_bytes: usize,
    /// A damaged event fails one read, and is not merely logged.
    pub(super) reports_damage: bool,
}

impl ReaderOptions {
    /// From that position, in the consumer group `$Default`, with no owner level.
    pub fn new(start: StartPosition) -> ReaderOptions {
        ReaderOptions {
            start,
            consumer_group: DEFAULT.to_owned(),
            owner_level: None,
            retries: true,
            identifier: None,
            discovery_time: None,
            max_bytes: usize::MAX,
            reports_damage: true,
        }
    }

    /// The consumer group, which must exist.
    pub fn consumer_group(self, name: impl Into<String>) -> ReaderOptions {
        ReaderOptions { consumer_group: name.into(), ..self }
    }

    /// Makes the reader the only one of its partition and group. It disconnects those with no
    /// level, a lower one or an equal one, and while it is open it keeps out those below it.
    pub fn owner_level(self, level: i64) -> ReaderOptions {
        ReaderOptions { owner_level: Some(level), ..self }
    }

    /// The first read after the hub has grown fails with the transient
    /// `ServiceCommunicationProblem` that an SDK would absorb.
    pub fn without_retry(self) -> ReaderOptions {
        ReaderOptions { retries: false, ..self }
    }
}

impl From<StartPosition> for ReaderOptions {
    fn from(start: StartPosition) -> ReaderOptions {
        ReaderOptions::new(start)
    }
}
