//! Ids, keys and bodies, made the same way for every candidate.
//!
//! Ids are made inside the timed loops, so that code is inlined and free of loops and allocations.

use hearthbus::Bytes;

pub const ID_BYTES: usize = 36;
pub const BODY_BYTES: usize = 256;

pub fn body() -> Bytes {
    Bytes::from(vec![7; BODY_BYTES])
}

/// The key of the batch with this serial number. Four keys take turns.
pub fn partition_key(serial: u64) -> &'static str {
    const KEYS: [&str; 4] = ["north", "east", "south", "west"];
    KEYS[serial as usize % KEYS.len()]
}

/// A reusable buffer in the shape of a UUID.
pub struct Id([u8; ID_BYTES]);

impl Default for Id {
    fn default() -> Id {
        Id(*b"00000000-0000-4000-8000-0000a3f19c2e")
    }
}

impl Id {
    /// The id with this number. Its first eight letters spell the number's low eight nibbles.
    #[inline]
    pub fn text(&mut self, number: u64) -> &str {
        const ALL_A: u64 = u64::from_le_bytes([b'a'; 8]);
        // Each step halves the pieces and moves them apart, until every nibble has its own byte.
        let halves = (number & 0xFFFF) | (number & 0xFFFF_0000) << 16;
        let bytes = (halves | halves << 8) & 0x00FF_00FF_00FF_00FF;
        let nibbles = (bytes | bytes << 4) & 0x0F0F_0F0F_0F0F_0F0F;
        self.0[..8].copy_from_slice(&(nibbles + ALL_A).to_le_bytes());
        str::from_utf8(&self.0).unwrap()
    }
}

/// Ids in a sliding window of `live`, where every tenth repeats a random live one.
pub struct Arrivals {
    live: u64,
    draws: u64,
    new_ids: u64,
}

pub struct Arrival {
    /// The number of the id, for [`Id::text`].
    pub number: u64,
    pub is_duplicate: bool,
}

impl Arrivals {
    pub fn new(live: u64) -> Arrivals {
        Arrivals { live, draws: 0, new_ids: 0 }
    }

    /// Time is counted in new ids.
    pub fn now(&self) -> u64 {
        self.new_ids
    }

    #[inline]
    pub fn draw(&mut self) -> Arrival {
        self.draws += 1;
        if self.draws.is_multiple_of(10) {
            // Fibonacci hashing gives 32 random bits, which are scaled to the ids that are live.
            let random = self.draws.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
            let age = (random * self.live.min(self.new_ids)) >> 32;
            return Arrival { number: self.new_ids - age, is_duplicate: true };
        }
        self.new_ids += 1;
        Arrival { number: self.new_ids, is_duplicate: false }
    }
}
