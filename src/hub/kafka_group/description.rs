//! A group as it is read back.

use std::fmt;

use super::{Commit, Group, GroupState};
use crate::brief;

/// A Kafka group as it was when it was asked for.
#[derive(Clone, PartialEq, Eq)]
pub struct GroupDescription {
    state: GroupState,
    generation: i32,
    assignor: String,
    members: Vec<String>,
    commits: Vec<Commit>,
}

impl GroupDescription {
    /// Where it is in its protocol.
    pub fn state(&self) -> GroupState {
        self.state
    }

    /// How many rebalances it has completed.
    pub fn generation(&self) -> i32 {
        self.generation
    }

    /// Kafka's name for the assignor that its members chose. `None` without members.
    pub fn assignor(&self) -> Option<&str> {
        Some(&*self.assignor).filter(|name| !name.is_empty())
    }

    /// The ids of its members, sorted.
    pub fn members(&self) -> &[String] {
        &self.members
    }

    /// Its commits, by topic and partition.
    pub fn commits(&self) -> &[Commit] {
        &self.commits
    }
}

impl Group {
    pub(crate) fn describe(&self) -> GroupDescription {
        GroupDescription {
            state: self.state,
            generation: self.generation,
            assignor: self.protocol.clone(),
            members: self.members.keys().cloned().collect(),
            commits: self.commits.values().flat_map(|topic| topic.values()).cloned().collect(),
        }
    }
}

impl fmt::Debug for GroupDescription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GroupDescription")
            .field("state", &self.state)
            .field("generation", &self.generation)
            .field("assignor", &self.assignor)
            .field("members", &brief::list(self.members.iter()))
            .field("commits", &brief::list(self.commits.iter()))
            .finish()
    }
}
