//! Exact decimal numbers with the range of .NET's `decimal`.

use std::cmp::Ordering;
use std::fmt;

use crate::error::{Result, error};

const MAX_SCALE: u32 = 28;
const MANTISSA_LIMIT: u128 = 1 << 96;
/// The highest power of ten that an `i128` holds.
const MAX_POWER_OF_TEN: u32 = 38;
/// Two mantissas below this can be added in an `i128`.
const ADDEND_LIMIT: u128 = 1 << 126;
/// A division stops at this scale or this quotient. Both are a few digits past what a decimal
/// holds, so that there are digits to round by.
const DIVISION_SCALE_LIMIT: i64 = 32;
const QUOTIENT_LIMIT: u128 = 1 << 110;

/// A decimal property value: a 96-bit mantissa, divided by ten to the power of a scale.
#[derive(Clone, Copy, Debug)]
// At an `i128`'s own alignment, every `PropertyValue` would take 48 bytes and not 40.
#[repr(Rust, packed(8))]
pub struct Decimal {
    mantissa: i128,
    scale: u32,
}

impl Decimal {
    /// `Decimal::new(1999, 2)` is 19.99.
    ///
    /// # Errors
    /// `Argument` if the mantissa needs more than 96 bits or the scale is above 28.
    pub fn new(mantissa: i128, scale: u32) -> Result<Decimal> {
        if mantissa.unsigned_abs() < MANTISSA_LIMIT && scale <= MAX_SCALE {
            return Ok(Decimal { mantissa, scale });
        }
        Err(error!(Argument, "a decimal has at most 96 bits and a scale of at most {MAX_SCALE}"))
    }

    /// The digits, without the decimal point.
    pub fn mantissa(self) -> i128 {
        self.mantissa
    }

    /// How many of the digits come after the decimal point.
    pub fn scale(self) -> u32 {
        self.scale
    }
}

/// The mantissas of two decimals at one scale, where they can be added and compared as integers.
struct Aligned {
    left: i128,
    right: i128,
    scale: u32,
}

/// The arithmetic of SQL filters. `None` is an overflow or a division by zero.
impl Decimal {
    /// The nearest whole number.
    pub(crate) fn rounded(self) -> i128 {
        drop_digits(self.mantissa, self.scale)
    }

    pub(crate) fn negated(self) -> Decimal {
        Decimal { mantissa: -self.mantissa, ..self }
    }

    pub(crate) fn checked_add(self, addend: Decimal) -> Option<Decimal> {
        let Aligned { left, right, scale } = Decimal::align(self, addend);
        Decimal::round_to_fit(left + right, scale)
    }

    pub(crate) fn checked_rem(self, divisor: Decimal) -> Option<Decimal> {
        let Aligned { left, right, scale } = Decimal::align(self, divisor);
        Decimal::round_to_fit(left.checked_rem(right)?, scale)
    }

    pub(crate) fn checked_mul(self, factor: Decimal) -> Option<Decimal> {
        if let Some(product) = self.mantissa.checked_mul(factor.mantissa) {
            return Decimal::round_to_fit(product, self.scale + factor.scale);
        }
        // The exact product is too wide, so the factor with more decimal places gives one up.
        let (finer, coarser) =
            if self.scale >= factor.scale { (self, factor) } else { (factor, self) };
        let shortened = Decimal {
            mantissa: drop_digits(finer.mantissa, 1),
            scale: finer.scale.checked_sub(1)?,
        };
        shortened.checked_mul(coarser)
    }

    /// Long division, one digit at a time.
    pub(crate) fn checked_div(self, divisor: Decimal) -> Option<Decimal> {
        let mut quotient = self.mantissa.checked_div(divisor.mantissa)?;
        let mut remainder = self.mantissa % divisor.mantissa;
        let mut scale = i64::from(self.scale) - i64::from(divisor.scale);
        loop {
            let has_whole_part = scale >= 0;
            let has_enough_digits =
                scale >= DIVISION_SCALE_LIMIT || quotient.unsigned_abs() >= QUOTIENT_LIMIT;
            if has_whole_part && (remainder == 0 || has_enough_digits) {
                return Decimal::round_to_fit(quotient, scale as u32);
            }
            let next_digit = remainder * 10 / divisor.mantissa;
            quotient = quotient.checked_mul(10)?.checked_add(next_digit)?;
            remainder = remainder * 10 % divisor.mantissa;
            scale += 1;
        }
    }

    /// Drops decimal places until the number fits, or gives up if its whole part does not.
    fn round_to_fit(mantissa: i128, scale: u32) -> Option<Decimal> {
        (0..=scale.min(MAX_POWER_OF_TEN))
            .find_map(|dropped| Decimal::new(drop_digits(mantissa, dropped), scale - dropped).ok())
    }

    /// Brings both numbers to the finest scale that holds them.
    fn align(left: Decimal, right: Decimal) -> Aligned {
        for scale in (0..=left.scale.max(right.scale)).rev() {
            if let Some(left) = left.mantissa_at(scale)
                && let Some(right) = right.mantissa_at(scale)
            {
                return Aligned { left, right, scale };
            }
        }
        unreachable!("at a scale of zero no mantissa grows, so both fit");
    }

    /// The mantissa at another scale, if it leaves room for one addition.
    fn mantissa_at(self, scale: u32) -> Option<i128> {
        if scale < self.scale {
            return Some(drop_digits(self.mantissa, self.scale - scale));
        }
        let mantissa = self.mantissa.checked_mul(10_i128.pow(scale - self.scale))?;
        (mantissa.unsigned_abs() < ADDEND_LIMIT).then_some(mantissa)
    }
}

/// Drops the last `count` digits. It rounds to the nearest number, and a half to the even one.
fn drop_digits(number: i128, count: u32) -> i128 {
    let divisor = 10_i128.pow(count);
    let towards_zero = number / divisor;
    let remainder = (number % divisor).abs();
    match remainder.cmp(&(divisor - remainder)) {
        Ordering::Less => towards_zero,
        Ordering::Equal if towards_zero % 2 == 0 => towards_zero,
        Ordering::Equal | Ordering::Greater => towards_zero + number.signum(),
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Decimal) -> Ordering {
        let aligned = Decimal::align(*self, *other);
        aligned.left.cmp(&aligned.right)
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Decimal) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Decimal) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = self.scale as usize;
        // Leading zeros make sure of one digit before the point.
        let digits = format!("{:0width$}", self.mantissa.unsigned_abs(), width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        let sign = if self.mantissa < 0 { "-" } else { "" };
        let point = if places > 0 { "." } else { "" };
        write!(f, "{sign}{whole}{point}{fraction}")
    }
}
