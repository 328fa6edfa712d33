//! Seeded randomness, for ids and choices that must repeat from run to run.

use std::hash::{BuildHasher, RandomState};

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A counter-based generator: the n-th draw is the hash of n.
#[derive(Clone, Debug)]
pub(crate) struct Random {
    seed: u64,
    draws: u64,
}

impl Random {
    pub(crate) fn new(seed: u64) -> Random {
        Random { seed, draws: 0 }
    }

    pub(crate) fn next_u64(&mut self) -> u64 {
        self.draws += 1;
        derive(self.seed, self.draws)
    }

    /// A number below `count`, which must not be zero.
    pub(crate) fn below(&mut self, count: usize) -> usize {
        (self.next_u64() % count as u64) as usize
    }

    /// Returns true with this probability, which is from 0 to 1.
    pub(crate) fn chance(&mut self, probability: f64) -> bool {
        // The draw keeps only as many bits as an `f64` holds exactly.
        const BITS: u32 = f64::MANTISSA_DIGITS;
        let draw = self.next_u64() >> (u64::BITS - BITS);
        (draw as f64) < probability * (1_u64 << BITS) as f64
    }

    pub(crate) fn next_u128(&mut self) -> u128 {
        let high = u128::from(self.next_u64());
        let low = u128::from(self.next_u64());
        high << 64 | low
    }
}

/// The `index`-th number of the stream that `seed` names.
pub(crate) fn derive(seed: u64, index: u64) -> u64 {
    xxh3_64_with_seed(&index.to_le_bytes(), seed)
}

/// A number that differs on every call. Results must not depend on it.
pub(crate) fn entropy() -> u64 {
    RandomState::new().hash_one(())
}
