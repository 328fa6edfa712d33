//! What makes two messages the same one.

use std::collections::HashSet;
use std::time::Duration;

use crate::bus::model::config::Config;
use crate::dedup::DuplicateIndex;
use crate::error::Result;
use crate::message::Message;
use crate::routing::{Key, KeySource, key_of};
use crate::time::Time;

/// An index smaller than this is not worth a timer to free.
const TRIMMED_FROM_IDS: usize = 1024;
/// The messages of a batch that are looked up together.
const GROUP: usize = 32;

/// A memory of the messages that were accepted: a fragment's own, or one for the whole entity.
pub(crate) trait Memory {
    /// Moves to `now`, and fails if the new ones among the messages would not all fit.
    fn reserve(&mut self, messages: &[Message], now: Time) -> Result<()>;
    /// When the first copy was accepted. If this is the first, it is remembered.
    fn record(&mut self, message: &Message) -> Option<Time>;
    /// The message's identity, and what `record` would say, without remembering anything.
    fn recall(&mut self, message: &Message) -> Option<(Vec<u8>, Option<Time>)>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Identity {
    Id,
    /// Two keys that share a fragment still keep both copies, so the result never depends on the
    /// hash. Keys are exact, but where they are sessions' ids they have no case.
    KeyAndId,
}

impl Identity {
    fn of(config: &Config) -> Identity {
        let is_by_key = config.fragments.is_some() && !config.settings.has_entity_wide_duplicates;
        if is_by_key { Identity::KeyAndId } else { Identity::Id }
    }
}

pub(crate) struct Duplicates {
    pub(crate) index: DuplicateIndex,
    identity: Identity,
    scratch: Vec<u8>,
}

impl Duplicates {
    pub(crate) fn new(config: &Config) -> Option<Duplicates> {
        let settings = &config.settings;
        let identity = Identity::of(config);
        let index = DuplicateIndex::new(settings.duplicate_window?);
        Some(Duplicates {
            index: index.with_max_ids(config.duplicate_ids).ok()?,
            identity,
            scratch: Vec::new(),
        })
    }

    /// The key that goes before the id, unless the id alone identifies the message.
    fn prefix(identity: Identity, message: &Message) -> Option<Key<'_>> {
        let id = message.id_bytes();
        if identity == Identity::Id || id.is_empty() {
            return None;
        }
        let key = key_of(message, true)?;
        let is_id = key.source() == KeySource::MessageId
            || key.as_bytes() == id
            || (key.source() == KeySource::SessionId && key.as_bytes().eq_ignore_ascii_case(id));
        (!is_id).then_some(key)
    }

    /// Appends an identity.
    fn join(prefix: Option<Key<'_>>, id: &[u8], joined: &mut Vec<u8>) {
        if let Some(key) = prefix {
            let start = joined.len();
            joined.extend_from_slice(key.as_bytes());
            if key.source() == KeySource::SessionId {
                joined[start..].make_ascii_lowercase();
            }
            // No UTF-8 text has this byte, so no other key and id join to the same bytes.
            joined.push(0xFF);
        }
        joined.extend_from_slice(id);
    }

    /// `None` for a message without an id, which is never a duplicate.
    fn identify<'a>(
        identity: Identity,
        message: &'a Message,
        scratch: &'a mut Vec<u8>,
    ) -> Option<&'a [u8]> {
        let id = Some(message.id_bytes()).filter(|id| !id.is_empty())?;
        let Some(key) = Duplicates::prefix(identity, message) else { return Some(id) };
        scratch.clear();
        Duplicates::join(Some(key), id, scratch);
        Some(scratch)
    }

    /// Like `record` for each in turn. Each step is done for a group of messages before the next
    /// step, so that their cache misses overlap.
    pub(crate) fn record_all(&mut self, messages: &[Message]) -> Vec<Option<Time>> {
        let mut first_seen = Vec::with_capacity(messages.len());
        for group in messages.chunks(GROUP) {
            self.scratch.clear();
            let mut bounds = [0; GROUP + 1];
            for (message, end) in group.iter().zip(&mut bounds[1..]) {
                let prefix = Duplicates::prefix(self.identity, message);
                Duplicates::join(prefix, message.id_bytes(), &mut self.scratch);
                *end = self.scratch.len();
            }
            let ids = bounds[..=group.len()].windows(2).map(|at| &self.scratch[at[0]..at[1]]);
            let mut hashes = [0; GROUP];
            ids.clone().zip(&mut hashes).for_each(|(id, hash)| *hash = self.index.hash(id));
            hashes[..group.len()].iter().for_each(|hash| self.index.touch(*hash));
            for (id, hash) in ids.zip(hashes) {
                first_seen.push(if id.is_empty() {
                    None
                } else {
                    self.index.record_hashed(id, hash)
                });
            }
        }
        first_seen
    }

    /// The live ids, and the bytes that the index holds.
    pub(crate) fn size(&mut self, now: Time) -> (usize, usize) {
        self.index.advance(now);
        (self.index.len(), self.index.heap_bytes())
    }

    /// When to start trimming, if the index has grown enough to be worth it.
    pub(crate) fn first_trim(&self) -> Time {
        if self.index.held() < TRIMMED_FROM_IDS { Time::NEVER } else { self.index.next_trim() }
    }

    /// Frees some of what has expired, and tells when to do so again.
    pub(crate) fn trim(&mut self, now: Time) -> Time {
        self.index.trim(Duration::from_nanos(now.0));
        self.index.next_trim()
    }

    pub(crate) fn identity_in(config: &Config, message: &Message) -> Option<Vec<u8>> {
        Duplicates::identify(Identity::of(config), message, &mut Vec::new()).map(<[u8]>::to_vec)
    }

    /// Identities must come back in the order of their times.
    pub(crate) fn restore(&mut self, identity: &[u8], seen: Time) {
        self.index.advance(seen);
        self.index.record(identity);
    }

    /// The identity as bytes of its own.
    pub(crate) fn identity_of(&mut self, message: &Message) -> Option<Vec<u8>> {
        Duplicates::identify(self.identity, message, &mut self.scratch).map(<[u8]>::to_vec)
    }

    pub(crate) fn reserve_for<'a>(
        &mut self,
        messages: impl Iterator<Item = &'a Message> + Clone,
        now: Time,
    ) -> Result<()> {
        self.index.advance(now);
        if self.index.has_room(messages.clone().count()) {
            return Ok(());
        }
        let mut new: HashSet<Vec<u8>> = messages.filter_map(|m| self.identity_of(m)).collect();
        new.retain(|identity| self.index.first_seen(identity).is_none());
        self.index.check_room(new.len())
    }
}

impl Memory for Duplicates {
    fn recall(&mut self, message: &Message) -> Option<(Vec<u8>, Option<Time>)> {
        let identity = self.identity_of(message)?;
        let first_seen = self.index.first_seen(&identity);
        Some((identity, first_seen))
    }

    fn reserve(&mut self, messages: &[Message], now: Time) -> Result<()> {
        self.reserve_for(messages.iter(), now)
    }

    fn record(&mut self, message: &Message) -> Option<Time> {
        self.index.record(Duplicates::identify(self.identity, message, &mut self.scratch)?)
    }
}
