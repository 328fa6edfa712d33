//! Joining a group, and completing a round of joins.

use std::time::Duration;

use bytes::Bytes;

use super::{Group, GroupState, Member, rebalancing};
use crate::error::{Result, ensure};
use crate::time::minutes;

const MAX_MEMBERS: usize = 10_000;
const MAX_PROTOCOLS: usize = 32;
const MAX_SUBSCRIPTION_BYTES: usize = 64 << 20;

/// What a member says about itself.
#[derive(Clone, Debug)]
pub(crate) struct Join {
    /// A name that outlives the process, for static membership.
    pub(crate) instance_id: Option<String>,
    /// What kind of member it is, such as `consumer` or `connect`. A group has only one kind.
    pub(crate) protocol_type: String,
    /// The assignors that it knows, favourite first, each with its subscription.
    pub(crate) protocols: Vec<(String, Bytes)>,
    pub(crate) session_timeout: Duration,
    pub(crate) rebalance_timeout: Duration,
}

impl Join {
    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(
            (Duration::from_secs(6)..=minutes(5)).contains(&self.session_timeout),
            Argument / InvalidSessionTimeout,
            "the session timeout must be 6 seconds to 5 minutes, not {:?}",
            self.session_timeout
        );
        ensure!(
            self.protocols.len() <= MAX_PROTOCOLS,
            Argument / InconsistentGroupProtocol,
            "a consumer may offer at most {MAX_PROTOCOLS} assignors"
        );
        Ok(())
    }

    fn size(&self) -> usize {
        let protocols = self.protocols.iter().map(|(name, bytes)| name.len() + bytes.len());
        self.protocol_type.len() + protocols.sum::<usize>()
    }

    pub(super) fn subscription(&self, protocol: &str) -> Option<&Bytes> {
        self.protocols.iter().find(|(name, _)| name == protocol).map(|(_, bytes)| bytes)
    }
}

/// The answer to a join.
#[derive(Clone, Debug)]
pub(crate) struct Joined {
    pub(crate) generation: i32,
    pub(crate) protocol: String,
    /// For a leader that must assign: each member's id, instance id and subscription.
    pub(crate) members: Vec<(String, Option<String>, Bytes)>,
}

impl Group {
    /// `member_id` is the caller's own or, if it `is_new`, the one that it is being given.
    pub(crate) fn join(&mut self, member_id: &str, is_new: bool, join: Join) -> Result<()> {
        join.validate()?;
        let former = if is_new {
            let is_same = |own: &Member| {
                join.instance_id.is_some() && own.join.instance_id == join.instance_id
            };
            self.members.iter().find(|(_, own)| is_same(own)).map(|(id, _)| id.clone())
        } else {
            self.member(member_id, join.instance_id.as_deref())?;
            Some(member_id.to_owned())
        };
        self.check_join(former.as_deref(), &join)?;
        let former = former.and_then(|id| self.members.remove(&id));
        // A static member that restarts takes over its assignment, and disturbs nobody.
        let takes_over = is_new
            && former.is_some()
            && self.state == GroupState::Stable
            && join.subscription(&self.protocol).is_some();
        self.arrivals += 1;
        let (seniority, assignment) =
            former.map_or((self.arrivals, Bytes::new()), |own| (own.seniority, own.assignment));
        let member = Member {
            join,
            seniority,
            last_heard: self.now,
            is_waiting: false,
            assignment,
            has_mail: false,
        };
        self.members.insert(member_id.to_owned(), member);
        if takes_over {
            self.enter(GroupState::Stable);
            return Ok(());
        }
        self.prepare();
        self.member(member_id, None)?.is_waiting = true;
        self.rebalance();
        Ok(())
    }

    fn check_join(&self, former: Option<&str>, join: &Join) -> Result<()> {
        let others = || self.members.iter().filter(|(id, _)| Some(id.as_str()) != former);
        ensure!(
            !join.protocol_type.is_empty()
                && others().all(|(_, other)| other.join.protocol_type == join.protocol_type),
            InvalidOperation / InconsistentGroupProtocol,
            "the member's protocol type is missing, or is not that of the group's members"
        );
        let is_shared = |name: &str| others().all(|(_, own)| own.join.subscription(name).is_some());
        ensure!(
            join.protocols.iter().any(|(name, _)| is_shared(name)),
            InvalidOperation / InconsistentGroupProtocol,
            "the consumer has no assignor in common with the group's members"
        );
        ensure!(
            others().map(|(_, own)| own.join.size()).sum::<usize>() + join.size()
                <= MAX_SUBSCRIPTION_BYTES,
            QuotaExceeded / PolicyViolation,
            "the members' subscriptions may have {MAX_SUBSCRIPTION_BYTES} bytes in all"
        );
        ensure!(
            former.is_some() || self.members.len() < MAX_MEMBERS,
            QuotaExceeded / PolicyViolation,
            "the group has {MAX_MEMBERS} members, which is its limit"
        );
        Ok(())
    }

    fn prepare(&mut self) {
        if self.state != GroupState::PreparingRebalance {
            self.enter(GroupState::PreparingRebalance);
        }
    }

    /// Makes the members join again, and starts the next generation once they all have.
    pub(super) fn rebalance(&mut self) {
        self.prepare();
        if self.members.values().all(|member| member.is_waiting) {
            self.generation = self.generation.checked_add(1).unwrap_or(1);
            self.protocol = self.elect_protocol().unwrap_or_default();
            let is_empty = self.members.is_empty();
            self.enter(if is_empty { GroupState::Dead } else { GroupState::CompletingRebalance });
        }
    }

    /// Each member votes for its favourite of those that all know. The leader's order breaks ties.
    fn elect_protocol(&self) -> Option<String> {
        let joins = || self.members.values().map(|member| &member.join);
        let known = self.members.get(self.leader()?)?.join.protocols.iter().map(|(name, _)| name);
        let shared: Vec<&String> =
            known.filter(|name| joins().all(|own| own.subscription(name).is_some())).collect();
        let votes: Vec<&String> = joins()
            .filter_map(|own| {
                own.protocols.iter().map(|(name, _)| name).find(|name| shared.contains(name))
            })
            .collect();
        let winner =
            shared.iter().rev().max_by_key(|name| votes.iter().filter(|vote| vote == name).count());
        winner.map(|name| name.to_string())
    }

    /// The answer to a member's join, once every other has joined too.
    pub(crate) fn joined(
        &mut self,
        member_id: &str,
        instance_id: Option<&str>,
    ) -> Result<Option<Joined>> {
        let Member { is_waiting, has_mail, .. } = *self.member(member_id, instance_id)?;
        if self.state == GroupState::PreparingRebalance && !has_mail {
            return if is_waiting { Ok(None) } else { Err(rebalancing()) };
        }
        let assigns =
            self.state == GroupState::CompletingRebalance && self.leader() == Some(member_id);
        let describe = |(id, Member { join, .. }): (&String, &Member)| {
            Some((id.clone(), join.instance_id.clone(), join.subscription(&self.protocol)?.clone()))
        };
        let members = self.members.iter().filter(|_| assigns).filter_map(describe).collect();
        Ok(Some(Joined { generation: self.generation, protocol: self.protocol.clone(), members }))
    }
}
