//! How the receivers of one subqueue learn which fragments to look in, and when.

use std::sync::atomic::Ordering;

use crate::call::{Call, Waiters};
use crate::sync::{AtomicBool, AtomicUsize};
use crate::wait_key::WaitKey;

/// A flag for each fragment that may have something, so that a receiver need not lock them all.
pub(crate) struct Doorbell {
    /// A flag changes only under its fragment's lock and is an atomic of its own, so a plain store
    /// sets it.
    is_rung: Box<[AtomicBool]>,
    /// Where the next receiver starts, so that no fragment starves the others.
    next_start: AtomicUsize,
    pub(crate) waiters: Waiters,
}

impl Doorbell {
    pub(super) fn new(fragments: usize) -> Doorbell {
        let doorbell = Doorbell {
            is_rung: (0..fragments).map(|_| AtomicBool::new(false)).collect(),
            next_start: AtomicUsize::new(0),
            waiters: Waiters::default(),
        };
        // A receiver must look in some fragment to learn that its entity was created disabled.
        doorbell.ring(0);
        doorbell
    }

    /// Tells receivers that `count` things became available in a fragment. Hold its lock.
    #[inline]
    pub(super) fn announce(&self, index: usize, key: WaitKey, count: usize, call: &mut Call<'_>) {
        // A session's holder knows its fragment, and needs no flag.
        if key == WaitKey::Anyone {
            self.ring(index);
        }
        call.wake(&self.waiters, key, count);
    }

    /// Marks a fragment as worth a look. Hold its lock.
    pub(super) fn ring(&self, index: usize) {
        self.is_rung[index].store(true, Ordering::Release);
    }

    /// Marks a fragment as having nothing. Hold its lock.
    pub(super) fn silence(&self, index: usize) {
        self.is_rung[index].store(false, Ordering::Release);
    }

    /// Makes the next round start after this fragment.
    pub(super) fn mark_served(&self, index: usize) {
        self.next_start.store(index + 1, Ordering::Relaxed);
    }

    /// Each rung fragment once, starting after the one that was served last.
    pub(super) fn round(&self) -> impl Iterator<Item = usize> {
        let start = self.next_start.load(Ordering::Relaxed);
        let (earlier, later) = self.is_rung.split_at(start);
        let in_turn = later.iter().zip(start..).chain(earlier.iter().zip(0..));
        in_turn.filter(|(flag, _)| flag.load(Ordering::Acquire)).map(|(_, index)| index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_round_visits_each_rung_fragment_once_in_turn() {
        for fragments in [1, 16, 17, 64, 65, 150, 256] {
            let doorbell = Doorbell::new(fragments);
            let rung = (0..fragments).filter(|index| index % 3 != 1);
            rung.clone().for_each(|index| doorbell.ring(index));
            for last in 0..fragments {
                doorbell.mark_served(last);
                let after = rung.clone().filter(|index| *index > last);
                let before = rung.clone().filter(|index| *index <= last);
                assert!(doorbell.round().eq(after.chain(before)));
            }
        }
    }
}
