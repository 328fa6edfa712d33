//! Keeping only a few of a durable partition's segments in memory.
//!
//! A segment is *warm* while its events are in memory, and *cold* while they are only on disk.

use std::collections::VecDeque;
use std::ops::Range;

use super::Partition;
use super::records::{PartitionIdV1, get_event};
use super::saving::ONLY_DURABLE;
use super::segment::{ColdSegment, Segment, StoredEvent};
use crate::codec::Codec;
use crate::error::{Result, ensure};
use crate::hub::model::config::Config;
use crate::store::{RecordKey, Ticket};

/// How many segments stay in memory once they are on disk.
const WARM_SEGMENTS: usize = 8;

/// A ticket from before every write, for what was read from the disk.
pub(super) const ALREADY_WRITTEN: Ticket = 0;

/// The warm segments, least recently changed or loaded first.
#[derive(Default)]
pub(super) struct WarmSegments(VecDeque<WarmSegment>);

struct WarmSegment {
    first_sequence: u64,
    last_change: Ticket,
}

impl WarmSegments {
    pub(super) fn note_changed(&mut self, segment: &Segment, ticket: Ticket) {
        let first_sequence = segment.first.sequence;
        self.0.retain(|warm| warm.first_sequence != first_sequence);
        self.0.push_back(WarmSegment { first_sequence, last_change: ticket });
    }

    pub(super) fn note_loaded(&mut self, segment: &Segment) {
        self.note_changed(segment, ALREADY_WRITTEN);
    }
}

/// A cold segment's events, as the shell reads them from disk with no partition locked.
pub(crate) struct SegmentLoad {
    partition: PartitionIdV1,
    cold: ColdSegment,
    events: Vec<StoredEvent>,
}

impl SegmentLoad {
    pub(crate) fn new(config: &Config, index: usize, cold: ColdSegment) -> SegmentLoad {
        SegmentLoad { partition: PartitionIdV1::new(config, index), cold, events: Vec::new() }
    }

    /// The keys of the records to load.
    pub(crate) fn keys(&self) -> Range<RecordKey> {
        let first = self.partition.event_key(self.cold.first_sequence);
        first..self.partition.event_key(self.cold.last_sequence + 1)
    }

    /// Takes in the next record, or answers `None` if it makes no sense.
    pub(crate) fn push(&mut self, key: &mut &[u8], value: &mut &[u8]) -> Option<()> {
        let _partition = PartitionIdV1::get(key)?;
        let sequence = u64::get(key)?;
        self.events.push(get_event(sequence, value)?);
        Some(())
    }
}

impl Partition {
    /// Takes in a loaded segment.
    pub(crate) fn warm(&mut self, load: SegmentLoad) -> Result<()> {
        let SegmentLoad { cold, events, .. } = load;
        // During the load, the segment may have been freed, compacted or warmed by another caller.
        let index = self.log.index_reaching(cold.first_sequence);
        let Some(segment) = self.log.segments.get_mut(index) else { return Ok(()) };
        if segment.events().err() != Some(cold) {
            return Ok(());
        }
        ensure!(
            !events.is_empty(),
            Storage,
            "events {} to {} are missing from the disk",
            cold.first_sequence,
            cold.last_sequence
        );
        segment.warm(events);
        self.journal.as_mut().expect(ONLY_DURABLE).warm.note_loaded(segment);
        Ok(())
    }

    /// Drops the excess of warm segments from memory, those that were used longest ago first. A
    /// segment stays until its last change is `committed`, and so can be read back.
    pub(crate) fn cool(&mut self, committed: Ticket) {
        let WarmSegments(warm_segments) = &mut self.journal.as_mut().expect(ONLY_DURABLE).warm;
        let segments = &mut self.log.segments;
        let mut excess = warm_segments.len().saturating_sub(WARM_SEGMENTS);
        warm_segments.retain(|warm| {
            if excess == 0 || warm.last_change > committed {
                return true;
            }
            let found = segments
                .binary_search_by_key(&warm.first_sequence, |segment| segment.first.sequence);
            match found {
                // The newest segment stays, since it takes the next append.
                Ok(index) if index + 1 == segments.len() => return true,
                Ok(index) => segments[index].cool(),
                // The segment has expired, or was compacted away.
                Err(_) => {}
            }
            excess -= 1;
            false
        });
    }
}
