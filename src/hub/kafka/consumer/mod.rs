//! A Kafka consumer: a member of a group that reads the partitions it is assigned.
//!
//! A poll (`polling`) first serves the group (`membership`), and then reads (`fetching`).

mod fetching;
mod leading;
mod membership;
mod options;
mod polling;
mod protocol;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use membership::MembershipStage;
pub use options::{ConsumerOptions, OffsetReset};
use protocol::NO_GENERATION;

use super::Cluster;
use super::assignor::{MemberSubscription, PartitionCounts};
use super::record::ConsumerRecord;
use crate::brief;
use crate::error::{Result, ensure, error, excerpt};
use crate::hub::kafka_group::{Commit, TopicPartition};
use crate::hub::shell::NewsCursor;
use crate::hub::shell::coordinator::check_group_id;
use crate::name;
use crate::random::Random;
use crate::time::Time;

/// The longest name that a hub can have.
const MAX_TOPIC_CHARS: usize = 256;

/// A member of a Kafka group.
///
/// It runs only while a poll is being polled: that is when it joins, heartbeats, refreshes its
/// metadata and commits. A rebalance therefore takes a poll or two of every member, and one that
/// goes unpolled for its session timeout is put out. Dropping it leaves without committing.
pub struct Consumer {
    cluster: Cluster,
    options: ConsumerOptions,
    random: Random,
    /// It has none until it has joined, and none once it has left or been put out.
    member_id: Option<String>,
    stage: MembershipStage,
    subscription: MemberSubscription,
    /// The partitions that it may read, each with its next offset once that is known.
    positions: BTreeMap<TopicPartition, Option<i64>>,
    /// The hub that each topic's positions are in. A later hub may take the topic's name.
    hub_identities: BTreeMap<String, u64>,
    /// The partitions that may have something to read.
    unread: BTreeSet<TopicPartition>,
    /// How much of each topic's news it has had. Clear it to have every partition read again.
    news: BTreeMap<String, NewsCursor>,
    /// Whether any partition may lack a position, or have one that is out of range.
    has_unresolved_positions: bool,
    last_read: TopicPartition,
    /// Its metadata: the counts of the subscribed topics that existed at the last refresh.
    partition_counts: PartitionCounts,
    last_refresh: Time,
    last_poll: Time,
    last_commit: Time,
}

impl Consumer {
    pub(super) fn new(cluster: Cluster, options: ConsumerOptions) -> Result<Consumer> {
        check_group_id(&options.group_id)?;
        let services = &cluster.hubs().services;
        let now = services.clock.time();
        let random = Random::new(services.draw());
        let consumer = Consumer {
            cluster,
            options,
            random,
            member_id: None,
            stage: MembershipStage::MustJoin,
            subscription: MemberSubscription { generation: NO_GENERATION, ..Default::default() },
            positions: BTreeMap::new(),
            hub_identities: BTreeMap::new(),
            unread: BTreeSet::new(),
            news: BTreeMap::new(),
            has_unresolved_positions: false,
            last_read: TopicPartition::default(),
            partition_counts: PartitionCounts::new(),
            last_refresh: now,
            last_poll: now,
            last_commit: now,
        };
        // Settings that the group would refuse are refused now, and not at the first poll.
        consumer.join_request().validate()?;
        consumer.options.validate()?;
        Ok(consumer)
    }

    /// Replaces its topics, which makes the group rebalance. They need not exist yet.
    ///
    /// # Errors
    /// `Argument` for a name that no hub could have.
    pub fn subscribe(&mut self, topics: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        let mut names = BTreeSet::new();
        for topic in topics {
            name::check_part("topic", topic.as_ref(), MAX_TOPIC_CHARS)?;
            names.insert(name::fold(topic.as_ref()).into_owned());
        }
        if names != self.subscription.topics {
            self.subscription.topics = names;
            self.stage = MembershipStage::MustJoin;
        }
        Ok(())
    }

    /// The topics and partitions that it was reading when it was last polled, in order.
    pub fn assignment(&self) -> Vec<(String, usize)> {
        self.positions.keys().map(|assigned| (assigned.topic.clone(), assigned.partition)).collect()
    }

    /// The generation that it last joined, or -1.
    pub fn generation(&self) -> i32 {
        self.subscription.generation
    }

