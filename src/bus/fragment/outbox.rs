//! Messages on their way to another entity. Each stays here until its fate there is known.

use std::sync::Arc;

use super::Fragment;
use super::subqueue::entry::Provenance;
use crate::bus::model::address::{SubQueueId, SubQueueKind};
use crate::bus::model::dead_letter::Cause;
use crate::error::{Error, ErrorKind};
use crate::explain::DecisionKind;
use crate::message::Message;

const MAX_HOPS: u8 = 4;

/// A copy of the next message to move.
pub(crate) struct Forward {
    pub(crate) number: u64,
    pub(crate) message: Message,
    pub(crate) provenance: Provenance,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    Moved,
    /// The message stays first in line until something changes at its target.
    Stalled,
}

impl Fragment {
    pub(crate) fn next_forward(&mut self, id: SubQueueId, target: &str) -> Option<Forward> {
        self.check_up().ok()?;
        loop {
            let (queue, _) = self.slot_mut(id.slot)?;
            let path = queue.config.path.clone();
            let subqueue = queue.subqueue(id.kind);
            let number = subqueue.indexes.outgoing.get(target)?.first()?;
            let entry = subqueue.entries.get(number)?;
            if entry.hops >= MAX_HOPS {
                self.give_up(id, number, Cause::too_many_hops(), true);
                continue;
            }
            let mut provenance = entry.provenance();
            provenance.hops += 1;
            match id.kind {
                SubQueueKind::Transfer => provenance.dead_letter_source = None,
                SubQueueKind::Dead => {
                    provenance.dead_letter_source = Some(Arc::new(path.to_string()))
                }
                _ => {}
            }
            if provenance.first_number == 0 && id.kind != SubQueueKind::Transfer {
                provenance.first_number = number;
            }
            return Some(Forward { number, message: entry.message.clone(), provenance });
        }
    }

    pub(crate) fn forward_arrived(
        &mut self,
        id: SubQueueId,
        number: u64,
        target: &str,
    ) -> Progress {
        if let Some((queue, context)) = self.slot_mut(id.slot)
            && let Some(entry) = queue.subqueue(id.kind).take(number, context)
        {
            let subject = (&*queue.config.path, Some(number));
            context.note(DecisionKind::Forwarded, subject, &entry.message, || {
                format!("to '{target}'")
            });
        }
        Progress::Moved
    }

    pub(crate) fn forward_refused(
        &mut self,
        id: SubQueueId,
        number: u64,
        error: &Error,
    ) -> Progress {
        use ErrorKind::{MessagingEntityDisabled, MessagingEntityNotFound, QuotaExceeded};
        let waits = match (id.kind, error.kind()) {
            (_, ErrorKind::ServiceBusy | ErrorKind::Closed | ErrorKind::Storage) => true,
            (SubQueueKind::Transfer | SubQueueKind::Dead, QuotaExceeded) => true,
            // A dead letter has nowhere else to go.
            (SubQueueKind::Dead, MessagingEntityDisabled | MessagingEntityNotFound) => true,
            _ => false,
        };
        if waits {
            return Progress::Stalled;
        }
        self.give_up(id, number, Cause::refused(error), false);
        Progress::Moved
    }

    /// Dead-letters a message that cannot move. One that is a dead letter already stays as it is.
    fn give_up(&mut self, id: SubQueueId, number: u64, cause: Cause, is_stranded: bool) {
        let Some((queue, context)) = self.slot_mut(id.slot) else { return };
        let subqueue = queue.subqueue(id.kind);
        let Some(mut entry) = subqueue.take(number, context) else { return };
        entry.is_stranded = is_stranded || id.kind == SubQueueKind::Dead;
        match id.kind {
            SubQueueKind::Main => {
                queue.store_dead_letter(number, entry, SubQueueKind::Dead, Some(cause), context)
            }
            SubQueueKind::Transfer => {
                entry.other_entity = None;
                queue.store_dead_letter(
                    number,
                    entry,
                    SubQueueKind::TransferDead,
                    Some(cause),
                    context,
                );
            }
            SubQueueKind::Dead | SubQueueKind::TransferDead => {
                subqueue.put(number, || entry, context);
            }
        }
    }

    /// Reports every line of the outbox again, as after an outage.
    pub(crate) fn signal_outbox(&mut self) {
        let mailboxes =
            [&mut self.top_level].into_iter().chain(self.subscriptions.iter_mut().flatten());
        for subqueue in mailboxes.flat_map(|queue| queue.subqueues.iter_mut()) {
            let signal = |target: &Arc<str>| super::Signal::Outgoing {
                subqueue: subqueue.indexes.id,
                target: target.clone(),
            };
            self.context.signals.extend(subqueue.indexes.outgoing.keys().map(signal));
        }
    }
}
