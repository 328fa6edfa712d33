//! The second step of a rebalance: the leader gives the assignments, and each member collects one.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::{Caller, Group, GroupState};
use crate::error::Result;

/// What the leader assigns, by member id.
pub(crate) type Assignments = BTreeMap<String, Bytes>;

impl Group {
    /// The caller's assignment, once the leader has given them all. Only the leader's
    /// `assignments` count.
    pub(crate) fn sync(
        &mut self,
        caller: Caller<'_>,
        assignments: Assignments,
    ) -> Result<Option<Bytes>> {
        // A member collects an assignment that is ready even if the next rebalance has begun.
        if !self.hear(caller)?.has_uncollected_assignment {
            self.heartbeat(caller)?;
        }
        if self.state == GroupState::CompletingRebalance {
            self.hear(caller)?.is_waiting = true;
            if self.leader() != Some(caller.member_id) {
                return Ok(None);
            }
            self.distribute(assignments);
        }
        let member = self.hear(caller)?;
        member.has_uncollected_assignment = false;
        Ok(Some(member.assignment.clone()))
    }

    /// Ends the rebalance. A member that the leader left out gets an empty assignment.
    fn distribute(&mut self, mut assignments: Assignments) {
        for (id, member) in &mut self.members {
            member.assignment = assignments.remove(id).unwrap_or_default();
            member.has_uncollected_assignment = true;
        }
        self.enter(GroupState::Stable);
    }
}
