//! Duplicate detection across all of an entity's fragments.

use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use crate::bus::fragment::{DuplicateMemory, Duplicates, EntityWideMemory};
use crate::bus::model::config::Config;
use crate::bus::model::snapshot::IndexSize;
use crate::error::Result;
use crate::message::Message;
use crate::routing::fragment_of_bytes;
use crate::time::Time;

/// Duplicate indexes among which a message's id alone chooses. There is one for each fragment.
pub(super) struct Shards {
    indexes: Box<[Mutex<Duplicates>]>,
}

impl Shards {
    /// `None` unless the entity detects duplicates entity-wide.
    pub(super) fn new(config: &Config) -> Option<Shards> {
        if !config.settings.has_entity_wide_duplicates {
            return None;
        }
        let new_shard = |_| Mutex::new(empty_shard(config));
        Some(Shards { indexes: (0..config.fragments.unwrap_or(1)).map(new_shard).collect() })
    }

    /// Locks the messages' shards in ascending order, so that two senders cannot deadlock.
    pub(super) fn lock(&self, messages: &[Message]) -> LockedShards<'_> {
        let count = self.indexes.len();
        let mut wanted: Vec<usize> =
            messages.iter().map(|message| shard_of(message, count)).collect();
        wanted.sort_unstable();
        wanted.dedup();
        let lock = |position: usize| LockedShard { position, ids: self.indexes[position].lock() };
        LockedShards { count, locked: wanted.into_iter().map(lock).collect() }
    }

    /// Locks the shard that holds an id.
    #[cfg(feature = "durable")]
    pub(super) fn lock_for_id(&self, id: &[u8]) -> MutexGuard<'_, Duplicates> {
        self.indexes[fragment_of_bytes(id, self.indexes.len())].lock()
    }

    /// Frees some of what has expired, and tells when to do so again.
    pub(super) fn trim(&self, now: Time) -> Time {
        earliest(self.indexes.iter().map(|shard| shard.lock().trim(now)))
    }

    pub(super) fn size(&self, position: usize, now: Time) -> IndexSize {
        self.indexes[position].lock().size(now)
    }

    /// When the first full shard will have room.
    pub(super) fn full_until(&self) -> Time {
        earliest(self.indexes.iter().map(|shard| shard.lock().full_until()))
    }

    pub(super) fn set_window(&self, window: Duration, now: Time) {
        for shard in &self.indexes {
            shard.lock().set_window(window, now);
        }
    }

    pub(super) fn clear(&self, config: &Config) {
        for shard in &self.indexes {
            // Freeing the ids may take long, so they are dropped only after the lock.
            let _ids = std::mem::replace(&mut *shard.lock(), empty_shard(config));
        }
    }
}

fn empty_shard(config: &Config) -> Duplicates {
    Duplicates::new(config).expect("entity-wide detection has a window")
}

fn shard_of(message: &Message, count: usize) -> usize {
    fragment_of_bytes(message.id_bytes(), count)
}

fn earliest(times: impl Iterator<Item = Time>) -> Time {
    times.min().unwrap_or(Time::NEVER)
}

/// The shards of one batch's messages.
pub(super) struct LockedShards<'a> {
    /// How many shards the entity has.
    count: usize,
    /// In order of position.
    locked: Vec<LockedShard<'a>>,
}

struct LockedShard<'a> {
    position: usize,
    ids: MutexGuard<'a, Duplicates>,
}

impl LockedShards<'_> {
    pub(super) fn first_trim(&self) -> Time {
        earliest(self.locked.iter().map(|shard| shard.ids.first_trim()))
    }

    fn shard_for(&mut self, message: &Message) -> &mut Duplicates {
        let wanted = shard_of(message, self.count);
        let found = self.locked.binary_search_by_key(&wanted, |shard| shard.position);
        &mut self.locked[found.expect("the shard of each of a batch's messages is locked")].ids
    }
}

/// The shards as a fragment sees them.
pub(super) fn as_memory<'a, 'b>(
    shards: &'a mut Option<LockedShards<'b>>,
) -> EntityWideMemory<'a, 'b> {
    shards.as_mut().map(|shards| shards as &mut dyn DuplicateMemory)
}

impl DuplicateMemory for LockedShards<'_> {
    fn recall(&mut self, message: &Message) -> Option<(Vec<u8>, Option<Time>)> {
        self.shard_for(message).recall(message)
    }

    fn reserve(&mut self, messages: &[Message], now: Time) -> Result<()> {
        for LockedShard { position, ids } in &mut self.locked {
            ids.index.advance(now);
            // A shard with room for the whole batch need not know which messages are its own.
            if !ids.index.has_room(messages.len()) {
                let belongs = |message: &&Message| shard_of(message, self.count) == *position;
                ids.reserve_for(messages.iter().filter(belongs), now)?;
            }
        }
        Ok(())
    }

    fn record(&mut self, message: &Message) -> Option<Time> {
        self.shard_for(message).record(message)
    }
}
