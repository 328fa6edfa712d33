//! A UUID, as far as a broker needs one: carried, compared, printed and parsed.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result, error, excerpt};

/// A UUID, or GUID. Convert to and from other crates' types through `u128`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
// At a `u128`'s own alignment, every `PropertyValue` would take 48 bytes and not 40.
#[repr(Rust, packed(8))]
pub struct Uuid(u128);

impl Uuid {
    /// The UUID whose text is these bits, most significant first.
    pub const fn from_u128(bits: u128) -> Uuid {
        Uuid(bits)
    }

    /// The inverse of [`from_u128`](Uuid::from_u128).
    pub const fn as_u128(self) -> u128 {
        self.0
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hex = format!("{:032x}", self.as_u128());
        write!(f, "{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..])
    }
}

impl fmt::Debug for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Uuid {
    type Err = Error;

    /// Reads 32 hexadecimal digits, with or without the usual hyphens and braces.
    fn from_str(text: &str) -> Result<Uuid> {
        match parse_bits(text) {
            Some(bits) => Ok(Uuid(bits)),
            None => Err(error!(Argument, "'{}' is not a UUID", excerpt(text))),
        }
    }
}

fn parse_bits(text: &str) -> Option<u128> {
    let inside_braces = text.strip_prefix('{').and_then(|opened| opened.strip_suffix('}'));
    let groups = inside_braces.unwrap_or(text).split('-');
    let group_lengths = || groups.clone().map(str::len);
    if !group_lengths().eq([32]) && !group_lengths().eq([8, 4, 4, 4, 12]) {
        return None;
    }
    let mut bits = 0;
    for digit in groups.flat_map(str::chars) {
        bits = (bits << 4) | u128::from(digit.to_digit(16)?);
    }
    Some(bits)
}
