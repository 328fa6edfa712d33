//! Duplicate detection: a [`DuplicateIndex`] of the identities of accepted messages.

mod identity;

use std::collections::HashSet;
use std::time::Duration;

pub(super) use identity::IdentityRule;

use crate::bus::model::config::Config;
use crate::bus::model::snapshot::IndexSize;
use crate::dedup::DuplicateIndex;
use crate::error::Result;
use crate::message::Message;
use crate::time::Time;

/// An index with fewer ids than this is not worth a timer to free.
const MIN_IDS_TO_TRIM: usize = 1024;
/// The messages of a batch that are looked up together.
const GROUP_SIZE: usize = 32;

/// A memory of the messages that were accepted: by one fragment, or by the whole entity.
pub(crate) trait DuplicateMemory {
    /// Moves to `now`, and fails if the new ones among the messages would not all fit.
    fn reserve(&mut self, messages: &[Message], now: Time) -> Result<()>;

    /// When the message's first copy was accepted. If this is the first, it is remembered.
    fn record(&mut self, message: &Message) -> Option<Time>;

    /// The message's identity and what `record` would say, without remembering anything. `None`
    /// for a message without an id.
    fn recall(&mut self, message: &Message) -> Option<(Vec<u8>, Option<Time>)>;
}

/// The memory that all of an entity's fragments share, if the entity has one. The shell locks it
/// and lends it to a fragment, which then has no memory of its own.
pub(crate) type EntityWideMemory<'a, 'b> = Option<&'a mut (dyn DuplicateMemory + 'b)>;

pub(crate) struct Duplicates {
    pub(crate) index: DuplicateIndex,
    rule: IdentityRule,
    /// Where identities are built, so that no message needs an allocation.
    scratch: Vec<u8>,
}

/// One message of a group: where its identity is in the scratch space, and that identity's hash.
#[derive(Clone, Copy, Default)]
struct Lookup {
    start: usize,
    end: usize,
    hash: u64,
}

impl Duplicates {
    /// `None` if the entity detects no duplicates.
    pub(crate) fn new(config: &Config) -> Option<Duplicates> {
        let index = DuplicateIndex::new(config.settings.duplicate_window?)
            .with_max_ids(config.duplicate_ids)
            .expect("the namespace's builder has checked the limit");
        Some(Duplicates { index, rule: IdentityRule::of(config), scratch: Vec::new() })
    }

    /// Like `reserve`, for some of a batch's messages.
    #[inline(always)]
    pub(crate) fn reserve_for<'a>(
        &mut self,
        messages: impl Iterator<Item = &'a Message> + Clone,
        now: Time,
    ) -> Result<()> {
        self.index.advance(now);
        if self.index.has_room(messages.clone().count()) {
            return Ok(());
        }
        self.check_room_for_new(messages)
    }

    /// The index is nearly full, but duplicates take no room.
    fn check_room_for_new<'a>(
        &mut self,
        messages: impl Iterator<Item = &'a Message>,
    ) -> Result<()> {
        let mut new_identities = HashSet::new();
        for message in messages {
            if let Some((identity, None)) = self.recall(message) {
                new_identities.insert(identity);
            }
        }
        self.index.check_room(new_identities.len())
    }

    /// Like `record` for each message in turn.
    pub(super) fn record_all(&mut self, messages: &[Message]) -> Vec<Option<Time>> {
        let mut first_seen = Vec::with_capacity(messages.len());
        for group in messages.chunks(GROUP_SIZE) {
            self.record_group(group, &mut first_seen);
        }
        first_seen
    }

    /// Each step is done for the whole group before the next, so that the cache misses overlap.
    fn record_group(&mut self, group: &[Message], first_seen: &mut Vec<Option<Time>>) {
        let lookups = &mut [Lookup::default(); GROUP_SIZE][..group.len()];
        self.scratch.clear();
        for (message, lookup) in group.iter().zip(lookups.iter_mut()) {
            lookup.start = self.scratch.len();
            self.rule.append_identity(message, &mut self.scratch);
            lookup.end = self.scratch.len();
        }
        for lookup in lookups.iter_mut() {
            lookup.hash = self.index.hash(&self.scratch[lookup.start..lookup.end]);
        }
        for lookup in lookups.iter() {
            self.index.touch(lookup.hash);
        }
        for lookup in lookups.iter() {
            let identity = &self.scratch[lookup.start..lookup.end];
            if identity.is_empty() {
                first_seen.push(None);
            } else {
                first_seen.push(self.index.record_hashed(identity, lookup.hash));
            }
        }
    }

    pub(crate) fn set_window(&mut self, window: Duration, now: Time) {
        self.index.set_window(window, Duration::from_nanos(now.0));
    }

    pub(crate) fn size(&mut self, now: Time) -> IndexSize {
        self.index.advance(now);
        IndexSize { live_ids: self.index.len(), heap_bytes: self.index.heap_bytes() }
    }

    /// When an index that is at its limit next has room. Never, for one that is not.
    pub(crate) fn full_until(&self) -> Time {
        self.index.full_until()
    }

    /// When to start trimming. Never, until the index has grown enough to be worth it.
    pub(crate) fn first_trim(&self) -> Time {
        if self.index.held() < MIN_IDS_TO_TRIM { Time::NEVER } else { self.index.next_trim() }
    }

    /// Frees some of what has expired, and tells when to do so again.
    pub(crate) fn trim(&mut self, now: Time) -> Time {
        self.index.trim(Duration::from_nanos(now.0));
        self.index.next_trim()
    }
}

impl DuplicateMemory for Duplicates {
    #[inline]
    fn reserve(&mut self, messages: &[Message], now: Time) -> Result<()> {
        self.reserve_for(messages.iter(), now)
    }

    #[inline(always)]
    fn record(&mut self, message: &Message) -> Option<Time> {
        let identity = self.rule.identify(message, &mut self.scratch)?;
        self.index.record(identity)
    }

    fn recall(&mut self, message: &Message) -> Option<(Vec<u8>, Option<Time>)> {
        let identity = self.rule.identify(message, &mut self.scratch)?;
        Some((identity.to_vec(), self.index.first_seen(identity)))
    }
}
