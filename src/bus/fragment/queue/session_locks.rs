//! Accepting, holding and releasing sessions.

use std::sync::Arc;

use bytes::Bytes;

use super::Mailbox;
use crate::bus::fragment::context::Books;
use crate::bus::fragment::journal::Touch;
use crate::bus::fragment::subqueue::sessions::{Session, SessionLock, Sessions};
use crate::bus::model::address::{Grant, LaneKind};
use crate::error::{Result, ensure, error};
use crate::time::Time;

impl Mailbox {
    pub(crate) fn sessions(&self) -> Option<&Sessions> {
        self.lanes.get(LaneKind::Main)?.indexes.sessions.as_ref()
    }

    pub(crate) fn session(&self, id: &str) -> Option<&Session> {
        self.sessions()?.get(id)
    }

    fn edit_session<T: Default>(
        &mut self,
        id: &str,
        books: &mut Books,
        change: impl FnOnce(&mut Session) -> T,
    ) -> T {
        let sessions = self.lane(LaneKind::Main).indexes.sessions.as_mut();
        sessions.map(|sessions| sessions.edit(id, books, change)).unwrap_or_default()
    }

    /// When the grant's lock ends, if it still holds the session.
    pub(crate) fn held_until(&self, grant: &Grant) -> Result<Time> {
        let lock = self.session(&grant.id).and_then(|session| session.lock);
        lock.filter(|lock| lock.serial == grant.serial).map(|lock| lock.until).ok_or_else(|| {
            error!(
                SessionLockLost,
                "The session lock has expired on the MessageSession '{}', or was released. Accept \
                 a new MessageSession",
                grant.id
            )
        })
    }

    pub(crate) fn accept_session(&mut self, id: &str, books: &mut Books) -> Result<(Grant, Time)> {
        ensure!(
            self.session(id).is_none_or(|session| session.lock.is_none()),
            SessionCannotBeLocked,
            "The requested session '{id}' cannot be accepted. It may be locked by another receiver"
        );
        self.purge_if_expired(id, books);
        let id = self.session(id).map_or_else(|| id.into(), |session| session.id.clone());
        let grant = Grant { id, serial: books.next_session_lock() };
        let until = self.lock_session(&grant, books);
        Ok((grant, until))
    }

    /// The free session with the oldest ready message, and when that was enqueued. Asking counts
    /// as listening, so sessions with an expired message are emptied on the way.
    pub(crate) fn oldest_free_session(&mut self, books: &mut Books) -> Option<(Time, Arc<str>)> {
        loop {
            let (number, id) = self.sessions()?.first_available()?;
            if !self.purge_if_expired(&id, books) {
                return Some((self.lane(LaneKind::Main).entries.get(number)?.enqueued, id));
            }
        }
    }

    /// Takes or renews the lock.
    pub(crate) fn lock_session(&mut self, grant: &Grant, books: &mut Books) -> Time {
        let until = books.now.plus(self.config.settings.lock_duration);
        let lock = Some(SessionLock { until, serial: grant.serial });
        self.edit_session(&grant.id, books, |session| session.lock = lock);
        self.lane(LaneKind::Main).indexes.expect(until, books);
        until
    }

    /// Frees the session and its locked messages. Only a lock that was lost counts against them.
    pub(crate) fn unlock_session(&mut self, id: &str, is_lost: bool, books: &mut Books) {
        let (lock, locked): (_, Vec<u64>) = self.edit_session(id, books, |session| {
            (session.lock.take(), session.locked.iter_from(0).collect())
        });
        for number in locked {
            if is_lost {
                self.lose_lock(LaneKind::Main, number, books);
            } else {
                self.release(LaneKind::Main, number, false, books);
            }
        }
        if let Some(lock) = lock {
            books.signal_ready(self.lane(LaneKind::Main).indexes.id, lock.serial, usize::MAX);
        }
    }

    pub(crate) fn set_session_state(&mut self, id: &str, state: Option<Bytes>, books: &mut Books) {
        books.journal.note(|| Touch::Session(self.config.slot, id.to_owned()));
        let charge = |state: Option<&Bytes>| state.map_or(0, |state| state.len() as u64);
        let (after, new) = (charge(state.as_ref()), state.map(|state| (state, books.now)));
        let old =
            self.edit_session(id, books, |session| std::mem::replace(&mut session.state, new));
        let before = charge(old.as_ref().map(|(state, _)| state));
        self.lane(LaneKind::Main).indexes.recharge(before, after, books);
    }

    /// One expired message takes its whole session with it, but only while someone listens.
    pub(crate) fn expire_in_session(&mut self, number: u64, books: &mut Books) {
        let lane = self.lane(LaneKind::Main);
        let Some(entry) = lane.entries.get_mut(number) else { return };
        lane.indexes.cancel_expiry(entry);
        let id = entry.message.session_id().unwrap_or_default().to_owned();
        let is_held = self.edit_session(&id, books, |session| {
            session.has_expired = true;
            session.lock.is_some()
        });
        if is_held {
            self.purge_if_expired(&id, books);
        }
    }

    fn purge_if_expired(&mut self, id: &str, books: &mut Books) -> bool {
        let Some(session) = self.session(id).filter(|session| session.has_expired) else {
            return false;
        };
        // A locked message can still be completed.
        let unlocked: Vec<u64> = session.members.without(&session.locked).collect();
        self.edit_session(id, books, |session| session.has_expired = false);
        unlocked.into_iter().for_each(|number| self.discard_expired(number, books));
        true
    }
}
