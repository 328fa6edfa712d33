//! A receiver's requests: each finds its mailbox, checks that it may be served, and passes on.

use std::sync::Arc;

use bytes::Bytes;

use super::Fragment;
use super::context::Books;
use super::queue::Mailbox;
use crate::bus::model::address::{Grant, LaneKind, Source};
use crate::bus::model::received::{Lock, ReceivedMessage, Tray};
use crate::bus::model::settlement::Settlement;
use crate::error::Result;
use crate::message::check_size;
use crate::name;
use crate::time::Time;

impl Fragment {
    /// The source's mailbox, whatever the state of the fragment.
    #[inline(always)]
    pub(crate) fn find(&self, source: &Source) -> Result<&Mailbox> {
        self.check_exists()?;
        // A slot is used again once its subscription is deleted.
        let mailbox =
            self.slot(source.lane.slot).filter(|own| own.config.identity == source.identity);
        mailbox.ok_or_else(|| name::not_found(&source.path))
    }

    /// The settings of the source's queue, topic or subscription, if that is still there.
    #[cfg(feature = "amqp")]
    pub(crate) fn config_for(&self, source: &Source) -> Result<Arc<crate::bus::Config>> {
        Ok(self.find(source)?.config.clone())
    }

    /// Whether the source could be served, were the fragment up.
    #[cfg(feature = "amqp")]
    pub(crate) fn check_source(&self, source: &Source) -> Result<()> {
        self.check_readable(source)?;
        self.find(source)?.check_grant(source)
    }

    #[inline(always)]
    fn check_readable(&self, source: &Source) -> Result<()> {
        self.find(source)?.config.check_receive(source.lane.kind)
    }

    #[inline(always)]
    fn mailbox(&mut self, source: &Source) -> Result<(&mut Mailbox, &mut Books)> {
        self.slot_mut(source.lane.slot).ok_or_else(|| name::not_found(&source.path))
    }

    #[inline(always)]
    fn serve(&mut self, source: &Source) -> Result<(&mut Mailbox, &mut Books)> {
        self.check_readable(source)?;
        self.check_up()?;
        self.mailbox(source)
    }

    /// Like `serve`, for requests that go round a fragment that is down.
    #[inline(always)]
    fn serve_if_up(&mut self, source: &Source) -> Result<Option<(&mut Mailbox, &mut Books)>> {
        self.check_readable(source)?;
        if !self.is_up() && source.session.is_none() {
            return Ok(None);
        }
        self.check_up()?;
        self.mailbox(source).map(Some)
    }

    /// Fills the tray to at most `max` messages, and tells whether there may be more.
    #[inline(always)]
    pub(crate) fn receive(
        &mut self,
        source: &Source,
        max: usize,
        tray: &mut impl Tray,
    ) -> Result<bool> {
        match self.serve_if_up(source)? {
            Some((mailbox, books)) => mailbox.receive(source, max, books, tray),
            None => Ok(true),
        }
    }

    pub(crate) fn receive_deferred(
        &mut self,
        source: &Source,
        numbers: &[u64],
    ) -> Result<Vec<ReceivedMessage>> {
        let (mailbox, books) = self.serve(source)?;
        mailbox.receive_deferred(source, numbers, books)
    }

    pub(crate) fn peek(
        &mut self,
        source: &Source,
        from: u64,
        max: usize,
    ) -> Result<Vec<ReceivedMessage>> {
        self.serve_if_up(source)?.map_or(Ok(Vec::new()), |(own, _)| own.peek(source, from, max))
    }

    pub(crate) fn delete(&mut self, source: &Source, max: usize, cutoff: Time) -> Result<usize> {
        let (mailbox, books) = self.serve(source)?;
        mailbox.delete(source, max, cutoff, books)
    }

    /// Cancelling adds nothing, so it is allowed while only sending is disabled.
    pub(crate) fn cancel_scheduled(&mut self, number: u64) -> Result<()> {
        self.check_exists()?;
        self.home.config.check_enabled()?;
        self.check_up()?;
        self.home.cancel_scheduled(number, &mut self.books)
    }

    #[inline(always)]
    fn check_open_for_settling(&self, source: &Source) -> Result<()> {
        self.find(source)?.config.check_status(source.lane.kind)?;
        self.check_up()
    }

    pub(crate) fn check_settlement(
        &self,
        source: &Source,
        lock: Lock,
        settlement: &Settlement,
    ) -> Result<()> {
        self.check_open_for_settling(source)?;
        self.find(source)?.check_settlement(source, lock, settlement, self.books.now)
    }

