//! A receiver's requests. Each checks that it can be served, and passes on to its queue.

use super::Fragment;
use super::queue::{LockEnd, QueueState};
use crate::bus::model::address::Requester;
use crate::bus::model::received::{Lock, ReceivedMessage};
use crate::bus::model::settlement::Settlement;
use crate::bus::model::tray::Tray;
use crate::error::Result;
use crate::message::Message;
use crate::name;
use crate::time::Time;

/// Whether a request can be served.
impl Fragment {
    /// The requester's queue, whatever its status and even in an outage.
    pub(super) fn find_queue(&self, requester: &Requester) -> Result<&QueueState> {
        self.check_exists()?;
        match self.queues.get(requester.subqueue.slot) {
            // The identity matters because a deleted subscription's slot is used again.
            Some(queue) if queue.config.identity == requester.identity => Ok(queue),
            _ => Err(name::not_found(&requester.path)),
        }
    }

    /// Whether the queue's settings allow receiving from the requester's subqueue.
    #[inline]
    pub(super) fn check_receivable(&self, requester: &Requester) -> Result<()> {
        self.find_queue(requester)?.config.check_receive(requester.subqueue.kind)
    }

    /// For a request that no other fragment could serve, and that so fails in an outage.
    pub(super) fn check_can_serve(&self, requester: &Requester) -> Result<()> {
        self.check_receivable(requester)?;
        self.check_up()
    }

    /// For a request that visits every fragment, and goes round one that is down. A session's
    /// receiver has no other fragment to go to, so it fails instead.
    #[inline]
    pub(super) fn is_passed_over(&self, requester: &Requester) -> Result<bool> {
        self.check_receivable(requester)?;
        if requester.session.is_some() {
            self.check_up()?;
        }
        Ok(!self.is_up())
    }
}

/// Getting messages.
impl Fragment {
    /// Fills the tray, and tells whether there may be more.
    pub(crate) fn receive(&mut self, requester: &Requester, tray: &mut Tray<'_>) -> Result<bool> {
        if self.is_passed_over(requester)? {
            // Its messages are still there for when the outage ends.
            return Ok(true);
        }
        self.queues.of(requester).receive(requester, tray, &mut self.context)
    }

    /// Delivers all of the deferred messages, or none. `numbers` must not repeat.
    pub(crate) fn receive_deferred(
        &mut self,
        requester: &Requester,
        numbers: &[u64],
    ) -> Result<Vec<ReceivedMessage>> {
        self.check_can_serve(requester)?;
        self.queues.of(requester).receive_deferred(requester, numbers, &mut self.context)
    }

    /// Copies up to `max` messages in any state, starting at the number `from`.
    pub(crate) fn peek(
        &mut self,
        requester: &Requester,
        from: u64,
        max: usize,
    ) -> Result<Vec<ReceivedMessage>> {
        if self.is_passed_over(requester)? {
            return Ok(Vec::new());
        }
        self.queues.of(requester).peek(requester, from, max)
    }

    /// Takes back a delivery that never reached its receiver, whatever the entity's status.
    pub(crate) fn undo_delivery(&mut self, requester: &Requester, received: &ReceivedMessage) {
        // The queue may have been deleted or cleared since the delivery.
        if self.find_queue(requester).is_ok()
            && !self.was_cleared(requester, received.stamps.number)
        {
            let kind = requester.subqueue.kind;
            self.queues.of(requester).undo_delivery(kind, received, &mut self.context);
        }
    }
}

/// Removing messages without receiving them.
impl Fragment {
    /// Deletes up to `max` ready messages that were enqueued by `cutoff`, and tells how many.
    pub(crate) fn delete(
        &mut self,
        requester: &Requester,
        max: usize,
        cutoff: Time,
    ) -> Result<usize> {
        self.check_can_serve(requester)?;
        self.queues.of(requester).delete(requester, max, cutoff, &mut self.context)
    }

    /// A sender asks for this. It adds nothing, so it is allowed while only sending is disabled. It
    /// gives the scheduled message, unless that is cancelled already.
    pub(crate) fn check_cancellation(&self, number: u64) -> Result<Option<&Message>> {
        self.check_exists()?;
        self.config().check_enabled()?;
        self.check_up()?;
        self.queues.top_level.check_cancellation(number)
    }

    /// Makes a cancellation that has been checked in the same operation.
    pub(crate) fn cancel(&mut self, number: u64) {
        self.queues.top_level.cancel(number, &mut self.context);
    }
}

/// Ending or extending a message's lock.
impl Fragment {
    pub(crate) fn check_and_settle(
        &mut self,
        requester: &Requester,
        lock: Lock,
        settlement: &Settlement,
    ) -> Result<()> {
        self.check_settlement(requester, lock, settlement)?;
        self.settle(requester, lock, settlement);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn check_settlement(
        &self,
        requester: &Requester,
        lock: Lock,
        settlement: &Settlement,
    ) -> Result<()> {
        let queue = self.find_queue(requester)?;
        queue.config.check_status(requester.subqueue.kind)?;
        self.check_up()?;
        queue.check_settlement(requester, lock, settlement, self.context.now)
    }

    pub(crate) fn locked_message(&self, requester: &Requester, lock: Lock) -> Result<&Message> {
        let queue = self.find_queue(requester)?;
        Ok(&queue.check_message_lock(requester, lock, self.context.now)?.message)
    }

    /// Makes a settlement that has been checked in the same operation. No message may be settled
    /// twice on one check.
    #[inline(always)]
    pub(crate) fn settle(&mut self, requester: &Requester, lock: Lock, settlement: &Settlement) {
        let kind = requester.subqueue.kind;
        self.queues.of(requester).settle(kind, lock.number, settlement, &mut self.context);
    }

    /// Renews a message's lock, and returns its new end.
    pub(crate) fn renew(&mut self, requester: &Requester, lock: Lock) -> Result<Time> {
        self.check_can_serve(requester)?;
        self.queues.of(requester).renew_message_lock(requester, lock, &mut self.context)
    }

    /// Ends a lock early, as a dropped link would. In a session, that is the session's lock.
    /// It does nothing if the requester could not settle the message anyway.
    pub(crate) fn lose_lock(&mut self, requester: &Requester, lock: Lock) {
        if self.check_settlement(requester, lock, &Settlement::complete()).is_err() {
            return;
        }
        let context = &mut self.context;
        let queue = self.queues.of(requester);
        match &requester.session {
            Some(lease) => queue.unlock_session(&lease.id, LockEnd::Injected, context),
            None => queue.lose_message_lock(
                requester.subqueue.kind,
                lock.number,
                LockEnd::Injected,
                context,
            ),
        }
    }
}
