//! What only clients in other processes ask of a group.

use bytes::Bytes;

use super::{Caller, Group, GroupState, JoinReply, JoinRequest, JoinedMember, Joiner};
use crate::error::{KafkaError, Result, ensure};

/// The answer to a join, with what Kafka's protocol adds to it.
pub(crate) struct RemoteJoinReply {
    pub(crate) reply: JoinReply,
    pub(crate) leader: String,
    /// The caller is a static leader that has taken over its assignment. It is told of the members,
    /// but must make no new assignments.
    pub(crate) skips_assignment: bool,
}

/// What a member understood the group to have chosen. Newer clients repeat it when they sync.
#[derive(Clone, Copy)]
pub(crate) struct BelievedProtocol<'a> {
    pub(crate) protocol_type: Option<&'a str>,
    pub(crate) name: Option<&'a str>,
}

/// A group as Kafka's administration shows it.
pub(crate) struct GroupDetails {
    pub(crate) state: GroupState,
    /// It is empty without members.
    pub(crate) protocol_type: String,
    /// It is empty unless the group is stable, since a rebalance may be about to change it.
    pub(crate) protocol: String,
    pub(crate) members: Vec<MemberDetails>,
}

pub(crate) struct MemberDetails {
    pub(crate) member: JoinedMember,
    pub(crate) assignment: Bytes,
}

impl Group {
    /// Like [`join_reply`](Group::join_reply), but joins again for a member whose answer another
    /// rebalance has overtaken. A new member that was told to do that itself would come back under
    /// another id, and its first id would hold up the group.
    pub(crate) fn remote_join_reply(
        &mut self,
        member_id: &str,
        request: &JoinRequest,
    ) -> Result<Option<RemoteJoinReply>> {
        let instance_id = request.instance_id.as_deref();
        let reply = match self.join_reply(member_id, instance_id) {
            Err(error) if error.kafka_error() == Some(KafkaError::RebalanceInProgress) => {
                self.join(Joiner::Known(member_id), request.clone())?;
                self.join_reply(member_id, instance_id)?
            }
            result => result?,
        };
        let Some(mut reply) = reply else { return Ok(None) };
        let leader = self.leader().expect("the caller is a member").to_owned();
        let skips_assignment = leader == member_id && reply.members.is_empty();
        if skips_assignment {
            reply.members = self.joined_members().collect();
        }
        Ok(Some(RemoteJoinReply { reply, leader, skips_assignment }))
    }

    pub(crate) fn check_protocol(
        &mut self,
        caller: Caller<'_>,
        believed: BelievedProtocol<'_>,
    ) -> Result<()> {
        self.hear(caller)?;
        ensure!(
            believed.protocol_type.is_none_or(|kind| kind == self.protocol_type())
                && believed.name.is_none_or(|name| name == self.protocol),
            InvalidOperation / InconsistentGroupProtocol,
            "the group has chosen another protocol"
        );
        Ok(())
    }

    pub(crate) fn details(&self) -> GroupDetails {
        let is_stable = self.state == GroupState::Stable;
        let assignments = self.members.values().map(|member| member.assignment.clone());
        let members = self.joined_members().zip(assignments);
        GroupDetails {
            state: self.state,
            protocol_type: self.protocol_type().to_owned(),
            protocol: if is_stable { self.protocol.clone() } else { String::new() },
            members: members
                .map(|(member, assignment)| MemberDetails { member, assignment })
                .collect(),
        }
    }

    /// The type that all the members have, which is empty without members.
    fn protocol_type(&self) -> &str {
        self.members.values().next().map_or("", |member| &member.request.protocol_type)
    }
}
