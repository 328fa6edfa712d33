//! A Kafka consumer group under the classic protocol, as a pure state machine.
//!
//! Subscriptions and assignments are bytes that it never reads: the leader does the assigning. A
//! request that must wait answers `None`, and the caller asks again when `changes` has moved.

mod commits;
mod joining;

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
pub use commits::Commit;
pub(crate) use commits::TopicPartition;
pub(crate) use joining::{Join, Joined};

use crate::error::{Error, Result, ensure, error, excerpt};
use crate::time::Time;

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

/// Who makes a request, and in which generation they believe that they are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Caller<'a> {
    pub(crate) member_id: &'a str,
    pub(crate) instance_id: Option<&'a str>,
    pub(crate) generation: i32,
}

struct Member {
    join: Join,
    /// Its turn of arrival. The longest-serving member leads.
    seniority: u64,
    last_heard: Time,
    /// It has sent the join or the sync that the group is waiting for, and so cannot time out.
    is_waiting: bool,
    assignment: Bytes,
    /// Its assignment is ready and uncollected. A rebalance that starts meanwhile does not void it.
    has_mail: bool,
}

#[derive(Default)]
pub(crate) struct Group {
    pub(crate) state: GroupState,
    pub(crate) generation: i32,
    pub(crate) protocol: String,
    /// Rises whenever a request that was told to wait might get its answer.
    pub(crate) changes: u64,
    members: BTreeMap<String, Member>,
    arrivals: u64,
    /// When the present step of a rebalance gives up on the members that have not answered.
    step_ends: Time,
    /// No later than the first deadline.
    due: Time,
    commits: BTreeMap<String, BTreeMap<usize, Commit>>,
    /// The commits that have changed or gone. The shell takes them after each request.
    pub(crate) touched: Vec<(String, usize)>,
    now: Time,
}

impl Group {
    pub(crate) fn member_ids(&self) -> impl Iterator<Item = &str> {
        self.members.keys().map(String::as_str)
    }

    /// Each member's id, instance id, subscription and assignment.
    #[cfg(feature = "kafka")]
    pub(crate) fn roster(&self) -> Vec<(String, Option<String>, Bytes, Bytes)> {
        let describe = |(id, own): (&String, &Member)| {
            let subscription = own.join.subscription(&self.protocol).cloned().unwrap_or_default();
            (id.clone(), own.join.instance_id.clone(), subscription, own.assignment.clone())
        };
        self.members.iter().map(describe).collect()
    }

    /// Empty without members.
    #[cfg(feature = "kafka")]
    pub(crate) fn protocol_type(&self) -> &str {
        self.members.values().next().map_or("", |member| &member.join.protocol_type)
    }

    pub(crate) fn due(&self) -> Time {
        self.due
    }

    /// Plays the timeouts up to `now`, each at its own instant.
    pub(crate) fn advance(&mut self, now: Time) {
        while self.due <= now {
            self.now = self.now.max(self.due);
            let step_ends = self.is_rebalancing().then_some(self.step_ends);
            let (before, now) = (self.members.len(), self.now);
            self.members.retain(|_, member| member.deadline(step_ends) > now);
            if self.members.len() < before {
                self.rebalance();
            }
            self.plan();
        }
        self.now = self.now.max(now);
    }

    fn is_rebalancing(&self) -> bool {
        matches!(self.state, GroupState::PreparingRebalance | GroupState::CompletingRebalance)
    }

    fn plan(&mut self) {
        let step_ends = self.is_rebalancing().then_some(self.step_ends);
        self.due =
            self.members.values().map(|own| own.deadline(step_ends)).min().unwrap_or(Time::NEVER);
    }

    /// Starts a step of the protocol. Those who were waiting for it have their answer.
    fn enter(&mut self, state: GroupState) {
        let longest = self.members.values().map(|own| own.join.rebalance_timeout).max();
        (self.state, self.step_ends) = (state, self.now.plus(longest.unwrap_or(Duration::ZERO)));
        for member in self.members.values_mut().filter(|member| member.is_waiting) {
            (member.is_waiting, member.last_heard) = (false, self.now);
        }
        self.changes += 1;
        self.plan();
    }

