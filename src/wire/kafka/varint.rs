//! Numbers of varying length: seven bits to a byte, lowest first.
//!
//! A signed number is zigzag-encoded first, which moves its sign to the lowest bit.

use bytes::Buf;

/// The bit that is set in every byte but the last.
const CONTINUES: u8 = 0x80;
const BITS_PER_BYTE: usize = 7;

pub(super) fn get_unsigned(input: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(BITS_PER_BYTE) {
        let byte = input.try_get_u8().ok()?;
        number |= u64::from(byte & !CONTINUES) << shift;
        if byte & CONTINUES == 0 {
            return Some(number);
        }
    }
    None
}

pub(super) fn get_signed(input: &mut &[u8]) -> Option<i64> {
    let zigzag = get_unsigned(input)?;
    let magnitude = (zigzag >> 1) as i64;
    let is_negative = zigzag & 1 == 1;
    Some(if is_negative { !magnitude } else { magnitude })
}

pub(super) fn put_signed(number: i64, out: &mut Vec<u8>) {
    let mut zigzag = ((number << 1) ^ (number >> 63)) as u64;
    while zigzag >= u64::from(CONTINUES) {
        out.push(zigzag as u8 | CONTINUES);
        zigzag >>= BITS_PER_BYTE;
    }
    out.push(zigzag as u8);
}
