//! What holds of a partition between any two operations.

use super::log::EventLog;
use super::segment::{Segment, StoredEvent};
use super::{ALL_VISIBLE, Partition};
use crate::error::{Result, ensure};
use crate::hub::model::stamp::Stamp;

/// Readers find an event by bisection on any of a stamp's three parts, so all of them must rise.
fn precedes(earlier: &Stamp, later: &Stamp) -> bool {
    earlier.sequence < later.sequence && earlier.offset < later.offset && earlier.time <= later.time
}

fn is_not_after(stamp: &Stamp, bound: &Stamp) -> bool {
    !bound.is_short_of(stamp)
}

impl Partition {
    pub(crate) fn check_invariants(&self) -> Result<()> {
        check_log(&self.log)?;
        for segment in &self.log.segments {
            check_segment(segment)?;
        }
        ensure!(
            self.visible_end == ALL_VISIBLE || self.visible_end <= self.log.end(),
            InvalidOperation,
            "readers may see past the end of the log"
        );
        for (id, producer) in &self.producers.by_id {
            ensure!(
                producer.recent_batches.iter().all(|batch| batch.first_sequence < self.log.end()),
                InvalidOperation,
                "the producer {id:?} remembers a batch past the end of the log"
            );
        }
        self.readers.check_invariants()
    }
}

fn check_log(log: &EventLog) -> Result<()> {
    let mut neighbours = log.segments.iter().zip(log.segments.iter().skip(1));
    ensure!(
        neighbours.all(|(earlier, later)| precedes(&earlier.last, &later.first)),
        InvalidOperation,
        "the segments are out of order"
    );
    ensure!(
        log.segments.front().is_none_or(|oldest| log.freed_end <= oldest.first.sequence),
        InvalidOperation,
        "an event below {} was freed and is still here",
        log.freed_end
    );
    let next_comes_last = match log.last {
        Some(last) => {
            last.offset < log.next_offset
                && log.segments.back().is_none_or(|newest| is_not_after(&newest.last, &last))
        }
        None => log.segments.is_empty(),
    };
    ensure!(next_comes_last, InvalidOperation, "the next event would not come after the others");
    let bytes: u64 = log.segments.iter().map(|segment| segment.bytes).sum();
    ensure!(log.bytes == bytes, InvalidOperation, "the log counts {} bytes of {bytes}", log.bytes);
    let memory: u64 = log.segments.iter().map(|segment| segment.memory).sum();
    ensure!(
        log.memory == memory,
        InvalidOperation,
        "the log counts {} of {memory} in memory",
        log.memory
    );
    Ok(())
}

fn check_segment(segment: &Segment) -> Result<()> {
    // A segment that is only on disk has nothing to compare.
    let Ok(events) = segment.events() else { return Ok(()) };
    let is_within =
        |stamp| is_not_after(&segment.first, stamp) && is_not_after(stamp, &segment.last);
    ensure!(
        events.is_sorted_by(|earlier, later| precedes(&earlier.stamp, &later.stamp))
            && events.iter().all(|event| is_within(&event.stamp)),
        InvalidOperation,
        "the events of the segment at {} are out of order",
        segment.first.sequence
    );
    let bytes: u64 = events.iter().map(StoredEvent::charge).sum();
    ensure!(
        segment.bytes == bytes || !events.damaged().is_empty(),
        InvalidOperation,
        "a segment counts {} bytes of {bytes}",
        segment.bytes
    );
    Ok(())
}
