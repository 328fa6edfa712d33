//! Running a handler for each event of a processor's partitions.
//!
//! A partition's events are received in a *batch*, and the partition is paused until a task has
//! handled them all. So each partition keeps its order, and one that is stuck holds up no other.

mod batch;
mod checkpoints;

use std::collections::VecDeque;
use std::pin::pin;

use batch::{Batch, Ending};
use checkpoints::CheckpointKeeper;

use super::Processor;
use crate::clock::Sleep;
use crate::error::Result;
use crate::handling::{
    Control, First, Handled, HandlerOptions, HandlerResult, Supervisor, TRANSIENT_BACK_OFF,
    first_of, yield_now,
};
use crate::hub::model::event::ReceivedEvent;
use crate::time::Time;

const EVENTS_PER_BATCH: usize = 100;

impl Processor {
    /// Runs `handler` for each event, until `shutdown` ends, and writes the checkpoints. Several
    /// partitions are handled at once, each in its order.
    ///
    /// `Ok` moves on to the next event. After an error or a panic the same event is tried again
    /// when the back-off ends, and its partition waits. To skip an event, return `Ok`.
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
        S: Future<Output = ()> + Send,
        H: Fn(ReceivedEvent) -> F + Send + Sync,
        F: Future<Output = HandlerResult> + Send,
    {
        async move {
            let hub = &self.link.hub;
            let control = Control::new(options, Handled::Events, &hub.name, &hub.services.clock)?;
            let checkpoints = CheckpointKeeper::new(&control, self.instance.clone());
            let mut dispatcher = Dispatcher {
                processor: &mut self,
                control: &control,
                checkpoints: &checkpoints,
                supervisor: Supervisor::new(&control, shutdown),
                waiting: VecDeque::new(),
                running: 0,
                receive_failures: 0,
                receive_at: Time(0),
            };
            let dispatched = dispatcher.run(&handler).await;
            let wound_down = dispatcher.supervisor.wind_down().await;
            let checkpointed = checkpoints.write_all().await;
            // Partitions that cannot be given up are free once their ownerships expire.
            let closed =
                self.close().await.or_else(|error| control.report_if_transient(error, None));
            dispatched.and(wound_down).and(checkpointed).and(closed)
        }
    }
}

/// Receives batches, and starts a task for each as the concurrency allows.
struct Dispatcher<'p, 'a> {
    processor: &'p mut Processor,
    control: &'a Control,
    checkpoints: &'a CheckpointKeeper<'a>,
    supervisor: Supervisor<'a, Ending>,
    /// The batches that wait for a task, at most one for each partition.
    waiting: VecDeque<Batch>,
    /// How many batches are with a handler.
    running: usize,
    /// How many receives in a row have failed.
    receive_failures: u32,
    /// The end of the pause after such a failure.
    receive_at: Time,
}

impl<'a> Dispatcher<'_, 'a> {
    /// Ends at the shutdown signal, or at a permanent error.
    async fn run<H, F>(&mut self, handler: &'a H) -> Result<()>
    where
        H: Fn(ReceivedEvent) -> F + Sync,
        F: Future<Output = HandlerResult> + Send + 'a,
    {
        let control = self.control;
        let checkpoints = self.checkpoints;
        self.supervisor.start(Box::pin(async {
            checkpoints.write_at_intervals().await.map(|()| Ending::Stopped)
        }));
        loop {
            while self.running < control.max_concurrency
                && let Some(batch) = self.waiting.pop_front()
            {
                self.supervisor.start(Box::pin(batch.handle(control, checkpoints, handler)));
                self.running += 1;
            }
            // A receive is always under way, because that is what keeps the ownerships.
            let receiving = async {
                Sleep::until(&control.clock, self.receive_at).await;
                self.processor.receive_events(EVENTS_PER_BATCH).await
            };
            let news = first_of(pin!(self.supervisor.next()), pin!(receiving)).await;
            match news {
                First::Left(ending) => match ending? {
                    Some(ending) => self.take_back(ending),
                    None => return Ok(()),
                },
                First::Right(received) => {
                    self.take_in(received)?;
                    yield_now().await;
                }
            }
        }
    }

    fn take_in(&mut self, received: Result<Vec<ReceivedEvent>>) -> Result<()> {
        match received {
            Ok(events) => {
                self.receive_failures = 0;
                let batch = Batch::new(events);
                self.processor.paused.insert(batch.partition);
                self.waiting.push_back(batch);
            }
            Err(error) => {
                self.control.report_if_transient(error, None)?;
                self.receive_failures += 1;
                let pause = TRANSIENT_BACK_OFF.after(self.receive_failures);
                self.receive_at = self.control.clock.time().plus(pause);
            }
        }
        Ok(())
    }

    fn take_back(&mut self, ending: Ending) {
        match ending {
            Ending::Done { partition } => {
                self.running -= 1;
                self.processor.paused.remove(&partition);
            }
            Ending::BacksOff(batch) => {
                self.running -= 1;
                self.supervisor.start(Box::pin(batch.back_off(self.control)));
            }
            Ending::BackedOff(batch) => self.waiting.push_back(batch),
            Ending::Stopped => unreachable!("tasks stop only in the winding down"),
        }
    }
}
