//! Handing the events of one partition to the handler, one after another.

use std::collections::VecDeque;
use std::pin::pin;

use tracing::Span;

use super::checkpoints::CheckpointKeeper;
use crate::error::Result;
use crate::handling::{Control, First, HandlerResult, first_of, run_handler, traceparent};
use crate::hub::model::event::ReceivedEvent;

/// Events of one partition that are yet to be handled.
pub(super) struct Batch {
    pub(super) partition: usize,
    events: VecDeque<ReceivedEvent>,
    /// How often the handler has failed on the first of them.
    failures: u32,
}

/// How one of the processor's tasks ends.
pub(super) enum Ending {
    /// Every event is handled, or the partition has passed to another instance.
    Done { partition: usize },
    /// The handler has failed on the batch's first event.
    BacksOff(Batch),
    /// The delay after that is over.
    BackedOff(Batch),
    /// The task has seen that the processor is stopping.
    Stopped,
}

impl Batch {
    pub(super) fn new(events: Vec<ReceivedEvent>) -> Batch {
        let first = events.first().expect("a receive without a time limit waits for an event");
        Batch { partition: first.partition(), events: events.into(), failures: 0 }
    }

    pub(super) async fn handle<F: Future<Output = HandlerResult>>(
        mut self,
        control: &Control,
        checkpoints: &CheckpointKeeper<'_>,
        handler: &impl Fn(ReceivedEvent) -> F,
    ) -> Result<Ending> {
        let mut handled = 0;
        while let Some(event) = self.events.front() {
            if !control.may_go_on(handled).await {
                return Ok(Ending::Stopped);
            }
            if !checkpoints.is_reading(self.partition) {
                break;
            }
            if !checkpoints.is_repeated_for_its_mark(event) {
                let span = span_of(event, control);
                let handling = pin!(run_handler(span, || handler(event.clone())));
                match first_of(handling, pin!(control.cut_off())).await {
                    First::Left(Ok(())) => {}
                    First::Left(Err(error)) => {
                        control.report(&*error, Some(event));
                        self.failures += 1;
                        break;
                    }
                    First::Right(()) => return Ok(Ending::Stopped),
                }
            }
            let event = self.events.pop_front().expect("this event was at the front");
            self.failures = 0;
            handled += 1;
            checkpoints.note_handled(event).await?;
        }
        if self.failures > 0 && checkpoints.is_reading(self.partition) {
            return Ok(Ending::BacksOff(self));
        }
        Ok(Ending::Done { partition: self.partition })
    }

    pub(super) async fn back_off(self, control: &Control) -> Result<Ending> {
        control.pause(control.options.event_back_off().after(self.failures)).await;
        Ok(Ending::BackedOff(self))
    }
}

fn span_of(event: &ReceivedEvent, control: &Control) -> Span {
    tracing::info_span!(
        target: "hearthbus",
        "handle_event",
        entity = control.path,
        partition = event.partition(),
        sequence_number = event.sequence_number(),
        traceparent = traceparent(event),
    )
}
