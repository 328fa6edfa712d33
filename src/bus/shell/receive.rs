//! A receive's way through the shell: find a fragment with something in it, or wait for one.
//! Peeking and deleting in batches are here too.

use std::time::Duration;

use super::bodies::attach_bodies;
use super::entity::Entity;
use super::link::{Attempt, ReceiverLink};
use crate::bus::fragment::{CatchUp, not_found};
use crate::bus::model::address::{Requester, SubQueueKind};
use crate::bus::model::received::{ReceiveMode, ReceivedMessage};
use crate::bus::model::tray::{Received, Tray, check_asks_for_any};
use crate::call::{Addressee, Call, Request};
use crate::error::{Result, ensure, error};
use crate::faults::Operation;
use crate::routing::fragment_of_sequence_number;
use crate::time::Time;

const MAX_PEEK: usize = 250;

/// How a receive's last step ends.
enum Handover<T> {
    Done(T),
    /// The body of the message with this number is damaged. All the damaged messages have been
    /// dead-lettered, and the others have gone back.
    Damaged(u64),
}

impl ReceiverLink {
    /// Receives up to `max` messages, waiting up to `max_wait` for the first.
    pub(crate) async fn receive<T: Received + Default + Send>(
        &self,
        max: usize,
        max_wait: Duration,
    ) -> Result<T> {
        let request = Request::begin(self, Operation::Receive).await?;
        let max = request.injected().cap(max);
        let clock = self.entity.clock();
        let deadline = clock.time().plus(max_wait);
        let mut time_left = max_wait;
        loop {
            let mut received = T::default();
            let look = |attempt: Attempt, call: &mut Call<'_>| {
                self.fill(&mut received, max, attempt, call)?;
                Ok((!received.messages().is_empty()).then_some(()))
            };
            let waited = self.wait_for(&request, time_left, look).await;
            let reply = request.reply(waited).map(|_| received);
            match self.hand_over(&self.requester, reply).await? {
                Handover::Done(received) => return Ok(received),
                Handover::Damaged(_) => time_left = deadline.since(clock.time()),
            }
        }
    }

    /// Fills an empty `received` with the messages that are there now, as far as the throttle allows.
    pub(crate) fn fill(
        &self,
        received: &mut dyn Received,
        max: usize,
        attempt: Attempt,
        call: &mut Call<'_>,
    ) -> Result<()> {
        check_asks_for_any(max)?;
        let least_credits = match attempt {
            Attempt::First => 1,
            // A waiter that was woken is never throttled, or its wake-up would be lost.
            Attempt::WhileWaiting => 0,
        };
        let throttle = &self.broker().throttle;
        let max = throttle.afford(least_credits, max)?.max(1);
        self.record_activity(call.now);
        let tray = &mut Tray::new(received, max);
        let result = match self.only_fragment() {
            Some(index) => self.receive_from(index, tray, call),
            None => self.receive_from_any(tray, call),
        };
        throttle.charge(tray.len());
        result
    }

    /// A session is in one fragment, and so is an entity that is not partitioned.
    fn only_fragment(&self) -> Option<usize> {
        if self.fragments().len() == 1 { Some(0) } else { self.session_fragment() }
    }

    fn receive_from_any(&self, tray: &mut Tray<'_>, call: &mut Call<'_>) -> Result<()> {
        self.fragments().play_overdue(call);
        for index in self.doorbell().round() {
            let before = tray.len();
            if let Err(error) = self.receive_from(index, tray, call) {
                // Messages that are already locked must reach the caller. Its next call fails.
                return if tray.len() > 0 { Ok(()) } else { Err(error) };
            }
            if tray.len() > before {
                self.doorbell().mark_served(index);
            }
            if tray.is_full() {
                break;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn receive_from(&self, index: usize, tray: &mut Tray<'_>, call: &mut Call<'_>) -> Result<()> {
        self.fragments().with(index, CatchUp::All, call, |fragment| {
            let may_have_more = fragment.receive(&self.requester, tray)?;
            // The end of one session's messages says nothing of the fragment's other sessions.
            if !may_have_more && self.requester.session.is_none() {
                self.doorbell().silence(index);
            }
            Ok(())
        })
    }

    /// The last step of a receive. In a durable namespace it gives the messages their bodies, and
    /// waits until the delivery is on disk. If the receive is dropped meanwhile, the messages go back.
    async fn hand_over<T: Received>(
        &self,
        requester: &Requester,
        reply: Result<T>,
    ) -> Result<Handover<T>> {
        let services = self.services();
        let mut received = match reply {
            Ok(received) if services.store.is_durable() => received,
            reply => return services.committed(reply.map(Handover::Done)).await,
        };
        let deliveries = &self.broker().pending_deliveries;
        let pending = deliveries.add(&self.entity, requester, received.messages());
        self.read_ahead_of(received.messages());
        let damaged = attach_bodies(&services.store, received.messages_mut()).await?;
        // A dead letter has nowhere else to go, and is delivered without its body.
        if !damaged.is_empty() && requester.subqueue.kind == SubQueueKind::Main {
            drop(pending);
            self.dead_letter_damaged(&damaged)?;
            return Ok(Handover::Damaged(damaged[0]));
        }
        services.store.commit().await?;
        if !pending.hand_over() {
            return Err(services.closed());
        }
        Ok(Handover::Done(received))
    }

    fn dead_letter_damaged(&self, numbers: &[u64]) -> Result<()> {
        let call = &mut Call::internal(self.services());
        for &number in numbers {
            let index = self.entity.fragment_of_number(number)?;
            self.fragments().with(index, CatchUp::All, call, |fragment| {
                fragment.dead_letter_damaged(&self.requester, number);
            });
        }
        Ok(())
    }

    /// Receives all of the deferred messages in order of their numbers, or none.
    pub(crate) async fn receive_deferred(
        &self,
        mode: ReceiveMode,
        sequence_numbers: &[i64],
    ) -> Result<Vec<ReceivedMessage>> {
        let mut numbers: Vec<u64> = sequence_numbers.iter().map(|number| *number as u64).collect();
        numbers.sort_unstable();
        numbers.dedup();
        let (Some(&first), Some(&last)) = (numbers.first(), numbers.last()) else {
            return Ok(Vec::new());
        };
        let requester = Requester { mode, ..self.requester.clone() };
        let fetch = |call: &mut Call<'_>| {
            self.record_activity(call.now);
            let index = self.fragment_of_deferred(first, last)?;
            self.broker().throttle.spend(numbers.len())?;
            self.fragments().with(index, CatchUp::All, call, |fragment| {
                fragment.receive_deferred(&requester, &numbers)
            })
        };
        let request = Request::begin(self, Operation::Receive).await?;
        match self.hand_over(&requester, request.perform(fetch)).await? {
            Handover::Done(received) => Ok(received),
            Handover::Damaged(number) => {
                let refusal = error!(
                    MessageNotFound,
                    "the body of message {} is damaged on disk, so it was dead-lettered",
                    number as i64
                );
                request.finish(Err(refusal)).await
            }
        }
    }

    fn fragment_of_deferred(&self, first: u64, last: u64) -> Result<usize> {
        let index = self.entity.fragment_of_number(first)?;
        ensure!(
            index == self.entity.fragment_of_number(last)?,
            InvalidOperation,
            "ReceiveBatch of sequence numbers from different partitions is not supported for an \
             entity with partitioning enabled. Ask for each fragment's on their own"
        );
        if !self.may_use_fragment(index) {
            return Err(not_found(first));
        }
        Ok(index)
    }

    /// Up to `max` messages from the number `from` upwards, all of the first fragment that has any.
    pub(crate) async fn peek(&self, from: u64, max: usize) -> Result<Vec<ReceivedMessage>> {
        let peek = self.request(Operation::Peek, |call| {
            check_asks_for_any(max)?;
            let throttle = &self.broker().throttle;
            let max = throttle.afford(1, call.injected.cap(max.min(MAX_PEEK)))?;
            let peeked = self.peek_first_fragment(from, max, call)?;
            throttle.charge(peeked.len());
            Ok(peeked)
        });
        let mut peeked = peek.await?;
        attach_bodies(&self.services().store, &mut peeked).await?;
        Ok(peeked)
    }

    fn peek_first_fragment(
        &self,
        from: u64,
        max: usize,
        call: &mut Call<'_>,
    ) -> Result<Vec<ReceivedMessage>> {
        let last = self.fragments().len() - 1;
        let indexes = match self.session_fragment() {
            Some(index) => index..=index,
            None => fragment_of_sequence_number(from as i64).unwrap_or(0).min(last)..=last,
        };
        for index in indexes {
            let peeked = self.fragments().with(index, CatchUp::All, call, |fragment| {
                fragment.peek(&self.requester, from, max)
            })?;
            if !peeked.is_empty() {
                return Ok(peeked);
            }
        }
        Ok(Vec::new())
    }

    /// Deletes up to `max` waiting messages that were enqueued before `before`, or by now.
    pub(crate) fn delete(
        &self,
        max: usize,
        before: Option<Time>,
        call: &mut Call<'_>,
    ) -> Result<usize> {
        let most = self.services().plan.longest_batch_delete();
        ensure!(
            (1..=most).contains(&max),
            Argument,
            "a call can delete 1 to {most} messages, not {max}"
        );
        ensure!(
            self.entity.fixed_config.fragments.is_none(),
            InvalidOperation,
            "a partitioned entity does not support deleting in batches; receive and delete"
        );
        self.broker().throttle.spend(1)?;
        let latest = before.map_or(call.now, |before| Time(before.0.saturating_sub(1)));
        self.fragments()
            .with(0, CatchUp::All, call, |fragment| fragment.delete(&self.requester, max, latest))
    }
}

impl Entity {
    /// Puts messages back as they were before they were received, where they are still held.
    pub(crate) fn undo_deliveries(&self, requester: &Requester, messages: &[ReceivedMessage]) {
        let mut call = Call::internal(self.services());
        for message in messages {
            // A lock token that a client made up may name no fragment, and holds no message.
            let Ok(index) = self.fragment_of_number(message.stamps.number) else { continue };
            self.fragments.with(index, CatchUp::All, &mut call, |fragment| {
                fragment.undo_delivery(requester, message);
            });
        }
    }
}
