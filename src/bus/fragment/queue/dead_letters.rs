//! Moving a message to a dead-letter queue, where it keeps its sequence number.

use super::QueueState;
use crate::bus::fragment::context::Context;
use crate::bus::fragment::subqueue::Entry;
use crate::bus::model::address::SubQueueKind;
use crate::bus::model::dead_letter::Cause;
use crate::explain::DecisionKind;

impl QueueState {
    /// Moves a live message to the dead-letter queue, for a cause of the broker's.
    pub(crate) fn dead_letter(&mut self, number: u64, cause: Cause, context: &mut Context) {
        let entry = self.subqueue_mut(SubQueueKind::Main).take(number, context);
        self.store_dead_letter(SubQueueKind::Dead, number, entry, cause, context);
    }

    /// Moves a live message to the dead-letter queue, with whatever cause its receiver wrote on it.
    pub(super) fn dead_letter_as_asked(&mut self, number: u64, context: &mut Context) {
        let entry = self.subqueue_mut(SubQueueKind::Main).take(number, context);
        self.put_dead_letter(SubQueueKind::Dead, number, entry, context);
    }

    /// Stores a message that is in no subqueue in the dead-letter queue of the given kind.
    pub(crate) fn store_dead_letter(
        &mut self,
        kind: SubQueueKind,
        number: u64,
        mut entry: Entry,
        cause: Cause,
        context: &mut Context,
    ) {
        cause.write_on(&mut entry.message);
        self.put_dead_letter(kind, number, entry, context);
    }

    fn put_dead_letter(
        &mut self,
        kind: SubQueueKind,
        number: u64,
        entry: Entry,
        context: &mut Context,
    ) {
        let subject = self.subject(number, &entry.message);
        context.explain(DecisionKind::DeadLettered, subject, || Cause::read(&entry.message));
        self.totals_mut().dead_lettered += 1;
        self.subqueue_mut(kind).put(number, entry, context);
    }
}
