//! A group's committed offsets.

use std::fmt;

use super::{Caller, Group, GroupState, rebalancing};
use crate::brief;
use crate::error::{Result, ensure};
use crate::name::fold;

const MAX_METADATA_BYTES: usize = 1024;

/// One partition of one topic. The topic's name is in lower case.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TopicPartition {
    pub(crate) topic: String,
    pub(crate) partition: usize,
}

impl TopicPartition {
    pub(crate) fn new(topic: &str, partition: usize) -> TopicPartition {
        TopicPartition { topic: fold(topic).into_owned(), partition }
    }
}

/// Where a group resumes in one partition.
#[derive(Clone, PartialEq, Eq)]
pub struct Commit {
    topic: String,
    partition: usize,
    offset: i64,
    metadata: String,
}

impl Commit {
    /// `offset` is the next one to read.
    pub fn new(topic: &str, partition: usize, offset: i64) -> Commit {
        Commit { topic: fold(topic).into_owned(), partition, offset, metadata: String::new() }
    }

    /// Adds a note of at most 1,024 bytes.
    #[must_use]
    pub fn with_metadata(self, metadata: impl Into<String>) -> Commit {
        Commit { metadata: metadata.into(), ..self }
    }

    /// The topic, in lower case.
    pub fn topic(&self) -> &str {
        &self.topic
    }

    /// The partition.
    pub fn partition(&self) -> usize {
        self.partition
    }

    /// The next offset to read.
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// The note.
    pub fn metadata(&self) -> &str {
        &self.metadata
    }
}

impl Group {
    /// Stores all of the commits or none. Who owns their partitions does not matter.
    pub(crate) fn commit(
        &mut self,
        caller: Option<Caller<'_>>,
        commits: Vec<Commit>,
    ) -> Result<()> {
        self.check_committer(caller)?;
        if self.state == GroupState::CompletingRebalance {
            return Err(rebalancing());
        }
        ensure!(
            commits.iter().all(|commit| commit.metadata.len() <= MAX_METADATA_BYTES),
            Argument / OffsetMetadataTooLarge,
            "a commit's metadata may have at most {MAX_METADATA_BYTES} bytes"
        );
        for commit in commits {
            self.store_commit(commit);
        }
        self.last_used = self.now;
        Ok(())
    }

    /// `caller` is `None` for a commit from outside the group.
    fn check_committer(&mut self, caller: Option<Caller<'_>>) -> Result<()> {
        let has_members = !self.members.is_empty();
        match caller {
            None => {
                ensure!(
                    !has_members,
                    InvalidClientState / UnknownMemberId,
                    "only a member can commit while the group has members"
                );
            }
            // Kafka lets anyone who claims no generation commit to a group without members.
            Some(caller) if caller.generation < 0 && !has_members => {}
            Some(caller) => {
                ensure!(
                    self.generation > 0 || !self.is_blank(),
                    InvalidClientState / IllegalGeneration,
                    "there is no such group; poll to join it"
                );
                self.hear(caller)?;
            }
        }
        Ok(())
    }

    fn store_commit(&mut self, commit: Commit) {
        let partition = commit.partition;
        if self.committed(&commit.topic, partition) != Some(&commit) {
            self.changed_commits.push(TopicPartition { topic: commit.topic.clone(), partition });
            self.commits.entry(commit.topic.clone()).or_default().insert(partition, commit);
        }
    }

    pub(crate) fn committed(&self, topic: &str, partition: usize) -> Option<&Commit> {
        self.commits.get(topic)?.get(&partition)
    }

    /// The partitions whose commits have changed or gone since this was last called.
    pub(crate) fn take_changed_commits(&mut self) -> Vec<TopicPartition> {
        std::mem::take(&mut self.changed_commits)
    }

    /// Deletes the commits in one topic.
    pub(crate) fn forget_topic(&mut self, topic: &str) {
        for partition in self.commits.remove(topic).unwrap_or_default().into_keys() {
            self.changed_commits.push(TopicPartition { topic: topic.to_owned(), partition });
        }
    }

    /// Deletes every commit, which leaves the group blank.
    pub(crate) fn delete(&mut self) -> Result<()> {
        ensure!(
            self.members.is_empty(),
            InvalidOperation / NonEmptyGroup,
            "a group with members cannot be deleted"
        );
        self.forget_commits();
        Ok(())
    }

    pub(crate) fn forget_commits(&mut self) {
        let topics: Vec<String> = self.commits.keys().cloned().collect();
        for topic in &topics {
            self.forget_topic(topic);
        }
    }
}

impl fmt::Debug for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Commit")
            .field("topic", &self.topic)
            .field("partition", &self.partition)
            .field("offset", &self.offset)
            .field("metadata", &brief::text(&self.metadata))
            .finish()
    }
}
