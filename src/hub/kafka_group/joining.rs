//! The first step of a rebalance: every member joins, and a generation begins.

use std::ops::RangeInclusive;
use std::time::Duration;

use bytes::Bytes;

use super::{Group, GroupState, Member, rebalancing};
use crate::error::{Result, ensure};
use crate::tier::MIB;
use crate::time::minutes;

const MAX_MEMBERS: usize = 10_000;
/// The most protocols that one member may offer.
const MAX_PROTOCOLS: usize = 32;
/// The limit on the subscriptions of all of a group's members together.
const MAX_SUBSCRIPTION_BYTES: usize = 64 * MIB;
const SESSION_TIMEOUTS: RangeInclusive<Duration> = Duration::from_secs(6)..=minutes(5);

/// Who joins.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Joiner<'a> {
    /// Somebody who has no member id yet, and is being given this one.
    New(&'a str),
    /// The member with this id.
    Known(&'a str),
}

impl<'a> Joiner<'a> {
    pub(crate) fn member_id(self) -> &'a str {
        let (Joiner::New(id) | Joiner::Known(id)) = self;
        id
    }
}

/// What a member says about itself.
#[derive(Clone, Debug)]
pub(crate) struct JoinRequest {
    /// A name that outlives the process, for static membership.
    pub(crate) instance_id: Option<String>,
    /// What kind of member it is, such as `consumer` or `connect`. A group has only one kind.
    pub(crate) protocol_type: String,
    /// The protocols that it knows, favourite first.
    pub(crate) protocols: Vec<OfferedProtocol>,
    pub(crate) session_timeout: Duration,
    pub(crate) rebalance_timeout: Duration,
}

/// A protocol that a member knows. A consumer's protocols are its assignors.
#[derive(Clone, Debug)]
pub(crate) struct OfferedProtocol {
    pub(crate) name: String,
    /// What the leader is told about the member if the group chooses this protocol.
    pub(crate) subscription: Bytes,
}

impl JoinRequest {
    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(
            SESSION_TIMEOUTS.contains(&self.session_timeout),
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
        let sizes = self.protocols.iter().map(|offer| offer.name.len() + offer.subscription.len());
        self.protocol_type.len() + sizes.sum::<usize>()
    }

    fn protocol_names(&self) -> impl Iterator<Item = &str> {
        self.protocols.iter().map(|offer| offer.name.as_str())
    }

    fn offers(&self, protocol: &str) -> bool {
        self.subscription(protocol).is_some()
    }

    pub(super) fn subscription(&self, protocol: &str) -> Option<&Bytes> {
        let offer = self.protocols.iter().find(|offer| offer.name == protocol)?;
        Some(&offer.subscription)
    }
}

/// The answer to a join.
#[derive(Clone, Debug)]
pub(crate) struct JoinReply {
    pub(crate) generation: i32,
    pub(crate) protocol: String,
    /// Only a leader that must make the assignments is told of the members.
    pub(crate) members: Vec<JoinedMember>,
}

/// A member as its leader sees it.
#[derive(Clone, Debug)]
pub(crate) struct JoinedMember {
    pub(crate) member_id: String,
    pub(crate) instance_id: Option<String>,
    pub(crate) subscription: Bytes,
}

impl Group {
    /// Takes a member's join. [`join_reply`](Group::join_reply) gives the answer.
    pub(crate) fn join(&mut self, joiner: Joiner<'_>, request: JoinRequest) -> Result<()> {
        request.validate()?;
        let former_id = self.former_id(joiner, request.instance_id.as_deref())?;
        self.check_join(former_id.as_deref(), &request)?;
        let former = former_id.and_then(|id| self.members.remove(&id));
        // A static member that restarts takes over its assignment, and disturbs nobody.
        let takes_over = matches!(joiner, Joiner::New(_))
            && former.is_some()
            && self.state == GroupState::Stable
            && request.offers(&self.protocol);
        let member_id = joiner.member_id();
        self.add_member(member_id, request, former);
        if takes_over {
            self.enter(GroupState::Stable);
            return Ok(());
        }
        // Starting a step ends every member's wait, so this member's wait begins after that.
        self.start_rebalance();
        self.members.get_mut(member_id).expect("it has just been added").is_waiting = true;
        self.rebalance();
        Ok(())
    }

    /// The id under which the joiner is in the group already, if it is.
    fn former_id(
        &mut self,
        joiner: Joiner<'_>,
        instance_id: Option<&str>,
    ) -> Result<Option<String>> {
        match joiner {
            Joiner::New(_) => Ok(self.id_of_instance(instance_id).cloned()),
            Joiner::Known(member_id) => {
                self.member(member_id, instance_id)?;
                Ok(Some(member_id.to_owned()))
            }
        }
    }

