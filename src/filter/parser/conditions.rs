//! The levels of the grammar that build conditions.

use super::{Level, Parsed, Parser};
use crate::error::Result;
use crate::filter::lexer::{SqlToken, syntax_error};
use crate::filter::like::Pattern;
use crate::filter::syntax::{Condition, Like, Term};
use crate::message::PropertyValue;

impl<'a> Parser<'a> {
    pub(super) fn or(&mut self) -> Result<Parsed> {
        self.joined("OR", Parser::and, Condition::Or)
    }

    fn and(&mut self) -> Result<Parsed> {
        self.joined("AND", Parser::not, Condition::And)
    }

    /// Parses conditions with `keyword` between them. A lone part is returned as it is, since it
    /// may be a term in parentheses.
    fn joined(
        &mut self,
        keyword: &'static str,
        part_level: Level<'a>,
        join: fn(Vec<Condition>) -> Condition,
    ) -> Result<Parsed> {
        let first = part_level(self)?;
        if *self.peek() != SqlToken::Fixed(keyword) {
            return Ok(first);
        }
        let mut parts = vec![self.require_condition(first)?];
        while self.eat(keyword) {
            parts.push(self.condition(part_level)?);
        }
        Ok(Parsed::Condition(join(parts)))
    }

    fn not(&mut self) -> Result<Parsed> {
        if self.eat("NOT") {
            let negated = self.nested(|parser| parser.condition(Parser::not))?;
            return Ok(Parsed::Condition(Condition::Not(Box::new(negated))));
        }
        if self.eat("EXISTS") {
            self.require("(")?;
            let property = self.property()?;
            self.require(")")?;
            return Ok(Parsed::Condition(Condition::Exists(property)));
        }
        let left = self.sum()?;
        let has_predicate = matches!(
            self.peek(),
            SqlToken::Compare(_) | SqlToken::Fixed("IS" | "NOT" | "IN" | "LIKE")
        );
        if !has_predicate {
            return Ok(left);
        }
        let tested = self.require_term(left)?;
        self.predicate(tested).map(Parsed::Condition)
    }

    /// Parses what is said about a term.
    fn predicate(&mut self, tested: Term) -> Result<Condition> {
        if let SqlToken::Compare(comparison) = *self.peek() {
            self.advance();
            let right = Box::new(self.term(Parser::sum)?);
            return Ok(Condition::Compare { left: Box::new(tested), comparison, right });
        }
        // `NOT` comes after `IS`, but before `IN` and `LIKE`.
        let is_null_test = self.eat("IS");
        let is_negated = self.eat("NOT");
        let condition = if is_null_test {
            self.null_test(tested)?
        } else if self.eat("IN") {
            Condition::In { tested: Box::new(tested), list: self.list()? }
        } else {
            self.require("LIKE")?;
            Condition::Like { tested: Box::new(tested), like: Box::new(self.like()?) }
        };
        Ok(if is_negated { Condition::Not(Box::new(condition)) } else { condition })
    }

    /// Parses what follows `IS` or `IS NOT`.
    fn null_test(&mut self, tested: Term) -> Result<Condition> {
        if self.eat_token(&SqlToken::Literal(PropertyValue::Null))
            && let Term::Property(property) = tested
        {
            return Ok(Condition::IsNull(property));
        }
        Err(self.error("IS goes between a property and NULL or NOT NULL"))
    }

    /// Parses what follows `IN`.
    fn list(&mut self) -> Result<Vec<Term>> {
        self.require("(")?;
        let mut items = vec![self.term(Parser::sum)?];
        while self.eat(",") {
            items.push(self.term(Parser::sum)?);
        }
        self.require(")")?;
        Ok(items)
    }

    /// Parses what follows `LIKE`, and compiles the pattern now if it can.
    fn like(&mut self) -> Result<Like> {
        let start = self.position();
        let pattern = self.term(Parser::sum)?;
        let escape = if self.eat("ESCAPE") { Some(self.term(Parser::sum)?) } else { None };

        let pattern_text = constant_text(&pattern, start)?;
        let escape_text = match &escape {
            Some(escape) => constant_text(escape, start)?,
            None => Some(""),
        };
        let (Some(pattern_text), Some(escape_text)) = (pattern_text, escape_text) else {
            return Ok(Like::Computed { pattern, escape });
        };
        match Pattern::new(pattern_text, escape_text) {
            Ok(compiled) => Ok(Like::Compiled(compiled)),
            Err(error) => Err(syntax_error(start, error.text())),
        }
    }
}

/// The text of a pattern or escape, if it is a constant string. Null, and whatever is not constant,
/// is left to the evaluator.
fn constant_text(term: &Term, position: usize) -> Result<Option<&str>> {
    match term {
        Term::Constant(PropertyValue::String(text)) => Ok(Some(text)),
        Term::Constant(PropertyValue::Null) => Ok(None),
        Term::Constant(_) => Err(syntax_error(position, "LIKE and ESCAPE take strings")),
        _ => Ok(None),
    }
}
