//! Ids of 36 bytes and bodies of 256, made the same way for every candidate.

use hearthbus::Bytes;

pub fn body() -> Bytes {
    Bytes::from(vec![7; 256])
}

/// A reusable buffer in the shape of a UUID.
pub struct Id([u8; 36]);

impl Default for Id {
    fn default() -> Id {
        Id(*b"00000000-0000-4000-8000-0000a3f19c2e")
    }
}

impl Id {
    #[inline]
    pub fn bytes(&mut self, number: u64) -> &[u8] {
        // Spreads the low eight nibbles over eight letters, without a loop.
        let halves = (number & 0xFFFF) | (number & 0xFFFF_0000) << 16;
        let bytes = (halves | halves << 8) & 0x00FF_00FF_00FF_00FF;
        let nibbles = (bytes | bytes << 4) & 0x0F0F_0F0F_0F0F_0F0F;
        self.0[..8].copy_from_slice(&(nibbles + 0x6161_6161_6161_6161).to_le_bytes());
        &self.0
    }

    #[inline]
    pub fn text(&mut self, number: u64) -> &str {
        str::from_utf8(self.bytes(number)).unwrap()
    }
}

/// Ids in a sliding window of `live`, where every tenth repeats a random live one. Time is
/// counted in new ids.
pub struct Arrivals {
    live: u64,
    steps: u64,
    pub now: u64,
}

impl Arrivals {
    pub fn new(live: u64) -> Arrivals {
        Arrivals { live, steps: 0, now: 0 }
    }

    /// The next id's number, and whether it is a duplicate.
    #[inline]
    pub fn draw(&mut self) -> (u64, bool) {
        self.steps += 1;
        if self.steps.is_multiple_of(10) {
            let random = self.steps.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
            return (self.now - ((random * self.live.min(self.now)) >> 32), true);
        }
        self.now += 1;
        (self.now, false)
    }
}
