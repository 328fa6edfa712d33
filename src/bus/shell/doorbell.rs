//! How the receivers of one subqueue learn which fragments to look in, and when.

use std::sync::atomic::{AtomicU16, AtomicUsize, Ordering};

use crate::call::{Call, WaitKey, Waiters};

/// The number of flags that a receiver reads in one go.
const BLOCK: usize = u16::BITS as usize;

/// A flag for each fragment that may have something, so that a receiver need not lock them all.
pub(crate) struct Doorbell {
    /// A circle of flags, in a number of blocks that is a power of two.
    ///
    /// A flag changes only under its fragment's lock and is an atomic of its own, so a plain store
    /// sets it. A set flag holds the bit of its place in its block, so that a block's flags can be
    /// joined into one word.
    blocks: Box<[[AtomicU16; BLOCK]]>,
    /// Where the next receiver starts, so that no fragment starves the others.
    next_start: AtomicUsize,
    pub(crate) waiters: Waiters,
}

impl Doorbell {
    pub(super) fn new(fragments: usize) -> Doorbell {
        let block_count = fragments.div_ceil(BLOCK).next_power_of_two();
        let doorbell = Doorbell {
            blocks: (0..block_count).map(|_| Default::default()).collect(),
            next_start: AtomicUsize::new(0),
            waiters: Waiters::default(),
        };
        // A receiver must look in some fragment to learn that its entity was created disabled.
        doorbell.ring(0);
        doorbell
    }

    /// Tells receivers that `count` things became available in a fragment. Hold its lock.
    pub(super) fn announce(&self, index: usize, key: WaitKey, count: usize, call: &mut Call<'_>) {
        // A session's holder knows its fragment, and needs no flag.
        if key == WaitKey::Anyone {
            self.ring(index);
        }
        call.wake(&self.waiters, key, count);
    }

    /// Marks a fragment as worth a look. Hold its lock.
    pub(super) fn ring(&self, index: usize) {
        self.blocks.as_flattened()[index].store(1 << (index % BLOCK), Ordering::Release);
    }

    /// Marks a fragment as having nothing. Hold its lock.
    pub(super) fn silence(&self, index: usize) {
        self.blocks.as_flattened()[index].store(0, Ordering::Release);
    }

    /// Makes the next round start after this fragment.
    pub(super) fn mark_served(&self, index: usize) {
        self.next_start.store(index + 1, Ordering::Relaxed);
    }

    /// Each rung fragment once, starting after the one that was served last.
    pub(super) fn round(&self) -> Round<'_> {
        let start = self.next_start.load(Ordering::Relaxed);
        Round {
            doorbell: self,
            from: start,
            end: start + self.len(),
            flags: self.flags_from(start),
        }
    }

    /// The number of flags in the circle.
    fn len(&self) -> usize {
        BLOCK * self.blocks.len()
    }

    /// A block's worth of flags from any place in the circle on, lowest bit first.
    fn flags_from(&self, from: usize) -> u16 {
        let first = self.flags_of_block(from / BLOCK);
        // Up to 16 fragments need one block, which is followed by itself.
        let second = match self.blocks.len() {
            1 => first,
            _ => self.flags_of_block(from / BLOCK + 1),
        };
        let both = u32::from(second) << BLOCK | u32::from(first);
        (both >> (from % BLOCK)) as u16
    }

    fn flags_of_block(&self, position: usize) -> u16 {
        let block = &self.blocks[wrapped(position, self.blocks.len())];
        block.iter().fold(0, |flags, flag| flags | flag.load(Ordering::Acquire))
    }
}

/// A receiver's way round the circle, which reads the flags a block's worth at a time.
pub(super) struct Round<'a> {
    doorbell: &'a Doorbell,
    /// The place of the lowest bit of `flags`. Places count on past the end of the circle.
    from: usize,
    end: usize,
    /// The set flags that have been read and not yet visited.
    flags: u16,
}

impl Iterator for Round<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        while self.flags == 0 {
            self.from += BLOCK;
            if self.from >= self.end {
                return None;
            }
            self.flags = self.doorbell.flags_from(self.from);
        }
        let lowest = self.flags.trailing_zeros();
        self.flags ^= 1 << lowest;
        Some(wrapped(self.from + lowest as usize, self.doorbell.len()))
    }
}

/// The remainder of a division by a power of two.
fn wrapped(position: usize, len: usize) -> usize {
    debug_assert!(len.is_power_of_two());
    position & (len - 1)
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
