//! Evaluating conditions in three-valued logic, where `None` is unknown.

use super::like::Pattern;
use super::operand::Operand;
use super::operators::{calculate, compare, sign};
use super::syntax::{Comparison, Condition, Like, Property, Value};
use super::system::Arrival;
use crate::error::{Error, Result, error};
use crate::message::{Message, Uuid};
use crate::random::Random;

pub(super) struct Evaluation<'a> {
    pub(super) message: &'a Message,
    pub(super) arrival: &'a Arrival,
    pub(super) random: &'a mut Random,
}

impl<'a> Evaluation<'a> {
    pub(super) fn condition(&mut self, condition: &'a Condition) -> Result<Option<bool>> {
        match condition {
            Condition::Or(parts) => decide(true, parts.iter().map(|part| self.condition(part))),
            Condition::And(parts) => decide(false, parts.iter().map(|part| self.condition(part))),
            Condition::Not(inner) => Ok(self.condition(inner)?.map(|truth| !truth)),
            Condition::Compare(left, comparison, right) => {
                compare(&self.value(left)?, *comparison, &self.value(right)?)
            }
            Condition::In(left, list) => {
                let left = self.value(left)?;
                if matches!(left, Operand::Unknown) {
                    return Ok(None);
                }
                let equals = |item| compare(&left, Comparison::Equal, &self.value(item)?);
                decide(true, list.iter().map(equals))
            }
            Condition::Like(value, like) => self.like(value, like),
            Condition::IsNull(property) => {
                Ok(Some(matches!(self.property(property), Operand::Unknown | Operand::Null)))
            }
            Condition::Exists(property) => {
                Ok(Some(!matches!(self.property(property), Operand::Unknown)))
            }
        }
    }

    fn like(&mut self, value: &'a Value, like: &'a Like) -> Result<Option<bool>> {
        let value = self.value(value)?;
        let test = |pattern: &Pattern| match value {
            Operand::Unknown => None,
            Operand::Null => Some(false),
            _ => Some(pattern.matches(&value.to_text())),
        };
        let (pattern, escape) = match like {
            Like::Compiled(pattern) => return Ok(test(pattern)),
            Like::Computed { pattern, escape } => (self.value(pattern)?, escape.as_ref()),
        };
        let escape = escape.map_or(Ok(Operand::Null), |escape| self.value(escape))?;
        if [&value, &pattern, &escape].iter().any(|part| matches!(part, Operand::Unknown)) {
            return Ok(None);
        }
        match (&pattern, &escape) {
            (Operand::Null, _) => Ok(Some(false)),
            (Operand::Text(text), Operand::Text(_) | Operand::Null) => {
                Ok(test(&Pattern::new(text, &escape.to_text())?))
            }
            (Operand::Text(_), other) | (other, _) => Err(needs_string("LIKE", other)),
        }
    }

    pub(super) fn value(&mut self, value: &'a Value) -> Result<Operand<'a>> {
        match value {
            Value::Constant(constant) => Ok(constant.into()),
            Value::Property(property) => Ok(self.property(property)),
            Value::Named(name) => match self.value(name)? {
                Operand::Text(name) => Ok(self.user_property(&name)),
                Operand::Unknown => Ok(Operand::Unknown),
                other => Err(needs_string("property()", &other)),
            },
            Value::NewId => Ok(Operand::Uuid(Uuid::from_u128(self.random.next_u128()))),
            Value::Signed(operator, inner) => sign(*operator, &self.value(inner)?),
            Value::Chain(first, rest) => {
                rest.iter().try_fold(self.value(first)?, |left, (operator, right)| {
                    calculate(&left, *operator, &self.value(right)?)
                })
            }
        }
    }

    fn property(&self, property: &Property) -> Operand<'a> {
        match property {
            Property::User(name) => self.user_property(name),
            Property::System(system) => system.read(self.message, self.arrival),
        }
    }

    fn user_property(&self, name: &str) -> Operand<'a> {
        self.message.find_property(name).map_or(Operand::Unknown, |(_, value)| value.into())
    }
}

/// Runs left to right and stops at the first part that equals `decisive`.
fn decide(
    decisive: bool,
    parts: impl Iterator<Item = Result<Option<bool>>>,
) -> Result<Option<bool>> {
    let mut otherwise = Some(!decisive);
    for part in parts {
        match part? {
            Some(truth) if truth == decisive => return Ok(Some(decisive)),
            Some(_) => {}
            None => otherwise = None,
        }
    }
    Ok(otherwise)
}

fn needs_string(what: &str, found: &Operand<'_>) -> Error {
    error!(InvalidOperation, "{what} takes a string, not a value of type '{}'", found.type_name())
}
