//! A UUID, as far as a broker needs one: carried, compared, printed and parsed.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result, error, excerpt};

/// A UUID, or GUID. Convert to and from other crates' types through `u128`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
        let all = format!("{:032x}", self.0);
        write!(f, "{}-{}-{}-{}-{}", &all[..8], &all[8..12], &all[12..16], &all[16..20], &all[20..])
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
        let braced = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        let bare = braced.unwrap_or(text);
        let groups = || bare.split('-').map(str::len);
        let shaped = groups().eq([32]) || groups().eq([8, 4, 4, 4, 12]);
        let mut digits = bare.chars().filter(|c| *c != '-');
        shaped
            .then(|| digits.try_fold(0, |bits, c| Some(bits << 4 | u128::from(c.to_digit(16)?))))
            .flatten()
            .map(Uuid)
            .ok_or_else(|| error!(Argument, "'{}' is not a UUID", excerpt(text)))
    }
}
