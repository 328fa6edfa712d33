//! Receiving from a queue, a subscription or a dead-letter queue.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use crate::bus::model::address::{Address, SubQueueKind};
use crate::bus::model::received::{ReceiveMode, ReceivedMessage};
use crate::bus::model::settlement::Settlement;
use crate::bus::model::tray::Received;
use crate::bus::remote::RemoteReceiver;
use crate::bus::shell::{Attempt, ReceiverLink};
use crate::call::side::Side;
use crate::call::{Addressee, Request};
use crate::clock::Clock;
use crate::error::Result;
use crate::faults::Operation;
use crate::tier::SHORTEST_BATCH_DELETE;
use crate::time::Time;
use crate::wait::Reply;

/// A purge deletes no more than this at a time, since other calls wait for each step's commit.
const LONGEST_PURGE_STEP: usize = 4000;

static COMPLETE: Settlement = Settlement::complete();

/// Receives from one address. Clones are cheap and share the peek cursor.
///
/// A receive that is dropped before it returns has taken nothing. Dropping the receiver leaves
/// its messages locked until their locks end.
///
/// Every call fails if the entity is gone, forwarded or disabled, or the namespace is closed.
#[derive(Clone)]
pub struct Receiver(Arc<SharedReceiver>);

/// What the clones of a receiver share.
struct SharedReceiver {
    side: ReceiverSide,
    /// The lowest number that the next peek returns.
    peek_cursor: AtomicU64,
}

pub(super) type ReceiverSide = Side<ReceiverLink, Box<dyn RemoteReceiver>>;

impl Drop for SharedReceiver {
    fn drop(&mut self) {
        if let Side::Embedded(link) = &self.side
            && link.requester.session.is_some()
        {
            link.release_session();
        }
    }
}

impl Receiver {
    pub(crate) fn new(link: ReceiverLink) -> Receiver {
        Receiver::on(Side::Embedded(link))
    }

    pub(crate) fn connected(remote: Box<dyn RemoteReceiver>) -> Receiver {
        Receiver::on(Side::Connected(remote))
    }

    fn on(side: ReceiverSide) -> Receiver {
        Receiver(Arc::new(SharedReceiver { side, peek_cursor: AtomicU64::new(0) }))
    }

    pub(super) fn side(&self) -> &ReceiverSide {
        &self.0.side
    }

    pub(in crate::bus) fn clock(&self) -> &Clock {
        match self.side() {
            Side::Embedded(link) => &link.services().clock,
            Side::Connected(remote) => remote.clock(),
        }
    }

    pub(in crate::bus) fn is_for_dead_letters(&self) -> bool {
        Address::parse(self.entity_path()).kind != SubQueueKind::Main
    }

    pub(in crate::bus) fn has_session(&self) -> bool {
        match self.side() {
            Side::Embedded(link) => link.requester.session.is_some(),
            Side::Connected(remote) => remote.session().is_some(),
        }
    }

    /// The address that it receives from.
    pub fn entity_path(&self) -> &str {
        match self.side() {
            Side::Embedded(link) => link.path(),
            Side::Connected(remote) => remote.path(),
        }
    }

    /// What receiving does to a message.
    pub fn receive_mode(&self) -> ReceiveMode {
        match self.side() {
            Side::Embedded(link) => link.requester.mode,
            Side::Connected(remote) => remote.mode(),
        }
    }

    /// Waits for a message, however long it takes.
    pub async fn receive_message(&self) -> Result<ReceivedMessage> {
        loop {
            if let Some(message) = self.receive(1, Duration::MAX).await? {
                return Ok(message);
            }
        }
    }

    /// A message, if there is one now.
    pub async fn try_receive_message(&self) -> Result<Option<ReceivedMessage>> {
        self.receive(1, Duration::ZERO).await
    }

    /// Waits for a message for at most `max_wait` of the namespace's clock. A manual clock ends
    /// the wait only when it is advanced.
    pub async fn receive_message_with_max_wait_time(
        &self,
        max_wait: Duration,
    ) -> Result<Option<ReceivedMessage>> {
        self.receive(1, max_wait).await
    }

    /// Waits for a message, and returns it with those that are there by then, up to `max`.
    pub async fn receive_messages(&self, max: usize) -> Result<Vec<ReceivedMessage>> {
        self.receive_messages_with_max_wait_time(max, Duration::MAX).await
    }

    /// Up to `max` of the messages that are there now.
    pub async fn try_receive_messages(&self, max: usize) -> Result<Vec<ReceivedMessage>> {
        self.receive_messages_with_max_wait_time(max, Duration::ZERO).await
    }

