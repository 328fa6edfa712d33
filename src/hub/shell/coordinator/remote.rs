//! What only clients in other processes ask of a group. Their joins and syncs wait for an answer.

use bytes::Bytes;

use super::Coordinator;
use crate::call::Look;
use crate::error::Result;
use crate::hub::kafka_group::remote::{BelievedProtocol, GroupDetails, RemoteJoinReply};
use crate::hub::kafka_group::{Assignments, Caller, Group, JoinRequest};

impl Coordinator {
    pub(crate) fn look_for_join_reply(
        &self,
        id: &str,
        member_id: &str,
        request: &JoinRequest,
    ) -> Result<Look<RemoteJoinReply>> {
        self.look(id, |group| group.remote_join_reply(member_id, request))
    }

    pub(crate) fn look_for_assignment(
        &self,
        id: &str,
        caller: Caller<'_>,
        assignments: Assignments,
    ) -> Result<Look<Bytes>> {
        self.look(id, |group| group.sync(caller, assignments))
    }

    /// A group has no timer, so whoever waits for it must look again at its next timeout.
    fn look<T>(
        &self,
        id: &str,
        question: impl FnOnce(&mut Group) -> Result<Option<T>>,
    ) -> Result<Look<T>> {
        self.with_group(id, |group| match question(group)? {
            Some(answer) => Ok(Look::Found(answer)),
            None => Ok(Look::Nothing { retry_at: group.next_timeout() }),
        })
    }

    pub(crate) fn check_protocol(
        &self,
        id: &str,
        caller: Caller<'_>,
        believed: BelievedProtocol<'_>,
    ) -> Result<()> {
        self.with_group(id, |group| group.check_protocol(caller, believed))
    }

    pub(crate) fn details(&self, id: &str) -> Result<GroupDetails> {
        self.with_group(id, |group| Ok(group.details()))
    }

    pub(crate) fn is_blank(&self, id: &str) -> Result<bool> {
        self.with_group(id, |group| Ok(group.is_blank()))
    }
}
