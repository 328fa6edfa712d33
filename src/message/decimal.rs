//! Exact decimal numbers with the range of .NET's `decimal`.

use std::cmp::Ordering;
use std::fmt;

use crate::error::{Result, error};

const MAX_SCALE: u32 = 28;
const MANTISSA_LIMIT: u128 = 1 << 96;

/// A decimal property value: a 96-bit mantissa, divided by ten to the power of a scale.
#[derive(Clone, Copy, Debug)]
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

    /// Drops decimal places until the number fits, or gives up if its whole part does not.
    fn fit(mantissa: i128, scale: u32) -> Option<Decimal> {
        (0..=scale.min(38)).find_map(|dropped| {
            Decimal::new(divide_to_even(mantissa, 10_i128.pow(dropped)), scale - dropped).ok()
        })
    }

    /// The mantissa at another scale, if it leaves room for one addition.
    fn at_scale(self, scale: u32) -> Option<i128> {
        match scale.checked_sub(self.scale) {
            Some(more) => {
                self.mantissa.checked_mul(10_i128.pow(more)).filter(|m| m.unsigned_abs() < 1 << 126)
            }
            None => Some(divide_to_even(self.mantissa, 10_i128.pow(self.scale - scale))),
        }
    }

    /// Both mantissas at the finest scale that holds them.
    fn aligned(self, other: Decimal) -> (i128, i128, u32) {
        (0..=self.scale.max(other.scale))
            .rev()
            .find_map(|scale| Some((self.at_scale(scale)?, other.at_scale(scale)?, scale)))
            .unwrap_or_default()
    }

    pub(crate) fn rounded(self) -> i128 {
        divide_to_even(self.mantissa, 10_i128.pow(self.scale))
    }

    pub(crate) fn negated(self) -> Decimal {
        Decimal { mantissa: -self.mantissa, ..self }
    }

    pub(crate) fn checked_add(self, other: Decimal) -> Option<Decimal> {
        let (left, right, scale) = self.aligned(other);
        Decimal::fit(left + right, scale)
    }

    pub(crate) fn checked_rem(self, other: Decimal) -> Option<Decimal> {
        let (left, right, scale) = self.aligned(other);
        Decimal::fit(left.checked_rem(right)?, scale)
    }

    pub(crate) fn checked_mul(self, other: Decimal) -> Option<Decimal> {
        if let Some(product) = self.mantissa.checked_mul(other.mantissa) {
            return Decimal::fit(product, self.scale + other.scale);
        }
        let (fine, coarse) = if self.scale >= other.scale { (self, other) } else { (other, self) };
        let scale = fine.scale.checked_sub(1)?;
        Decimal { mantissa: fine.at_scale(scale)?, scale }.checked_mul(coarse)
    }

    pub(crate) fn checked_div(self, other: Decimal) -> Option<Decimal> {
        let mut quotient = self.mantissa.checked_div(other.mantissa)?;
        let mut rest = self.mantissa % other.mantissa;
        let mut scale = i64::from(self.scale) - i64::from(other.scale);
        // Long division, a few digits past what fits so that `fit` can round.
        while scale < 0 || (rest != 0 && scale < 32 && quotient.unsigned_abs() < 1 << 110) {
            quotient = quotient.checked_mul(10)?.checked_add(rest * 10 / other.mantissa)?;
            rest = rest * 10 % other.mantissa;
            scale += 1;
        }
        Decimal::fit(quotient, scale as u32)
    }
}

fn divide_to_even(number: i128, divisor: i128) -> i128 {
    let (quotient, rest) = (number / divisor, (number % divisor).abs());
    let up = rest > divisor - rest || (rest == divisor - rest && quotient % 2 != 0);
    quotient + if up { number.signum() } else { 0 }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Decimal) -> Ordering {
        let (left, right, _) = self.aligned(*other);
        left.cmp(&right)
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
        let digits = format!("{:01$}", self.mantissa.unsigned_abs(), places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        let sign = if self.mantissa < 0 { "-" } else { "" };
        write!(f, "{sign}{whole}{}{fraction}", if places > 0 { "." } else { "" })
    }
}
