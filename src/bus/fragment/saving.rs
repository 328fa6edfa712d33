//! Saving a fragment: from the journal's notes to changes of records.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::Fragment;
use super::duplicates::IdentityRule;
use super::journal::Dirty;
use super::queue::QueueState;
use super::queues::TOP_LEVEL_SLOT;
use super::records::{
    AcceptedIdsV1, CountersV1, EntryPartV1, EntryV1, QueueKeys, SessionStateV1, StandingV1,
    accepted_ids_key, ids_key,
};
use crate::blob::{Blob, Content};
use crate::bus::model::address::SubQueueId;
use crate::bus::model::config::Config;
use crate::codec::{Added, Codec};
use crate::message::{BodyContent, Message};
use crate::store::{Change, Held, Item, WriteBatch};
use crate::time::Time;

/// How often a fragment that accepts ids deletes the expired ones from the disk.
const PURGE_INTERVAL: Duration = Duration::from_secs(1);

const SAVED_IN_TIME: &str = "the journal is saved before a subscription can be removed";

impl Config {
    /// Deletes the ids that have expired by `now`, if any can have.
    pub(crate) fn purge_ids(&self, now: Time) -> Option<Change> {
        let last_expired = now.checked_minus(self.settings.duplicate_window?)?;
        Some(Change::DeleteRange(ids_key(self), ids_key(self).and(last_expired).end()))
    }
}

impl Fragment {
    /// Writes all that has changed since the last time.
    pub(crate) fn save_into(&mut self, batch: &mut WriteBatch<'_>) {
        for (blob, content) in self.context.effects.journal.take_new_bodies() {
            save_body(blob, content, batch);
        }
        let mut changes = Vec::new();
        let mut identities = Vec::new();
        let mut scratch = Vec::new();
        for dirty in self.context.effects.journal.take() {
            match dirty {
                Dirty::Entry { subqueue, number } => {
                    self.save_entry(subqueue, number, &mut changes);
                    if subqueue.slot != TOP_LEVEL_SLOT {
                        self.save_counters(subqueue.slot, &mut changes);
                    }
                }
                Dirty::Standing { subqueue, number } => {
                    self.save_standing(subqueue, number, &mut changes);
                }
                Dirty::SessionState { slot, id } => {
                    self.save_session_state(slot, &id, &mut changes)
                }
                Dirty::Cancellation { number } => self.save_cancellation(number, &mut changes),
                Dirty::Cleared => self.save_clearing(&mut changes),
                Dirty::Id(message) => identities.extend(self.identity_of(&message, &mut scratch)),
            }
        }
        // These can move with no entry to show for it, as when no subscription takes a message.
        self.save_counters(TOP_LEVEL_SLOT, &mut changes);
        if !identities.is_empty() {
            self.save_identities(identities, batch.next_serial(), &mut changes);
        }
        batch.extend(changes);
    }

    fn save_entry(&self, subqueue: SubQueueId, number: u64, changes: &mut Vec<Change>) {
        let queue = self.queues.get(subqueue.slot).expect(SAVED_IN_TIME);
        // An entry that is gone again has a later note, which deletes its records.
        if let Some(entry) = queue.entry(subqueue.kind, number) {
            let key = self.keys_of(queue).entry(subqueue.kind, number, EntryPartV1::Whole);
            let body = entry.message.stored_body().map(|body| &body.blob);
            debug_assert!(
                body.is_some() || entry.message.body_len() == 0,
                "a body was not adopted"
            );
            changes.push(Change::put_linked(key, body, |value| {
                EntryV1::from(entry).put(value);
                entry.message.put_head(value);
            }));
        }
    }

    fn save_standing(&self, subqueue: SubQueueId, number: u64, changes: &mut Vec<Change>) {
        let queue = self.queues.get(subqueue.slot).expect(SAVED_IN_TIME);
        let key_of = |part| self.keys_of(queue).entry(subqueue.kind, number, part);
        match queue.entry(subqueue.kind, number) {
            Some(entry) => {
                changes.push(Change::put(key_of(EntryPartV1::Standing), &StandingV1::from(entry)));
            }
            None => {
                changes.push(Change::Delete(key_of(EntryPartV1::Whole)));
                changes.push(Change::Delete(key_of(EntryPartV1::Standing)));
            }
        }
    }

    fn save_session_state(&self, slot: u32, id: &str, changes: &mut Vec<Change>) {
        let queue = self.queues.get(slot).expect(SAVED_IN_TIME);
        let key = self.keys_of(queue).session_state(id);
        if let Some(session) = queue.session(id)
            && let Some(state) = &session.state
        {
            let id = session.id.to_string();
            let record = SessionStateV1 { id, bytes: state.bytes.clone(), set_at: state.set_at };
            changes.push(Change::put(key, &record));
        } else {
            changes.push(Change::Delete(key));
        }
    }

    fn save_cancellation(&self, number: u64, changes: &mut Vec<Change>) {
        let queue = &self.queues.top_level;
        let key = self.keys_of(queue).cancellation(number);
        if queue.cancelled.contains(&number) {
            changes.push(Change::put(key, &true));
        } else {
            changes.push(Change::Delete(key));
        }
    }

    /// Deletes all of each queue's records but its counters, so that no number is given out again.
    fn save_clearing(&self, changes: &mut Vec<Change>) {
        for queue in self.queues.iter() {
            changes.push(Change::delete_prefix(self.keys_of(queue).prefix()));
            changes.push(Change::put(self.keys_of(queue).counters(), &queue.saved_counters));
        }
    }

    /// Saves a queue's counters, if they have moved.
    fn save_counters(&mut self, slot: u32, changes: &mut Vec<Change>) {
        let queue = self.queues.get(slot).expect(SAVED_IN_TIME);
        let counters =
            CountersV1 { next_number: queue.next_number, next_transfer: self.next_transfer };
        if counters != queue.saved_counters {
            changes.push(Change::put(self.keys_of(queue).counters(), &counters));
            self.queues.get_mut(slot).expect(SAVED_IN_TIME).saved_counters = counters;
        }
    }

    /// Saves the identities that were accepted now, and from time to time deletes expired ones.
    fn save_identities(&mut self, identities: Vec<Bytes>, serial: u64, changes: &mut Vec<Change>) {
        let now = self.context.now;
        let key = accepted_ids_key(self.config(), now, serial, self.index_in_keys());
        changes.push(Change::put(key, &AcceptedIdsV1 { ids: identities, is_copied: Added(false) }));
        if now.since(self.ids_purged_at) >= PURGE_INTERVAL {
            changes.extend(self.config().purge_ids(now));
            self.ids_purged_at = now;
        }
    }

    /// `None` for a message that was sent without an id.
    fn identity_of(&self, message: &Message, scratch: &mut Vec<u8>) -> Option<Bytes> {
        let rule = IdentityRule::of(self.config());
        rule.identify(message, scratch).map(Bytes::copy_from_slice)
    }

    fn keys_of(&self, queue: &QueueState) -> QueueKeys {
        QueueKeys::new(self.config(), &queue.config, self.index_in_keys())
    }

    fn index_in_keys(&self) -> u16 {
        self.context.fragment_index().unwrap_or(0) as u16
    }
}

fn save_body(blob: Arc<Blob>, content: Content, batch: &mut WriteBatch<'_>) {
    let BodyContent::Intact(body) = BodyContent::of(&content) else {
        unreachable!("only a body that was read from the disk can be damaged")
    };
    let bytes = body.len();
    blob.set_id(batch.next_serial());
    batch.append(&blob, Item { head: Bytes::new(), body });
    batch.hold(Held { blob, content, bytes });
}
