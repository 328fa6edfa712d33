//! A group's committed offsets.

use super::{Caller, Group, GroupState, rebalancing};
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
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub(crate) topic: String,
    pub(crate) partition: usize,
    pub(crate) offset: i64,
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
        // Kafka lets anyone who claims no generation commit to a group without members.
        let caller = caller.filter(|caller| caller.generation >= 0 || !self.members.is_empty());
        if let Some(caller) = caller {
            ensure!(
                self.generation > 0 || !self.is_blank(),
                InvalidClientState / IllegalGeneration,
                "there is no such group; poll to join it"
            );
            self.hear(caller)?;
        }
        ensure!(
            caller.is_some() || self.members.is_empty(),
            InvalidClientState / UnknownMemberId,
            "only a member can commit while the group has members"
        );
        if self.state == GroupState::CompletingRebalance {
            return Err(rebalancing());
        }
        ensure!(
            commits.iter().all(|commit| commit.metadata.len() <= MAX_METADATA_BYTES),
            Argument / OffsetMetadataTooLarge,
            "a commit's metadata may have at most {MAX_METADATA_BYTES} bytes"
        );
        for commit in commits {
            if self.committed(&commit.topic, commit.partition) != Some(&commit) {
                self.touched.push((commit.topic.clone(), commit.partition));
            }
            self.commits.entry(commit.topic.clone()).or_default().insert(commit.partition, commit);
        }
        Ok(())
    }

    pub(crate) fn committed(&self, topic: &str, partition: usize) -> Option<&Commit> {
        self.commits.get(topic)?.get(&partition)
    }

    /// By topic and partition.
    pub(crate) fn commits(&self) -> impl Iterator<Item = &Commit> {
        self.commits.values().flat_map(|topic| topic.values())
    }

    pub(crate) fn forget_topic(&mut self, topic: &str) {
        let forgotten = self.commits.remove(topic).unwrap_or_default();
        self.touched.extend(forgotten.into_keys().map(|partition| (topic.to_owned(), partition)));
    }

    pub(crate) fn delete(&mut self) -> Result<()> {
        ensure!(
            self.members.is_empty(),
            InvalidOperation / NonEmptyGroup,
            "a group with members cannot be deleted"
        );
        let topics: Vec<String> = self.commits.keys().cloned().collect();
        topics.iter().for_each(|topic| self.forget_topic(topic));
        Ok(())
    }

    /// Whether nothing would be lost with it.
    pub(crate) fn is_blank(&self) -> bool {
        self.members.is_empty() && self.commits.is_empty()
    }
}
