//! Handing messages to receivers: in order, by number, or just to look.

use super::Mailbox;
use crate::bus::fragment::context::Books;
use crate::bus::fragment::journal::Touch;
use crate::bus::fragment::subqueue::Lane;
use crate::bus::fragment::subqueue::entry::{Entry, State};
use crate::bus::model::address::{LaneKind, Source};
use crate::bus::model::received::{Hold, MessageState, ReceiveMode, ReceivedMessage, Stamps, Tray};
use crate::error::{Result, ensure, error, rarely};
use crate::message::Message;
use crate::time::Time;

impl Mailbox {
    /// Fills a tray that has room to at most `max` messages, lowest number first, and tells
    /// whether any are left.
    #[inline(always)]
    pub(crate) fn receive(
        &mut self,
        source: &Source,
        max: usize,
        books: &mut Books,
        tray: &mut impl Tray,
    ) -> Result<bool> {
        let until = self.lock_end(source, books)?;
        let lane = self.lane(source.lane.kind);
        while let Some(number) = lane.first_ready(source) {
            tray.make_room(max);
            if lane.hand_over(source, number, until, books, tray).is_none() {
                return Ok(true);
            }
            if tray.is_full(max) {
                return Ok(lane.first_ready(source).is_some());
            }
        }
        Ok(false)
    }

    /// When a lock taken now would end.
    #[inline(always)]
    fn lock_end(&self, source: &Source, books: &Books) -> Result<Time> {
        match &source.session {
            Some(grant) => self.held_until(grant),
            None => Ok(books.now.plus(self.config.settings.lock_duration)),
        }
    }

    /// Delivers all of the deferred messages, or none. `numbers` must not repeat.
    pub(crate) fn receive_deferred(
        &mut self,
        source: &Source,
        numbers: &[u64],
        books: &mut Books,
    ) -> Result<Vec<ReceivedMessage>> {
        let until = self.lock_end(source, books)?;
        for &number in numbers {
            let entry = self.lane(source.lane.kind).entries.get(number);
            let entry = entry.filter(|entry| is_visible(source, &entry.message));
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
            if source.lane.kind == LaneKind::Main && entry.expires <= books.now {
                self.discard_expired(number, books);
                return Err(not_found(number));
            }
        }
        let (lane, mut received) = (self.lane(source.lane.kind), Vec::with_capacity(numbers.len()));
        for &number in numbers {
            lane.hand_over(source, number, until, books, &mut received);
        }
        Ok(received)
    }

    pub(crate) fn peek(
        &self,
        source: &Source,
        from: u64,
        max: usize,
    ) -> Result<Vec<ReceivedMessage>> {
        self.check_grant(source)?;
        let Some(lane) = self.lanes.get(source.lane.kind) else { return Ok(Vec::new()) };
        let show = |(number, entry): (u64, &Entry)| {
            ReceivedMessage::new(entry.message.clone(), stamps_of(entry, number, source))
        };
        Ok(match &source.session {
            Some(grant) => members(lane, &grant.id, from).take(max).map(show).collect(),
            None => lane.entries.iter_from(from).take(max).map(show).collect(),
        })
    }

    /// Deletes up to `max` ready messages that were enqueued by `cutoff`.
    pub(crate) fn delete(
        &mut self,
        source: &Source,
        max: usize,
        cutoff: Time,
        books: &mut Books,
    ) -> Result<usize> {
        self.lock_end(source, books)?;
        let lane = self.lane(source.lane.kind);
        let line = match (&source.session, &lane.indexes.sessions) {
            (Some(grant), Some(all)) => {
                all.get(&grant.id).map_or(&lane.indexes.ready, |own| &own.ready)
            }
            _ => &lane.indexes.ready,
        };
        // Enqueued times rise with the numbers, so the first message that is too new ends it.
        let is_old = |number: &u64| lane.entries.get(*number).is_some_and(|e| e.enqueued <= cutoff);
        let doomed: Vec<u64> = line.iter_from(0).take_while(is_old).take(max).collect();
        Ok(doomed.into_iter().filter_map(|number| lane.take(number, books)).count())
    }

