//! Putting out the members that are silent for too long, or that hold up a rebalance.

use super::{Group, GroupState, Member};
use crate::time::Time;

impl Group {
    /// No member times out before this. A heartbeat does not move it, so it may be early.
    pub(crate) fn next_timeout(&self) -> Time {
        self.next_timeout
    }

    /// Plays the timeouts up to `now`, each at its own instant.
    pub(crate) fn advance(&mut self, now: Time) {
        while self.next_timeout <= now {
            self.now = self.now.max(self.next_timeout);
            self.remove_overdue_members();
            self.find_next_timeout();
        }
        self.now = self.now.max(now);
    }

    fn remove_overdue_members(&mut self) {
        let rebalance_deadline = self.rebalance_deadline();
        let count_before = self.members.len();
        self.members.retain(|_, member| member.deadline(rebalance_deadline) > self.now);
        if self.members.len() < count_before {
            self.rebalance();
        }
    }

    pub(super) fn find_next_timeout(&mut self) {
        let rebalance_deadline = self.rebalance_deadline();
        let deadlines = self.members.values().map(|member| member.deadline(rebalance_deadline));
        self.next_timeout = deadlines.min().unwrap_or(Time::NEVER);
    }

    fn rebalance_deadline(&self) -> Time {
        match self.state {
            GroupState::PreparingRebalance | GroupState::CompletingRebalance => self.step_deadline,
            GroupState::Dead | GroupState::Stable => Time::NEVER,
        }
    }
}

impl Member {
    /// When it is put out, unless it is heard from.
    fn deadline(&self, rebalance_deadline: Time) -> Time {
        if self.is_waiting {
            return Time::NEVER;
        }
        self.last_heard.plus(self.request.session_timeout).min(rebalance_deadline)
    }
}
