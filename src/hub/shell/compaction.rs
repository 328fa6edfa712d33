//! Compacting a hub's partitions, one segment to a hold of the lock.
//!
//! An alarm does the work, and a send helps only if its partition is full or far behind. A real
//! clock's alarm rings on a thread or task that has other timers too, so there nothing waits for the
//! disk. A manual clock's rings in `advance`, and there everything waits, so that results repeat.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::Hub;
use crate::call::Call;
use crate::error::{Result, ensure};
use crate::hub::partition::{Answer, Compaction, Partition, SEGMENT_BYTES, Urgency};
use crate::time::Time;
use crate::wait::Wait;

/// The steps that a real clock's alarm takes before other timers have their turn.
const STEPS_PER_RING: usize = 16;
/// The steps that a send takes for a partition that is behind, and for one that is full.
const STEPS_WHEN_BEHIND: usize = 8;
const STEPS_WHEN_FULL: usize = 64;
/// How long a real clock's alarm pauses between two runs of steps, and after it was refused room.
const PAUSE: Duration = Duration::from_micros(200);
const PAUSE_WHEN_REFUSED: Duration = Duration::from_secs(1);

/// How far a run of steps has come.
#[derive(PartialEq, Eq)]
enum Progress {
    Finished,
    Unfinished,
}

impl Hub {
    /// Compacts every partition from end to end, and tells how many events it removed. It blocks.
    pub(crate) fn compact(&self) -> Result<usize> {
        let call = Call::internal(&self.services);
        ensure!(
            self.config().compacts(),
            InvalidOperation,
            "the cleanup policy of '{}' is Delete; only a hub created with Compact can be compacted",
            self.name
        );
        let mut removed = 0;
        for index in 0..self.partition_count() {
            let mut compaction = Compaction::default();
            while self.step(index, &call, |partition| partition.compact(&mut compaction)).wait()? {}
            removed += compaction.removed();
        }
        Ok(removed)
    }

    /// Call it after a send, with the time that the partition names.
    pub(super) fn compact_by(&self, due: Time, call: &mut Call<'_>) {
        if due < self.compaction_alarm.due() {
            self.compaction_alarm.ring_by(due, &self.services.clock);
            call.keep_time();
        }
    }

    /// The alarm calls it.
    pub(super) fn compact_in_background(&self) {
        let clock = &self.services.clock;
        self.compaction_alarm.stop(clock);
        let call = Call::internal(&self.services);
        let mut steps_left = if clock.is_manual() { usize::MAX } else { STEPS_PER_RING };
        for index in 0..self.partition_count() {
            let due = match self.compact_while_due(index, &mut steps_left, &call) {
                Ok(Progress::Finished) => {
                    self.with_partition(index, &call, |partition| Ok(partition.compaction_due()))
                }
                Ok(Progress::Unfinished) => Ok(clock.time().plus(PAUSE)),
                Err(_) => self.check_exists().map(|()| call.now.plus(PAUSE_WHEN_REFUSED)),
            };
            // A hub that has ended meanwhile has nothing left to compact.
            let Ok(due) = due else { return };
            self.compaction_alarm.ring_by(due, clock);
        }
    }

    /// A send's share of the work. Hold no lock.
    pub(super) fn help_compact(
        &self,
        index: usize,
        urgency: Urgency,
        call: &mut Call<'_>,
    ) -> Result<()> {
        let mut steps_left = match urgency {
            Urgency::Low => return Ok(()),
            Urgency::Behind => STEPS_WHEN_BEHIND,
            Urgency::Full if self.services.clock.is_manual() => usize::MAX,
            Urgency::Full => STEPS_WHEN_FULL,
        };
        if self.compact_while_due(index, &mut steps_left, call)? == Progress::Finished {
            return Ok(());
        }
        self.compact_by(call.now, call);
        let urgency =
            self.with_partition(index, call, |partition| Ok(partition.compaction_urgency()))?;
        ensure!(
            urgency != Urgency::Full,
            ServiceBusy,
            "partition {index} is full, and is being compacted; try again shortly"
        );
        Ok(())
    }

    fn compact_while_due(
        &self,
        index: usize,
        steps_left: &mut usize,
        call: &Call<'_>,
    ) -> Result<Progress> {
        let is_due = |partition: &mut Partition| Ok(partition.compaction_due() <= call.now);
        if !self.with_partition(index, call, is_due)? {
            return Ok(Progress::Finished);
        }
        while *steps_left > 0 {
            *steps_left -= 1;
            match self.drive(self.step(index, call, Partition::compact_if_due))? {
                Poll::Ready(true) => {}
                Poll::Ready(false) => return Ok(Progress::Finished),
                Poll::Pending => break,
            }
        }
        Ok(Progress::Unfinished)
    }

    /// Runs a step as far as this clock allows. What a step that is dropped has asked of the disk
    /// is still done, so the next attempt finds it ready.
    fn drive(&self, step: impl Future<Output = Result<bool>>) -> Poll<Result<bool>> {
        if self.services.clock.is_manual() && self.services.store.check_may_block().is_ok() {
            return Poll::Ready(step.wait());
        }
        pin!(step).poll(&mut Context::from_waker(Waker::noop()))
    }

    /// A step may write a segment anew, so it needs room.
    async fn step(
        &self,
        index: usize,
        call: &Call<'_>,
        compact: impl FnMut(&mut Partition) -> Answer<bool>,
    ) -> Result<bool> {
        let _room = self.services.store.reserve_for_cleaning(SEGMENT_BYTES).await?;
        self.ask(index, call, compact).await
    }
}
