//! Comparison and arithmetic, by C#'s rules.

use std::cmp::Ordering;

use super::evaluate::Truth;
use super::operand::{IntegerType, Operand};
use super::syntax::{Arithmetic, Comparison, Sign};
use crate::error::{Error, Result, ensure, error};
use crate::message::{Decimal, Uuid};

/// Without a limit, an action that doubles a string in each statement would exhaust memory.
const MAX_TEXT_BYTES: usize = 64 * 1024;

/// A left and a right number, in the type that holds both.
enum Widened {
    Integers(i128, i128, IntegerType),
    Singles(f32, f32),
    Doubles(f64, f64),
    Decimals(Decimal, Decimal),
}

/// Returns `None` unless both operands are numbers, of types that C# can combine.
fn widen(left: &Operand<'_>, right: &Operand<'_>) -> Option<Widened> {
    Some(match (left, right) {
        (Operand::Integer(left, left_type), Operand::Integer(right, right_type)) => {
            Widened::Integers(*left, *right, left_type.combined_with(*right_type)?)
        }
        (Operand::Decimal(_), _) | (_, Operand::Decimal(_)) => {
            Widened::Decimals(left.to_decimal()?, right.to_decimal()?)
        }
        (Operand::Double(_), _) | (_, Operand::Double(_)) => {
            Widened::Doubles(left.to_double()?, right.to_double()?)
        }
        _ => Widened::Singles(left.to_double()? as f32, right.to_double()? as f32),
    })
}

pub(super) fn compare(
    left: &Operand<'_>,
    comparison: Comparison,
    right: &Operand<'_>,
) -> Result<Truth> {
    if left.is_unknown() || right.is_unknown() {
        return Ok(None);
    }
    let order = order(left, comparison, right)?;
    Ok(Some(match comparison {
        Comparison::Equal => order.is_some_and(Ordering::is_eq),
        Comparison::NotEqual => order.is_none_or(Ordering::is_ne),
        Comparison::Less => order.is_some_and(Ordering::is_lt),
        Comparison::LessOrEqual => order.is_some_and(Ordering::is_le),
        Comparison::Greater => order.is_some_and(Ordering::is_gt),
        Comparison::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
    }))
}

/// How two known operands compare. `None` means different but in no order, as for null or NaN.
fn order(
    left: &Operand<'_>,
    comparison: Comparison,
    right: &Operand<'_>,
) -> Result<Option<Ordering>> {
    use Operand::{Bool, Instant, Null, Opaque, Span, Text};
    // Many types can be tested for equality but have no order.
    let tests_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
    let equal_if = |is_equal: bool| is_equal.then_some(Ordering::Equal);
    Ok(match (left, right) {
        (Null, Null) if tests_equality => Some(Ordering::Equal),
        (Null, _) | (_, Null) => None,
        (Bool(left), Bool(right)) if tests_equality => equal_if(left == right),
        (Text(left), Text(right)) if tests_equality => equal_if(left == right),
        (Opaque(left), Opaque(right)) if tests_equality => equal_if(left == right),
        (Operand::Uuid(left), Operand::Uuid(right)) if tests_equality => equal_if(left == right),
        (Operand::Uuid(uuid), Text(text)) | (Text(text), Operand::Uuid(uuid)) if tests_equality => {
            equal_if(*uuid == parse_uuid(text)?)
        }
        (Instant(left), Instant(right)) | (Span(left), Span(right)) => Some(left.cmp(right)),
        _ => match widen(left, right) {
            Some(Widened::Integers(left, right, _)) => Some(left.cmp(&right)),
            Some(Widened::Singles(left, right)) => left.partial_cmp(&right),
            Some(Widened::Doubles(left, right)) => left.partial_cmp(&right),
            Some(Widened::Decimals(left, right)) => Some(left.cmp(&right)),
            None => return Err(type_mismatch(left, comparison.symbol(), right)),
        },
    })
}

fn parse_uuid(text: &str) -> Result<Uuid> {
    text.parse().map_err(|error: Error| error!(InvalidOperation, "{}", error.text()))
}

