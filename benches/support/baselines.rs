//! What a user would assemble without hearthbus.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Mutex;

use crossbeam_channel::{Receiver, Sender, unbounded};
use hearthbus::Bytes;

const SHARDS: usize = 16;
/// A minute in nanoseconds. Where time is counted in messages, no run gets that far.
const LOCK_DURATION: u64 = 60_000_000_000;

/// A map of ids, and a queue of them for expiry. Its times are in any unit that the caller likes.
pub struct StdIndex {
    window: u64,
    first_seen: HashMap<String, u64>,
    oldest_first: VecDeque<SeenId>,
}

struct SeenId {
    time: u64,
    id: String,
}

impl StdIndex {
    pub fn new(window: u64) -> StdIndex {
        StdIndex { window, first_seen: HashMap::new(), oldest_first: VecDeque::new() }
    }

    pub fn is_duplicate(&mut self, id: &str, now: u64) -> bool {
        while self.oldest_first.front().is_some_and(|oldest| oldest.time + self.window <= now) {
            let expired = self.oldest_first.pop_front().unwrap();
            self.first_seen.remove(&expired.id);
        }
        if self.first_seen.contains_key(id) {
            return true;
        }
        self.first_seen.insert(id.to_owned(), now);
        self.oldest_first.push_back(SeenId { time: now, id: id.to_owned() });
        false
    }
}

/// Several [`StdIndex`]es, each behind a mutex.
pub struct ShardedStdIndex {
    hasher: RandomState,
    shards: Vec<Mutex<StdIndex>>,
}

impl ShardedStdIndex {
    pub fn new(window: u64) -> ShardedStdIndex {
        let shards = (0..SHARDS).map(|_| Mutex::new(StdIndex::new(window))).collect();
        ShardedStdIndex { hasher: RandomState::new(), shards }
    }

    pub fn is_duplicate(&self, id: &str, now: u64) -> bool {
        let shard = &self.shards[self.hasher.hash_one(id) as usize % SHARDS];
        shard.lock().unwrap().is_duplicate(id, now)
    }
}

#[derive(Clone)]
pub struct DiyMessage {
    pub id: String,
    pub body: Bytes,
}

impl DiyMessage {
    pub fn new(id: &str, body: &Bytes) -> DiyMessage {
        DiyMessage { id: id.to_owned(), body: body.clone() }
    }
}

/// A message with what a service usually adds to one.
#[derive(Clone)]
pub struct DiyServiceMessage {
    pub bare: DiyMessage,
    pub subject: String,
    pub properties: Vec<(String, String)>,
}

/// A stack is built for one type of message, so a bare one pays nothing for the fields it lacks.
pub trait HasId: Clone {
    fn id(&self) -> &str;
}

impl HasId for DiyMessage {
    fn id(&self) -> &str {
        &self.id
    }
}

impl HasId for DiyServiceMessage {
    fn id(&self) -> &str {
        &self.bare.id
    }
}

/// A received message, and the token of its lock.
pub struct DiyDelivery<M> {
    pub token: u64,
    pub message: M,
}

struct DiyLocks<M> {
    last_token: u64,
    by_token: HashMap<u64, DiyLock<M>>,
}

struct DiyLock<M> {
    /// A real stack needs this copy to deliver the message again when the lock ends.
    _message: M,
    until: u64,
}

/// A channel, one index behind a mutex, and a mutex-guarded map of locked messages. A batch takes
/// each mutex once.
pub struct DiyStack<M> {
    index: Mutex<StdIndex>,
    sender: Sender<M>,
    receiver: Receiver<M>,
    locks: Mutex<DiyLocks<M>>,
}

impl<M: HasId> DiyStack<M> {
    pub fn new(window: u64) -> DiyStack<M> {
        let index = Mutex::new(StdIndex::new(window));
        let (sender, receiver) = unbounded();
        let locks = Mutex::new(DiyLocks { last_token: 0, by_token: HashMap::new() });
        DiyStack { index, sender, receiver, locks }
    }

    pub fn send(&self, messages: impl IntoIterator<Item = M>, now: u64) {
        let mut index = self.index.lock().unwrap();
        for message in messages {
            if !index.is_duplicate(message.id(), now) {
                self.sender.send(message).unwrap();
            }
        }
    }

    pub fn receive(&self, max: usize, now: u64, mut deliver: impl FnMut(DiyDelivery<M>)) {
        let mut locks = self.locks.lock().unwrap();
        for message in self.receiver.try_iter().take(max) {
            locks.last_token += 1;
            let token = locks.last_token;
            let lock = DiyLock { _message: message.clone(), until: now + LOCK_DURATION };
            locks.by_token.insert(token, lock);
            deliver(DiyDelivery { token, message });
        }
    }

    pub fn complete(&self, deliveries: &[DiyDelivery<M>], now: u64) {
        let mut locks = self.locks.lock().unwrap();
        for delivery in deliveries {
            assert!(locks.by_token.remove(&delivery.token).is_some_and(|lock| lock.until > now));
        }
    }
}
