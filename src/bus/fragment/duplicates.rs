//! What makes two messages the same one.

use std::collections::HashSet;
use std::time::Duration;

use crate::bus::config::Config;
use crate::dedup::DuplicateIndex;
use crate::error::Result;
use crate::message::Message;
use crate::routing::{KeySource, key_of};
use crate::time::Time;

/// An index smaller than this is not worth a timer to free.
const TRIMMED_FROM_IDS: usize = 1024;

/// A memory of the messages that were accepted: a fragment's own, or one for the whole entity.
pub(crate) trait Memory {
    /// Moves to `now`, and fails if the new ones among the messages would not all fit.
    fn reserve(&mut self, messages: &[Message], now: Time) -> Result<()>;
    /// When the first copy was accepted. If this is the first, it is remembered.
    fn record(&mut self, message: &Message) -> Option<Time>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Identity {
    Id,
    /// Two keys that share a fragment still keep both copies, so the result never depends on the
    /// hash. Keys are exact, but where they are sessions' ids they have no case.
    KeyAndId,
}

pub(crate) struct Duplicates {
    pub(crate) index: DuplicateIndex,
    identity: Identity,
    scratch: Vec<u8>,
}

impl Duplicates {
    pub(crate) fn new(config: &Config) -> Option<Duplicates> {
        let settings = &config.settings;
        let identity = if config.fragments.is_some() && !settings.has_entity_wide_duplicates {
            Identity::KeyAndId
        } else {
            Identity::Id
        };
        let index = DuplicateIndex::new(settings.duplicate_window?);
        Some(Duplicates {
            index: index.with_max_ids(config.duplicate_ids).ok()?,
            identity,
            scratch: Vec::new(),
        })
    }

    /// `None` for a message without an id, which is never a duplicate.
    #[inline(always)]
    fn identify<'a>(
        identity: Identity,
        message: &'a Message,
        scratch: &'a mut Vec<u8>,
    ) -> Option<&'a [u8]> {
        let id = Some(message.id_bytes()).filter(|id| !id.is_empty())?;
        if identity == Identity::Id {
            return Some(id);
        }
        let key = key_of(message, true)?;
        let is_session = key.source() == KeySource::SessionId;
        if key.source() == KeySource::MessageId
            || key.as_bytes() == id
            || (is_session && key.as_bytes().eq_ignore_ascii_case(id))
        {
            return Some(id);
        }
        scratch.clear();
        scratch.extend_from_slice(key.as_bytes());
        if is_session {
            scratch.make_ascii_lowercase();
        }
        // No UTF-8 text has this byte, so no other key and id join to the same bytes.
        scratch.push(0xFF);
        scratch.extend_from_slice(id);
        Some(scratch)
    }

    /// When to start trimming, if the index has grown enough to be worth it.
    #[inline(always)]
    pub(crate) fn first_trim(&self) -> Time {
        if self.index.held() < TRIMMED_FROM_IDS { Time::NEVER } else { self.index.next_trim() }
    }

    /// Frees some of what has expired, and tells when to do so again.
    pub(crate) fn trim(&mut self, now: Time) -> Time {
        self.index.trim(Duration::from_nanos(now.0));
        self.index.next_trim()
    }

    /// The identity as bytes of its own.
    pub(crate) fn identity_of(&mut self, message: &Message) -> Option<Vec<u8>> {
        Duplicates::identify(self.identity, message, &mut self.scratch).map(<[u8]>::to_vec)
    }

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
        let mut new: HashSet<Vec<u8>> = messages.filter_map(|m| self.identity_of(m)).collect();
        new.retain(|identity| self.index.first_seen(identity).is_none());
        self.index.check_room(new.len())
    }
}

impl Memory for Duplicates {
    #[inline(always)]
    fn reserve(&mut self, messages: &[Message], now: Time) -> Result<()> {
        self.reserve_for(messages.iter(), now)
    }

    #[inline(always)]
    fn record(&mut self, message: &Message) -> Option<Time> {
        self.index.record(Duplicates::identify(self.identity, message, &mut self.scratch)?)
    }
}