    /// Like [`receive_messages`](Receiver::receive_messages), but empty after `max_wait`.
    pub async fn receive_messages_with_max_wait_time(
        &self,
        max: usize,
        max_wait: Duration,
    ) -> Result<Vec<ReceivedMessage>> {
        self.receive(max, max_wait).await
    }

    /// Receives up to `max` messages, waiting up to `max_wait` for the first.
    #[expect(clippy::manual_async_fn, reason = "an async fn would keep its arguments twice")]
    pub(super) fn receive<T: Received + Default + Send>(
        &self,
        max: usize,
        max_wait: Duration,
    ) -> impl Future<Output = Result<T>> + Send {
        async move {
            if let Side::Embedded(link) = self.side()
                && let Some(request) = Request::at_once(link)
            {
                let mut received = T::default();
                request.perform(|call| link.fill(&mut received, max, Attempt::First, call))?;
                if !received.messages().is_empty() || max_wait.is_zero() {
                    return Ok(received);
                }
            }
            Box::pin(self.receive_in_steps(max, max_wait)).await
        }
    }

    async fn receive_in_steps<T: Received + Default + Send>(
        &self,
        max: usize,
        max_wait: Duration,
    ) -> Result<T> {
        match self.side() {
            Side::Embedded(link) => link.receive(max, max_wait).await,
            Side::Connected(remote) => {
                let messages = remote.receive(max, max_wait).await?;
                let mut received = T::default();
                let _ = messages.into_iter().try_for_each(|message| received.add(message, max));
                Ok(received)
            }
        }
    }

    /// Receives a deferred message.
    ///
    /// # Errors
    /// `MessageNotFound` if that message is locked, not deferred, expired or unknown.
    pub async fn receive_deferred_message(&self, sequence_number: i64) -> Result<ReceivedMessage> {
        let mut received = self.receive_deferred_messages(&[sequence_number]).await?;
        Ok(received.pop().expect("every deferred message that is asked for is received"))
    }

    /// Receives all of the deferred messages, in order of their numbers, or none of them.
    ///
    /// # Errors
    /// As for one, and `InvalidOperation` if the numbers are from different fragments.
    pub async fn receive_deferred_messages(
        &self,
        sequence_numbers: &[i64],
    ) -> Result<Vec<ReceivedMessage>> {
        match self.side() {
            Side::Embedded(link) => {
                link.receive_deferred(self.receive_mode(), sequence_numbers).await
            }
            Side::Connected(remote) => remote.receive_deferred(sequence_numbers).await,
        }
    }

    /// Removes a locked message.
    ///
    /// # Errors
    /// As for [`settle_message`](Receiver::settle_message).
    pub fn complete_message(
        &self,
        message: &ReceivedMessage,
    ) -> impl Future<Output = Result<()>> + Send {
        self.settle(message, &COMPLETE)
    }

    /// Removes every one of the messages whose lock is valid.
    ///
    /// # Errors
    /// If any is not. [`Error::failures`](crate::Error::failures) lists those.
    pub async fn complete_messages(&self, messages: &[ReceivedMessage]) -> Result<()> {
        let link = match self.side() {
            Side::Embedded(link) => link,
            Side::Connected(remote) => return remote.complete_all(messages).await,
        };
        link.request_with(Operation::Settle, messages, |messages, call| {
            link.settle_all(messages, &COMPLETE, call)
        })
        .await
    }

    /// Makes a locked message available again, and counts the delivery.
    pub async fn abandon_message(&self, message: &ReceivedMessage) -> Result<()> {
        self.settle_message(message, Settlement::abandon()).await
    }

    /// Sets a locked message aside, to be received by its sequence number.
    pub async fn defer_message(&self, message: &ReceivedMessage) -> Result<()> {
        self.settle_message(message, Settlement::defer()).await
    }

    /// Moves a locked message to the dead-letter queue. To say why, use
    /// [`settle_message`](Receiver::settle_message) with [`Settlement::with_reason`].
    pub async fn dead_letter_message(&self, message: &ReceivedMessage) -> Result<()> {
        self.settle_message(message, Settlement::dead_letter()).await
    }

    /// Ends a message's lock. Any receiver of the same address may do it.
    ///
    /// # Errors
    /// `MessageLockLost`, or in a session `SessionLockLost`, if the lock has ended or is another
    /// entity's. Its text says how the lock ended, if that is still known. `InvalidOperation` if
    /// the message never had one.
    pub async fn settle_message(
        &self,
        message: &ReceivedMessage,
        settlement: Settlement,
    ) -> Result<()> {
        self.settle(message, &settlement).await
    }

