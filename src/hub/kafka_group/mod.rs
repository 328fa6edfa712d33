//! A Kafka consumer group under the classic protocol, as a pure state machine.
//!
//! A rebalance has two steps. First every member joins (`joining`), which starts a generation. Then
//! every member syncs (`syncing`), and is handed what the leader assigned to it. Subscriptions and
//! assignments are bytes that the group never reads.
//!
//! A request that must wait answers `None`, and its caller asks again when the group's
//! [`revision`](Group::revision) has moved.

mod commits;
mod description;
mod joining;
mod members;
#[cfg(feature = "kafka")]
pub(crate) mod remote;
mod syncing;
mod timeouts;

use std::collections::BTreeMap;
use std::time::Duration;

pub use commits::Commit;
pub(crate) use commits::TopicPartition;
pub use description::GroupDescription;
pub(crate) use joining::{JoinReply, JoinRequest, JoinedMember, Joiner, OfferedProtocol};
pub(crate) use members::Caller;
use members::Member;
pub(crate) use syncing::Assignments;

use crate::error::{Error, error};
use crate::time::{Time, days};

/// Apache Kafka keeps the offsets of a group without members for this long.
const ABANDONED_AFTER: Duration = days(7);

/// Where a group is in its protocol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GroupState {
    /// It has no members. Its commits remain.
    #[default]
    Dead,
    /// It is waiting for its members to join again.
    PreparingRebalance,
    /// It is waiting for its leader's assignment.
    CompletingRebalance,
    /// Every member has its assignment.
    Stable,
}

#[derive(Default)]
pub(crate) struct Group {
    state: GroupState,
    generation: i32,
    /// The protocol that this generation chose. For consumers it is the name of an assignor.
    protocol: String,
    revision: u64,
    /// The members, by id.
    members: BTreeMap<String, Member>,
    /// How many joins there have been. It gives each new member its seniority.
    joins: u64,
    /// When the present step of a rebalance gives up on the members that have not answered.
    step_deadline: Time,
    next_timeout: Time,
    /// The commits, by topic and partition.
    commits: BTreeMap<String, BTreeMap<usize, Commit>>,
    /// Where a commit has changed or gone since the shell last asked.
    changed_commits: Vec<TopicPartition>,
    /// When it last had a member or was given a commit. For a restored group, that is the opening.
    last_used: Time,
    now: Time,
}

impl Group {
    /// A number that rises whenever a request that was told to wait might get its answer.
    pub(crate) fn revision(&self) -> u64 {
        self.revision
    }

    /// Whether nothing would be lost with the group.
    pub(crate) fn is_blank(&self) -> bool {
        self.members.is_empty() && self.commits.is_empty()
    }

    /// Whether its commits may be given up for a new group's place.
    pub(crate) fn is_abandoned(&self) -> bool {
        self.members.is_empty() && self.now >= self.last_used.plus(ABANDONED_AFTER)
    }

    /// Starts a step of the protocol. The members who were waiting for it have their answer.
    fn enter(&mut self, state: GroupState) {
        let timeouts = self.members.values().map(|member| member.request.rebalance_timeout);
        self.state = state;
        self.last_used = self.now;
        self.step_deadline = self.now.plus(timeouts.max().unwrap_or_default());
        for member in self.members.values_mut() {
            if member.is_waiting {
                member.is_waiting = false;
                member.last_heard = self.now;
            }
        }
        self.revision += 1;
        self.find_next_timeout();
    }
}

fn rebalancing() -> Error {
    error!(InvalidClientState / RebalanceInProgress, "the group is rebalancing; poll to join again")
}
