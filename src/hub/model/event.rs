//! What producers and readers get back.

use std::ops::Deref;
use std::time::SystemTime;

use super::stamp::Stamp;
use crate::message::Message;

/// An event of a partition. It dereferences to the [`Message`] that was sent.
#[derive(Clone, Debug)]
pub struct ReceivedEvent {
    pub(crate) message: Message,
    pub(crate) stamp: Stamp,
    pub(crate) partition: u32,
    pub(crate) is_last_before_growth: bool,
}

impl ReceivedEvent {
    /// The partition that holds it.
    pub fn partition(&self) -> usize {
        self.partition as usize
    }

    /// Its number in the partition. They start at 0 and rise by 1, and compaction leaves gaps.
    #[inline]
    pub fn sequence_number(&self) -> i64 {
        self.stamp.sequence as i64
    }

    /// Its position in the partition. Offsets rise, by no promised step.
    pub fn offset(&self) -> i64 {
        self.stamp.offset as i64
    }

    /// When it was enqueued, to the millisecond.
    pub fn enqueued_time(&self) -> SystemTime {
        self.stamp.time.into()
    }

    /// Whether a processor with [ordered growth](crate::ProcessorOptions::ordered_growth) is
    /// waiting for a checkpoint at this event.
    pub fn is_last_before_growth(&self) -> bool {
        self.is_last_before_growth
    }

    /// The message without the hub's stamps, ready to be sent again.
    pub fn into_message(self) -> Message {
        self.message
    }
}

impl Deref for ReceivedEvent {
    type Target = Message;

    #[inline]
    fn deref(&self) -> &Message {
        &self.message
    }
}

/// Where a sent event was stored. Azure's AMQP clients are not told this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventReceipt {
    sequence: i64,
    partition: u32,
    is_duplicate: bool,
}

impl EventReceipt {
    /// The partition that it went to.
    pub fn partition(&self) -> usize {
        self.partition as usize
    }

    /// Its number there. An idempotent producer's repeat has none, except over Kafka.
    pub fn sequence_number(&self) -> Option<i64> {
        Some(self.sequence).filter(|number| *number >= 0)
    }

    /// Whether an idempotent producer had stored it already.
    pub fn is_duplicate(&self) -> bool {
        self.is_duplicate
    }
}

/// What became of a batch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Appended {
    pub(crate) partition: usize,
    pub(crate) len: usize,
    /// How many at its start had been stored before.
    pub(crate) repeats: usize,
    /// The number of the first of those, if it is known.
    pub(crate) first_repeat: Option<u64>,
    /// The number of the first of the others.
    pub(crate) first_new: u64,
}

impl Appended {
    pub(crate) fn receipt(&self, position: usize) -> EventReceipt {
        let sequence = match position.checked_sub(self.repeats) {
            Some(new) => Some(self.first_new + new as u64),
            None => self.first_repeat.map(|first| first + position as u64),
        };
        EventReceipt {
            sequence: sequence.map_or(-1, |number| number as i64),
            partition: self.partition as u32,
            is_duplicate: position < self.repeats,
        }
    }

    pub(crate) fn receipts(self) -> Vec<EventReceipt> {
        (0..self.len).map(|position| self.receipt(position)).collect()
    }
}
