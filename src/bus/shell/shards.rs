//! Duplicate detection across all of an entity's fragments.

use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use crate::bus::fragment::{Duplicates, Memory, Shared};
use crate::bus::model::config::Config;
use crate::error::Result;
use crate::message::Message;
use crate::routing::fragment_of_bytes;
use crate::time::Time;

/// Duplicate indexes chosen by message id alone.
pub(super) struct Shards(Box<[Mutex<Duplicates>]>);

impl Shards {
    pub(super) fn new(config: &Config) -> Option<Shards> {
        let count = config.fragments.unwrap_or(1);
        let shards = (0..count).map(|_| Duplicates::new(config).map(Mutex::new));
        config.settings.has_entity_wide_duplicates.then(|| shards.collect()).flatten().map(Shards)
    }

    /// Locks the messages' shards in ascending order, so that two senders cannot deadlock.
    pub(super) fn lock(&self, messages: &[Message]) -> LockedShards<'_> {
        let count = self.0.len();
        let mut wanted: Vec<usize> =
            messages.iter().map(|message| shard_of(message, count)).collect();
        wanted.sort_unstable();
        wanted.dedup();
        LockedShards {
            count,
            guards: wanted.into_iter().map(|at| (at, self.0[at].lock())).collect(),
        }
    }

    /// Frees some of what has expired, and tells when to do so again.
    pub(super) fn trim(&self, now: Time) -> Time {
        self.0.iter().map(|shard| shard.lock().trim(now)).min().unwrap_or(Time::NEVER)
    }

    pub(super) fn size(&self, index: usize, now: Time) -> (usize, usize) {
        self.0[index].lock().size(now)
    }

    pub(super) fn restore(&self, id: &[u8], seen: Time) {
        self.0[fragment_of_bytes(id, self.0.len())].lock().restore(id, seen);
    }

    pub(super) fn full_until(&self) -> Time {
        self.0.iter().map(|shard| shard.lock().index.full_until()).min().unwrap_or(Time::NEVER)
    }

    pub(super) fn set_window(&self, window: Duration, now: Time) {
        for shard in &self.0 {
            shard.lock().index.set_window(window, Duration::from_nanos(now.0));
        }
    }
}

fn shard_of(message: &Message, count: usize) -> usize {
    fragment_of_bytes(message.id_bytes(), count)
}

pub(crate) struct LockedShards<'a> {
    count: usize,
    guards: Vec<(usize, MutexGuard<'a, Duplicates>)>,
}

impl LockedShards<'_> {
    pub(super) fn first_trim(&self) -> Time {
        self.guards.iter().map(|(_, shard)| shard.first_trim()).min().unwrap_or(Time::NEVER)
    }

    fn shard(&mut self, message: &Message) -> Option<&mut Duplicates> {
        let wanted = shard_of(message, self.count);
        let position = self.guards.binary_search_by_key(&wanted, |(at, _)| *at).ok()?;
        Some(&mut self.guards[position].1)
    }
}

pub(crate) fn shared<'a, 'b>(shards: &'a mut Option<LockedShards<'b>>) -> Shared<'a, 'b> {
    shards.as_mut().map(|shards| shards as &mut dyn Memory)
}

impl Memory for LockedShards<'_> {
    fn recall(&mut self, message: &Message) -> Option<(Vec<u8>, Option<Time>)> {
        self.shard(message)?.recall(message)
    }

    fn reserve(&mut self, messages: &[Message], now: Time) -> Result<()> {
        let count = self.count;
        self.guards.iter_mut().try_for_each(|(at, shard)| {
            shard.index.advance(now);
            if shard.index.has_room(messages.len()) {
                return Ok(());
            }
            shard
                .reserve_for(messages.iter().filter(|message| shard_of(message, count) == *at), now)
        })
    }

    fn record(&mut self, message: &Message) -> Option<Time> {
        self.shard(message)?.record(message)
    }
}
