//! The hashes by which Event Hubs and Kafka's clients place keys.

/// Up to four bytes as a little-endian word, padded with zeros.
fn word(bytes: &[u8]) -> u32 {
    bytes.iter().take(4).rev().fold(0, |word, byte| word << 8 | u32::from(*byte))
}

/// Bob Jenkins' lookup3, little-endian and unseeded, with its two results XORed.
pub(super) fn lookup3(key: &[u8]) -> u32 {
    let mut state = [0xDEAD_BEEF_u32.wrapping_add(key.len() as u32); 3];
    let mut blocks = key.chunks(12).peekable();
    while let Some(block) = blocks.next() {
        for (own, bytes) in state.iter_mut().zip(block.chunks(4)) {
            *own = own.wrapping_add(word(bytes));
        }
        if blocks.peek().is_some() {
            for (step, turn) in [4, 6, 8, 16, 19, 4].into_iter().enumerate() {
                let (own, next, last) = (step % 3, (step + 1) % 3, (step + 2) % 3);
                state[own] = state[own].wrapping_sub(state[last]) ^ state[last].rotate_left(turn);
                state[last] = state[last].wrapping_add(state[next]);
            }
        } else {
            for (step, turn) in [14, 11, 25, 16, 4, 14, 24].into_iter().enumerate() {
                let (own, other) = ((step + 2) % 3, state[(step + 1) % 3]);
                state[own] = (state[own] ^ other).wrapping_sub(other.rotate_left(turn));
            }
        }
    }
    state[1] ^ state[2]
}

/// 32-bit MurmurHash2 with Kafka's seed.
pub(super) fn murmur2(key: &[u8]) -> u32 {
    let scramble = |value: u32| value.wrapping_mul(0x5BD1_E995);
    let (words, rest) = key.as_chunks::<4>();
    let mut hash = words.iter().fold(0x9747_B28C ^ key.len() as u32, |hash, bytes| {
        let mixed = scramble(u32::from_le_bytes(*bytes));
        scramble(hash) ^ scramble(mixed ^ mixed >> 24)
    });
    if !rest.is_empty() {
        hash = scramble(hash ^ word(rest));
    }
    hash = scramble(hash ^ hash >> 13);
    hash ^ hash >> 15
}

pub(super) fn fnv1a(key: &[u8]) -> u32 {
    key.iter().fold(0x811C_9DC5, |hash, byte| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193))
}
