//! What something counts for in its entity's limits.

use std::iter::Sum;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Charge {
    /// What it adds to the size that users see.
    pub(crate) bytes: u64,
    /// About how much memory it takes.
    pub(crate) memory: u64,
}

impl Charge {
    pub(crate) const NONE: Charge = Charge { bytes: 0, memory: 0 };

    /// For something that takes no more memory than it counts for.
    pub(super) fn of_bytes(bytes: u64) -> Charge {
        Charge { bytes, memory: bytes }
    }

    pub(crate) fn is_partly_below(self, mark: Charge) -> bool {
        self.bytes < mark.bytes || self.memory < mark.memory
    }

    /// Replaces one part of a total by another.
    pub(crate) fn replace(&mut self, old: Charge, new: Charge) {
        self.bytes = self.bytes + new.bytes - old.bytes;
        self.memory = self.memory + new.memory - old.memory;
    }
}

impl Sum for Charge {
    fn sum<I: Iterator<Item = Charge>>(charges: I) -> Charge {
        let mut total = Charge::NONE;
        charges.for_each(|charge| total.replace(Charge::NONE, charge));
        total
    }
}
