//! Handing the events of one partition to the handler, one after another.

use std::collections::VecDeque;
use std::pin::pin;

use tracing::Span;

use super::Ending;
use super::checkpoints::CheckpointKeeper;
use crate::error::Result;
use crate::handling::{Control, First, HandlerResult, first_of, run_handler, traceparent};
use crate::hub::model::event::ReceivedEvent;
use crate::hub::processor::instance::{Instance, Tenure};

/// Events of one partition that are yet to be handled.
pub(super) struct Batch {
    tenure: Tenure,
    events: VecDeque<ReceivedEvent>,
    /// How often the handler has failed on the first of them.
    failures: u32,
}

impl Batch {
    /// Pauses the events' partition until the batch is done.
    pub(super) fn new(events: Vec<ReceivedEvent>, instance: &Instance) -> Batch {
        let first = events.first().expect("a receive without a time limit waits for an event");
        Batch { tenure: instance.pause(first.partition()), events: events.into(), failures: 0 }
    }

    pub(super) async fn handle<'a, F: Future<Output = HandlerResult>>(
        mut self,
        control: &Control,
        checkpoints: &CheckpointKeeper<'_>,
        handler: &impl Fn(ReceivedEvent) -> F,
    ) -> Result<Ending<'a>> {
        let instance = &checkpoints.instance;
        let mut handled = 0;
        while let Some(event) = self.events.front() {
            if !control.may_go_on(handled).await {
                return Ok(Ending::Stopped);
            }
            // The partition's next reader starts from its checkpoint, and so gets these events again.
            if !instance.is_current(self.tenure) {
                break;
            }
            if !checkpoints.is_repeated_for_its_mark(event) {
                let attempt = event.clone().at_attempt(self.failures.saturating_add(1));
                let handling = pin!(run_handler(span_of(event, control), || handler(attempt)));
                match first_of(handling, pin!(control.cut_off())).await {
                    First::Left(Ok(())) => {}
                    First::Left(Err(error)) => {
                        control.report(&*error, Some(event));
                        self.failures = self.failures.saturating_add(1);
                        return Ok(Ending::BacksOff(self));
                    }
                    First::Right(()) => return Ok(Ending::Stopped),
                }
            }
            let event = self.events.pop_front().expect("this event was at the front");
            self.failures = 0;
            handled += 1;
            if instance.is_current(self.tenure) {
                checkpoints.note_handled(event).await?;
            }
        }
        instance.resume(self.tenure);
        Ok(Ending::Done)
    }

    pub(super) async fn back_off<'a>(self, control: &Control) -> Result<Ending<'a>> {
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
