//! Running a handler for each event of a processor's partitions.
//!
//! A partition's events are received in a *batch*, and the partition is paused until a task has
//! handled them all. So each partition keeps its order, and one that is stuck holds up no other.

mod batch;
mod checkpoints;

use std::collections::VecDeque;
use std::pin::pin;

use batch::Batch;
use checkpoints::CheckpointKeeper;

use super::Processor;
use crate::error::Result;
use crate::handling::{
    Control, First, Handled, HandlerOptions, HandlerResult, Supervisor, TRANSIENT_BACK_OFF,
    first_of,
};
use crate::hub::model::event::ReceivedEvent;

const EVENTS_PER_BATCH: usize = 100;

impl Processor {
    /// Runs `handler` for each event, until `shutdown` ends, and writes the checkpoints. Several
    /// partitions are handled at once, each in its order.
    ///
    /// `Ok` moves on to the next event. After an error or a panic the same event is tried again
    /// when the back-off ends, and its partition waits. To skip an event, return `Ok`, perhaps
    /// once its [`attempt_count`](ReceivedEvent::attempt_count) is high.
    ///
    /// At shutdown running handlers get the grace period. Then the last checkpoints are written, and
    /// the processor is [closed](Processor::close). If the future is dropped instead, the events
    /// since the last checkpoints are delivered again.
    ///
    /// # Errors
    /// The first permanent error, after a shutdown like any other. A transient error is reported,
    /// and its call is tried again. `Argument` for options out of range.
    #[expect(clippy::manual_async_fn, reason = "the signature promises that the future is Send")]
    pub fn process_events<S, H, F>(
        mut self,
        options: HandlerOptions,
        shutdown: S,
        handler: H,
    ) -> impl Future<Output = Result<()>> + Send
    where
        S: Future + Send,
        H: Fn(ReceivedEvent) -> F + Send + Sync,
        F: Future<Output = HandlerResult> + Send,
    {
        async move {
            let instance = self.instance().clone();
            let hub = instance.scope.hub();
            let control = Control::new(options, Handled::Events, hub, instance.clock())?;
            let checkpoints = CheckpointKeeper::new(&control, instance);
            let mut supervisor = Supervisor::new(&control, shutdown);
            supervisor.start(Box::pin(receive_batch(&mut self, &control)));
            supervisor.start(Box::pin(async {
                checkpoints.write_at_intervals().await.map(|()| Ending::Stopped)
            }));
            let dispatched = dispatch(&mut supervisor, &control, &checkpoints, &handler).await;
            let wound_down = supervisor.wind_down().await;
            let closed = control.in_time_for_shutdown(close(self, &control, &checkpoints)).await;
            dispatched.and(wound_down).and(closed.unwrap_or(Ok(())))
        }
    }
}

/// How one of the processor's tasks ends.
enum Ending<'a> {
    /// The one task that receives has a batch, and hands the processor on to the next such task.
    Received(Batch, &'a mut Processor),
    /// Every event of a batch is handled, or its partition has passed to another instance.
    Done,
    /// The handler has failed on the batch's first event.
    BacksOff(Batch),
    /// The delay after that is over.
    BackedOff(Batch),
    /// The task has seen that the processor is stopping.
    Stopped,
}

/// Starts a task for each batch as the concurrency allows, until the shutdown signal.
async fn dispatch<'a, H, F>(
    supervisor: &mut Supervisor<'a, Ending<'a>>,
    control: &'a Control,
    checkpoints: &'a CheckpointKeeper<'a>,
    handler: &'a H,
) -> Result<()>
where
    H: Fn(ReceivedEvent) -> F + Sync,
    F: Future<Output = HandlerResult> + Send + 'a,
{
    let mut waiting: VecDeque<Batch> = VecDeque::new();
    let mut running = 0;
    while let Some(ending) = supervisor.next().await? {
        match ending {
            Ending::Received(batch, processor) => {
                waiting.push_back(batch);
                // A receive is always under way, because that is what keeps the ownerships.
                supervisor.start(Box::pin(receive_batch(processor, control)));
            }
            Ending::Done => running -= 1,
            Ending::BacksOff(batch) => {
                running -= 1;
                supervisor.start(Box::pin(batch.back_off(control)));
            }
            Ending::BackedOff(batch) => waiting.push_back(batch),
            Ending::Stopped => unreachable!("tasks stop only in the winding down"),
        }
        while running < control.max_concurrency
            && let Some(batch) = waiting.pop_front()
        {
            supervisor.start(Box::pin(batch.handle(control, checkpoints, handler)));
            running += 1;
        }
    }
    Ok(())
}

async fn receive_batch<'a>(processor: &'a mut Processor, control: &Control) -> Result<Ending<'a>> {
    let mut failures = 0;
    loop {
        let receiving = processor.receive_events(EVENTS_PER_BATCH);
        let received = first_of(pin!(control.stopping()), pin!(receiving)).await;
        match received {
            First::Left(()) => return Ok(Ending::Stopped),
            First::Right(Ok(events)) => {
                return Ok(Ending::Received(Batch::new(events, processor.instance()), processor));
            }
            First::Right(Err(error)) => control.report_if_transient(error, None)?,
        }
        failures += 1;
        control.pause(TRANSIENT_BACK_OFF.after(failures)).await;
    }
}

async fn close(
    processor: Processor,
    control: &Control,
    checkpoints: &CheckpointKeeper<'_>,
) -> Result<()> {
    let checkpointed = checkpoints.write_all().await;
    // Partitions that cannot be given up are free once their ownerships expire.
    let closed = processor.close().await.or_else(|error| control.report_if_transient(error, None));
    checkpointed.and(closed)
}
