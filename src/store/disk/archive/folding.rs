//! What a generation of changes comes to. A message that was sent and completed within one leaves
//! nothing to store.

use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;
use std::sync::Arc;

use crate::blob::{Blob, Content};
use crate::store::{Change, Item, RecordKey};

pub(super) struct Folded {
    /// They are deleted before any record is edited.
    pub(super) ranges: Vec<Range<RecordKey>>,
    /// The last change to each key, in the order of the keys.
    pub(super) records: Vec<RecordChange>,
    /// By the blobs' ids, which is about the order in which they will be read.
    pub(super) growths: BTreeMap<u64, Growth>,
}

pub(super) struct RecordChange {
    pub(super) key: RecordKey,
    /// `None` deletes the record.
    pub(super) record: Option<Record>,
    /// Its place among the generation's changes.
    position: usize,
}

struct RangeDeletion {
    keys: Range<RecordKey>,
    position: usize,
}

pub(super) struct Record {
    pub(super) value: Vec<u8>,
    pub(super) link: Option<Arc<Blob>>,
}

/// What was added to one blob.
pub(super) struct Growth {
    pub(super) blob: Arc<Blob>,
    pub(super) items: Vec<Item>,
    /// The content and its size, if the blob is finished.
    pub(super) content: Option<(Content, usize)>,
}

impl Folded {
    pub(super) fn of(changes: Vec<Change>) -> Folded {
        let mut records = Vec::new();
        let mut deletions = Vec::new();
        let mut growths = BTreeMap::new();
        for (position, change) in changes.into_iter().enumerate() {
            match change {
                Change::Put { key, value, link } => {
                    let record = Some(Record { value, link });
                    records.push(RecordChange { key, record, position });
                }
                Change::Delete(key) => records.push(RecordChange { key, record: None, position }),
                Change::DeleteRange(from, to) => {
                    deletions.push(RangeDeletion { keys: from..to, position });
                }
                Change::Append(blob, item) => growth_of(blob, &mut growths).items.push(item),
                Change::Hold(held) => {
                    growth_of(held.blob, &mut growths).content = Some((held.content, held.bytes));
                }
            }
        }
        keep_last_of_each_key(&mut records);
        drop_those_deleted_later(&mut records, &mut deletions);
        // If this is the last handle, no record links to the blob and none ever can.
        growths.retain(|_, growth| Arc::strong_count(&growth.blob) > 1);
        let ranges = deletions.into_iter().map(|deletion| deletion.keys).collect();
        Folded { ranges, records, growths }
    }
}

fn growth_of(blob: Arc<Blob>, growths: &mut BTreeMap<u64, Growth>) -> &mut Growth {
    growths.entry(blob.id()).or_insert_with(|| {
        // Most blobs are bodies, which have one item.
        Growth { blob, items: Vec::with_capacity(1), content: None }
    })
}

/// It sorts them too. A batch's keys are in order already, which makes that cheap.
fn keep_last_of_each_key(records: &mut Vec<RecordChange>) {
    records.sort_by(|left, right| left.key.cmp(&right.key));
    records.dedup_by(|later, kept| {
        let is_same_key = later.key == kept.key;
        if is_same_key {
            std::mem::swap(later, kept);
        }
        is_same_key
    });
}

/// `records` are sorted. It walks along them once, however many of the ranges overlap.
fn drop_those_deleted_later(records: &mut Vec<RecordChange>, deletions: &mut [RangeDeletion]) {
    deletions.sort_by(|left, right| left.keys.start.cmp(&right.keys.start));
    let mut ahead = deletions.iter().peekable();
    // The position and end of each range that the walk has entered, with the latest on top.
    let mut entered = BinaryHeap::new();
    records.retain(|change| {
        while let Some(deletion) = ahead.next_if(|deletion| deletion.keys.start <= change.key) {
            entered.push((deletion.position, &deletion.keys.end));
        }
        while entered.peek().is_some_and(|(_, end)| **end <= change.key) {
            entered.pop();
        }
        entered.peek().is_none_or(|(position, _)| *position < change.position)
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    type Table = BTreeMap<RecordKey, Vec<u8>>;

    fn key(number: usize) -> RecordKey {
        RecordKey::from_bytes(&[number as u8])
    }

    fn apply(change: &Change, table: &mut Table) {
        match change {
            Change::Put { key, value, .. } => drop(table.insert(key.clone(), value.clone())),
            Change::Delete(key) => drop(table.remove(key)),
            Change::DeleteRange(from, to) => table.retain(|key, _| !(from..to).contains(&key)),
            Change::Append(..) | Change::Hold(_) => {}
        }
    }

    #[test]
    fn folded_changes_leave_what_the_changes_leave_one_by_one() {
        let mut random = Random::new(1);
        for _ in 0..500 {
            let mut draw = |serial: u8| match (random.below(4), random.below(12)) {
                (0, at) => Change::Delete(key(at)),
                (1, at) => Change::DeleteRange(key(at), key(at + random.below(5))),
                (_, at) => Change::put_bytes(key(at), &[serial]),
            };
            let changes: Vec<Change> = (0..15).map(&mut draw).collect();
            let mut folded_table: Table = (0..12).map(|at| (key(at), Vec::new())).collect();
            let mut expected = folded_table.clone();
            changes.iter().for_each(|change| apply(change, &mut expected));

            let folded = Folded::of(changes);
            folded_table.retain(|key, _| !folded.ranges.iter().any(|range| range.contains(key)));
            for RecordChange { key, record, .. } in folded.records {
                match record {
                    Some(record) => folded_table.insert(key, record.value),
                    None => folded_table.remove(&key),
                };
            }
            assert_eq!(folded_table, expected);
        }
    }
}
