//! When the handled events of each partition get their checkpoint.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::error::Result;
use crate::handling::Control;
use crate::hub::model::event::ReceivedEvent;
use crate::hub::processor::instance::Instance;

pub(super) struct CheckpointKeeper<'a> {
    control: &'a Control,
    pub(super) instance: Arc<Instance>,
    partitions: Mutex<BTreeMap<usize, Progress>>,
}

/// How far the handler is in one partition.
struct Progress {
    last_handled: ReceivedEvent,
    /// How many events were handled since a checkpoint was last begun.
    unsaved: usize,
    writing: Writing,
}

/// A partition's checkpoints are written one at a time, or a slow one could undo a later one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Writing {
    Idle,
    UnderWay,
    /// Another checkpoint has come due meanwhile.
    UnderWayAndDueAgain,
}

impl<'a> CheckpointKeeper<'a> {
    pub(super) fn new(control: &'a Control, instance: Arc<Instance>) -> CheckpointKeeper<'a> {
        CheckpointKeeper { control, instance, partitions: Mutex::default() }
    }

    /// Ordered growth delivers an event again if it learns too late that the event was the last
    /// before a growth. That event needs its checkpoint, but no second handling.
    pub(super) fn is_repeated_for_its_mark(&self, event: &ReceivedEvent) -> bool {
        let is_last_handled = |progress: &Progress| progress.last_handled.stamp == event.stamp;
        event.is_last_before_growth()
            && self.partitions.lock().get(&event.partition()).is_some_and(is_last_handled)
    }

    /// Writes the event's checkpoint if that is due.
    pub(super) async fn note_handled(&self, event: ReceivedEvent) -> Result<()> {
        let partition = event.partition();
        let is_awaited = event.is_last_before_growth();
        let unsaved = self.count(event);
        if is_awaited || unsaved >= self.control.options.checkpoint_policy().events {
            self.write(partition).await?;
        }
        Ok(())
    }

    /// Tells how many of its partition's events now lack a checkpoint.
    fn count(&self, event: ReceivedEvent) -> usize {
        let mut partitions = self.partitions.lock();
        let progress = partitions.entry(event.partition()).or_insert_with(|| Progress {
            last_handled: event.clone(),
            unsaved: 0,
            writing: Writing::Idle,
        });
        progress.last_handled = event;
        progress.unsaved += 1;
        progress.unsaved
    }

    /// Ends when the processor is stopping.
    pub(super) async fn write_at_intervals(&self) -> Result<()> {
        loop {
            self.control.pause(self.control.options.checkpoint_policy().interval).await;
            if self.control.is_stopping() {
                return Ok(());
            }
            self.write_all().await?;
        }
    }

    pub(super) async fn write_all(&self) -> Result<()> {
        let partitions: Vec<usize> = self.partitions.lock().keys().copied().collect();
        for partition in partitions {
            self.write(partition).await?;
        }
        Ok(())
    }

    /// Checkpoints the partition's last handled event, or leaves that to the write that is under way.
    async fn write(&self, partition: usize) -> Result<()> {
        while let Some(event) = self.with_progress(partition, Progress::begin_writing) {
            let written = self.control.until_done(&event, || self.write_once(&event)).await;
            let is_due_again = self.with_progress(partition, Progress::end_writing);
            if written.is_err() || !is_due_again {
                return written;
            }
        }
        Ok(())
    }

    /// It does nothing if the partition has changed hands, since that could move the new owner's
    /// checkpoint back.
    async fn write_once(&self, event: &ReceivedEvent) -> Result<()> {
        if self.instance.lacks_checkpoint(event) {
            self.instance.checkpoint(event).await?;
        }
        Ok(())
    }

    fn with_progress<T>(&self, partition: usize, change: impl FnOnce(&mut Progress) -> T) -> T {
        let mut partitions = self.partitions.lock();
        change(partitions.get_mut(&partition).expect("the partition has a handled event"))
    }
}

impl Progress {
    /// Gives the event to checkpoint, unless a write is under way.
    fn begin_writing(&mut self) -> Option<ReceivedEvent> {
        if self.writing != Writing::Idle {
            self.writing = Writing::UnderWayAndDueAgain;
            return None;
        }
        self.writing = Writing::UnderWay;
        self.unsaved = 0;
        Some(self.last_handled.clone())
    }

    /// Tells whether another checkpoint is due.
    fn end_writing(&mut self) -> bool {
        std::mem::replace(&mut self.writing, Writing::Idle) == Writing::UnderWayAndDueAgain
    }
}
