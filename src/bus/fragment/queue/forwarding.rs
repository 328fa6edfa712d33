//! Moving messages to another entity.
//!
//! The shell takes a copy of the next message, sends it with this fragment unlocked, and reports
//! back. The message stays in its subqueue's outbox until its fate at the target is known.

use std::sync::Arc;

use super::QueueState;
use crate::bus::fragment::context::Context;
use crate::bus::fragment::subqueue::{Entry, Provenance};
use crate::bus::model::address::SubQueueKind;
use crate::bus::model::dead_letter::Cause;
use crate::error::{Error, ErrorKind};
use crate::explain::DecisionKind;
use crate::message::Message;

/// A message that has been forwarded this many times goes no further.
pub(crate) const MAX_HOPS: u8 = 4;

/// A copy of the next message to move.
pub(crate) struct Forward {
    pub(crate) number: u64,
    pub(crate) message: Message,
    pub(crate) provenance: Provenance,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ForwardProgress {
    /// The message has left the outbox, for its target or as a dead letter.
    Moved,
    /// The message stays first in the outbox until something changes at its target.
    Stalled,
}

impl QueueState {
    /// Copies the next message for `target`, and gives up on those before it that went too far.
    pub(crate) fn next_forward(
        &mut self,
        kind: SubQueueKind,
        target: &str,
        context: &mut Context,
    ) -> Option<Forward> {
        loop {
            let subqueue = self.subqueue(kind)?;
            let number = subqueue.outbox().first_for(target)?;
            let entry = subqueue.entry(number);
            if entry.hops < MAX_HOPS {
                let provenance = self.provenance_at_target(kind, number, entry);
                return Some(Forward { number, message: entry.message.clone(), provenance });
            }
            let mut entry = self.subqueue_mut(kind).take(number, context);
            // Forwarding it as a dead letter would be one more hop.
            entry.is_stranded = true;
            self.give_up_forwarding(kind, number, entry, Cause::too_many_hops(), context);
        }
    }

    fn provenance_at_target(&self, kind: SubQueueKind, number: u64, entry: &Entry) -> Provenance {
        let mut provenance = entry.provenance();
        provenance.hops += 1;
        match kind {
            SubQueueKind::Main | SubQueueKind::TransferDead => provenance.keep_first_number(number),
            SubQueueKind::Dead => {
                provenance.keep_first_number(number);
                provenance.dead_letter_source = Some(Arc::new(self.config.path.to_string()));
            }
            // A transfer's number is no sequence number, and its other entity is only its target.
            SubQueueKind::Transfer => provenance.dead_letter_source = None,
        }
        provenance
    }

    /// The target has stored its copy.
    pub(crate) fn forward_arrived(
        &mut self,
        kind: SubQueueKind,
        number: u64,
        target: &str,
        context: &mut Context,
    ) {
        let entry = self.subqueue_mut(kind).take(number, context);
        context.explain(DecisionKind::Forwarded, self.subject(number, &entry.message), || {
            format!("to '{target}'")
        });
    }

    /// The target has refused its copy, with an error that is not worth waiting out.
    pub(crate) fn forward_refused(
        &mut self,
        kind: SubQueueKind,
        number: u64,
        error: &Error,
        context: &mut Context,
    ) {
        let mut entry = self.subqueue_mut(kind).take(number, context);
        // A live message may still be forwarded as a dead letter. A dead letter has had its try.
        entry.is_stranded = kind == SubQueueKind::Dead;
        self.give_up_forwarding(kind, number, entry, Cause::refused(error), context);
    }

    /// Dead-letters a message that was taken from the outbox. A dead letter goes back as it is.
    fn give_up_forwarding(
        &mut self,
        kind: SubQueueKind,
        number: u64,
        mut entry: Entry,
        cause: Cause,
        context: &mut Context,
    ) {
        match kind {
            SubQueueKind::Main => {
                self.store_dead_letter(SubQueueKind::Dead, number, entry, cause, context);
            }
            SubQueueKind::Transfer => {
                entry.other_entity = None;
                self.store_dead_letter(SubQueueKind::TransferDead, number, entry, cause, context);
            }
            SubQueueKind::Dead | SubQueueKind::TransferDead => {
                self.subqueue_mut(kind).put(number, entry, context);
            }
        }
    }
}

/// Whether a message that its target refused waits to try again, rather than being given up.
pub(crate) fn waits_for_target(kind: SubQueueKind, error: &Error) -> bool {
    match error.kind() {
        ErrorKind::ServiceBusy | ErrorKind::Closed | ErrorKind::Storage => true,
        ErrorKind::QuotaExceeded => matches!(kind, SubQueueKind::Transfer | SubQueueKind::Dead),
        // A dead letter has nowhere else to go.
        ErrorKind::MessagingEntityDisabled | ErrorKind::MessagingEntityNotFound => {
            kind == SubQueueKind::Dead
        }
        _ => false,
    }
}
