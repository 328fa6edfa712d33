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

/// A received message, and the token of its lock.
pub struct DiyDelivery {
    pub token: u64,
    pub message: DiyMessage,
}

#[derive(Default)]
struct DiyLocks {
    last_token: u64,
    by_token: HashMap<u64, DiyLock>,
}

struct DiyLock {
    /// A real stack needs this copy to deliver the message again when the lock ends.
    _message: DiyMessage,
    until: u64,
}

/// A channel, one index behind a mutex, and a mutex-guarded map of locked messages. A batch takes
/// each mutex once.
pub struct DiyStack {
    index: Mutex<StdIndex>,
    sender: Sender<DiyMessage>,
    receiver: Receiver<DiyMessage>,
    locks: Mutex<DiyLocks>,
}

impl DiyStack {
    pub fn new(window: u64) -> DiyStack {
        let index = Mutex::new(StdIndex::new(window));
        let (sender, receiver) = unbounded();
        DiyStack { index, sender, receiver, locks: Mutex::default() }
    }

    pub fn send(&self, messages: impl IntoIterator<Item = DiyMessage>, now: u64) {
        let mut index = self.index.lock().unwrap();
        for message in messages {
            if !index.is_duplicate(&message.id, now) {
                self.sender.send(message).unwrap();
            }
        }
    }

    pub fn receive(&self, max: usize, now: u64, mut deliver: impl FnMut(DiyDelivery)) {
        let mut locks = self.locks.lock().unwrap();
        for message in self.receiver.try_iter().take(max) {
            locks.last_token += 1;
            let token = locks.last_token;
            let lock = DiyLock { _message: message.clone(), until: now + LOCK_DURATION };
            locks.by_token.insert(token, lock);
            deliver(DiyDelivery { token, message });
        }
    }

    pub fn complete(&self, deliveries: &[DiyDelivery], now: u64) {
        let mut locks = self.locks.lock().unwrap();
        for delivery in deliveries {
            assert!(locks.by_token.remove(&delivery.token).is_some_and(|lock| lock.until > now));
        }
    }
}