    pub(crate) fn cancel_scheduled(&mut self, number: u64, books: &mut Books) -> Result<()> {
        const REMEMBERED: usize = 10_000;
        let lane = self.lane(LaneKind::Main);
        if lane.entries.get(number).is_none_or(|entry| entry.state != State::Scheduled) {
            return if self.cancelled.contains(&number) { Ok(()) } else { Err(not_found(number)) };
        }
        lane.take(number, books);
        if self.cancelled.len() == REMEMBERED
            && let Some(forgotten) = self.cancelled.pop_first()
        {
            books.journal.note(|| Touch::Cancelled(forgotten));
        }
        self.cancelled.insert(number);
        books.journal.note(|| Touch::Cancelled(number));
        Ok(())
    }
}

impl Lane {
    #[inline(always)]
    fn first_ready(&self, source: &Source) -> Option<u64> {
        match (&source.session, &self.indexes.sessions) {
            (Some(grant), Some(all)) => all.get(&grant.id)?.ready.first(),
            _ => self.indexes.ready.first(),
        }
    }

    /// Delivers one message, if it is there.
    #[inline(always)]
    fn hand_over(
        &mut self,
        source: &Source,
        number: u64,
        until: Time,
        books: &mut Books,
        tray: &mut impl Tray,
    ) -> Option<()> {
        let entry = self.entries.get_mut(number)?;
        entry.generation = entry.generation.wrapping_add(1).max(1);
        if source.mode == ReceiveMode::ReceiveAndDelete {
            return self.hand_over_for_good(source, number, books, tray);
        }
        let is_deferred = entry.state == State::Deferred;
        self.indexes.loosen(number, entry, books);
        self.indexes.lock(number, entry, until, is_deferred, books);
        tray.put(
            #[inline(always)]
            || {
                let message = entry.message.clone();
                let stamps = stamps_of(entry, number, source).delivered(Hold::Locked);
                ReceivedMessage::new(message, stamps)
            },
        );
        Some(())
    }

    #[inline(never)]
    fn hand_over_for_good(
        &mut self,
        source: &Source,
        number: u64,
        books: &mut Books,
        tray: &mut impl Tray,
    ) -> Option<()> {
        let stamps = stamps_of(self.entries.get(number)?, number, source).delivered(Hold::Deleted);
        let message = self.take(number, books)?.message;
        tray.put(|| ReceivedMessage::new(message, stamps));
        Some(())
    }
}

fn members<'a>(
    lane: &'a Lane,
    id: &str,
    from: u64,
) -> impl Iterator<Item = (u64, &'a Entry)> + use<'a> {
    let session = lane.indexes.sessions.as_ref().and_then(|sessions| sessions.get(id));
    let numbers = session.into_iter().flat_map(move |session| session.members.iter_from(from));
    numbers.filter_map(|number| Some((number, lane.entries.get(number)?)))
}

/// A session's receiver sees only that session.
#[inline(always)]
pub(crate) fn is_visible(source: &Source, message: &Message) -> bool {
    let is_in =
        move |id: &str| message.session_id().is_some_and(|own| own.eq_ignore_ascii_case(id));
    source.session.as_ref().is_none_or(|grant| rarely(move || is_in(&grant.id)))
}

/// The stamps of a peeked message.
#[inline(always)]
pub(crate) fn stamps_of(entry: &Entry, number: u64, source: &Source) -> Stamps {
    Stamps {
        number,
        first_number: if entry.first_number == 0 { number } else { entry.first_number },
        enqueued: entry.enqueued,
        expires: entry.expires,
        locked_until: if entry.is_locked() { entry.until } else { Time::NEVER },
        dead_letter_source: entry.other_entity.clone(),
        origin: source.origin,
        token_seed: source.token_seed,
        deliveries: entry.deliveries,
        generation: entry.generation,
        hold: Hold::Peeked,
        #[cfg(any(feature = "amqp", feature = "durable"))]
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
