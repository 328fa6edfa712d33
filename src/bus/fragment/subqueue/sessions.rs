//! The sessions of one subqueue, indexed to find the next free session and the next lock to end.
//!
//! The rules of accepting and losing a session are in `queue/session_locks.rs`.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use bytes::Bytes;

use crate::bus::fragment::context::Context;
use crate::bus::model::address::SubQueueId;
use crate::collections::range_set::RangeSet;
use crate::name::fold;
use crate::time::Time;
use crate::wait_key::WaitKey;

/// The capacity of the map of sessions that is not worth giving back.
const SMALL_CAPACITY: usize = 256;

/// Locks are ordered by their ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SessionLock {
    pub(crate) until: Time,
    /// The same as in the holder's lease.
    pub(crate) serial: u64,
}

/// What a session's holder has stored with it.
pub(crate) struct SessionState {
    pub(crate) bytes: Bytes,
    pub(crate) set_at: Time,
}

impl SessionState {
    /// The bytes that the state counts for in its entity's size.
    pub(super) fn charge(&self) -> u64 {
        self.bytes.len() as u64
    }
}

/// A session exists while it has messages, a state or a lock.
#[derive(Default)]
pub(crate) struct MessageSession {
    /// The id as it was first written.
    pub(crate) id: Arc<str>,
    /// Every message but the scheduled ones, from when it enters the subqueue until it leaves.
    pub(crate) members: RangeSet,
    pub(super) ready: RangeSet,
    pub(crate) locked: RangeSet,
    pub(crate) lock: Option<SessionLock>,
    pub(crate) state: Option<SessionState>,
    /// One of its messages expired while nobody held the session.
    pub(crate) has_expired: bool,
}

impl MessageSession {
    /// The number of its first ready message, if a receiver could accept the session now. Free
    /// sessions are handed out in this order.
    pub(super) fn rank(&self) -> Option<u64> {
        if self.lock.is_some() { None } else { self.ready.first() }
    }

    pub(super) fn is_unused(&self) -> bool {
        self.members.is_empty() && self.lock.is_none() && self.state.is_none()
    }
}

/// A session that a receiver could accept now.
pub(crate) struct FreeSession {
    pub(crate) id: Arc<str>,
    /// The number of its first ready message.
    pub(crate) first_number: u64,
}

pub(crate) struct SessionIndex {
    subqueue: SubQueueId,
    /// Ids ignore case, so the keys are folded.
    by_id: HashMap<Arc<str>, Box<MessageSession>>,
    /// The id of each session that has a rank.
    pub(super) by_rank: BTreeMap<u64, Arc<str>>,
    /// The id of each session that has a lock.
    pub(super) by_lock: BTreeMap<SessionLock, Arc<str>>,
}

impl SessionIndex {
    pub(super) fn new(subqueue: SubQueueId) -> SessionIndex {
        SessionIndex {
            subqueue,
            by_id: HashMap::new(),
            by_rank: BTreeMap::new(),
            by_lock: BTreeMap::new(),
        }
    }

    pub(crate) fn get(&self, id: &str) -> Option<&MessageSession> {
        self.by_id.get(&*fold(id)).map(Box::as_ref)
    }

    /// The sessions, in no particular order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &MessageSession> {
        self.by_id.values().map(Box::as_ref)
    }

    /// The free session with the oldest ready message.
    pub(crate) fn first_free(&self) -> Option<FreeSession> {
        let (&first_number, id) = self.by_rank.first_key_value()?;
        Some(FreeSession { id: id.clone(), first_number })
    }

    /// The first lock to end, and its session's id.
    pub(super) fn first_lock_to_end(&self) -> Option<(&SessionLock, &Arc<str>)> {
        self.by_lock.first_key_value()
    }

    /// Adds a ready message to a session, and wakes the session's holder.
    pub(super) fn make_ready(&mut self, id: &str, number: u64, context: &mut Context) {
        let lock = self.edit(id, context, |session| {
            session.ready.insert(number);
            session.lock
        });
        if let Some(lock) = lock {
            context.effects.signal_ready(self.subqueue, WaitKey::SessionHolder(lock.serial), 1);
        }
    }

    /// The only way to change a session, so that the indexes cannot drift from it. It creates a
    /// session that is missing, and removes one that is left unused.
    pub(super) fn edit<T>(
        &mut self,
        id: &str,
        context: &mut Context,
        edit: impl FnOnce(&mut MessageSession) -> T,
    ) -> T {
        let folded_id = fold(id);
        let session = match self.by_id.get_mut(&*folded_id) {
            Some(session) => session,
            None => create(&mut self.by_id, id, &folded_id),
        };
        let old_rank = session.rank();
        let old_lock = session.lock;

        let result = edit(session);

        let new_rank = session.rank();
        reindex(&mut self.by_rank, old_rank, new_rank, &session.id);
        reindex(&mut self.by_lock, old_lock, session.lock, &session.id);
        if old_rank.is_none() && new_rank.is_some() {
            context.effects.signal_ready(self.subqueue, WaitKey::Anyone, 1);
        }
        if session.members.is_empty() {
            session.has_expired = false;
        }
        if session.is_unused() {
            self.remove(&folded_id);
        }
        result
    }

    fn remove(&mut self, folded_id: &str) {
        self.by_id.remove(folded_id);
        if self.by_id.capacity() > SMALL_CAPACITY.max(16 * self.by_id.len()) {
            self.by_id.shrink_to(2 * self.by_id.len());
        }
    }
}

fn create<'a>(
    by_id: &'a mut HashMap<Arc<str>, Box<MessageSession>>,
    id: &str,
    folded_id: &str,
) -> &'a mut MessageSession {
    let id: Arc<str> = id.into();
    // An id without capitals shares its allocation with its key.
    let key = if *id == *folded_id { id.clone() } else { folded_id.into() };
    by_id.entry(key).or_insert(Box::new(MessageSession { id, ..MessageSession::default() }))
}

/// Moves a session's id from one key of an index to another. `None` stands for not being in it.
fn reindex<K: Ord>(
    index: &mut BTreeMap<K, Arc<str>>,
    old_key: Option<K>,
    new_key: Option<K>,
    id: &Arc<str>,
) {
    if old_key == new_key {
        return;
    }
    let removed_id = old_key.and_then(|key| index.remove(&key));
    if let Some(key) = new_key {
        index.insert(key, removed_id.unwrap_or_else(|| id.clone()));
    }
}
