//! A queue's records of format 1, in which each copy of a message had its body with it.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::blob::Blob;
use crate::bus::fragment::records::{EntryPartV1, EntryV1, SectionV1};
use crate::codec::Codec;
use crate::message::Message;
use crate::random::entropy;
use crate::store::{Change, Item, RecordKey, WriteBatch};

pub(crate) struct EntryUpgrader {
    /// By the hashes of their bytes, so that the copies of a message come to share one body.
    bodies: HashMap<u128, Arc<Blob>>,
    /// It is random, so that nobody can have made two bodies with one hash.
    seed: u64,
}

impl EntryUpgrader {
    pub(crate) fn new() -> EntryUpgrader {
        EntryUpgrader { bodies: HashMap::new(), seed: entropy() }
    }

    /// Takes a record of the queues' family. `None` means that it makes no sense.
    pub(crate) fn upgrade(
        &mut self,
        key: &[u8],
        value: &[u8],
        batch: &mut WriteBatch<'_>,
    ) -> Option<()> {
        let mut body: &[u8] = &[];
        if is_whole_entry(key)? {
            body = value;
            EntryV1::get(&mut body)?;
            let (_message, body_len) = Message::get_head(&mut body)?;
            if body.len() != body_len {
                return None;
            }
        }
        let blob = (!body.is_empty()).then(|| self.blob_of(body, batch));
        let rest = &value[..value.len() - body.len()];
        batch.push(Change::put_linked(RecordKey::from_bytes(key), blob, |out| out.extend(rest)));
        Some(())
    }

    fn blob_of(&mut self, body: &[u8], batch: &mut WriteBatch<'_>) -> &Arc<Blob> {
        self.bodies.entry(xxh3_128_with_seed(body, self.seed)).or_insert_with(|| {
            let blob = batch.new_blob();
            batch.append(&blob, Item { head: Bytes::new(), body: Bytes::copy_from_slice(body) });
            blob
        })
    }
}

fn is_whole_entry(mut key: &[u8]) -> Option<bool> {
    let (_family, _entity, _queue, _fragment) = <(u8, u64, u64, u16)>::get(&mut key)?;
    if matches!(SectionV1::get(&mut key)?, SectionV1::SessionStates | SectionV1::Cancellations) {
        return Some(false);
    }
    let _number = u64::get(&mut key)?;
    // The key of the counters ends here.
    Some(matches!(EntryPartV1::get(&mut key), Some(EntryPartV1::Whole)))
}
