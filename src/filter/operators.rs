//! Comparison and arithmetic, by C#'s rules.

use std::cmp::Ordering;

use super::operand::{Operand, Width};
use super::syntax::{Arithmetic, Comparison};
use crate::error::{Error, Result, ensure, error};
use crate::message::{Decimal, Uuid};

/// Without a limit, an action that doubles a string in each statement would exhaust memory.
const MAX_TEXT_BYTES: usize = 64 * 1024;

/// Two numbers in the type that holds both.
enum Numbers {
    Integers(i128, i128, Width),
    Singles(f32, f32),
    Doubles(f64, f64),
    Decimals(Decimal, Decimal),
}

fn widen(left: &Operand<'_>, right: &Operand<'_>) -> Option<Numbers> {
    Some(match (left, right) {
        (Operand::Integer(a, first), Operand::Integer(b, second)) => {
            Numbers::Integers(*a, *b, first.with(*second)?)
        }
        (Operand::Decimal(_), _) | (_, Operand::Decimal(_)) => {
            Numbers::Decimals(left.to_decimal()?, right.to_decimal()?)
        }
        (Operand::Double(_), _) | (_, Operand::Double(_)) => {
            Numbers::Doubles(left.to_double()?, right.to_double()?)
        }
        _ => Numbers::Singles(left.to_double()? as f32, right.to_double()? as f32),
    })
}

fn mismatch(symbol: &str, left: &Operand<'_>, right: &Operand<'_>) -> Error {
    error!(
        InvalidOperation,
        "Operator '{symbol}' cannot be applied to operands of type '{}' and '{}'",
        left.type_name(),
        right.type_name()
    )
}

fn overflow() -> Error {
    error!(InvalidOperation, "Arithmetic operation resulted in an overflow")
}

/// `None` is unknown.
pub(super) fn compare(
    left: &Operand<'_>,
    comparison: Comparison,
    right: &Operand<'_>,
) -> Result<Option<bool>> {
    let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
    let same = |same: bool| same.then_some(Ordering::Equal);
    // `None` here is "different and unordered", as for null or NaN.
    let order = match (left, right) {
        (Operand::Unknown, _) | (_, Operand::Unknown) => return Ok(None),
        (Operand::Null, Operand::Null) => same(is_equality),
        (Operand::Null, _) | (_, Operand::Null) => None,
        (Operand::Bool(a), Operand::Bool(b)) if is_equality => same(a == b),
        (Operand::Text(a), Operand::Text(b)) if is_equality => same(a == b),
        (Operand::Uuid(a), Operand::Uuid(b)) if is_equality => same(a == b),
        (Operand::Opaque(a), Operand::Opaque(b)) if is_equality => same(a == b),
        (Operand::Uuid(uuid), Operand::Text(text)) | (Operand::Text(text), Operand::Uuid(uuid))
            if is_equality =>
        {
            let parsed = text.parse::<Uuid>().map_err(|e| error!(InvalidOperation, "{}", e.text()));
            same(*uuid == parsed?)
        }
        (Operand::Instant(a), Operand::Instant(b)) | (Operand::Span(a), Operand::Span(b)) => {
            Some(a.cmp(b))
        }
        _ => match widen(left, right).ok_or_else(|| mismatch(comparison.symbol(), left, right))? {
            Numbers::Integers(a, b, _) => Some(a.cmp(&b)),
            Numbers::Singles(a, b) => a.partial_cmp(&b),
            Numbers::Doubles(a, b) => a.partial_cmp(&b),
            Numbers::Decimals(a, b) => Some(a.cmp(&b)),
        },
    };
    Ok(Some(match comparison {
        Comparison::Equal => order.is_some_and(Ordering::is_eq),
        Comparison::NotEqual => order.is_none_or(Ordering::is_ne),
        Comparison::Less => order.is_some_and(Ordering::is_lt),
        Comparison::LessOrEqual => order.is_some_and(Ordering::is_le),
        Comparison::Greater => order.is_some_and(Ordering::is_gt),
        Comparison::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
    }))
}

