//! What became of a sent message.

use std::fmt;

use crate::routing::{first_sequence_number, fragment_of_sequence_number};

/// The broker's answer to one sent message. Azure gives none: there a duplicate is dropped in
/// silence, so code that must also run on Azure should not depend on it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Receipt {
    /// A sequence number, which also names its fragment, and `DUPLICATE`. One word travels in a
    /// register, where separate fields stall the processor each time that they are copied.
    bits: u64,
}

/// No sequence number is negative, so the sign is free.
const DUPLICATE: u64 = 1 << 63;

/// What stands for no number: the one before a fragment's first.
fn unnumbered(fragment: Option<usize>) -> u64 {
    first_sequence_number(fragment) - 1
}

impl Receipt {
    /// For a message that passes through a via entity, whose fate is not yet known.
    pub(crate) const PENDING: Receipt = Receipt { bits: 0 };

    #[inline]
    pub(crate) fn stored(number: u64) -> Receipt {
        Receipt { bits: number }
    }

    pub(crate) fn duplicate(number: Option<u64>, fragment: Option<usize>) -> Receipt {
        Receipt { bits: number.unwrap_or(unnumbered(fragment)) | DUPLICATE }
    }

    /// Whether the message was dropped as a copy of an earlier one.
    #[inline]
    pub fn is_duplicate(&self) -> bool {
        self.bits & DUPLICATE != 0
    }

    /// The number that the queue or topic gave it. A duplicate has none unless it was scheduled,
    /// and neither has a message that a transaction sent through a via entity.
    pub fn sequence_number(&self) -> Option<i64> {
        let number = self.bits & !DUPLICATE;
        (number != unnumbered(self.partition())).then_some(number as i64)
    }

    /// The partition that it went to, if the entity is partitioned.
    pub fn partition(&self) -> Option<usize> {
        fragment_of_sequence_number((self.bits & !DUPLICATE) as i64)
    }
}

impl fmt::Debug for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receipt")
            .field("sequence_number", &self.sequence_number())
            .field("partition", &self.partition())
            .field("is_duplicate", &self.is_duplicate())
            .finish()
    }
}
