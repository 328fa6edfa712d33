//! Returning dead letters to the queue or subscription in which they died.
//!
//! A dead letter never leaves its fragment, so the move is atomic. It is no send: it meets no
//! duplicate index and no rule, and it needs no room.

use std::ops::Range;

use super::Fragment;
use super::queue::QueueState;
use super::subqueue::{EntryState, Provenance};
use crate::bus::model::address::{Requester, SubQueueKind};
use crate::bus::model::dead_letter::Cause;
use crate::bus::model::received::ReceivedMessage;
use crate::error::Result;
use crate::explain::DecisionKind;
use crate::message::Message;

/// The dead letters that are looked at or moved in one hold of the fragment's lock.
pub(crate) const DEAD_LETTERS_PER_SLICE: usize = 256;

impl Fragment {
    /// A range with the numbers of all the present dead letters. A message that is resubmitted
    /// from now on gets a number above it, and keeps that if it dies again.
    pub(crate) fn dead_letter_numbers(&self, requester: &Requester) -> Result<Range<u64>> {
        let queue = self.find_queue(requester)?;
        self.config().check_send()?;
        let first = queue.subqueue(SubQueueKind::Dead).and_then(|dead| dead.iter().next());
        Ok(first.map_or(0..0, |(number, _)| number..queue.next_number))
    }

    /// Takes a slice from the front of `numbers`, and copies its dead letters that can go back.
    pub(crate) fn peek_resubmittable(
        &self,
        requester: &Requester,
        numbers: &mut Range<u64>,
    ) -> Result<Vec<ReceivedMessage>> {
        let queue = self.find_queue(requester)?;
        self.check_up()?;
        let dead = queue.subqueue(SubQueueKind::Dead);
        let entries = dead.into_iter().flat_map(|dead| dead.iter_from(numbers.start));
        let mut entries = entries.take_while(|(number, _)| *number < numbers.end);
        let mut peeked = Vec::new();
        for (number, entry) in entries.by_ref().take(DEAD_LETTERS_PER_SLICE) {
            if self.can_resubmit(queue, number) {
                peeked.push(entry.peek(number, requester));
            }
        }
        let next = entries.next().map_or(numbers.end, |(number, _)| number);
        drop(entries);
        numbers.start = next;
        Ok(peeked)
    }

    /// Resubmits those of the dead letters that can still go back, and tells how many they were.
    pub(crate) fn resubmit(&mut self, requester: &Requester, numbers: &[u64]) -> Result<usize> {
        self.find_queue(requester)?;
        self.config().check_send()?;
        self.check_up()?;
        let mut resubmitted = 0;
        for &number in numbers {
            if self.can_resubmit(self.find_queue(requester)?, number) {
                self.return_to_queue(requester, number);
                resubmitted += 1;
            }
        }
        Ok(resubmitted)
    }

    /// A dead letter that is locked or deferred is some receiver's, and an outgoing one is the
    /// forwarder's.
    fn can_resubmit(&self, queue: &QueueState, number: u64) -> bool {
        queue.entry(SubQueueKind::Dead, number).is_some_and(|entry| {
            entry.state() == EntryState::Ready && self.could_deliver(queue, &entry.message)
        })
    }

    /// A queue that requires sessions delivers only messages of this fragment's sessions.
    fn could_deliver(&self, queue: &QueueState, message: &Message) -> bool {
        if !queue.config.settings.requires_session {
            return true;
        }
        let position = self.context.position;
        let is_elsewhere = position.is_some_and(|position| position.has_session_elsewhere(message));
        message.session_id().is_some() && !is_elsewhere
    }

    fn return_to_queue(&mut self, requester: &Requester, dead_number: u64) {
        let dead = self.queues.of(requester).subqueue_mut(SubQueueKind::Dead);
        let entry = dead.take(dead_number, &mut self.context);
        let mut provenance =
            Provenance { first_number: entry.first_number, ..Provenance::FIRST_HAND.clone() };
        provenance.keep_first_number(dead_number);
        let mut message = entry.message;
        Cause::erase_from(&mut message);
        // A topic's time to live caps that of its subscriptions.
        let latest_expiry = self.config().expiry_of(&message, self.context.now);

        let queue = self.queues.of(requester);
        queue.totals_mut().accepted += 1;
        let number = queue.issue_number();
        self.context.explain_step(
            DecisionKind::Resubmitted,
            queue.subject(number, &message),
            || "from the dead-letter queue, with a fresh delivery count",
        );
        queue.enqueue(number, message, &provenance, latest_expiry, &mut self.context);
    }
}