    #[expect(clippy::manual_async_fn, reason = "an async fn would keep its arguments twice")]
    pub(in crate::bus) fn settle(
        &self,
        message: &ReceivedMessage,
        settlement: &Settlement,
    ) -> impl Future<Output = Result<()>> + Send {
        async move {
            if let Side::Embedded(link) = self.side()
                && let Some(request) = Request::at_once(link)
            {
                return request.perform(|call| {
                    link.record_activity(call.now);
                    link.settle(message, settlement, call)
                });
            }
            self.settle_in_steps(message, settlement).await
        }
    }

    fn settle_in_steps<'a>(
        &'a self,
        message: &'a ReceivedMessage,
        settlement: &'a Settlement,
    ) -> Reply<'a, ()> {
        match self.side() {
            Side::Embedded(link) => {
                Reply::new(link.request_with(Operation::Settle, message, |message, call| {
                    link.settle(message, settlement, call)
                }))
            }
            Side::Connected(remote) => remote.settle(message, settlement, None),
        }
    }

    /// Makes a message's lock last one lock duration from now, and tells when that is.
    ///
    /// # Errors
    /// As for [`settle_message`](Receiver::settle_message). A session's messages have no lock of
    /// their own to renew.
    pub async fn renew_message_lock(&self, message: &ReceivedMessage) -> Result<SystemTime> {
        let link = match self.side() {
            Side::Embedded(link) => link,
            Side::Connected(remote) => return remote.renew(message).await,
        };
        let renewal =
            link.request_with(Operation::Renew, message, |message, call| link.renew(message, call));
        Ok(renewal.await?.into())
    }

    /// The message after the last one that this receiver peeked.
    pub async fn peek_message(&self) -> Result<Option<ReceivedMessage>> {
        Ok(self.peek(None, 1).await?.pop())
    }

    /// Up to `max` messages after the last one that this receiver peeked, whether they are
    /// waiting, locked, deferred or scheduled. A call returns at most 250, all of one fragment.
    pub async fn peek_messages(&self, max: usize) -> Result<Vec<ReceivedMessage>> {
        self.peek(None, max).await
    }

    /// Like [`peek_messages`](Receiver::peek_messages), starting at that number.
    pub async fn peek_messages_from(
        &self,
        sequence_number: i64,
        max: usize,
    ) -> Result<Vec<ReceivedMessage>> {
        self.peek(Some(sequence_number.max(0) as u64), max).await
    }

    async fn peek(&self, from: Option<u64>, max: usize) -> Result<Vec<ReceivedMessage>> {
        let cursor = &self.0.peek_cursor;
        let from = from.unwrap_or_else(|| cursor.load(Ordering::SeqCst));
        let peeked = match self.side() {
            Side::Embedded(link) => link.peek(from, max).await?,
            Side::Connected(remote) => remote.peek(from as i64, max).await?,
        };
        let next = peeked.last().map_or(from, |last| last.stamps.number.saturating_add(1));
        cursor.store(next, Ordering::SeqCst);
        Ok(peeked)
    }

    /// Deletes up to `max` waiting messages that were enqueued before `before`, or by now, and
    /// tells how many. Locked, deferred and scheduled messages stay.
    ///
    /// # Errors
    /// `Argument` for more than 500, or on Premium 4,000. `InvalidOperation` if partitioned.
    pub async fn delete_messages(&self, max: usize, before: Option<SystemTime>) -> Result<usize> {
        let link = match self.side() {
            Side::Embedded(link) => link,
            Side::Connected(remote) => {
                return remote.delete(max, before.unwrap_or_else(|| self.just_after_now())).await;
            }
        };
        let before = before.map(Time::from);
        link.request(Operation::Receive, |call| link.delete(max, before, call)).await
    }

    /// Repeats [`delete_messages`](Receiver::delete_messages) until none is left.
    pub async fn purge_messages(&self, before: Option<SystemTime>) -> Result<usize> {
        // The cut-off is fixed, so that a busy sender cannot keep this going.
        let before = before.unwrap_or_else(|| self.just_after_now());
        let step = match self.side() {
            Side::Embedded(link) => {
                link.services().plan.longest_batch_delete().min(LONGEST_PURGE_STEP)
            }
            Side::Connected(_) => SHORTEST_BATCH_DELETE,
        };
        let mut total = 0;
        loop {
            match self.delete_messages(step, Some(before)).await? {
                0 => return Ok(total),
                deleted => total += deleted,
            }
        }
    }

    fn just_after_now(&self) -> SystemTime {
        self.clock().now() + Duration::from_nanos(1)
    }
}

impl fmt::Debug for Receiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Receiver").field(&self.entity_path()).finish()
    }
}
