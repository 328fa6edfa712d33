//! What clients ask of a group. Each request locks it once, and [`Group`] says what it does.

use bytes::Bytes;

use super::Coordinator;
use crate::error::Result;
use crate::hub::kafka_group::{
    Assignments, Caller, Commit, Group, GroupDescription, JoinReply, JoinRequest, Joiner,
    TopicPartition,
};
use crate::time::Time;

impl Coordinator {
    pub(crate) fn join(&self, id: &str, joiner: Joiner<'_>, request: JoinRequest) -> Result<()> {
        self.with_group(id, |group| group.join(joiner, request))
    }

    pub(crate) fn join_reply(&self, id: &str, caller: Caller<'_>) -> Result<Option<JoinReply>> {
        self.with_group(id, |group| group.join_reply(caller.member_id, caller.instance_id))
    }

    pub(crate) fn sync(
        &self,
        id: &str,
        caller: Caller<'_>,
        assignments: Assignments,
    ) -> Result<Option<Bytes>> {
        self.with_group(id, |group| group.sync(caller, assignments))
    }

    pub(crate) fn heartbeat(&self, id: &str, caller: Caller<'_>) -> Result<()> {
        self.with_group(id, |group| group.heartbeat(caller))
    }

    pub(crate) fn leave(&self, id: &str, member_id: &str, instance_id: Option<&str>) -> Result<()> {
        self.with_group(id, |group| group.leave(member_id, instance_id))
    }

    pub(crate) fn next_timeout(&self, id: &str) -> Result<Time> {
        self.with_group(id, |group| Ok(group.next_timeout()))
    }

    pub(crate) fn commit(
        &self,
        id: &str,
        caller: Option<Caller<'_>>,
        commits: Vec<Commit>,
    ) -> Result<()> {
        self.with_group(id, |group| group.commit(caller, commits))
    }

    pub(crate) fn committed_offset(
        &self,
        id: &str,
        TopicPartition { topic, partition }: &TopicPartition,
    ) -> Result<Option<i64>> {
        self.with_group(id, |group| Ok(group.committed(topic, *partition).map(Commit::offset)))
    }

    pub(crate) fn describe(&self, id: &str) -> Result<GroupDescription> {
        self.with_group(id, |group| Ok(group.describe()))
    }

    pub(crate) fn delete(&self, id: &str) -> Result<()> {
        self.with_group(id, Group::delete)
    }
}
