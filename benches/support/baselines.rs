//! What a user would assemble without hearthbus.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Mutex;

use crossbeam_channel::{Receiver, Sender, unbounded};
use hearthbus::Bytes;

/// A map of ids, and a queue of them for expiry.
pub struct StdIndex {
    window: u64,
    seen: HashMap<String, u64>,
    order: VecDeque<(u64, String)>,
}

impl StdIndex {
    pub fn new(window: u64) -> StdIndex {
        StdIndex { window, seen: HashMap::new(), order: VecDeque::new() }
    }

    pub fn is_duplicate(&mut self, id: &str, now: u64) -> bool {
        while self.order.front().is_some_and(|(seen, _)| seen + self.window <= now) {
            let (_, old) = self.order.pop_front().unwrap();
            self.seen.remove(&old);
        }
        if self.seen.contains_key(id) {
            return true;
        }
        self.seen.insert(id.to_owned(), now);
        self.order.push_back((now, id.to_owned()));
        false
    }
}

/// Sixteen of those, each behind a mutex.
pub struct ShardedStdIndex {
    hasher: RandomState,
    shards: Vec<Mutex<StdIndex>>,
}

impl ShardedStdIndex {
    pub fn new(window: u64) -> ShardedStdIndex {
        let shards = (0..16).map(|_| Mutex::new(StdIndex::new(window))).collect();
        ShardedStdIndex { hasher: RandomState::new(), shards }
    }

    pub fn is_duplicate(&self, id: &str, now: u64) -> bool {
        self.shards[self.hasher.hash_one(id) as usize % 16].lock().unwrap().is_duplicate(id, now)
    }
}

#[derive(Clone)]
pub struct DiyMessage {
    pub id: String,
    pub body: Bytes,
}

/// Each locked message and the end of its lock, by token.
type Locks = HashMap<u64, (DiyMessage, u64)>;

/// A channel, one index behind a mutex, and a mutex-guarded map of locked messages. A batch takes
/// each mutex once.
pub struct DiyStack {
    index: Mutex<StdIndex>,
    channel: (Sender<DiyMessage>, Receiver<DiyMessage>),
    locked: Mutex<(u64, Locks)>,
}

impl DiyStack {
    pub fn new(window: u64) -> DiyStack {
        let index = Mutex::new(StdIndex::new(window));
        DiyStack { index, channel: unbounded(), locked: Mutex::default() }
    }

    pub fn send(&self, messages: impl IntoIterator<Item = DiyMessage>, now: u64) {
        let mut index = self.index.lock().unwrap();
        for message in messages {
            if !index.is_duplicate(&message.id, now) {
                self.channel.0.send(message).unwrap();
            }
        }
    }

    pub fn receive(&self, max: usize, now: u64, mut deliver: impl FnMut((u64, DiyMessage))) {
        let (token, locked) = &mut *self.locked.lock().unwrap();
        for message in self.channel.1.try_iter().take(max) {
            *token += 1;
            locked.insert(*token, (message.clone(), now + 60_000_000_000));
            deliver((*token, message));
        }
    }

    pub fn complete(&self, messages: &[(u64, DiyMessage)], now: u64) {
        let (_, locked) = &mut *self.locked.lock().unwrap();
        for (token, _) in messages {
            assert!(locked.remove(token).is_some_and(|(_, until)| until > now));
        }
    }
}
