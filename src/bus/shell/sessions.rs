//! Sessions across an entity's fragments.

use std::sync::atomic::Ordering;

use bytes::Bytes;

use super::{Entity, QueueShell};
use crate::bus::fragment::CatchUp;
use crate::bus::model::address::{Requester, SessionLease};
use crate::call::Call;
use crate::error::{Result, error};
use crate::message::check_id_length;
use crate::routing::{Key, KeySource};
use crate::time::Time;

const MAX_SESSION_STATES: usize = 1_000_000;

impl Entity {
    pub(crate) fn fragment_of_session(&self, id: &str) -> usize {
        self.fixed_config.fragment_of(Key::new(KeySource::SessionId, id))
    }

    /// The one fragment that a session's receiver deals with.
    pub(crate) fn session_fragment(&self, requester: &Requester) -> Option<usize> {
        requester.session.as_ref().map(|lease| self.fragment_of_session(&lease.id))
    }

    pub(crate) fn accept_session(
        &self,
        requester: &Requester,
        id: &str,
        call: &mut Call<'_>,
    ) -> Result<(SessionLease, Time)> {
        check_id_length("SessionId", id)?;
        self.with(self.fragment_of_session(id), CatchUp::All, call, |own| {
            own.accept_session(requester, id)
        })
    }

    /// Accepts the free session whose first message is the oldest.
    pub(crate) fn accept_next_session(
        &self,
        queue: &QueueShell,
        requester: &Requester,
        call: &mut Call<'_>,
    ) -> Result<Option<(SessionLease, Time)>> {
        self.play_overdue(call);
        let doorbell = queue.doorbell(requester.subqueue.kind);
        loop {
            let mut oldest: Option<(Time, usize)> = None;
            for index in doorbell.round() {
                let found = self.with(index, CatchUp::All, call, |fragment| -> Result<_> {
                    let found = fragment.oldest_free_session(requester)?;
                    if found.is_none() && fragment.is_up() {
                        doorbell.silence(index);
                    }
                    Ok(found)
                })?;
                if let Some((enqueued, _)) = found
                    && oldest.is_none_or(|(earliest, _)| enqueued < earliest)
                {
                    oldest = Some((enqueued, index));
                }
            }
            let Some((_, index)) = oldest else { return Ok(None) };
            doorbell.served(index);
            // Another receiver may have come between, so the fragment is asked again.
            let accepted = self.with(index, CatchUp::All, call, |fragment| {
                let found = fragment.oldest_free_session(requester)?;
                found.map(|(_, id)| fragment.accept_session(requester, &id)).transpose()
            })?;
            if accepted.is_some() {
                return Ok(accepted);
            }
        }
    }

    pub(crate) fn set_session_state(
        &self,
        queue: &QueueShell,
        (requester, lease): (&Requester, &SessionLease),
        state: Option<Bytes>,
        call: &mut Call<'_>,
    ) -> Result<()> {
        let states = &queue.session_states;
        let is_capped = !self.broker.services.plan.is_unrestricted();
        self.with(self.fragment_of_session(&lease.id), CatchUp::All, call, |fragment| {
            let (had, has) = (fragment.session_state(requester, lease)?.is_some(), state.is_some());
            let is_new = has && !had;
            let is_over = is_new && states.fetch_add(1, Ordering::Relaxed) >= MAX_SESSION_STATES;
            let result = if is_over && is_capped {
                Err(error!(QuotaExceeded, "{MAX_SESSION_STATES} sessions have state; clear some"))
            } else {
                fragment.set_session_state(requester, lease, state)
            };
            if if result.is_ok() { had && !has } else { is_new } {
                states.fetch_sub(1, Ordering::Relaxed);
            }
            result
        })
    }

    pub(crate) fn list_sessions(
        &self,
        requester: &Requester,
        after: Option<Time>,
        call: &mut Call<'_>,
    ) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for index in 0..self.cells.len() {
            ids.extend(
                self.with(index, CatchUp::All, call, |own| own.list_sessions(requester, after))?,
            );
        }
        ids.sort_unstable();
        Ok(ids)
    }
}