pub(super) fn calculate<'a>(
    left: &Operand<'_>,
    operator: Arithmetic,
    right: &Operand<'_>,
) -> Result<Operand<'a>> {
    use Arithmetic::{Add, Subtract};
    use Operand::{Instant, Span};
    Ok(match (left, operator, right) {
        (Operand::Unknown, _, _) | (_, _, Operand::Unknown) => Operand::Unknown,
        (Operand::Text(_), Add, _) | (_, Add, Operand::Text(_)) => {
            let (start, end) = (left.to_text(), right.to_text());
            ensure!(
                start.len() + end.len() <= MAX_TEXT_BYTES,
                InvalidOperation,
                "a string built by '+' may have at most {MAX_TEXT_BYTES} bytes"
            );
            Operand::Text([start, end].concat().into())
        }
        (Operand::Null, _, _) | (_, _, Operand::Null) => Operand::Null,
        (Instant(a), Subtract, Instant(b)) | (Span(a), Subtract, Span(b)) => Span(a - b),
        (Instant(a), Subtract, Span(b)) => Instant(a - b),
        (Instant(a), Add, Span(b)) => Instant(a + b),
        (Span(a), Add, Span(b)) => Span(a + b),
        _ => match widen(left, right).ok_or_else(|| mismatch(operator.symbol(), left, right))? {
            Numbers::Integers(a, b, width) => integer(integers(a, operator, b)?, width)?,
            Numbers::Singles(a, b) => Operand::Single(floats(a.into(), operator, b.into()) as f32),
            Numbers::Doubles(a, b) => Operand::Double(floats(a, operator, b)),
            Numbers::Decimals(a, b) => Operand::Decimal(decimals(a, operator, b)?),
        },
    })
}

pub(super) fn sign<'a>(sign: Arithmetic, operand: &Operand<'_>) -> Result<Operand<'a>> {
    let factor: i8 = if sign == Arithmetic::Subtract { -1 } else { 1 };
    match *operand {
        Operand::Span(nanos) => Ok(Operand::Span(nanos * i128::from(factor))),
        Operand::Integer(number, width) if factor > 0 => Ok(Operand::Integer(number, width)),
        Operand::Unknown | Operand::Null | Operand::Decimal(_) => multiply(operand, factor),
        _ if operand.to_double().is_some() => multiply(operand, factor),
        _ => Err(error!(
            InvalidOperation,
            "Operator '{}' cannot be applied to operand of type '{}'",
            sign.symbol(),
            operand.type_name()
        )),
    }
}

fn multiply<'a>(operand: &Operand<'_>, factor: i8) -> Result<Operand<'a>> {
    calculate(operand, Arithmetic::Multiply, &Operand::Integer(factor.into(), Width::Int))
}

fn integer<'a>(number: i128, width: Width) -> Result<Operand<'a>> {
    width.value(number).map(|_| Operand::Integer(number, width)).ok_or_else(overflow)
}

fn check_divisor(operator: Arithmetic, divisor: i128) -> Result<()> {
    let divides = matches!(operator, Arithmetic::Divide | Arithmetic::Remainder);
    ensure!(!divides || divisor != 0, InvalidOperation, "Attempted to divide by zero");
    Ok(())
}

fn integers(a: i128, operator: Arithmetic, b: i128) -> Result<i128> {
    check_divisor(operator, b)?;
    let result = match operator {
        Arithmetic::Add => a.checked_add(b),
        Arithmetic::Subtract => a.checked_sub(b),
        Arithmetic::Multiply => a.checked_mul(b),
        Arithmetic::Divide => a.checked_div(b),
        Arithmetic::Remainder => a.checked_rem(b),
    };
    result.ok_or_else(overflow)
}

fn decimals(a: Decimal, operator: Arithmetic, b: Decimal) -> Result<Decimal> {
    check_divisor(operator, b.mantissa())?;
    let result = match operator {
        Arithmetic::Add => a.checked_add(b),
        Arithmetic::Subtract => a.checked_add(b.negated()),
        Arithmetic::Multiply => a.checked_mul(b),
        Arithmetic::Divide => a.checked_div(b),
        Arithmetic::Remainder => a.checked_rem(b),
    };
    result.ok_or_else(overflow)
}

fn floats(a: f64, operator: Arithmetic, b: f64) -> f64 {
    match operator {
        Arithmetic::Add => a + b,
        Arithmetic::Subtract => a - b,
        Arithmetic::Multiply => a * b,
        Arithmetic::Divide => a / b,
        Arithmetic::Remainder => a % b,
    }
}
