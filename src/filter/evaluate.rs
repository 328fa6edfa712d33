//! Evaluating conditions and terms on one message.

use super::like::Pattern;
use super::operand::Operand;
use super::operators::{apply_sign, calculate, compare};
use super::syntax::{ChainStep, Comparison, Condition, Like, Property, Term};
use super::system::RuleContext;
use crate::error::{Error, Result, error};
use crate::message::{Message, Uuid};
use crate::random::Random;

/// A value of SQL's three-valued logic, in which `None` is unknown.
pub(super) type Truth = Option<bool>;

/// Everything that an expression can read.
pub(super) struct Evaluation<'a> {
    pub(super) message: &'a Message,
    pub(super) arrival: &'a RuleContext,
    /// The source of `newid()`.
    pub(super) random: &'a mut Random,
}

impl<'a> Evaluation<'a> {
    pub(super) fn condition(&mut self, condition: &'a Condition) -> Result<Truth> {
        match condition {
            Condition::Or(parts) => any_true(parts.iter().map(|part| self.condition(part))),
            Condition::And(parts) => all_true(parts.iter().map(|part| self.condition(part))),
            Condition::Not(negated) => Ok(self.condition(negated)?.map(|is_true| !is_true)),
            Condition::Compare { left, comparison, right } => {
                compare(&self.term(left)?, *comparison, &self.term(right)?)
            }
            Condition::In { tested, list } => self.is_in(tested, list),
            Condition::Like { tested, like } => self.is_like(tested, like),
            Condition::IsNull(property) => {
                Ok(Some(matches!(self.property(property), Operand::Unknown | Operand::Null)))
            }
            Condition::Exists(property) => Ok(Some(!self.property(property).is_unknown())),
        }
    }

    fn is_in(&mut self, tested: &'a Term, list: &'a [Term]) -> Result<Truth> {
        let tested = self.term(tested)?;
        if tested.is_unknown() {
            return Ok(None);
        }
        any_true(list.iter().map(|item| compare(&tested, Comparison::Equal, &self.term(item)?)))
    }

    fn is_like(&mut self, tested: &'a Term, like: &'a Like) -> Result<Truth> {
        let tested = self.term(tested)?;
        match like {
            Like::Compiled(pattern) => Ok(match_pattern(&tested, pattern)),
            Like::Computed { pattern, escape } => {
                let pattern = self.term(pattern)?;
                let escape = match escape {
                    Some(escape) => self.term(escape)?,
                    None => Operand::Null,
                };
                match_computed_pattern(&tested, &pattern, &escape)
            }
        }
    }

    pub(super) fn term(&mut self, term: &'a Term) -> Result<Operand<'a>> {
        match term {
            Term::Constant(constant) => Ok(constant.into()),
            Term::Property(property) => Ok(self.property(property)),
            Term::PropertyNamed(name) => match self.term(name)? {
                Operand::Text(name) => Ok(self.user_property(&name)),
                Operand::Unknown => Ok(Operand::Unknown),
                not_text => Err(needs_string("property()", &not_text)),
            },
            Term::NewId => Ok(Operand::Uuid(Uuid::from_u128(self.random.next_u128()))),
            Term::Signed(sign, unsigned) => apply_sign(*sign, &self.term(unsigned)?),
            Term::Chain { first, steps } => self.chain(first, steps),
        }
    }

    fn chain(&mut self, first: &'a Term, steps: &'a [ChainStep]) -> Result<Operand<'a>> {
        let mut result = self.term(first)?;
        for step in steps {
            result = calculate(&result, step.operator, &self.term(&step.right)?)?;
        }
        Ok(result)
    }

    fn property(&self, property: &Property) -> Operand<'a> {
        match property {
            Property::User(name) => self.user_property(name),
            Property::System(system) => system.read(self.message, self.arrival),
        }
    }

    fn user_property(&self, name: &str) -> Operand<'a> {
        match self.message.find_property(name) {
            Some((_, value)) => value.into(),
            None => Operand::Unknown,
        }
    }
}

/// SQL's `OR`. It runs left to right and stops at the first true part, so a later one cannot fail.
fn any_true(parts: impl Iterator<Item = Result<Truth>>) -> Result<Truth> {
    let mut truth = Some(false);
    for part in parts {
        match part? {
            Some(true) => return Ok(Some(true)),
            Some(false) => {}
            None => truth = None,
        }
    }
    Ok(truth)
}

/// SQL's `AND`. It runs left to right and stops at the first false part.
fn all_true(parts: impl Iterator<Item = Result<Truth>>) -> Result<Truth> {
    let mut truth = Some(true);
    for part in parts {
        match part? {
            Some(false) => return Ok(Some(false)),
            Some(true) => {}
            None => truth = None,
        }
    }
    Ok(truth)
}

fn match_pattern(tested: &Operand<'_>, pattern: &Pattern) -> Truth {
    match tested {
        Operand::Unknown => None,
        Operand::Null => Some(false),
        _ => Some(pattern.matches(&tested.to_text())),
    }
}

fn match_computed_pattern(
    tested: &Operand<'_>,
    pattern: &Operand<'_>,
    escape: &Operand<'_>,
) -> Result<Truth> {
    if tested.is_unknown() || pattern.is_unknown() || escape.is_unknown() {
        return Ok(None);
    }
    let pattern = match pattern {
        Operand::Text(text) => text,
        Operand::Null => return Ok(Some(false)),
        not_text => return Err(needs_string("LIKE", not_text)),
    };
    let escape = match escape {
        Operand::Text(text) => text,
        Operand::Null => "",
        not_text => return Err(needs_string("LIKE", not_text)),
    };
    Ok(match_pattern(tested, &Pattern::new(pattern, escape)?))
}

fn needs_string(what: &str, found: &Operand<'_>) -> Error {
    error!(InvalidOperation, "{what} takes a string, not a value of type '{}'", found.type_name())
}