    /// Checks that the joiner fits in with the other members, and that there is room for it.
    fn check_join(&self, former_id: Option<&str>, request: &JoinRequest) -> Result<()> {
        let peers = || {
            let peers = self.members.iter().filter(|(id, _)| Some(id.as_str()) != former_id);
            peers.map(|(_, member)| &member.request)
        };
        ensure!(
            !request.protocol_type.is_empty()
                && peers().all(|peer| peer.protocol_type == request.protocol_type),
            InvalidOperation / InconsistentGroupProtocol,
            "the member's protocol type is missing, or is not that of the group's members"
        );
        ensure!(
            request.protocol_names().any(|name| peers().all(|peer| peer.offers(name))),
            InvalidOperation / InconsistentGroupProtocol,
            "the consumer has no assignor in common with the group's members"
        );
        let peer_bytes: usize = peers().map(JoinRequest::size).sum();
        ensure!(
            peer_bytes + request.size() <= MAX_SUBSCRIPTION_BYTES,
            QuotaExceeded / PolicyViolation,
            "the members' subscriptions may have {MAX_SUBSCRIPTION_BYTES} bytes in all"
        );
        ensure!(
            former_id.is_some() || self.members.len() < MAX_MEMBERS,
            QuotaExceeded / PolicyViolation,
            "the group has {MAX_MEMBERS} members, which is its limit"
        );
        Ok(())
    }

    /// A member that was in the group before keeps its seniority and its assignment.
    fn add_member(&mut self, member_id: &str, request: JoinRequest, former: Option<Member>) {
        self.joins += 1;
        let member = Member {
            request,
            seniority: former.as_ref().map_or(self.joins, |former| former.seniority),
            last_heard: self.now,
            is_waiting: false,
            assignment: former.map(|former| former.assignment).unwrap_or_default(),
            has_uncollected_assignment: false,
        };
        self.members.insert(member_id.to_owned(), member);
    }

    fn start_rebalance(&mut self) {
        if self.state != GroupState::PreparingRebalance {
            self.enter(GroupState::PreparingRebalance);
        }
    }

    /// Makes the members join again, and starts the next generation once they all have.
    pub(super) fn rebalance(&mut self) {
        self.start_rebalance();
        if self.members.values().all(|member| member.is_waiting) {
            self.start_generation();
        }
    }

    fn start_generation(&mut self) {
        self.generation = self.generation.checked_add(1).unwrap_or(1);
        self.protocol = self.elect_protocol().unwrap_or_default().to_owned();
        if self.members.is_empty() {
            self.enter(GroupState::Dead);
        } else {
            self.enter(GroupState::CompletingRebalance);
        }
    }

    /// Each member votes for its favourite among the protocols that all know. The leader's order
    /// breaks ties. Without members there is no protocol.
    fn elect_protocol(&self) -> Option<&str> {
        let requests = || self.members.values().map(|member| &member.request);
        let leader = &self.members[self.leader()?].request;
        let is_known_to_all = |name: &&str| requests().all(|request| request.offers(name));
        let candidates: Vec<&str> = leader.protocol_names().filter(is_known_to_all).collect();
        let votes: Vec<&str> = requests()
            .filter_map(|request| request.protocol_names().find(|name| candidates.contains(name)))
            .collect();
        let votes_for = |candidate: &&str| votes.iter().filter(|vote| *vote == candidate).count();
        // `max_by_key` takes the last of equals, and the leader's first should win.
        candidates.into_iter().rev().max_by_key(votes_for)
    }

    /// The answer to a member's join, once every other member has joined too.
    pub(crate) fn join_reply(
        &mut self,
        member_id: &str,
        instance_id: Option<&str>,
    ) -> Result<Option<JoinReply>> {
        let Member { is_waiting, has_uncollected_assignment, .. } =
            *self.member(member_id, instance_id)?;
        if self.state == GroupState::PreparingRebalance && !has_uncollected_assignment {
            // A member that is not waiting joined an earlier rebalance, and must join this one too.
            return if is_waiting { Ok(None) } else { Err(rebalancing()) };
        }
        let must_assign =
            self.state == GroupState::CompletingRebalance && self.leader() == Some(member_id);
        Ok(Some(JoinReply {
            generation: self.generation,
            protocol: self.protocol.clone(),
            members: if must_assign { self.joined_members().collect() } else { Vec::new() },
        }))
    }

    /// The members in the order of their ids. During a rebalance a member may lack the protocol of
    /// the last generation, and then its subscription is empty.
    pub(super) fn joined_members(&self) -> impl Iterator<Item = JoinedMember> {
        self.members.iter().map(|(id, Member { request, .. })| JoinedMember {
            member_id: id.clone(),
            instance_id: request.instance_id.clone(),
            subscription: request.subscription(&self.protocol).cloned().unwrap_or_default(),
        })
    }
}
