//! A receiver's requests: each finds its queue, checks that it may be served, and passes on.

use std::sync::Arc;

use bytes::Bytes;

use super::Fragment;
use super::context::Context;
use super::queue::QueueState;
use crate::bus::model::address::{Requester, SessionLease, SubQueueKind};
use crate::bus::model::received::{Lock, ReceivedMessage, Tray};
use crate::bus::model::settlement::Settlement;
use crate::error::Result;
use crate::message::check_size;
use crate::name;
use crate::time::Time;

impl Fragment {
    /// The source's queue, whatever the state of the fragment.
    pub(crate) fn find(&self, requester: &Requester) -> Result<&QueueState> {
        self.check_exists()?;
        // A slot is used again once its subscription is deleted.
        let queue = self
            .slot(requester.subqueue.slot)
            .filter(|own| own.config.identity == requester.identity);
        queue.ok_or_else(|| name::not_found(&requester.path))
    }

    /// The settings of the source's queue, topic or subscription, if that is still there.
    #[cfg(feature = "amqp")]
    pub(crate) fn config_for(&self, requester: &Requester) -> Result<Arc<crate::bus::Config>> {
        Ok(self.find(requester)?.config.clone())
    }

    /// Whether the source could be served, were the fragment up.
    #[cfg(feature = "amqp")]
    pub(crate) fn check_requester(&self, requester: &Requester) -> Result<()> {
        self.check_readable(requester)?;
        self.find(requester)?.check_lease(requester)
    }

    fn check_readable(&self, requester: &Requester) -> Result<()> {
        self.find(requester)?.config.check_receive(requester.subqueue.kind)
    }

    fn queue(&mut self, requester: &Requester) -> Result<(&mut QueueState, &mut Context)> {
        self.slot_mut(requester.subqueue.slot).ok_or_else(|| name::not_found(&requester.path))
    }

    fn serve(&mut self, requester: &Requester) -> Result<(&mut QueueState, &mut Context)> {
        self.check_readable(requester)?;
        self.check_up()?;
        self.queue(requester)
    }

    /// Like `serve`, for requests that go round a fragment that is down.
    fn serve_if_up(
        &mut self,
        requester: &Requester,
    ) -> Result<Option<(&mut QueueState, &mut Context)>> {
        self.check_readable(requester)?;
        if !self.is_up() && requester.session.is_none() {
            return Ok(None);
        }
        self.check_up()?;
        self.queue(requester).map(Some)
    }

    /// Fills the tray to at most `max` messages, and tells whether there may be more.
    pub(crate) fn receive(
        &mut self,
        requester: &Requester,
        max: usize,
        tray: &mut impl Tray,
    ) -> Result<bool> {
        match self.serve_if_up(requester)? {
            Some((queue, context)) => queue.receive(requester, max, context, tray),
            None => Ok(true),
        }
    }

    pub(crate) fn receive_deferred(
        &mut self,
        requester: &Requester,
        numbers: &[u64],
    ) -> Result<Vec<ReceivedMessage>> {
        let (queue, context) = self.serve(requester)?;
        queue.receive_deferred(requester, numbers, context)
    }

    pub(crate) fn peek(
        &mut self,
        requester: &Requester,
        from: u64,
        max: usize,
    ) -> Result<Vec<ReceivedMessage>> {
        self.serve_if_up(requester)?
            .map_or(Ok(Vec::new()), |(own, _)| own.peek(requester, from, max))
    }

    pub(crate) fn delete(
        &mut self,
        requester: &Requester,
        max: usize,
        cutoff: Time,
    ) -> Result<usize> {
        let (queue, context) = self.serve(requester)?;
        queue.delete(requester, max, cutoff, context)
    }

    /// Cancelling adds nothing, so it is allowed while only sending is disabled.
    pub(crate) fn cancel_scheduled(&mut self, number: u64) -> Result<()> {
        self.check_exists()?;
        self.top_level.config.check_enabled()?;
        self.check_up()?;
        self.top_level.cancel_scheduled(number, &mut self.context)
    }

    fn check_open_for_settling(&self, requester: &Requester) -> Result<()> {
        self.find(requester)?.config.check_status(requester.subqueue.kind)?;
        self.check_up()
    }

    pub(crate) fn check_settlement(
        &self,
        requester: &Requester,
        lock: Lock,
        settlement: &Settlement,
    ) -> Result<()> {
        self.check_open_for_settling(requester)?;
        self.find(requester)?.check_settlement(requester, lock, settlement, self.context.now)
    }