pub(super) fn calculate<'a>(
    left: &Operand<'_>,
    operator: Arithmetic,
    right: &Operand<'_>,
) -> Result<Operand<'a>> {
    use Arithmetic::{Add, Subtract};
    use Operand::{Instant, Null, Span, Text, Unknown};
    match (left, operator, right) {
        (Unknown, _, _) | (_, _, Unknown) => Ok(Unknown),
        (Text(_), Add, _) | (_, Add, Text(_)) => concatenate(&left.to_text(), &right.to_text()),
        (Null, _, _) | (_, _, Null) => Ok(Null),
        (Instant(left), Subtract, Instant(right)) => Ok(Span(left - right)),
        (Instant(left), Subtract, Span(right)) => Ok(Instant(left - right)),
        (Instant(left), Add, Span(right)) => Ok(Instant(left + right)),
        (Span(left), Subtract, Span(right)) => Ok(Span(left - right)),
        (Span(left), Add, Span(right)) => Ok(Span(left + right)),
        _ => match widen(left, right) {
            Some(numbers) => calculate_numbers(numbers, operator),
            None => Err(type_mismatch(left, operator.symbol(), right)),
        },
    }
}

fn concatenate<'a>(left: &str, right: &str) -> Result<Operand<'a>> {
    ensure!(
        left.len() + right.len() <= MAX_TEXT_BYTES,
        InvalidOperation,
        "a string built by '+' may have at most {MAX_TEXT_BYTES} bytes"
    );
    Ok(Operand::Text([left, right].concat().into()))
}

fn calculate_numbers<'a>(numbers: Widened, operator: Arithmetic) -> Result<Operand<'a>> {
    Ok(match numbers {
        Widened::Integers(left, right, integer_type) => {
            let result = calculate_integers(left, operator, right)?;
            if !integer_type.holds(result) {
                return Err(overflow());
            }
            Operand::Integer(result, integer_type)
        }
        Widened::Singles(left, right) => {
            Operand::Single(calculate_floats(left.into(), operator, right.into()) as f32)
        }
        Widened::Doubles(left, right) => Operand::Double(calculate_floats(left, operator, right)),
        Widened::Decimals(left, right) => {
            Operand::Decimal(calculate_decimals(left, operator, right)?)
        }
    })
}

fn calculate_integers(left: i128, operator: Arithmetic, right: i128) -> Result<i128> {
    check_divisor(operator, right)?;
    let result = match operator {
        Arithmetic::Add => left.checked_add(right),
        Arithmetic::Subtract => left.checked_sub(right),
        Arithmetic::Multiply => left.checked_mul(right),
        Arithmetic::Divide => left.checked_div(right),
        Arithmetic::Remainder => left.checked_rem(right),
    };
    result.ok_or_else(overflow)
}

fn calculate_decimals(left: Decimal, operator: Arithmetic, right: Decimal) -> Result<Decimal> {
    check_divisor(operator, right.mantissa())?;
    let result = match operator {
        Arithmetic::Add => left.checked_add(right),
        Arithmetic::Subtract => left.checked_add(right.negated()),
        Arithmetic::Multiply => left.checked_mul(right),
        Arithmetic::Divide => left.checked_div(right),
        Arithmetic::Remainder => left.checked_rem(right),
    };
    result.ok_or_else(overflow)
}

fn calculate_floats(left: f64, operator: Arithmetic, right: f64) -> f64 {
    match operator {
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide => left / right,
        Arithmetic::Remainder => left % right,
    }
}

/// A sign multiplies by the `int` 1 or -1, which brings C#'s promotions and overflows with it.
pub(super) fn apply_sign<'a>(sign: Sign, operand: &Operand<'_>) -> Result<Operand<'a>> {
    let factor = match sign {
        Sign::Plus => 1,
        Sign::Minus => -1,
    };
    match *operand {
        Operand::Span(nanos) => Ok(Operand::Span(nanos * factor)),
        // A plus leaves an integer's type alone. A `ulong` could not be multiplied by an `int`.
        Operand::Integer(number, integer_type) if sign == Sign::Plus => {
            Ok(Operand::Integer(number, integer_type))
        }
        Operand::Unknown
        | Operand::Null
        | Operand::Integer(..)
        | Operand::Single(_)
        | Operand::Double(_)
        | Operand::Decimal(_) => {
            calculate(operand, Arithmetic::Multiply, &Operand::Integer(factor, IntegerType::Int))
        }
        _ => Err(error!(
            InvalidOperation,
            "Operator '{}' cannot be applied to operand of type '{}'",
            sign.symbol(),
            operand.type_name()
        )),
    }
}

fn check_divisor(operator: Arithmetic, right: i128) -> Result<()> {
    if matches!(operator, Arithmetic::Divide | Arithmetic::Remainder) {
        ensure!(right != 0, InvalidOperation, "Attempted to divide by zero");
    }
    Ok(())
}

fn type_mismatch(left: &Operand<'_>, symbol: &str, right: &Operand<'_>) -> Error {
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
