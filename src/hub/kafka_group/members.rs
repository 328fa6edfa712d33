//! A group's members: recognising them, hearing from them, and letting them leave.

use bytes::Bytes;

use super::{Group, GroupState, JoinRequest, rebalancing};
use crate::error::{Result, ensure, error, excerpt};
use crate::time::Time;

/// Who makes a request, and in which generation they believe that they are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Caller<'a> {
    pub(crate) member_id: &'a str,
    pub(crate) instance_id: Option<&'a str>,
    /// It is negative if the caller is in no generation.
    pub(crate) generation: i32,
}

pub(super) struct Member {
    /// What it said about itself when it last joined.
    pub(super) request: JoinRequest,
    /// Its turn of arrival. The longest-serving member leads.
    pub(super) seniority: u64,
    pub(super) last_heard: Time,
    /// It has sent the join or the sync that the group is waiting for, and so cannot time out.
    pub(super) is_waiting: bool,
    pub(super) assignment: Bytes,
    /// A rebalance that starts before the member has collected its assignment does not void that.
    pub(super) has_uncollected_assignment: bool,
}

impl Group {
    /// The id of the member that makes the assignments.
    pub(super) fn leader(&self) -> Option<&str> {
        let (id, _) = self.members.iter().min_by_key(|(_, member)| member.seniority)?;
        Some(id)
    }

    /// The member id under which a static member is in the group now.
    pub(super) fn id_of_instance(&self, instance_id: Option<&str>) -> Option<&String> {
        let instance_id = instance_id?;
        let is_instance =
            |member: &Member| member.request.instance_id.as_deref() == Some(instance_id);
        let (id, _) = self.members.iter().find(|(_, member)| is_instance(member))?;
        Some(id)
    }

    /// The member that a request names. A static member that has been replaced is told so.
    pub(super) fn member(
        &mut self,
        member_id: &str,
        instance_id: Option<&str>,
    ) -> Result<&mut Member> {
        ensure!(
            self.members.contains_key(member_id) || self.id_of_instance(instance_id).is_none(),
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
    pub(super) fn hear(&mut self, caller: Caller<'_>) -> Result<&mut Member> {
        let Group { now, generation, .. } = *self;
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

    /// Keeps a member alive. Its failure is how the member learns of a rebalance.
    pub(crate) fn heartbeat(&mut self, caller: Caller<'_>) -> Result<()> {
        self.hear(caller)?;
        if self.state == GroupState::PreparingRebalance {
            return Err(rebalancing());
        }
        Ok(())
    }

    pub(crate) fn leave(&mut self, member_id: &str, instance_id: Option<&str>) -> Result<()> {
        let member_id = match member_id {
            // An administrator knows a static member only by its instance id.
            "" => self.id_of_instance(instance_id).cloned().unwrap_or_default(),
            given => given.to_owned(),
        };
        self.member(&member_id, instance_id)?;
        self.members.remove(&member_id);
        self.rebalance();
        Ok(())
    }
}
