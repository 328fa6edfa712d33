//! The levels of the grammar that build terms.

use super::{Level, Parsed, Parser};
use crate::error::Result;
use crate::filter::lexer::{SqlToken, syntax_error};
use crate::filter::syntax::{Arithmetic, ChainStep, Sign, Term};

impl<'a> Parser<'a> {
    pub(super) fn sum(&mut self) -> Result<Parsed> {
        self.chain(&[Arithmetic::Add, Arithmetic::Subtract], Parser::product)
    }

    fn product(&mut self) -> Result<Parsed> {
        let operators = [Arithmetic::Multiply, Arithmetic::Divide, Arithmetic::Remainder];
        self.chain(&operators, Parser::signed)
    }

    /// Parses terms with any of `operators` between them. A lone part is returned as it is, since
    /// it may be a condition in parentheses.
    fn chain(&mut self, operators: &[Arithmetic], part_level: Level<'a>) -> Result<Parsed> {
        let first = part_level(self)?;
        let mut steps = Vec::new();
        while let SqlToken::Operator(operator) = *self.peek()
            && operators.contains(&operator)
        {
            self.advance();
            steps.push(ChainStep { operator, right: self.term(part_level)? });
        }
        if steps.is_empty() {
            return Ok(first);
        }
        let first = Box::new(self.require_term(first)?);
        Ok(Parsed::Term(Term::Chain { first, steps }))
    }

    fn signed(&mut self) -> Result<Parsed> {
        if let Some(sign) = self.eat_sign() {
            let term = self.nested(|parser| parser.term(Parser::signed))?;
            return Ok(Parsed::Term(Term::Signed(sign, Box::new(term))));
        }
        if self.eat("(") {
            let inside = self.nested(Parser::or)?;
            self.require(")")?;
            return Ok(inside);
        }
        self.atom().map(Parsed::Term)
    }

    fn eat_sign(&mut self) -> Option<Sign> {
        let sign = match self.peek() {
            SqlToken::Operator(Arithmetic::Add) => Sign::Plus,
            SqlToken::Operator(Arithmetic::Subtract) => Sign::Minus,
            _ => return None,
        };
        self.advance();
        Some(sign)
    }

    fn atom(&mut self) -> Result<Term> {
        match self.peek().clone() {
            SqlToken::Literal(value) => {
                self.advance();
                Ok(Term::Constant(value))
            }
            SqlToken::Parameter(name) => {
                let value = self.use_parameter(&name)?;
                self.advance();
                Ok(Term::Constant(value))
            }
            SqlToken::Word(name) if self.second_is("(") => self.function_call(&name),
            SqlToken::Word(_) | SqlToken::Quoted(_) => self.property().map(Term::Property),
            _ => Err(self.error("expected a value")),
        }
    }

    /// Parses a call of the function whose name is the next token.
    fn function_call(&mut self, name: &str) -> Result<Term> {
        let start = self.position();
        self.advance();
        self.require("(")?;
        let call = match name.to_ascii_lowercase().as_str() {
            "newid" => Term::NewId,
            "property" | "p" => {
                let argument = self.nested(|parser| parser.term(Parser::sum))?;
                Term::PropertyNamed(Box::new(argument))
            }
            _ => {
                let problem = format!("'{name}' is no function; there are newid, property and p");
                return Err(syntax_error(start, problem));
            }
        };
        self.require(")")?;
        Ok(call)
    }
}
