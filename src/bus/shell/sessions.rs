//! Sessions across an entity's fragments.

use std::sync::atomic::Ordering;

use bytes::Bytes;

use super::call::Call;
use super::{Entity, Inbox};
use crate::bus::fragment::Need;
use crate::bus::model::address::{Grant, Source};
use crate::error::{Result, error};
use crate::message::check_id_length;
use crate::routing::{Key, KeySource};
use crate::time::Time;

const MAX_SESSION_STATES: usize = 1_000_000;

impl Entity {
    pub(crate) fn fragment_of_session(&self, id: &str) -> usize {
        self.fixed.fragment_of(Key::new(KeySource::SessionId, id))
    }

    /// The one fragment that a session's receiver deals with.
    #[inline(always)]
    pub(crate) fn session_fragment(&self, source: &Source) -> Option<usize> {
        source.session.as_ref().map(|grant| self.fragment_of_session(&grant.id))
    }

    pub(crate) fn accept_session(
        &self,
        source: &Source,
        id: &str,
        call: &mut Call<'_>,
    ) -> Result<(Grant, Time)> {
        check_id_length("SessionId", id)?;
        self.with(self.fragment_of_session(id), Need::All, call, |own| {
            own.accept_session(source, id)
        })
    }

    /// Accepts the free session whose first message is the oldest.
    pub(crate) fn accept_next_session(
        &self,
        inbox: &Inbox,
        source: &Source,
        call: &mut Call<'_>,
    ) -> Result<Option<(Grant, Time)>> {
        self.play_overdue(call);
        let doorbell = inbox.doorbell(source.lane.kind);
        loop {
            let mut oldest: Option<(Time, usize)> = None;
            for index in doorbell.round() {
                let found = self.with(index, Need::All, call, |fragment| -> Result<_> {
                    let found = fragment.oldest_free_session(source)?;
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
            let accepted = self.with(index, Need::All, call, |fragment| {
                let found = fragment.oldest_free_session(source)?;
                found.map(|(_, id)| fragment.accept_session(source, &id)).transpose()
            })?;
            if accepted.is_some() {
                return Ok(accepted);
            }
        }
    }

    pub(crate) fn set_session_state(
        &self,
        inbox: &Inbox,
        (source, grant): (&Source, &Grant),
        state: Option<Bytes>,
        call: &mut Call<'_>,
    ) -> Result<()> {
        let states = &inbox.session_states;
        let is_capped = !self.broker.services.plan.is_unrestricted();
        self.with(self.fragment_of_session(&grant.id), Need::All, call, |fragment| {
            let (had, has) = (fragment.session_state(source, grant)?.is_some(), state.is_some());
            let is_new = has && !had;
            let is_over = is_new && states.fetch_add(1, Ordering::Relaxed) >= MAX_SESSION_STATES;
            let result = if is_over && is_capped {
                Err(error!(QuotaExceeded, "{MAX_SESSION_STATES} sessions have state; clear some"))
            } else {
                fragment.set_session_state(source, grant, state)
            };
            if if result.is_ok() { had && !has } else { is_new } {
                states.fetch_sub(1, Ordering::Relaxed);
            }
            result
        })
    }

    pub(crate) fn list_sessions(
        &self,
        source: &Source,
        after: Option<Time>,
        call: &mut Call<'_>,
    ) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for index in 0..self.cells.len() {
            ids.extend(self.with(index, Need::All, call, |own| own.list_sessions(source, after))?);
        }
        ids.sort_unstable();
        Ok(ids)
    }
}
