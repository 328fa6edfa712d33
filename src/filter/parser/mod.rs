//! From tokens to conditions and statements, by recursive descent.
//!
//! Each line of the grammar is a method of `Parser`, and binds tighter than the line before:
//!
//! ```text
//! statement = SET property "=" sum | REMOVE property
//!
//! or        = and { OR and }
//! and       = not { AND not }
//! not       = NOT not | EXISTS "(" property ")" | sum [ predicate ]
//! predicate = comparison sum | IS [NOT] NULL | [NOT] IN list | [NOT] LIKE sum [ ESCAPE sum ]
//!
//! sum       = product { ("+" | "-") product }
//! product   = signed { ("*" | "/" | "%") signed }
//! signed    = ("+" | "-") signed | "(" or ")" | atom
//! atom      = literal | "@" name | name "(" [ sum ] ")" | property
//! property  = [ ("sys" | "user") "." ] name
//! ```
//!
//! A parenthesis may open a condition or a term, so each level returns either, and the level that
//! needs one kind checks for it. Nothing is parsed twice.

mod conditions;
mod properties;
mod statements;
mod terms;

use std::fmt::Display;

use super::lexer::{Lexeme, SqlToken, syntax_error, tokenize};
use super::syntax::{Condition, Statement, Term};
use crate::error::{Error, Result, excerpt};
use crate::message::{PropertyValue, same_name};

const MAX_NESTING: usize = 64;

/// Parameter names with their values. A name may have its `@` or not.
pub(super) type Parameters = Vec<(String, PropertyValue)>;

pub(super) fn parse_filter(text: &str, parameters: &Parameters) -> Result<Condition> {
    let mut parser = Parser::new(text, parameters)?;
    let condition = parser.condition(Parser::or)?;
    parser.finish()?;
    Ok(condition)
}

pub(super) fn parse_action(text: &str, parameters: &Parameters) -> Result<Vec<Statement>> {
    let mut parser = Parser::new(text, parameters)?;
    let statements = parser.statements()?;
    parser.finish()?;
    Ok(statements)
}

/// What a level of the grammar found.
enum Parsed {
    Condition(Condition),
    Term(Term),
}

/// The method that parses one level of the grammar.
type Level<'a> = fn(&mut Parser<'a>) -> Result<Parsed>;

struct Parser<'a> {
    lexemes: Vec<Lexeme>,
    /// The index of the next lexeme. It never passes the last, which is `SqlToken::End`.
    next: usize,
    nesting: usize,
    parameters: &'a Parameters,
    /// For each parameter, whether the expression has named it so far.
    is_used: Vec<bool>,
}

/// Reading tokens.
impl Parser<'_> {
    fn peek(&self) -> &SqlToken {
        &self.lexemes[self.next].token
    }

    /// Whether the token after the next is that keyword or mark.
    fn second_is(&self, fixed: &'static str) -> bool {
        self.lexemes.get(self.next + 1).is_some_and(|lexeme| lexeme.token == SqlToken::Fixed(fixed))
    }

    fn is_at_end(&self) -> bool {
        *self.peek() == SqlToken::End
    }

    /// Where the next token starts in the text.
    fn position(&self) -> usize {
        self.lexemes[self.next].position
    }

    /// An error at the next token.
    fn error(&self, problem: impl Display) -> Error {
        syntax_error(self.position(), problem)
    }

    fn advance(&mut self) {
        debug_assert!(!self.is_at_end(), "nothing comes after the end");
        self.next += 1;
    }

    /// Takes the token if it is next, and tells whether it was.
    fn eat_token(&mut self, token: &SqlToken) -> bool {
        let is_next = self.peek() == token;
        if is_next {
            self.advance();
        }
        is_next
    }

    /// Takes the keyword or mark if it is next, and tells whether it was.
    fn eat(&mut self, fixed: &'static str) -> bool {
        self.eat_token(&SqlToken::Fixed(fixed))
    }

    /// Takes the keyword or mark, which must be next.
    fn require(&mut self, fixed: &'static str) -> Result<()> {
        if self.eat(fixed) { Ok(()) } else { Err(self.error(format!("expected '{fixed}'"))) }
    }
}

/// What all levels of the grammar share.
impl<'a> Parser<'a> {
    fn new(text: &str, parameters: &'a Parameters) -> Result<Parser<'a>> {
        Ok(Parser {
            lexemes: tokenize(text)?,
            next: 0,
            nesting: 0,
            parameters,
            is_used: vec![false; parameters.len()],
        })
    }

    /// Checks that no token and no parameter is left over.
    fn finish(&self) -> Result<()> {
        if !self.is_at_end() {
            return Err(self.error("expected an operator or the end of the expression"));
        }
        for ((name, _), is_used) in self.parameters.iter().zip(&self.is_used) {
            if !is_used {
                return Err(self.error(format!("the parameter '{}' is not used", excerpt(name))));
            }
        }
        Ok(())
    }

    /// The value of the parameter `@name`, which from now on counts as used.
    fn use_parameter(&mut self, name: &str) -> Result<PropertyValue> {
        for (index, (given_name, value)) in self.parameters.iter().enumerate() {
            if same_name(given_name.strip_prefix('@').unwrap_or(given_name), name) {
                self.is_used[index] = true;
                return Ok(value.clone());
            }
        }
        Err(self.error(format!("the parameter '@{name}' has no value")))
    }

    /// Every recursion of the grammar goes through here, so no text can overflow the stack.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(self.error(format!("expressions may nest at most {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    /// Parses a level, which must give a condition.
    fn condition(&mut self, level: Level<'a>) -> Result<Condition> {
        let parsed = level(self)?;
        self.require_condition(parsed)
    }

    fn require_condition(&self, parsed: Parsed) -> Result<Condition> {
        match parsed {
            Parsed::Condition(condition) => Ok(condition),
            Parsed::Term(_) => {
                Err(self.error("expected a comparison, such as '= TRUE', after the value"))
            }
        }
    }

    /// Parses a level, which must give a term.
    fn term(&mut self, level: Level<'a>) -> Result<Term> {
        let parsed = level(self)?;
        self.require_term(parsed)
    }

    fn require_term(&self, parsed: Parsed) -> Result<Term> {
        match parsed {
            Parsed::Term(term) => Ok(term),
            Parsed::Condition(_) => Err(self.error("a condition cannot be used as a value")),
        }
    }
}
