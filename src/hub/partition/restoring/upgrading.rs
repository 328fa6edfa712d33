//! A partition's records of format 1, which had one record for each event.

use crate::codec::{Codec, fields};
use crate::hub::model::stamp::Stamp;
use crate::hub::partition::records::{PartitionIdV1, SUMMARY_SEQUENCE, item_of, put_segment};
use crate::hub::partition::segment::{Segment, StoredEvent};
use crate::message::Message;
use crate::store::{Change, RecordKey, WriteBatch};
use crate::time::Time;

/// An event's value. The sequence number is in the key.
struct EventV1 {
    offset: u64,
    time: Time,
    message: Message,
}

fields!(EventV1 { offset, time, message });

/// Gathers events into segments.
#[derive(Default)]
pub(crate) struct EventUpgrader {
    unsaved: Option<Segment>,
}

impl EventUpgrader {
    /// Takes the next record of the partitions' family. `None` means that it makes no sense.
    pub(crate) fn upgrade(
        &mut self,
        key: &[u8],
        mut value: &[u8],
        batch: &mut WriteBatch<'_>,
    ) -> Option<()> {
        let (_family, partition, sequence) = <(u8, PartitionIdV1, u64)>::get(&mut &key[..])?;
        // Every partition that has events ends with a summary.
        if sequence == SUMMARY_SEQUENCE {
            self.save_segment(partition, batch);
            batch.push(Change::put_bytes(RecordKey::from_bytes(key), value));
            return Some(());
        }
        let EventV1 { offset, time, message } = EventV1::get(&mut value)?;
        let event = StoredEvent { message, stamp: Stamp { sequence, offset, time } };
        let segment = self.unsaved.get_or_insert_with(|| Segment::starting_at(event.stamp, 0));
        // Times go back along a log that was once written under a clock which ran ahead.
        segment.first.time = segment.first.time.min(time);
        let charge = event.charge();
        segment.push(event, charge, 0);
        if !segment.takes_more {
            self.save_segment(partition, batch);
        }
        Some(())
    }

    fn save_segment(&mut self, partition: PartitionIdV1, batch: &mut WriteBatch<'_>) {
        let Some(mut segment) = self.unsaved.take() else { return };
        let blob = segment.blob.insert(batch.new_blob());
        for event in &segment.own_events {
            batch.append(blob, item_of(event));
        }
        batch.push(put_segment(partition, &segment));
    }
}
