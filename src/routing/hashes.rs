//! The hashes by which Event Hubs and Kafka's clients place keys.
//!
//! Each follows its published reference, whose constants and one-letter names it keeps.

/// Up to four bytes as a little-endian word, padded with zeros.
fn padded_word(bytes: &[u8]) -> u32 {
    let mut word = 0;
    for byte in bytes.iter().rev() {
        word = (word << 8) | u32::from(*byte);
    }
    word
}

/// Bob Jenkins' lookup3, little-endian and unseeded, with its two results XORed.
pub(super) fn lookup3(key: &[u8]) -> u32 {
    const BLOCK_BYTES: usize = 12;
    let initial = 0xDEAD_BEEF_u32.wrapping_add(key.len() as u32);
    let mut state = Lookup3 { a: initial, b: initial, c: initial };
    let mut blocks = key.chunks(BLOCK_BYTES).peekable();
    while let Some(block) = blocks.next() {
        state.add(block);
        if blocks.peek().is_some() {
            state.mix();
        } else {
            state.final_mix();
        }
    }
    state.b ^ state.c
}

struct Lookup3 {
    a: u32,
    b: u32,
    c: u32,
}

impl Lookup3 {
    /// Adds a block's three words. The last block of a key may be short.
    fn add(&mut self, block: &[u8]) {
        let words = [&mut self.a, &mut self.b, &mut self.c];
        for (word, bytes) in words.into_iter().zip(block.chunks(4)) {
            *word = word.wrapping_add(padded_word(bytes));
        }
    }

    fn mix(&mut self) {
        fn round(x: &mut u32, y: &u32, z: &mut u32, rotation: u32) {
            *x = x.wrapping_sub(*z) ^ z.rotate_left(rotation);
            *z = z.wrapping_add(*y);
        }
        let Lookup3 { a, b, c } = self;
        round(a, b, c, 4);
        round(b, c, a, 6);
        round(c, a, b, 8);
        round(a, b, c, 16);
        round(b, c, a, 19);
        round(c, a, b, 4);
    }

    fn final_mix(&mut self) {
        fn round(x: &mut u32, y: &u32, rotation: u32) {
            *x = (*x ^ *y).wrapping_sub(y.rotate_left(rotation));
        }
        let Lookup3 { a, b, c } = self;
        round(c, b, 14);
        round(a, c, 11);
        round(b, a, 25);
        round(c, b, 16);
        round(a, c, 4);
        round(b, a, 14);
        round(c, b, 24);
    }
}

/// 32-bit MurmurHash2 with Kafka's seed.
pub(super) fn murmur2(key: &[u8]) -> u32 {
    const KAFKA_SEED: u32 = 0x9747_B28C;
    const M: u32 = 0x5BD1_E995;
    let (words, tail) = key.as_chunks::<4>();
    let mut hash = KAFKA_SEED ^ key.len() as u32;
    for word in words {
        let mut k = u32::from_le_bytes(*word).wrapping_mul(M);
        k ^= k >> 24;
        hash = hash.wrapping_mul(M) ^ k.wrapping_mul(M);
    }
    if !tail.is_empty() {
        hash = (hash ^ padded_word(tail)).wrapping_mul(M);
    }
    hash ^= hash >> 13;
    hash = hash.wrapping_mul(M);
    hash ^ (hash >> 15)
}

/// 32-bit FNV-1a.
pub(super) fn fnv1a(key: &[u8]) -> u32 {
    const OFFSET_BASIS: u32 = 0x811C_9DC5;
    const PRIME: u32 = 0x0100_0193;
    let mut hash = OFFSET_BASIS;
    for byte in key {
        hash = (hash ^ u32::from(*byte)).wrapping_mul(PRIME);
    }
    hash
}
