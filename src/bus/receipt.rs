//! What became of a sent message.

use std::num::NonZeroU64;

/// The broker's answer to one sent message. Azure gives none: there a duplicate is dropped in
/// silence, so code that must also run on Azure should not depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Receipt {
    number: Option<NonZeroU64>,
    fragment: Option<u16>,
    is_duplicate: bool,
}

impl Receipt {
    /// For a message that passes through a via entity, whose fate is not yet known.
    pub(crate) const PENDING: Receipt =
        Receipt { number: None, fragment: None, is_duplicate: false };

    #[inline]
    pub(crate) fn stored(number: u64, fragment: Option<usize>) -> Receipt {
        let fragment = fragment.map(|index| index as u16);
        Receipt { number: NonZeroU64::new(number), fragment, is_duplicate: false }
    }

    pub(crate) fn duplicate(number: Option<u64>, fragment: Option<usize>) -> Receipt {
        Receipt { is_duplicate: true, ..Receipt::stored(number.unwrap_or(0), fragment) }
    }

    /// Whether the message was dropped as a copy of an earlier one.
    #[inline]
    pub fn is_duplicate(&self) -> bool {
        self.is_duplicate
    }

    /// The number that the queue or topic gave it. A duplicate has none unless it was scheduled,
    /// and neither has a message that a transaction sent through a via entity.
    pub fn sequence_number(&self) -> Option<i64> {
        self.number.map(|number| number.get() as i64)
    }

    /// The fragment that it went to, if the entity is partitioned.
    pub fn fragment(&self) -> Option<usize> {
        self.fragment.map(usize::from)
    }
}
