//! Booleans, comparisons and arithmetic.

use std::cmp::Ordering;

use super::Body::{Quick, Thorough};
use super::{ANY, Function, row};
use crate::topology::json::{Json, Value};
use crate::topology::template::operand::Worked;

pub(super) const FUNCTIONS: &[Function] = &[
    row("true", 0..=0, Quick(|_| Ok(true.into()))),
    row("false", 0..=0, Quick(|_| Ok(false.into()))),
    row("null", 0..=0, Quick(|_| Ok(Json::NULL))),
    row("not", 1..=1, Quick(|values| Ok((!values[0].as_flag()?).into()))),
    row("and", 2..=ANY, Quick(|values| Ok((!has_flag(values, false)?).into()))),
    row("or", 2..=ANY, Quick(|values| Ok(has_flag(values, true)?.into()))),
    row("bool", 1..=1, Quick(to_flag)),
    row("coalesce", 1..=ANY, Quick(coalesce)),
    row("fail", 1..=1, Quick(fail)),
    row("equals", 2..=2, Thorough(equals)),
    row("less", 2..=2, Quick(|values| compare(values, Ordering::is_lt))),
    row("lessOrEquals", 2..=2, Quick(|values| compare(values, Ordering::is_le))),
    row("greater", 2..=2, Quick(|values| compare(values, Ordering::is_gt))),
    row("greaterOrEquals", 2..=2, Quick(|values| compare(values, Ordering::is_ge))),
    row("int", 1..=1, Quick(to_number)),
    row("add", 2..=2, Quick(|values| calculate(values, i64::checked_add))),
    row("sub", 2..=2, Quick(|values| calculate(values, i64::checked_sub))),
    row("mul", 2..=2, Quick(|values| calculate(values, i64::checked_mul))),
    row("div", 2..=2, Quick(|values| calculate(values, i64::checked_div))),
    row("mod", 2..=2, Quick(|values| calculate(values, i64::checked_rem))),
    row("min", 1..=ANY, Thorough(|values| extreme(values, i64::min))),
    row("max", 1..=ANY, Thorough(|values| extreme(values, i64::max))),
];

/// It stops at the first that it finds, so a later argument may be unknown.
fn has_flag(values: &[Json], wanted: bool) -> Worked<bool> {
    for value in values {
        if value.as_flag()? == wanted {
            return Ok(true);
        }
    }
    Ok(false)
}

fn to_flag(values: &[Json]) -> Worked {
    let value = &values[0];
    if let Value::Number(_) = value.value {
        return Ok((value.as_number()? != 0).into());
    }
    let flag = value.scalar().and_then(|text| text.to_ascii_lowercase().parse::<bool>().ok());
    Ok(flag.ok_or_else(|| value.is_not("true or false"))?.into())
}

fn to_number(values: &[Json]) -> Worked {
    let number = values[0].scalar().and_then(|text| text.trim().parse::<i64>().ok());
    Ok(number.ok_or_else(|| values[0].is_not("a whole number"))?.into())
}

/// An unknown value might be null, so it is given on, and stays unknown.
fn coalesce(values: &[Json]) -> Worked {
    Ok(values.iter().find(|value| !value.is_null()).cloned().unwrap_or(Json::NULL))
}

fn fail(values: &[Json]) -> Worked {
    values[0].as_text()?;
    Err(format!("the template says {}", values[0].describe()).into())
}

fn equals(values: &[Json]) -> Worked {
    // Bicep compares with null to ask whether there is a value, whose parts do not matter then.
    if values[0].is_null() || values[1].is_null() {
        values[0].known()?;
        values[1].known()?;
        return Ok((values[0].is_null() == values[1].is_null()).into());
    }
    Ok((values[0].to_plain()? == values[1].to_plain()?).into())
}

/// Resource Manager orders texts by the rules of a culture, so only numbers are compared here.
fn compare(values: &[Json], holds: fn(Ordering) -> bool) -> Worked {
    Ok(holds(values[0].as_number()?.cmp(&values[1].as_number()?)).into())
}

fn calculate(values: &[Json], operation: fn(i64, i64) -> Option<i64>) -> Worked {
    let result = operation(values[0].as_number()?, values[1].as_number()?);
    Ok(result.ok_or("it divides by zero, or the result needs more than 64 bits")?.into())
}

/// The numbers are the arguments, or the items of the only argument.
fn extreme(values: &[Json], choose: fn(i64, i64) -> i64) -> Worked {
    let values = match values {
        [only] => only.as_list().unwrap_or(values),
        _ => values,
    };
    let numbers = values.iter().map(Json::as_number).collect::<Worked<Vec<i64>>>()?;
    Ok(numbers.into_iter().reduce(choose).ok_or("the list is empty")?.into())
}
