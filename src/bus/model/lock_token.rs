//! A lock as the token that its holder is given.
//!
//! The token is the lock under a keyed permutation. So an endpoint needs no table to get from a
//! token back to its lock, and two tokens of one message look as unrelated as Azure's GUIDs. Some
//! clients depend on that: they key their locks by a lossy reading of the token's bytes.

use super::received::Lock;
use crate::message::Uuid;
use crate::random::derive;

/// The rounds of the Feistel network.
const ROUNDS: u64 = 4;

impl Lock {
    pub(crate) fn to_token(self, seed: u64) -> Uuid {
        let mut high = u64::from(self.generation);
        let mut low = self.number;
        for round in 0..ROUNDS {
            (high, low) = (low, high ^ scramble(low, seed, round));
        }
        Uuid::from_u128(u128::from(high) << 64 | u128::from(low))
    }

    /// `None` for a token that no lock could have.
    #[cfg(feature = "amqp")]
    pub(crate) fn from_token(token: Uuid, seed: u64) -> Option<Lock> {
        let mut high = (token.as_u128() >> 64) as u64;
        let mut low = token.as_u128() as u64;
        for round in (0..ROUNDS).rev() {
            (high, low) = (low ^ scramble(high, seed, round), high);
        }
        Some(Lock { number: low, generation: high.try_into().ok()? })
    }
}

fn scramble(half: u64, seed: u64, round: u64) -> u64 {
    derive(derive(seed, round), half)
}
