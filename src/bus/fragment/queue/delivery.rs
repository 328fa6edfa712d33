//! Handing messages to receivers: in order, by number, or just to look.

use super::QueueState;
use crate::bus::fragment::context::Context;
use crate::bus::fragment::journal::Dirty;
use crate::bus::fragment::subqueue::SubQueue;
use crate::bus::fragment::subqueue::entry::{Entry, State};
use crate::bus::model::address::{Requester, SubQueueKind};
use crate::bus::model::received::{
    DeliveryKind, MessageState, ReceiveMode, ReceivedMessage, Stamps, Tray,
};
use crate::error::{Result, ensure, error, rarely};
use crate::message::Message;
use crate::time::Time;

impl QueueState {
    /// Fills a tray that has room to at most `max` messages, lowest number first, and tells
    /// whether any are left.
    pub(crate) fn receive(
        &mut self,
        requester: &Requester,
        max: usize,
        context: &mut Context,
        tray: &mut impl Tray,
    ) -> Result<bool> {
        let until = self.lock_end(requester, context)?;
        let subqueue = self.subqueue(requester.subqueue.kind);
        while let Some(number) = subqueue.first_ready(requester) {
            tray.make_room(max);
            if subqueue.hand_over(requester, number, until, context, tray).is_none() {
                return Ok(true);
            }
            if tray.is_full(max) {
                return Ok(subqueue.first_ready(requester).is_some());
            }
        }
        Ok(false)
    }

    /// When a lock taken now would end.
    fn lock_end(&self, requester: &Requester, context: &Context) -> Result<Time> {
        match &requester.session {
            Some(lease) => self.held_until(lease),
            None => Ok(context.now.plus(self.config.settings.lock_duration)),
        }
    }

    /// Delivers all of the deferred messages, or none. `numbers` must not repeat.
    pub(crate) fn receive_deferred(
        &mut self,
        requester: &Requester,
        numbers: &[u64],
        context: &mut Context,
    ) -> Result<Vec<ReceivedMessage>> {
        let until = self.lock_end(requester, context)?;
        for &number in numbers {
            let entry = self.subqueue(requester.subqueue.kind).entries.get(number);
            let entry = entry.filter(|entry| is_visible(requester, &entry.message));
            let entry = entry.ok_or_else(|| not_found(number))?;
            ensure!(
                !entry.is_locked(),
                MessageNotFound,
                "Failed to lock message {number}. Either the message is already locked or does \
                 not exist"
            );
            ensure!(
                entry.state == State::Deferred,
                MessageNotFound,
                "The sequence numbers are not deferred messages: {number}. Receive it in order"
            );
            if requester.subqueue.kind == SubQueueKind::Main && entry.expires <= context.now {
                self.discard_expired(number, context);
                return Err(not_found(number));
            }
        }
        let (subqueue, mut received) =
            (self.subqueue(requester.subqueue.kind), Vec::with_capacity(numbers.len()));
        for &number in numbers {
            subqueue.hand_over(requester, number, until, context, &mut received);
        }
        Ok(received)
    }

    pub(crate) fn peek(
        &self,
        requester: &Requester,
        from: u64,
        max: usize,
    ) -> Result<Vec<ReceivedMessage>> {
        self.check_lease(requester)?;
        let Some(subqueue) = self.subqueues.get(requester.subqueue.kind) else {
            return Ok(Vec::new());
        };
        let show = |(number, entry): (u64, &Entry)| {
            ReceivedMessage::new(entry.message.clone(), stamps_of(entry, number, requester))
        };
        Ok(match &requester.session {
            Some(lease) => members(subqueue, &lease.id, from).take(max).map(show).collect(),
            None => subqueue.entries.iter_from(from).take(max).map(show).collect(),
        })
    }

    /// Deletes up to `max` ready messages that were enqueued by `cutoff`.
    pub(crate) fn delete(
        &mut self,
        requester: &Requester,
        max: usize,
        cutoff: Time,
        context: &mut Context,
    ) -> Result<usize> {
        self.lock_end(requester, context)?;
        let subqueue = self.subqueue(requester.subqueue.kind);
        let line = match (&requester.session, &subqueue.indexes.sessions) {
            (Some(lease), Some(all)) => {
                all.get(&lease.id).map_or(&subqueue.indexes.ready, |own| &own.ready)
            }
            _ => &subqueue.indexes.ready,
        };
        // Enqueued times rise with the numbers, so the first message that is too new ends it.
        let is_old =
            |number: &u64| subqueue.entries.get(*number).is_some_and(|e| e.enqueued <= cutoff);
        let doomed: Vec<u64> = line.iter_from(0).take_while(is_old).take(max).collect();
        Ok(doomed.into_iter().filter_map(|number| subqueue.take(number, context)).count())
    }

