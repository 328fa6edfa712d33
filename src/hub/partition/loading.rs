//! Turning a cold segment's blob back into events. It runs on the store's thread, with no lock held.

use std::sync::Arc;

use super::records::get_event;
use super::segment::{ColdSegment, SegmentContent, StoredEvent};
use crate::hub::model::stamp::Stamp;
use crate::store::{Item, Load};

impl From<ColdSegment> for Load {
    fn from(cold: ColdSegment) -> Load {
        let ColdSegment { blob, first, last } = cold;
        Load { blob, decode: Box::new(move |items| Arc::new(decode(items, first, last))) }
    }
}

/// `first` and `last` are the segment's.
fn decode(items: Vec<Option<Item>>, first: Stamp, last: Stamp) -> SegmentContent {
    let mut events: Vec<StoredEvent> = Vec::with_capacity(items.len());
    let mut damaged = Vec::new();
    // A damaged event is taken to follow the one before it. It did, unless compaction came between.
    let mut next = first;
    for item in items {
        match item.and_then(|item| get_event(&item)) {
            Some(event) => {
                next = Stamp { offset: event.stamp.offset + event.charge(), ..event.stamp };
                events.push(event);
            }
            None => damaged.push(next),
        }
        next.sequence += 1;
    }
    // The disk has the times as they were first written, perhaps under a clock that ran ahead.
    let mut latest = last.time;
    for event in events.iter_mut().rev() {
        latest = latest.min(event.stamp.time);
        event.stamp.time = latest;
    }
    for stamp in &mut damaged {
        stamp.time = stamp.time.min(last.time);
    }
    SegmentContent { events, damaged }
}
