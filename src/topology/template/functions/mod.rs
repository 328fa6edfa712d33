//! The template functions that need nothing but their arguments and the destination.
//!
//! Each is given as many arguments as its row allows. Any of them may be unknown, and the function
//! fails only if it reads that one.

mod collections;
mod ids;
mod logic;
mod texts;

use std::ops::RangeInclusive;

use super::Destination;
use super::calls::wrong_count;
use super::operand::Worked;
use super::scope::Scope;
use super::values::Site;
use crate::topology::json::Json;

/// The upper bound of a function that takes any number of arguments.
const ANY: usize = usize::MAX;

struct Function {
    name: &'static str,
    argument_counts: RangeInclusive<usize>,
    body: Body,
}

#[derive(Clone, Copy)]
enum Body {
    /// It takes no longer for a large list or object than for a small one.
    Quick(fn(&[Json]) -> Worked),
    /// It may read all of its arguments.
    Thorough(fn(&[Json]) -> Worked),
    OnDestination(fn(&[Json], &Destination) -> Worked),
    /// It describes a part of the destination, of which some is unknown.
    Describing(fn(&Destination, &Site<'_>) -> Worked),
}

const fn row(name: &'static str, argument_counts: RangeInclusive<usize>, body: Body) -> Function {
    Function { name, argument_counts, body }
}

pub(super) fn call(name: &str, arguments: &[Json], scope: &Scope<'_>, site: &Site<'_>) -> Worked {
    let Scope { destination, budget, .. } = scope;
    let tables = [collections::FUNCTIONS, ids::FUNCTIONS, logic::FUNCTIONS, texts::FUNCTIONS];
    let Some(function) =
        tables.into_iter().flatten().find(|row| row.name.eq_ignore_ascii_case(name))
    else {
        return Err("hearthbus has no such function offline; pass its result as a parameter".into());
    };
    if !function.argument_counts.contains(&arguments.len()) {
        return Err(wrong_count());
    }
    let result = match function.body {
        Body::Quick(body) => return body(arguments),
        Body::Thorough(body) => {
            budget.spend(arguments.iter().map(|argument| argument.extent().bytes).sum())?;
            body(arguments)?
        }
        Body::OnDestination(body) => body(arguments, destination)?,
        Body::Describing(body) => body(destination, site)?,
    };
    budget.spend(result.extent().bytes)?;
    Ok(result)
}