    /// The next offset that it will read in one of its partitions.
    pub fn position(&self, topic: &str, partition: usize) -> Option<i64> {
        *self.positions.get(&TopicPartition::new(topic, partition))?
    }

    /// Moves to an offset. A poll waits for an offset beyond the end, and resets one that is before
    /// the start.
    ///
    /// # Errors
    /// `InvalidOperation` unless the partition is in its assignment.
    pub fn seek(&mut self, topic: &str, partition: usize, offset: i64) -> Result<()> {
        let Some(position) = self.positions.get_mut(&TopicPartition::new(topic, partition)) else {
            return Err(error!(
                InvalidOperation,
                "partition {partition} of '{}' is not assigned here; poll first",
                excerpt(topic)
            ));
        };
        *position = Some(offset);
        self.unread.insert(TopicPartition::new(topic, partition));
        Ok(())
    }

    /// Waits for records, and returns up to `max`.
    ///
    /// # Errors
    /// Those with a code have it in [`Error::kafka_error`](crate::Error::kafka_error).
    pub async fn poll(&mut self, max: usize) -> Result<Vec<ConsumerRecord>> {
        self.poll_with_max_wait_time(max, Duration::MAX).await
    }

    /// Takes the group's protocol as far as it can go now, and returns the records that are there.
    pub async fn try_poll(&mut self, max: usize) -> Result<Vec<ConsumerRecord>> {
        self.poll_with_max_wait_time(max, Duration::ZERO).await
    }

    /// Like [`poll`](Consumer::poll), but empty after `max_wait` of the namespace's clock.
    pub async fn poll_with_max_wait_time(
        &mut self,
        max: usize,
        max_wait: Duration,
    ) -> Result<Vec<ConsumerRecord>> {
        ensure!(max > 0, Argument, "ask for at least one record");
        self.wait_for_records(max, max_wait).await
    }

    /// Its known positions, except those in a hub that has been deleted or replaced.
    fn current_commits(&self) -> Vec<Commit> {
        let mut commits = Vec::new();
        for (TopicPartition { topic, partition }, position) in &self.positions {
            if let Some(offset) = *position
                && let Ok(hub) = self.cluster.hubs().find(topic)
                && self.hub_identities.get(topic) == Some(&hub.identity)
            {
                commits.push(Commit::new(topic, *partition, offset));
            }
        }
        commits
    }

    fn auto_commit_if_due(&mut self, now: Time) {
        if let Some(interval) = self.options.auto_commit
            && now >= self.last_commit.plus(interval)
        {
            self.auto_commit();
        }
    }

    /// Whether it commits by itself, and has partitions to commit in.
    fn has_automatic_commits(&self) -> bool {
        self.options.auto_commit.is_some() && !self.positions.is_empty()
    }

    fn auto_commit(&mut self) {
        if self.has_automatic_commits() {
            let commits = self.current_commits();
            // A commit that the group refuses is only a chance missed: the records come again.
            let _ = self.coordinator().commit(self.group_id(), Some(self.caller()), commits);
        }
        self.last_commit = self.cluster.hubs().services.clock.time();
    }

    /// Commits its position in each of its partitions.
    ///
    /// # Errors
    /// `InvalidClientState` if it was put out of the group, or the group has moved on.
    pub async fn commit(&self) -> Result<()> {
        self.commit_offsets(&self.current_commits()).await
    }

    /// Commits these offsets, all or none. They may go backwards, and need not be its partitions'.
    pub async fn commit_offsets(&self, commits: &[Commit]) -> Result<()> {
        self.cluster.commit_as(self.group_id(), Some(self.caller()), commits).await
    }

    /// Commits if it does so by itself, and leaves the group.
    ///
    /// # Errors
    /// As for [`commit`](Consumer::commit). It has left all the same.
    pub async fn close(self) -> Result<()> {
        if self.has_automatic_commits() {
            self.commit().await?;
        }
        // Dropping it leaves the group.
        Ok(())
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        self.leave();
    }
}

impl fmt::Debug for Consumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Consumer")
            .field("group_id", &self.options.group_id)
            .field("generation", &self.generation())
            .field("assignment", &brief::list(self.assignment().iter()))
            .finish_non_exhaustive()
    }
}
