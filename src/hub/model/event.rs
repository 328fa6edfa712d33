//! What producers and readers get back.

use std::ops::Deref;
use std::time::SystemTime;

use super::stamp::Stamp;
use crate::error::{Result, ensure};
use crate::message::Message;

/// The sequence number in the receipt of a repeat whose first copy's number is not known.
const UNKNOWN_SEQUENCE: i64 = -1;
/// The partition in the receipt of an event that a remote hub placed.
const UNKNOWN_PARTITION: u32 = u32::MAX;

pub(crate) fn check_asks_for_any(max: usize) -> Result<()> {
    ensure!(max > 0, Argument, "ask for at least one event");
    Ok(())
}

/// An event of a partition. It dereferences to the [`Message`] that was sent.
#[derive(Clone, Debug)]
pub struct ReceivedEvent {
    pub(in crate::hub) message: Message,
    pub(in crate::hub) stamp: Stamp,
    pub(in crate::hub) partition: u32,
    pub(in crate::hub) is_last_before_growth: bool,
    /// It has 16 bits, so that it fits where there would be padding.
    pub(in crate::hub) attempts: u16,
    /// A test made it, or changed its stamps. It names no stored event.
    pub(in crate::hub) is_made_up: bool,
}

impl ReceivedEvent {
    /// The partition that holds it.
    pub fn partition(&self) -> usize {
        self.partition as usize
    }

    /// Its number in the partition. They start at 0 and rise by 1, and compaction leaves gaps.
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

    /// Which try of a handler this is, counted from 1 up to 65,535. Only
    /// [`process_events`](crate::Processor::process_events) counts them, and anew after a restart.
    pub fn attempt_count(&self) -> u32 {
        self.attempts.into()
    }

    pub(in crate::hub) fn at_attempt(self, count: u32) -> ReceivedEvent {
        ReceivedEvent { attempts: u16::try_from(count).unwrap_or(u16::MAX), ..self }
    }

    /// The message without the hub's stamps, ready to be sent again.
    pub fn into_message(self) -> Message {
        self.message
    }
}

impl Deref for ReceivedEvent {
    type Target = Message;

    fn deref(&self) -> &Message {
        &self.message
    }
}

/// Where a sent event was stored. Azure does not say, and the receipt is then not
/// [known](EventReceipt::is_known).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventReceipt {
    sequence: i64,
    partition: u32,
    is_duplicate: bool,
}

impl EventReceipt {
    /// For an event that a remote hub has taken, in the partition that its producer chose, if any.
    pub(in crate::hub) fn unknown(partition: Option<usize>) -> EventReceipt {
        EventReceipt {
            sequence: UNKNOWN_SEQUENCE,
            partition: partition.map_or(UNKNOWN_PARTITION, |index| index as u32),
            is_duplicate: false,
        }
    }

    /// Whether the hub has said where it stored the event. It has not if the client is connected.
    pub fn is_known(&self) -> bool {
        self.is_duplicate || self.sequence != UNKNOWN_SEQUENCE
    }

    /// The partition that it went to. It is `usize::MAX` if the receipt is not known and the hub
    /// chose the partition.
    pub fn partition(&self) -> usize {
        if self.partition == UNKNOWN_PARTITION { usize::MAX } else { self.partition as usize }
    }

    /// Its number there. An idempotent producer's repeat has none, except over Kafka, and nor has a
    /// receipt that is not known.
    pub fn sequence_number(&self) -> Option<i64> {
        (self.sequence != UNKNOWN_SEQUENCE).then_some(self.sequence)
    }

    /// Whether an idempotent producer had stored it already.
    pub fn is_duplicate(&self) -> bool {
        self.is_duplicate
    }
}

/// The events at the start of a batch that their idempotent producer had stored before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Repeats {
    pub(crate) count: usize,
    /// The sequence number that the first of them was given then, if it is known.
    pub(crate) first_sequence: Option<u64>,
}

impl Repeats {
    pub(crate) const NONE: Repeats = Repeats { count: 0, first_sequence: None };
}

/// What became of a batch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Appended {
    pub(crate) partition: usize,
    /// How many events the batch had, repeats included.
    pub(crate) len: usize,
    pub(crate) repeats: Repeats,
    /// The sequence number of the first event after the repeats.
    pub(crate) first_new_sequence: u64,
}

impl Appended {
    /// The receipt of the event at this position in the batch.
    pub(crate) fn receipt(&self, position: usize) -> EventReceipt {
        let is_duplicate = position < self.repeats.count;
        let sequence = if is_duplicate {
            self.repeats.first_sequence.map(|first| first + position as u64)
        } else {
            Some(self.first_new_sequence + (position - self.repeats.count) as u64)
        };
        EventReceipt {
            sequence: sequence.map_or(UNKNOWN_SEQUENCE, |sequence| sequence as i64),
            partition: self.partition as u32,
            is_duplicate,
        }
    }

    pub(crate) fn receipts(self) -> Vec<EventReceipt> {
        (0..self.len).map(|position| self.receipt(position)).collect()
    }
}
