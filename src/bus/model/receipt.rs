//! What became of a sent message.

use std::fmt;
use std::num::NonZeroU64;

use crate::routing::fragment_of_sequence_number;

/// The broker's answer to one sent message. Azure gives none: there a duplicate is dropped in
/// silence, so code that must also run on Azure should not depend on it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Receipt {
    sequence_number: Option<NonZeroU64>,
    /// An entity has at most 1,024 fragments.
    partition: Option<u16>,
    is_duplicate: bool,
}

impl Receipt {
    /// For a message that passes through a via entity, whose fate is not yet known.
    pub(crate) const PENDING: Receipt =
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

    /// Whether the message was dropped as a copy of an earlier one.
    pub fn is_duplicate(&self) -> bool {
        self.is_duplicate
    }

    /// The number that the queue or topic gave it. A duplicate has none unless it was scheduled,
    /// and neither has a message that a transaction sent through a via entity.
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
        f.debug_struct("Receipt")
            .field("sequence_number", &self.sequence_number())
            .field("partition", &self.partition())
            .field("is_duplicate", &self.is_duplicate())
            .finish()
    }
}