    pub(crate) fn leader(&self) -> Option<&str> {
        self.members.iter().min_by_key(|(_, member)| member.seniority).map(|(id, _)| id.as_str())
    }

    fn member(&mut self, member_id: &str, instance_id: Option<&str>) -> Result<&mut Member> {
        let is_replaced =
            || self.members.values().any(|own| own.join.instance_id.as_deref() == instance_id);
        ensure!(
            instance_id.is_none() || self.members.contains_key(member_id) || !is_replaced(),
            ConsumerDisconnected / FencedInstanceId,
            "another consumer has joined with the instance id '{}'",
            excerpt(instance_id.unwrap_or_default())
        );
        self.members.get_mut(member_id).ok_or_else(|| {
            error!(
                InvalidClientState / UnknownMemberId,
                "'{}' is not a member of the group. It left or timed out; poll to join again",
                excerpt(member_id)
            )
        })
    }

    /// Counts a request as a sign of life, if it comes from a member of this generation.
    fn hear(&mut self, caller: Caller<'_>) -> Result<&mut Member> {
        let (now, generation) = (self.now, self.generation);
        let member = self.member(caller.member_id, caller.instance_id)?;
        ensure!(
            caller.generation == generation,
            InvalidClientState / IllegalGeneration,
            "the group is in generation {generation}, not {}; poll to join again",
            caller.generation
        );
        member.last_heard = now;
        Ok(member)
    }

    pub(crate) fn heartbeat(&mut self, caller: Caller<'_>) -> Result<()> {
        self.hear(caller)?;
        if self.state == GroupState::PreparingRebalance { Err(rebalancing()) } else { Ok(()) }
    }

    /// Newer clients repeat, when they sync, what they understood the group to have chosen.
    #[cfg(feature = "kafka")]
    pub(crate) fn check_protocol(
        &mut self,
        caller: Caller<'_>,
        protocol_type: Option<&str>,
        protocol: Option<&str>,
    ) -> Result<()> {
        self.hear(caller)?;
        ensure!(
            protocol_type.is_none_or(|said| said == self.protocol_type())
                && protocol.is_none_or(|said| said == self.protocol),
            InvalidOperation / InconsistentGroupProtocol,
            "the group has chosen another protocol"
        );
        Ok(())
    }

    /// The caller's assignment, once the leader has given them all.
    pub(crate) fn sync(
        &mut self,
        caller: Caller<'_>,
        mut assignments: BTreeMap<String, Bytes>,
    ) -> Result<Option<Bytes>> {
        if !self.hear(caller)?.has_mail {
            self.heartbeat(caller)?;
        }
        if self.state == GroupState::CompletingRebalance {
            self.hear(caller)?.is_waiting = true;
            if self.leader() != Some(caller.member_id) {
                return Ok(None);
            }
            for (id, member) in &mut self.members {
                (member.assignment, member.has_mail) =
                    (assignments.remove(id).unwrap_or_default(), true);
            }
            self.enter(GroupState::Stable);
        }
        let member = self.hear(caller)?;
        member.has_mail = false;
        Ok(Some(member.assignment.clone()))
    }

    pub(crate) fn leave(&mut self, member_id: &str, instance_id: Option<&str>) -> Result<()> {
        // An administrator knows a static member only by its instance id.
        let is_named = |own: &Member| {
            member_id.is_empty()
                && instance_id.is_some()
                && own.join.instance_id.as_deref() == instance_id
        };
        let named = self.members.iter().find(|(_, own)| is_named(own)).map(|(id, _)| id.clone());
        let member_id = named.as_deref().unwrap_or(member_id);
        self.member(member_id, instance_id)?;
        self.members.remove(member_id);
        self.rebalance();
        Ok(())
    }
}

impl Member {
    fn deadline(&self, step_ends: Option<Time>) -> Time {
        if self.is_waiting {
            return Time::NEVER;
        }
        self.last_heard.plus(self.join.session_timeout).min(step_ends.unwrap_or(Time::NEVER))
    }
}

fn rebalancing() -> Error {
    error!(InvalidClientState / RebalanceInProgress, "the group is rebalancing; poll to join again")
}