    #[inline(always)]
    pub(crate) fn check_and_settle(
        &mut self,
        source: &Source,
        lock: Lock,
        settlement: &Settlement,
    ) -> Result<()> {
        self.check_open_for_settling(source)?;
        let (mailbox, books) = self.mailbox(source)?;
        mailbox.check_and_settle(source, lock, settlement, books)
    }

    /// Makes a settlement that has been checked.
    pub(crate) fn settle(&mut self, source: &Source, lock: Lock, settlement: &Settlement) {
        if let Some((mailbox, books)) = self.slot_mut(source.lane.slot) {
            mailbox.settle(source.lane.kind, lock.number, settlement, books);
        }
    }

    /// Ends a valid lock early, as a dropped link would.
    pub(crate) fn lose_lock(&mut self, source: &Source, lock: Lock) {
        if self.check_settlement(source, lock, &Settlement::complete()).is_ok()
            && let Some((mailbox, books)) = self.slot_mut(source.lane.slot)
        {
            match &source.session {
                Some(grant) => mailbox.unlock_session(&grant.id, true, books),
                None => mailbox.lose_lock(source.lane.kind, lock.number, books),
            }
        }
    }

    pub(crate) fn renew(&mut self, source: &Source, lock: Lock) -> Result<Time> {
        let (mailbox, books) = self.serve(source)?;
        mailbox.renew(source, lock, books)
    }

    pub(crate) fn accept_session(&mut self, source: &Source, id: &str) -> Result<(Grant, Time)> {
        let (mailbox, books) = self.serve(source)?;
        mailbox.accept_session(id, books)
    }

    pub(crate) fn oldest_free_session(
        &mut self,
        source: &Source,
    ) -> Result<Option<(Time, Arc<str>)>> {
        Ok(self.serve_if_up(source)?.and_then(|(own, books)| own.oldest_free_session(books)))
    }

    fn serve_session(
        &mut self,
        source: &Source,
        grant: &Grant,
    ) -> Result<(&mut Mailbox, &mut Books)> {
        let (mailbox, books) = self.serve(source)?;
        mailbox.held_until(grant).map(|_| (mailbox, books))
    }

    pub(crate) fn renew_session(&mut self, source: &Source, grant: &Grant) -> Result<Time> {
        let (mailbox, books) = self.serve_session(source, grant)?;
        Ok(mailbox.lock_session(grant, books))
    }

    /// Releases the session if the grant still holds it, whatever the entity's status.
    pub(crate) fn release_session(&mut self, source: &Source, grant: &Grant, is_lost: bool) {
        if self.find(source).and_then(|mailbox| mailbox.held_until(grant)).is_ok()
            && let Some((mailbox, books)) = self.slot_mut(source.lane.slot)
        {
            mailbox.unlock_session(&grant.id, is_lost, books);
        }
    }

    pub(crate) fn session_state(
        &mut self,
        source: &Source,
        grant: &Grant,
    ) -> Result<Option<Bytes>> {
        let (mailbox, _) = self.serve_session(source, grant)?;
        Ok(mailbox.session(&grant.id).and_then(|session| Some(session.state.as_ref()?.0.clone())))
    }

    pub(crate) fn set_session_state(
        &mut self,
        source: &Source,
        grant: &Grant,
        state: Option<Bytes>,
    ) -> Result<()> {
        let held = self.session_state(source, grant)?;
        let (size, most) = (state.as_ref().map_or(0, Bytes::len), self.home.config.message_bytes);
        check_size("session state", size, most)?;
        if size > held.map_or(0, |held| held.len()) {
            self.check_room()?;
        }
        let (mailbox, books) = self.mailbox(source)?;
        mailbox.set_session_state(&grant.id, state, books);
        Ok(())
    }

    /// The sessions with messages or state, or those whose state was set after an instant.
    pub(crate) fn list_sessions(
        &mut self,
        source: &Source,
        after: Option<Time>,
    ) -> Result<Vec<String>> {
        let Some((mailbox, _)) = self.serve_if_up(source)? else { return Ok(Vec::new()) };
        let sessions =
            mailbox.lanes.get(LaneKind::Main).and_then(|lane| lane.indexes.sessions.as_ref());
        let listed =
            sessions.into_iter().flat_map(|all| all.iter()).filter(|session| match after {
                Some(after) => session.state.as_ref().is_some_and(|(_, set)| *set > after),
                None => session.state.is_some() || !session.members.is_empty(),
            });
        Ok(listed.map(|session| session.id.to_string()).collect())
    }
}
