//! The syntax trees that filters and actions are compiled to.

use super::like::Pattern;
use super::system::SystemProperty;
use crate::message::PropertyValue;

/// An expression that is true, false or unknown. A filter is one condition.
#[derive(Debug)]
pub(super) enum Condition {
    Or(Vec<Condition>),
    And(Vec<Condition>),
    Not(Box<Condition>),
    Compare { left: Box<Term>, comparison: Comparison, right: Box<Term> },
    In { tested: Box<Term>, list: Vec<Term> },
    Like { tested: Box<Term>, like: Box<Like> },
    IsNull(Property),
    Exists(Property),
}

/// What follows the keyword `LIKE`.
#[derive(Debug)]
pub(super) enum Like {
    /// The pattern and its escape are constant strings, so they were compiled with the filter.
    Compiled(Pattern),
    /// The pattern must be compiled for each message.
    Computed { pattern: Term, escape: Option<Term> },
}

/// An expression that gives a value.
#[derive(Debug)]
pub(super) enum Term {
    /// A literal or a parameter.
    Constant(PropertyValue),
    Property(Property),
    /// `property(name)`: the user property whose name the inner term gives.
    PropertyNamed(Box<Term>),
    /// `newid()`.
    NewId,
    Signed(Sign, Box<Term>),
    /// Operators of one precedence, applied left to right. The list is flat, so that a long sum
    /// does not make a deep tree.
    Chain {
        first: Box<Term>,
        steps: Vec<ChainStep>,
    },
}

/// An operator with its right-hand side.
#[derive(Debug)]
pub(super) struct ChainStep {
    pub(super) operator: Arithmetic,
    pub(super) right: Term,
}

#[derive(Debug)]
pub(super) enum Property {
    User(String),
    System(SystemProperty),
}

/// An action is a list of statements.
#[derive(Debug)]
pub(super) enum Statement {
    Set {
        target: Property,
        value: Term,
    },
    /// Removes the user property of that name.
    RemoveUser(String),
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

impl Comparison {
    /// The operator as C# writes it, since Azure's errors do.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sign {
    Plus,
    Minus,
}

impl Sign {
    pub(super) fn symbol(self) -> &'static str {
        match self {
            Sign::Plus => "+",
            Sign::Minus => "-",
        }
    }
}