    pub(crate) fn cancel_scheduled(&mut self, number: u64, context: &mut Context) -> Result<()> {
        const REMEMBERED: usize = 10_000;
        let subqueue = self.subqueue(SubQueueKind::Main);
        if subqueue.entries.get(number).is_none_or(|entry| entry.state != State::Scheduled) {
            return if self.cancelled.contains(&number) { Ok(()) } else { Err(not_found(number)) };
        }
        subqueue.take(number, context);
        if self.cancelled.len() == REMEMBERED
            && let Some(forgotten) = self.cancelled.pop_first()
        {
            context.journal.note(|| Dirty::Cancelled(forgotten));
        }
        self.cancelled.insert(number);
        context.journal.note(|| Dirty::Cancelled(number));
        Ok(())
    }
}

impl SubQueue {
    fn first_ready(&self, requester: &Requester) -> Option<u64> {
        match (&requester.session, &self.indexes.sessions) {
            (Some(lease), Some(all)) => all.get(&lease.id)?.ready.first(),
            _ => self.indexes.ready.first(),
        }
    }

    /// Delivers one message, if it is there.
    fn hand_over(
        &mut self,
        requester: &Requester,
        number: u64,
        until: Time,
        context: &mut Context,
        tray: &mut impl Tray,
    ) -> Option<()> {
        let entry = self.entries.get_mut(number)?;
        entry.generation = entry.generation.wrapping_add(1).max(1);
        if requester.mode == ReceiveMode::ReceiveAndDelete {
            return self.hand_over_for_good(requester, number, context, tray);
        }
        let is_deferred = entry.state == State::Deferred;
        self.indexes.unindex(number, entry, context);
        self.indexes.lock(number, entry, until, is_deferred, context);
        tray.put(|| {
            let message = entry.message.clone();
            let stamps = stamps_of(entry, number, requester).delivered(DeliveryKind::Locked);
            ReceivedMessage::new(message, stamps)
        });
        Some(())
    }

    #[inline(never)]
    fn hand_over_for_good(
        &mut self,
        requester: &Requester,
        number: u64,
        context: &mut Context,
        tray: &mut impl Tray,
    ) -> Option<()> {
        let stamps = stamps_of(self.entries.get(number)?, number, requester)
            .delivered(DeliveryKind::Deleted);
        let message = self.take(number, context)?.message;
        tray.put(|| ReceivedMessage::new(message, stamps));
        Some(())
    }
}

fn members<'a>(
    subqueue: &'a SubQueue,
    id: &str,
    from: u64,
) -> impl Iterator<Item = (u64, &'a Entry)> + use<'a> {
    let session = subqueue.indexes.sessions.as_ref().and_then(|sessions| sessions.get(id));
    let numbers = session.into_iter().flat_map(move |session| session.members.iter_from(from));
    numbers.filter_map(|number| Some((number, subqueue.entries.get(number)?)))
}

/// A session's receiver sees only that session.
pub(crate) fn is_visible(requester: &Requester, message: &Message) -> bool {
    let is_in =
        move |id: &str| message.session_id().is_some_and(|own| own.eq_ignore_ascii_case(id));
    requester.session.as_ref().is_none_or(|lease| rarely(move || is_in(&lease.id)))
}

/// The stamps of a peeked message.
pub(crate) fn stamps_of(entry: &Entry, number: u64, requester: &Requester) -> Stamps {
    Stamps {
        number,
        first_number: if entry.first_number == 0 { number } else { entry.first_number },
        enqueued: entry.enqueued,
        expires: entry.expires,
        locked_until: if entry.is_locked() { entry.until } else { Time::NEVER },
        dead_letter_source: entry.other_entity.clone(),
        origin: requester.origin,
        token_seed: requester.token_seed,
        deliveries: entry.deliveries,
        generation: entry.generation,
        delivery_kind: DeliveryKind::Peeked,
        hops: entry.hops,
        state: match entry.state {
            State::Scheduled => MessageState::Scheduled,
            State::Deferred | State::Locked { is_deferred: true } => MessageState::Deferred,
            _ => MessageState::Active,
        },
    }
}

#[cold]
pub(crate) fn not_found(number: u64) -> crate::error::Error {
    error!(
        MessageNotFound,
        "Messages not found. Missing sequence numbers: {}. It may have been activated, settled or \
         have expired",
        number as i64
    )
}