    pub(crate) fn check_and_settle(
        &mut self,
        requester: &Requester,
        lock: Lock,
        settlement: &Settlement,
    ) -> Result<()> {
        self.check_open_for_settling(requester)?;
        let (queue, context) = self.queue(requester)?;
        queue.check_and_settle(requester, lock, settlement, context)
    }

    /// Makes a settlement that has been checked.
    pub(crate) fn settle(&mut self, requester: &Requester, lock: Lock, settlement: &Settlement) {
        if let Some((queue, context)) = self.slot_mut(requester.subqueue.slot) {
            queue.settle(requester.subqueue.kind, lock.number, settlement, context);
        }
    }

    /// Ends a valid lock early, as a dropped link would.
    pub(crate) fn lose_lock(&mut self, requester: &Requester, lock: Lock) {
        if self.check_settlement(requester, lock, &Settlement::complete()).is_ok()
            && let Some((queue, context)) = self.slot_mut(requester.subqueue.slot)
        {
            match &requester.session {
                Some(lease) => queue.unlock_session(&lease.id, true, context),
                None => queue.lose_lock(requester.subqueue.kind, lock.number, context),
            }
        }
    }

    pub(crate) fn renew(&mut self, requester: &Requester, lock: Lock) -> Result<Time> {
        let (queue, context) = self.serve(requester)?;
        queue.renew(requester, lock, context)
    }

    pub(crate) fn accept_session(
        &mut self,
        requester: &Requester,
        id: &str,
    ) -> Result<(SessionLease, Time)> {
        let (queue, context) = self.serve(requester)?;
        queue.accept_session(id, context)
    }

    pub(crate) fn oldest_free_session(
        &mut self,
        requester: &Requester,
    ) -> Result<Option<(Time, Arc<str>)>> {
        Ok(self.serve_if_up(requester)?.and_then(|(own, context)| own.oldest_free_session(context)))
    }

    fn serve_session(
        &mut self,
        requester: &Requester,
        lease: &SessionLease,
    ) -> Result<(&mut QueueState, &mut Context)> {
        let (queue, context) = self.serve(requester)?;
        queue.held_until(lease).map(|_| (queue, context))
    }

    pub(crate) fn renew_session(
        &mut self,
        requester: &Requester,
        lease: &SessionLease,
    ) -> Result<Time> {
        let (queue, context) = self.serve_session(requester, lease)?;
        Ok(queue.lock_session(lease, context))
    }

    /// Releases the session if the grant still holds it, whatever the entity's status.
    pub(crate) fn release_session(
        &mut self,
        requester: &Requester,
        lease: &SessionLease,
        is_lost: bool,
    ) {
        if self.find(requester).and_then(|queue| queue.held_until(lease)).is_ok()
            && let Some((queue, context)) = self.slot_mut(requester.subqueue.slot)
        {
            queue.unlock_session(&lease.id, is_lost, context);
        }
    }

    pub(crate) fn session_state(
        &mut self,
        requester: &Requester,
        lease: &SessionLease,
    ) -> Result<Option<Bytes>> {
        let (queue, _) = self.serve_session(requester, lease)?;
        Ok(queue.session(&lease.id).and_then(|session| Some(session.state.as_ref()?.0.clone())))
    }

    pub(crate) fn set_session_state(
        &mut self,
        requester: &Requester,
        lease: &SessionLease,
        state: Option<Bytes>,
    ) -> Result<()> {
        let held = self.session_state(requester, lease)?;
        let (size, most) =
            (state.as_ref().map_or(0, Bytes::len), self.top_level.config.message_bytes);
        check_size("session state", size, most)?;
        if size > held.map_or(0, |held| held.len()) {
            self.check_room()?;
        }
        let (queue, context) = self.queue(requester)?;
        queue.set_session_state(&lease.id, state, context);
        Ok(())
    }

    /// The sessions with messages or state, or those whose state was set after an instant.
    pub(crate) fn list_sessions(
        &mut self,
        requester: &Requester,
        after: Option<Time>,
    ) -> Result<Vec<String>> {
        let Some((queue, _)) = self.serve_if_up(requester)? else { return Ok(Vec::new()) };
        let sessions = queue
            .subqueues
            .get(SubQueueKind::Main)
            .and_then(|subqueue| subqueue.indexes.sessions.as_ref());
        let listed =
            sessions.into_iter().flat_map(|all| all.iter()).filter(|session| match after {
                Some(after) => session.state.as_ref().is_some_and(|(_, set)| *set > after),
                None => session.state.is_some() || !session.members.is_empty(),
            });
        Ok(listed.map(|session| session.id.to_string()).collect())
    }
}
