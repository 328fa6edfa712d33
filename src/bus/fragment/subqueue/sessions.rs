//! The sessions of one subqueue, and the indexes that find the next free one and the next lock to end.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use bytes::Bytes;

use super::entry::Entry;
use crate::bus::fragment::context::Context;
use crate::bus::model::address::SubQueueId;
use crate::call::WaitKey;
use crate::collections::range_set::RangeSet;
use crate::name::fold;
use crate::time::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SessionLock {
    pub(crate) until: Time,
    pub(crate) serial: u64,
}

/// A session exists while it has messages, state or a lock.
#[derive(Default)]
pub(crate) struct Session {
    /// The id as it was first written.
    pub(crate) id: Arc<str>,
    /// Every message but the scheduled ones, from when it enters the subqueue until it leaves.
    pub(crate) members: RangeSet,
    pub(crate) ready: RangeSet,
    pub(crate) locked: RangeSet,
    pub(crate) lock: Option<SessionLock>,
    /// The state, and when it was set.
    pub(crate) state: Option<(Bytes, Time)>,
    /// One of its messages expired while nobody held it.
    pub(crate) has_expired: bool,
}

impl Session {
    /// Its first ready message, if a receiver could accept it now.
    pub(crate) fn rank(&self) -> Option<u64> {
        self.ready.first().filter(|_| self.lock.is_none())
    }
}

pub(crate) struct Sessions {
    subqueue: SubQueueId,
    /// By folded id.
    by_key: HashMap<Arc<str>, Box<Session>>,
    pub(crate) available: BTreeMap<u64, Arc<str>>,
    pub(crate) locks: BTreeMap<SessionLock, Arc<str>>,
}

impl Sessions {
    pub(crate) fn new(subqueue: SubQueueId) -> Sessions {
        Sessions {
            subqueue,
            by_key: HashMap::new(),
            available: BTreeMap::new(),
            locks: BTreeMap::new(),
        }
    }

    pub(crate) fn get(&self, id: &str) -> Option<&Session> {
        self.by_key.get(&*fold(id)).map(|session| &**session)
    }

    /// In no particular order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Session> {
        self.by_key.values().map(|session| &**session)
    }

    /// The free session with the oldest ready message, and that message.
    pub(crate) fn first_available(&self) -> Option<(u64, Arc<str>)> {
        self.available.first_key_value().map(|(number, id)| (*number, id.clone()))
    }

    pub(crate) fn first_lock_to_end(&self) -> Option<(Time, Arc<str>)> {
        self.locks.first_key_value().map(|(lock, id)| (lock.until, id.clone()))
    }

    pub(crate) fn make_available(&mut self, number: u64, entry: &Entry, context: &mut Context) {
        let holder = self.edit_of(entry, context, |session| {
            session.ready.insert(number);
            session.lock
        });
        if let Some(lock) = holder {
            context.signal_ready(self.subqueue, WaitKey::SessionHolder(lock.serial), 1);
        }
    }

    #[inline(never)]
    pub(crate) fn edit_of<T>(
        &mut self,
        entry: &Entry,
        context: &mut Context,
        change: impl FnOnce(&mut Session) -> T,
    ) -> T {
        self.edit(entry.message.session_id().unwrap_or_default(), context, change)
    }

    /// The only way to change a session, so that the indexes cannot drift from it.
    pub(crate) fn edit<T>(
        &mut self,
        id: &str,
        context: &mut Context,
        change: impl FnOnce(&mut Session) -> T,
    ) -> T {
        let key = fold(id);
        let session = match self.by_key.get_mut(&*key) {
            Some(session) => session,
            None => {
                let id: Arc<str> = id.into();
                let key = if *key == *id { id.clone() } else { (&*key).into() };
                self.by_key.entry(key).or_insert(Box::new(Session { id, ..Session::default() }))
            }
        };
        let (rank, lock) = (session.rank(), session.lock);
        let result = change(session);
        reindex(&mut self.available, rank, session.rank(), &session.id);
        reindex(&mut self.locks, lock, session.lock, &session.id);
        if rank.is_none() && session.rank().is_some() {
            context.signal_ready(self.subqueue, WaitKey::Anyone, 1);
        }
        session.has_expired &= !session.members.is_empty();
        if session.members.is_empty() && session.lock.is_none() && session.state.is_none() {
            self.by_key.remove(&*key);
            if self.by_key.capacity() > 16 * self.by_key.len().max(16) {
                self.by_key.shrink_to(2 * self.by_key.len());
            }
        }
        result
    }
}

fn reindex<K: Ord>(
    index: &mut BTreeMap<K, Arc<str>>,
    old: Option<K>,
    new: Option<K>,
    id: &Arc<str>,
) {
    if old != new {
        let id = old.and_then(|old| index.remove(&old)).unwrap_or_else(|| id.clone());
        index.extend(new.map(|new| (new, id)));
    }
}
