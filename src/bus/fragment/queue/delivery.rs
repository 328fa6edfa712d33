//! Handing messages to receivers: in order, by number, or just to look at.

use super::QueueState;
use super::explaining::explain_delivery;
use crate::bus::fragment::context::Context;
use crate::bus::fragment::subqueue::{Entry, EntryState, SubQueue};
use crate::bus::model::address::Requester;
use crate::bus::model::received::{DeliveryKind, ReceiveMode, ReceivedMessage};
use crate::bus::model::tray::Tray;
use crate::error::{Error, Result, ensure, error};
use crate::explain::DecisionKind;
use crate::time::Time;

impl QueueState {
    /// Fills a tray, which must have room, lowest number first. Tells whether any ready messages
    /// are left.
    #[inline]
    pub(crate) fn receive(
        &mut self,
        requester: &Requester,
        tray: &mut Tray<'_>,
        context: &mut Context,
    ) -> Result<bool> {
        let until = self.lock_end_for(requester, context.now)?;
        let subqueue = self.subqueue_mut(requester.subqueue.kind);
        while let Some(number) = first_ready(subqueue, requester) {
            if tray.is_full() {
                return Ok(true);
            }
            tray.put(deliver(subqueue, number, requester, until, context));
        }
        Ok(false)
    }

    /// Delivers all of the deferred messages, or none. `numbers` must not repeat.
    pub(crate) fn receive_deferred(
        &mut self,
        requester: &Requester,
        numbers: &[u64],
        context: &mut Context,
    ) -> Result<Vec<ReceivedMessage>> {
        let until = self.lock_end_for(requester, context.now)?;
        let subqueue = self.subqueue_mut(requester.subqueue.kind);
        for &number in numbers {
            let entry = find_deferred(subqueue, number, requester)?;
            // A deferred message has no deadline. It expires when someone asks for it.
            if subqueue.is_past_expiry(entry, context.now) {
                self.discard_expired(number, context);
                return Err(not_found(number));
            }
        }
        Ok(numbers
            .iter()
            .map(|&number| deliver(subqueue, number, requester, until, context))
            .collect())
    }

    /// Copies up to `max` messages in any state, starting at the number `from`.
    pub(crate) fn peek(
        &self,
        requester: &Requester,
        from: u64,
        max: usize,
    ) -> Result<Vec<ReceivedMessage>> {
        self.check_lease(requester)?;
        let Some(subqueue) = self.subqueue(requester.subqueue.kind) else {
            return Ok(Vec::new());
        };
        let peeked = match &requester.session {
            Some(lease) => {
                let session = self.session(&lease.id).expect("a locked session exists");
                let numbers = session.members.iter_from(from).take(max);
                numbers.map(|number| subqueue.entry(number).peek(number, requester)).collect()
            }
            None => {
                let entries = subqueue.iter_from(from).take(max);
                entries.map(|(number, entry)| entry.peek(number, requester)).collect()
            }
        };
        Ok(peeked)
    }

    /// Deletes up to `max` ready messages that were enqueued by `cutoff`, and tells how many.
    pub(crate) fn delete(
        &mut self,
        requester: &Requester,
        max: usize,
        cutoff: Time,
        context: &mut Context,
    ) -> Result<usize> {
        self.check_lease(requester)?;
        let kind = requester.subqueue.kind;
        let mut deleted = 0;
        // Enqueued times rise with the numbers, so the first message that is too new is the end.
        while deleted < max
            && let Some(subqueue) = self.subqueue(kind)
            && let Some(number) = first_ready(subqueue, requester)
            && subqueue.entry(number).enqueued <= cutoff
        {
            self.explain_step(DecisionKind::Deleted, kind, number, "in a batch", context);
            self.subqueue_mut(kind).discard(number, context);
            deleted += 1;
        }
        Ok(deleted)
    }

    /// Until when a message that is delivered now is locked. In a session, that is the end of the
    /// session's lock, which the requester must still hold.
    fn lock_end_for(&self, requester: &Requester, now: Time) -> Result<Time> {
        match &requester.session {
            Some(lease) => Ok(self.check_session_lock(lease)?.until),
            None => Ok(self.end_of_new_lock(now)),
        }
    }
}

fn first_ready(subqueue: &SubQueue, requester: &Requester) -> Option<u64> {
    subqueue.ready_for(requester)?.first()
}

fn find_deferred<'a>(
    subqueue: &'a SubQueue,
    number: u64,
    requester: &Requester,
) -> Result<&'a Entry> {
    let entry = subqueue.get(number).filter(|entry| is_visible(requester, entry));
    let entry = entry.ok_or_else(|| not_found(number))?;
    ensure!(
        !entry.is_locked(),
        MessageNotFound,
        "Failed to lock message {number}. Either the message is already locked or does not exist"
    );
    ensure!(
        entry.state() == EntryState::Deferred,
        MessageNotFound,
        "The sequence numbers are not deferred messages: {number}. Receive it in order"
    );
    Ok(entry)
}

/// Locks a message until `until` or removes it, as the requester's mode says.
#[inline(always)]
fn deliver(
    subqueue: &mut SubQueue,
    number: u64,
    requester: &Requester,
    until: Time,
    context: &mut Context,
) -> ReceivedMessage {
    if context.is_recording {
        explain_delivery(subqueue, number, requester, until, context);
    }
    subqueue.totals.delivered += 1;
    match requester.mode {
        ReceiveMode::PeekLock => {
            let entry = subqueue.lock(number, until, context);
            entry.next_generation();
            let message = entry.message.clone();
            let stamps = entry.stamps(number, requester).delivered(DeliveryKind::Locked);
            ReceivedMessage::new(message, stamps)
        }
        ReceiveMode::ReceiveAndDelete => {
            // The stamps come first, because they show the state that taking the message ends.
            let entry = subqueue.entry_mut(number);
            entry.next_generation();
            let stamps = entry.stamps(number, requester).delivered(DeliveryKind::Deleted);
            ReceivedMessage::new(subqueue.take(number, context).message, stamps)
        }
    }
}

/// A session's receiver sees only the messages of that session.
pub(super) fn is_visible(requester: &Requester, entry: &Entry) -> bool {
    match &requester.session {
        None => true,
        Some(lease) => {
            entry.message.session_id().is_some_and(|id| id.eq_ignore_ascii_case(&lease.id))
        }
    }
}

/// The error for a sequence number that names no message.
pub(crate) fn not_found(number: u64) -> Error {
    error!(
        MessageNotFound,
        "Messages not found. Missing sequence numbers: {}. It may have been activated, settled or \
         have expired",
        number as i64
    )
}
