//! The requests to a group. A join and a sync wait until the other members have made theirs.

use bytes::Bytes;

use crate::call::{Look, Place, Watch, wait_for};
use crate::error::{Result, ensure};
use crate::hub::kafka::Cluster;
use crate::hub::kafka_group::remote::{BelievedProtocol, GroupDetails, RemoteJoinReply};
use crate::hub::kafka_group::{Assignments, Caller, Commit, JoinRequest, Joiner};
use crate::hub::shell::coordinator::Coordinator;
use crate::message::Uuid;
use crate::time::Time;

/// How much of a client's id goes into a member's id.
const CLIENT_ID_CHARS: usize = 200;
/// A UUID is written as this many parts, with hyphens between them.
const UUID_PARTS: usize = 5;

/// The group that a request names. It need not exist.
#[derive(Clone, Copy)]
pub(crate) struct NamedGroup<'a> {
    cluster: &'a Cluster,
    id: &'a str,
}

impl Cluster {
    pub(crate) fn group<'a>(&'a self, id: &'a str) -> NamedGroup<'a> {
        NamedGroup { cluster: self, id }
    }

    /// A new member's id. As in Kafka, it is the client's id, a hyphen and a UUID.
    pub(crate) fn new_member_id(&self, client_id: &str) -> String {
        let services = &self.hubs().services;
        let high = u128::from(services.draw());
        let low = u128::from(services.draw());
        let prefix: String = client_id.chars().take(CLIENT_ID_CHARS).collect();
        format!("{prefix}-{}", Uuid::from_u128(high << 64 | low))
    }
}

/// The client's id within a member's id. A member in this process has none.
pub(crate) fn client_id_of(member_id: &str) -> &str {
    member_id.rsplitn(UUID_PARTS + 1, '-').nth(UUID_PARTS).unwrap_or_default()
}

impl<'a> NamedGroup<'a> {
    /// It fails once the namespace is closed.
    fn coordinator(self) -> Result<&'a Coordinator> {
        self.cluster.hubs().check_open()?;
        Ok(self.cluster.coordinator())
    }

    /// Joins, and waits until every other member has.
    pub(crate) async fn join(
        self,
        joiner: Joiner<'_>,
        request: JoinRequest,
    ) -> Result<RemoteJoinReply> {
        self.coordinator()?.join(self.id, joiner, request.clone())?;
        let mut unanswered = UnansweredJoin { group: self, joiner: Some(joiner) };
        let member_id = joiner.member_id();
        let look = || self.coordinator()?.look_for_join_reply(self.id, member_id, &request);
        let reply = self.wait_for_answer(look).await?;
        unanswered.joiner = None;
        Ok(reply)
    }

    /// Hands in the leader's `assignments`, and waits for the caller's own.
    pub(crate) async fn sync(
        self,
        caller: Caller<'_>,
        believed: BelievedProtocol<'_>,
        mut assignments: Assignments,
    ) -> Result<Bytes> {
        self.coordinator()?.check_protocol(self.id, caller, believed)?;
        let look = || {
            // A leader has its answer at the first look, so later looks need no assignments.
            let assignments = std::mem::take(&mut assignments);
            self.coordinator()?.look_for_assignment(self.id, caller, assignments)
        };
        self.wait_for_answer(look).await
    }

    async fn wait_for_answer<T: Send>(
        self,
        look: impl FnMut() -> Result<Look<T>> + Send,
    ) -> Result<T> {
        let mut watch = GroupWatch { group: self, look };
        let answer = wait_for(&mut watch, &self.cluster.hubs().services.clock).await?;
        Ok(answer.expect("a wait without a deadline ends only with an answer"))
    }

    pub(crate) fn heartbeat(self, caller: Caller<'_>) -> Result<()> {
        self.coordinator()?.heartbeat(self.id, caller)
    }

    /// A static member may be named by its instance id and an empty member id.
    pub(crate) fn leave(self, member_id: &str, instance_id: Option<&str>) -> Result<()> {
        self.coordinator()?.leave(self.id, member_id, instance_id)
    }

    /// Stores all of the commits or none.
    pub(crate) async fn commit(self, caller: Caller<'_>, commits: &[Commit]) -> Result<()> {
        // A consumer that assigns itself its partitions is no member, and is in no generation.
        let is_outsider = caller.member_id.is_empty() && caller.generation < 0;
        let member = if is_outsider { None } else { Some(caller) };
        self.cluster.commit_as(self.id, member, commits).await
    }

    pub(crate) fn details(self) -> Result<GroupDetails> {
        self.coordinator()?.details(self.id)
    }

    /// Like [`Cluster::delete_group`], but refuses a group that has nothing to delete, as Kafka
    /// does. It blocks until the change is on disk.
    pub(crate) fn delete(self) -> Result<()> {
        ensure!(
            !self.coordinator()?.is_blank(self.id)?,
            InvalidOperation / GroupIdNotFound,
            "there is no such group"
        );
        self.cluster.delete_group(self.id)
    }
}

/// Looks again each time that the group changes.
struct GroupWatch<'w, F> {
    group: NamedGroup<'w>,
    look: F,
}

impl<'w, T: Send, F: FnMut() -> Result<Look<T>> + Send> Watch<'w> for GroupWatch<'w, F> {
    type Found = T;

    async fn look(&mut self) -> Result<Look<T>> {
        (self.look)()
    }

    /// The group's own timeouts end the wait, by putting out the members that hold it up.
    fn deadline(&self) -> Time {
        Time::NEVER
    }

    fn join(&mut self) -> Result<Vec<Place<'w>>> {
        Ok(vec![self.group.cluster.coordinator().watch(self.group.id)])
    }
}

/// Takes a new member out again if its join fails or is dropped. The member has not been told its
/// id, and so could never leave by itself.
struct UnansweredJoin<'a> {
    group: NamedGroup<'a>,
    /// `None` once the join has its answer.
    joiner: Option<Joiner<'a>>,
}

impl Drop for UnansweredJoin<'_> {
    fn drop(&mut self) {
        if let Some(Joiner::New(member_id)) = self.joiner {
            // It may have been put out already, which is as good.
            let _ = self.group.leave(member_id, None);
        }
    }
}
