//! What became of a sent message.

use std::fmt;
use std::num::NonZeroU64;

use crate::routing::fragment_of_sequence_number;

/// The broker's answer to one sent message. Azure gives none: there a duplicate is dropped in
/// silence, and the receipt is not [known](Receipt::is_known).
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Receipt {
    sequence_number: Option<NonZeroU64>,
    /// An entity has at most 1,024 fragments.
    partition: Option<u16>,
    is_duplicate: bool,
}

impl Receipt {
    /// For a message that a remote broker has taken, or that passes through a via entity.
    pub(crate) const UNKNOWN: Receipt =
        Receipt { sequence_number: None, partition: None, is_duplicate: false };

    pub(crate) fn stored(number: u64) -> Receipt {
        Receipt::new(Some(number), fragment_of_sequence_number(number as i64))
    }

    pub(crate) fn duplicate(number: Option<u64>, fragment: Option<usize>) -> Receipt {
        Receipt { is_duplicate: true, ..Receipt::new(number, fragment) }
    }

    fn new(number: Option<u64>, fragment: Option<usize>) -> Receipt {
        Receipt {
            sequence_number: number.and_then(NonZeroU64::new),
            partition: fragment.map(|index| index as u16),
            is_duplicate: false,
        }
    }

    /// Whether the broker has said what became of the message. It has not if the client is
    /// connected, or if a transaction sent the message through a via entity. The message was still
    /// accepted, but the receipt has no number or partition and does not show a duplicate.
    pub fn is_known(&self) -> bool {
        *self != Receipt::UNKNOWN
    }

    /// Whether the message is known to have been dropped as a copy of an earlier one.
    pub fn is_duplicate(&self) -> bool {
        self.is_duplicate
    }

    /// The number that the queue or topic gave it. A duplicate has none unless it was scheduled.
    pub fn sequence_number(&self) -> Option<i64> {
        self.sequence_number.map(|number| number.get() as i64)
    }

    /// The partition that it went to, if the entity is partitioned.
    pub fn partition(&self) -> Option<usize> {
        self.partition.map(usize::from)
    }
}

impl fmt::Debug for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_known() {
            return f.write_str("Receipt(unknown)");
        }
        f.debug_struct("Receipt")
            .field("sequence_number", &self.sequence_number())
            .field("partition", &self.partition())
            .field("is_duplicate", &self.is_duplicate())
            .finish()
    }
}
