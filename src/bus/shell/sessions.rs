//! Sessions across an entity's fragments. A session lives in the one fragment that its id hashes
//! to, and that fragment keeps its lock.

use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;

use super::link::ReceiverLink;
use crate::bus::fragment::{CatchUp, Fragment, LockEnd};
use crate::bus::model::address::SessionLease;
use crate::call::{Addressee, Call, Request};
use crate::error::{Result, ensure};
use crate::faults::Operation;
use crate::message::check_id_length;
use crate::routing::{Key, KeySource};
use crate::time::Time;

const MAX_SESSION_STATES: usize = 1_000_000;

/// A session that has just been locked. Whoever gets this must release the session.
pub(crate) struct AcceptedSession {
    /// The link that accepted it, with the lease added.
    pub(crate) link: ReceiverLink,
    pub(crate) locked_until: Time,
}

/// For a link that holds no session.
impl ReceiverLink {
    pub(crate) fn accept_session(&self, id: &str, call: &mut Call<'_>) -> Result<AcceptedSession> {
        check_id_length("SessionId", id)?;
        self.fragments().with(self.fragment_of_session(id), CatchUp::All, call, |fragment| {
            self.accept_in(fragment, id)
        })
    }

    /// Accepts the free session whose first message is the oldest, waiting up to `max_wait` for one.
    /// `take` gets the session before the disk is awaited, so that it can release the session if the
    /// call is dropped then.
    pub(crate) async fn accept_next_session<T>(
        &self,
        max_wait: Duration,
        take: impl FnOnce(AcceptedSession) -> T,
    ) -> Result<Option<T>> {
        let request = Request::begin(self, Operation::Session).await?;
        let found = self.wait_for(&request, max_wait, |_, call| self.accept_oldest(call)).await;
        let reply = request.reply(found).map(|accepted| accepted.map(take));
        self.services().committed(reply).await
    }

    fn accept_oldest(&self, call: &mut Call<'_>) -> Result<Option<AcceptedSession>> {
        self.record_activity(call.now);
        self.entity.fragments.play_overdue(call);
        while let Some(index) = self.fragment_with_oldest_free_session(call)? {
            self.doorbell().mark_served(index);
            // Another receiver may have come between, so the fragment is asked again.
            let accepted = self.fragments().with(index, CatchUp::All, call, |fragment| {
                let oldest = fragment.oldest_free_session(&self.requester)?;
                oldest.map(|(_, id)| self.accept_in(fragment, &id)).transpose()
            })?;
            if accepted.is_some() {
                return Ok(accepted);
            }
        }
        Ok(None)
    }

    fn fragment_with_oldest_free_session(&self, call: &mut Call<'_>) -> Result<Option<usize>> {
        let mut oldest_fragment = None;
        let mut oldest_time = None;
        for index in self.doorbell().round() {
            let found =
                self.fragments().with(index, CatchUp::All, call, |fragment| -> Result<_> {
                    let found = fragment.oldest_free_session(&self.requester)?;
                    if found.is_none() && fragment.is_up() {
                        self.doorbell().silence(index);
                    }
                    Ok(found)
                })?;
            if let Some((enqueued, _)) = found
                && oldest_time.is_none_or(|oldest| enqueued < oldest)
            {
                oldest_fragment = Some(index);
                oldest_time = Some(enqueued);
            }
        }
        Ok(oldest_fragment)
    }

    fn accept_in(&self, fragment: &mut Fragment, id: &str) -> Result<AcceptedSession> {
        let (lease, locked_until) = fragment.accept_session(&self.requester, id)?;
        let mut link = self.clone();
        link.requester.session = Some(lease);
        Ok(AcceptedSession { link, locked_until })
    }

    /// The sessions with messages or state, or those whose state was set after an instant.
    pub(crate) fn list_sessions(
        &self,
        updated_after: Option<Time>,
        call: &mut Call<'_>,
    ) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for index in self.entity.fragments.indexes() {
            ids.extend(self.fragments().with(index, CatchUp::All, call, |fragment| {
                fragment.list_sessions(&self.requester, updated_after)
            })?);
        }
        ids.sort_unstable();
        Ok(ids)
    }
}

/// For a link that holds a session.
impl ReceiverLink {
    pub(crate) fn lease(&self) -> &SessionLease {
        self.requester.session.as_ref().expect("a session's receiver has its lease")
    }

    /// Tells when the renewed lock ends.
    pub(crate) fn renew_session(&self, call: &mut Call<'_>) -> Result<Time> {
        let is_lost = call.injected.loses_lock;
        self.with_session_fragment(call, |fragment| {
            if is_lost {
                fragment.release_session(&self.requester, self.lease(), LockEnd::Injected);
            }
            fragment.renew_session(&self.requester, self.lease())
        })
    }

    /// Frees the session's messages without counting their deliveries. No fault applies.
    pub(crate) fn release_session(&self) {
        self.with_session_fragment(&mut Call::internal(self.services()), |fragment| {
            fragment.release_session(&self.requester, self.lease(), LockEnd::Released);
        });
    }

    pub(crate) fn session_state(&self, call: &mut Call<'_>) -> Result<Option<Bytes>> {
        self.with_session_fragment(call, |fragment| {
            fragment.session_state(&self.requester, self.lease())
        })
    }

    pub(crate) fn set_session_state(
        &self,
        state: Option<Bytes>,
        call: &mut Call<'_>,
    ) -> Result<()> {
        self.with_session_fragment(call, |fragment| {
            self.check_session_state(fragment, state.as_ref())?;
            self.write_session_state(fragment, state);
            Ok(())
        })
    }

    /// The count spans the fragments, so calls that race may pass it by one each.
    pub(super) fn check_session_state(
        &self,
        fragment: &mut Fragment,
        state: Option<&Bytes>,
    ) -> Result<()> {
        let had_state = fragment.session_state(&self.requester, self.lease())?.is_some();
        let is_full = !self.services().plan.is_unrestricted()
            && self.queue.session_states.load(Ordering::Relaxed) >= MAX_SESSION_STATES;
        ensure!(
            had_state || state.is_none() || !is_full,
            QuotaExceeded,
            "{MAX_SESSION_STATES} sessions have state; clear some"
        );
        fragment.check_session_state(&self.requester, self.lease(), state)
    }

    /// Sets a state that has been checked in the same operation.
    pub(super) fn write_session_state(&self, fragment: &mut Fragment, state: Option<Bytes>) {
        let has_state = state.is_some();
        let had_state = fragment.set_session_state(&self.requester, self.lease(), state);
        if has_state && !had_state {
            self.queue.session_states.fetch_add(1, Ordering::Relaxed);
        } else if had_state && !has_state {
            self.queue.session_states.fetch_sub(1, Ordering::Relaxed);
        }
    }

    pub(super) fn with_session_fragment<T>(
        &self,
        call: &mut Call<'_>,
        operation: impl FnOnce(&mut Fragment) -> T,
    ) -> T {
        let index = self.fragment_of_session(&self.lease().id);
        self.fragments().with(index, CatchUp::All, call, operation)
    }
}

/// For any link.
impl ReceiverLink {
    /// The one fragment that the link deals with, if it holds a session.
    pub(super) fn session_fragment(&self) -> Option<usize> {
        self.requester.session.as_ref().map(|lease| self.fragment_of_session(&lease.id))
    }

    pub(super) fn may_use_fragment(&self, index: usize) -> bool {
        self.session_fragment().is_none_or(|only| only == index)
    }

    fn fragment_of_session(&self, id: &str) -> usize {
        self.entity.fixed_config.fragment_of(Key::new(KeySource::SessionId, id))
    }
}
