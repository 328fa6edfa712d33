//! Holding a message back until its scheduled time, and cancelling it before then.

use super::QueueState;
use super::delivery::not_found;
use crate::bus::fragment::context::Context;
use crate::bus::fragment::subqueue::EntryState;
use crate::bus::model::address::SubQueueKind;
use crate::error::Result;
use crate::explain::DecisionKind;
use crate::message::Message;
use crate::time::Time;

/// How many cancelled numbers a queue remembers. The lowest is forgotten first.
const MAX_REMEMBERED_CANCELLATIONS: usize = 10_000;

impl QueueState {
    /// When the next scheduled message activates, if there is one.
    pub(crate) fn next_activation(&self) -> Option<Time> {
        let activation = self.subqueue(SubQueueKind::Main)?.schedule().next_activation()?;
        Some(activation.at)
    }

    /// Gives the message that would be cancelled. Cancelling it a second time succeeds too.
    pub(crate) fn check_cancellation(&self, number: u64) -> Result<Option<&Message>> {
        match self.scheduled_message(number) {
            None if !self.cancelled.contains(&number) => Err(not_found(number)),
            message => Ok(message),
        }
    }

    /// Removes the message, if it is still scheduled.
    pub(crate) fn cancel(&mut self, number: u64, context: &mut Context) {
        if self.scheduled_message(number).is_some() {
            let kind = SubQueueKind::Main;
            self.explain_step(DecisionKind::Cancelled, kind, number, "before its time", context);
            self.subqueue_mut(kind).discard(number, context);
            self.remember_cancellation(number, context);
        }
    }

    fn scheduled_message(&self, number: u64) -> Option<&Message> {
        let entry = self.entry(SubQueueKind::Main, number)?;
        (entry.state() == EntryState::Scheduled).then_some(&entry.message)
    }

    fn remember_cancellation(&mut self, number: u64, context: &mut Context) {
        if self.cancelled.len() == MAX_REMEMBERED_CANCELLATIONS {
            let forgotten = self.cancelled.pop_first().expect("the set is full");
            context.effects.journal.note_cancellation(forgotten);
        }
        self.cancelled.insert(number);
        context.effects.journal.note_cancellation(number);
    }
}
