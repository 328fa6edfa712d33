//! The compiled form of filters and actions.

use super::like::Pattern;
use super::system::SystemProperty;
use crate::message::PropertyValue;

#[derive(Debug)]
pub(super) enum Condition {
    Or(Vec<Condition>),
    And(Vec<Condition>),
    Not(Box<Condition>),
    Compare(Box<Value>, Comparison, Box<Value>),
    In(Box<Value>, Vec<Value>),
    Like(Box<Value>, Box<Like>),
    IsNull(Property),
    Exists(Property),
}

#[derive(Debug)]
pub(super) enum Like {
    Compiled(Pattern),
    Computed { pattern: Value, escape: Option<Value> },
}

#[derive(Debug)]
pub(super) enum Value {
    Constant(PropertyValue),
    Property(Property),
    /// `property(name)`.
    Named(Box<Value>),
    NewId,
    Signed(Arithmetic, Box<Value>),
    /// Operators of one precedence, left to right. Flat, so that a long sum is not deep.
    Chain(Box<Value>, Vec<(Arithmetic, Value)>),
}

#[derive(Debug)]
pub(super) enum Property {
    User(String),
    System(SystemProperty),
}

#[derive(Debug)]
pub(super) enum Statement {
    Set(Property, Value),
    /// Of a user property.
    Remove(String),
    /// Azure accepts this with any name, and fails each time that it runs.
    RemoveSystem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Comparison {
    /// As C# writes it, since Azure's errors do.
    pub(super) fn symbol(self) -> &'static str {
        match self {
            Comparison::Equal => "==",
            Comparison::NotEqual => "!=",
            Comparison::Less => "<",
            Comparison::LessOrEqual => "<=",
            Comparison::Greater => ">",
            Comparison::GreaterOrEqual => ">=",
        }
    }
}

impl Arithmetic {
    pub(super) fn symbol(self) -> &'static str {
        match self {
            Arithmetic::Add => "+",
            Arithmetic::Subtract => "-",
            Arithmetic::Multiply => "*",
            Arithmetic::Divide => "/",
            Arithmetic::Remainder => "%",
        }
    }
}
