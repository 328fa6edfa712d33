//! The settings of a Kafka consumer.

use std::time::Duration;

use crate::error::{Result, ensure};
use crate::hub::kafka::assignor::Assignor;
use crate::time::minutes;

const MAX_INSTANCE_ID_BYTES: usize = 256;

/// Where a consumer starts without a commit, or when its offset has expired.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OffsetReset {
    /// At the end, which skips whatever reached a partition before it was assigned.
    #[default]
    Latest,
    /// At the oldest record.
    Earliest,
    /// Nowhere: polling fails until it seeks.
    Fail,
}

/// The settings of a consumer, with the defaults of Kafka's Java client.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ConsumerOptions {
    pub(super) group_id: String,
    pub(super) instance_id: Option<String>,
    pub(super) assignors: Vec<Assignor>,
    pub(super) offset_reset: OffsetReset,
    pub(super) auto_commit: Option<Duration>,
    pub(super) session_timeout: Duration,
    pub(super) heartbeat_interval: Duration,
    pub(super) max_poll_interval: Duration,
    pub(super) metadata_max_age: Duration,
}

impl ConsumerOptions {
    /// A member of that group, which appears on first use and has nothing to do with a hub's
    /// consumer groups. Its id has up to 256 characters.
    pub fn new(group_id: impl Into<String>) -> ConsumerOptions {
        ConsumerOptions {
            group_id: group_id.into(),
            instance_id: None,
            assignors: vec![Assignor::Range, Assignor::CooperativeSticky],
            offset_reset: OffsetReset::Latest,
            auto_commit: Some(Duration::from_secs(5)),
            session_timeout: Duration::from_secs(45),
            heartbeat_interval: Duration::from_secs(3),
            max_poll_interval: minutes(5),
            metadata_max_age: minutes(5),
        }
    }

    /// Makes it a static member. Closing it does not leave the group, and one that returns under
    /// this id within the session timeout gets its partitions back without a rebalance.
    pub fn instance_id(self, id: impl Into<String>) -> ConsumerOptions {
        ConsumerOptions { instance_id: Some(id.into()), ..self }
    }

    /// The assignors that it votes for, favourite first: range and cooperative-sticky by default.
    pub fn assignors(self, assignors: impl IntoIterator<Item = Assignor>) -> ConsumerOptions {
        ConsumerOptions { assignors: assignors.into_iter().collect(), ..self }
    }

    /// Where to start without a commit: at the end, by default.
    pub fn offset_reset(self, offset_reset: OffsetReset) -> ConsumerOptions {
        ConsumerOptions { offset_reset, ..self }
    }

    /// How often a poll commits what earlier polls returned: every 5 seconds by default. It then
    /// also commits before it gives up partitions. `None` leaves committing to you: do it before the
    /// next poll, which is where partitions change hands.
    pub fn auto_commit(self, interval: Option<Duration>) -> ConsumerOptions {
        ConsumerOptions { auto_commit: interval, ..self }
    }

    /// How long the group waits for a silent member: 45 seconds by default, from 6 seconds to 5
    /// minutes.
    pub fn session_timeout(self, session_timeout: Duration) -> ConsumerOptions {
        ConsumerOptions { session_timeout, ..self }
    }

    /// The time between the heartbeats of a poll that is waiting: 3 seconds by default.
    pub fn heartbeat_interval(self, heartbeat_interval: Duration) -> ConsumerOptions {
        ConsumerOptions { heartbeat_interval, ..self }
    }

    /// The longest pause between polls, and so the longest that a rebalance waits for it: 5
    /// minutes by default.
    pub fn max_poll_interval(self, max_poll_interval: Duration) -> ConsumerOptions {
        ConsumerOptions { max_poll_interval, ..self }
    }

    /// How often it looks for new topics and partitions: every 5 minutes by default.
    pub fn metadata_max_age(self, metadata_max_age: Duration) -> ConsumerOptions {
        ConsumerOptions { metadata_max_age, ..self }
    }

    pub(super) fn validate(&self) -> Result<()> {
        let longest_silence = self.session_timeout.min(self.max_poll_interval);
        ensure!(
            !self.heartbeat_interval.is_zero() && self.heartbeat_interval < longest_silence,
            Argument,
            "the heartbeat interval must be above zero, and below the session timeout and the \
             longest poll interval"
        );
        ensure!(!self.assignors.is_empty(), Argument, "a consumer needs at least one assignor");
        ensure!(
            self.instance_id
                .as_ref()
                .is_none_or(|id| (1..=MAX_INSTANCE_ID_BYTES).contains(&id.len())),
            Argument,
            "an instance id must have 1 to {MAX_INSTANCE_ID_BYTES} bytes"
        );
        Ok(())
    }

    /// Whether it keeps reading through a rebalance.
    pub(super) fn is_cooperative(&self) -> bool {
        self.assignors.iter().all(|assignor| *assignor == Assignor::CooperativeSticky)
    }
}
