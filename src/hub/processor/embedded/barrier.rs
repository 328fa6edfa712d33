//! Ordered growth: nothing from after a growth is read until the group is done with all before it.
//!
//! The barrier is not stored. Each instance works it out from the growth's ends and the
//! checkpoints, so it holds across instances and restarts. Each partition's last event before the
//! growth is delivered with a *mark*, which tells the user that the group awaits its checkpoint.

use std::time::Duration;

use super::{EmbeddedProcessor, OwnedPartition};
use crate::call::Call;
use crate::error::Result;
use crate::hub::model::event::ReceivedEvent;
use crate::hub::model::position::StartPosition;
use crate::hub::model::stamp::Stamp;
use crate::hub::processor::instance::Checkpoints;
use crate::hub::shell::NewsCursor;
use crate::shield::report;
use crate::time::Time;

/// How often a waiting processor asks the store whether the others are done.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// When one receive next tries the barrier: at first, then at intervals, and whenever an instance
/// in this process has written a checkpoint that the barrier may be waiting for.
#[derive(Default)]
pub(super) struct BarrierSchedule {
    next_try: Time,
    /// The group's count of awaited checkpoints when the schedule was last consulted.
    seen_checkpoints: u64,
}

impl BarrierSchedule {
    pub(super) fn next_try(&self) -> Time {
        self.next_try
    }
}

impl OwnedPartition {
    /// Marks the last event of a read, if the group is waiting for a checkpoint at it. `awaited` is
    /// the partition's last event before the growth.
    pub(super) fn mark_if_awaited(&mut self, event: &mut ReceivedEvent, awaited: Option<u64>) {
        let sequence = event.stamp.sequence;
        if awaited.is_some_and(|last| last <= sequence) {
            event.is_last_before_growth = true;
            self.marked = Some(sequence);
        }
    }
}

impl EmbeddedProcessor {
    pub(super) fn is_held_at_barrier(&self) -> bool {
        self.instance.options.orders_growth && self.passed_growths < self.link.hub.growth_count()
    }

    /// Tells whether there may now be more to read.
    pub(super) async fn try_barrier_if_due(
        &mut self,
        schedule: &mut BarrierSchedule,
        now: Time,
    ) -> Result<bool> {
        let awaited_checkpoints = self.group.awaited_checkpoints();
        let has_news = awaited_checkpoints != schedule.seen_checkpoints;
        schedule.seen_checkpoints = awaited_checkpoints;
        if !has_news && now < schedule.next_try {
            return Ok(false);
        }
        let may_have_more = self.try_barrier().await?;
        if !may_have_more {
            schedule.next_try = now.plus(RETRY_INTERVAL);
        }
        Ok(may_have_more)
    }

    /// Asks the store how far the group is, and tells whether there may now be more to read.
    async fn try_barrier(&mut self) -> Result<bool> {
        let passed_before = self.passed_growths;
        let checkpoints = self.instance.list_checkpoints().await?;
        self.pass_growths(&checkpoints).await?;
        if self.passed_growths > passed_before {
            return Ok(true);
        }
        Ok(self.rewind_unmarked(&checkpoints).await)
    }

    /// Passes each growth that the group is done with.
    pub(super) async fn pass_growths(&mut self, checkpoints: &Checkpoints) -> Result<()> {
        if !self.instance.options.orders_growth {
            return Ok(());
        }
        while let Some(growth) = self.link.hub.growth(self.passed_growths)
            && self.is_group_past(&growth.ends, checkpoints).await?
        {
            self.passed_growths += 1;
            self.news = NewsCursor::default();
        }
        Ok(())
    }

    /// Whether every event before each partition's end is checkpointed, gone or before the start.
    async fn is_group_past(&self, ends: &[u64], checkpoints: &Checkpoints) -> Result<bool> {
        let hub = &self.link.hub;
        let call = Call::internal(&hub.services);
        for (partition, &end) in ends.iter().enumerate() {
            let cursor = self.resume_cursor(checkpoints.get(&partition).copied())?;
            let next = hub.backlog(partition, cursor, &call).await?.first;
            if next.is_some_and(|next| next.sequence < end) {
                report!(debug, target: "hearthbus", entity = &*hub.name, partition, end, "ordered growth is waiting for a checkpoint");
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Where the group would resume in a partition with this checkpoint.
    fn resume_cursor(&self, checkpoint: Option<i64>) -> Result<Stamp> {
        if let Some(sequence) = checkpoint {
            return Ok(Stamp::at(sequence.saturating_add(1).max(0) as u64));
        }
        match self.instance.options.start {
            // What `Latest` skips is not known until the partition is claimed.
            StartPosition::Latest => Ok(Stamp::default()),
            start => start.resolve(None),
        }
    }

    /// Steps back to each partition's last event before the growth, if it went out before anyone
    /// knew that it was the last, or if its checkpoint failed. It tells whether there was any.
    async fn rewind_unmarked(&mut self, checkpoints: &Checkpoints) -> bool {
        let hub = &self.link.hub;
        let call = Call::internal(&hub.services);
        let mut has_rewound = false;
        for (&partition, owned) in &mut self.owned {
            if owned.marked.is_some() && self.instance.take_failed_mark(partition) {
                owned.marked = None;
            }
            let Some(last) = hub.last_before_growth(&owned.read, &call).await else { continue };
            let is_delivered = owned.delivered.is_some_and(|delivered| delivered >= last);
            let is_marked = owned.marked.is_some_and(|marked| marked >= last);
            let is_checkpointed =
                checkpoints.get(&partition).is_some_and(|checkpoint| *checkpoint >= last as i64);
            if is_delivered && !is_marked && !is_checkpointed {
                owned.read.cursor = Stamp::at(last);
                owned.delivered = None;
                self.unread.insert(partition);
                has_rewound = true;
            }
        }
        has_rewound
    }
}
