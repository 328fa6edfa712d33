//! The statements of an action.

use super::Parser;
use super::properties::PropertyScope;
use crate::error::Result;
use crate::filter::lexer::{SqlToken, syntax_error};
use crate::filter::syntax::{Comparison, Property, Statement};

const MAX_STATEMENTS: usize = 32;

impl Parser<'_> {
    /// Parses one or more statements. The semicolon after each is optional.
    pub(super) fn statements(&mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        while statements.len() < MAX_STATEMENTS {
            statements.push(self.statement()?);
            self.eat(";");
            if self.is_at_end() {
                return Ok(statements);
            }
        }
        Err(self.error(format!("an action may have at most {MAX_STATEMENTS} statements")))
    }

    fn statement(&mut self) -> Result<Statement> {
        if self.eat("SET") {
            self.set_statement()
        } else if self.eat("REMOVE") {
            self.remove_statement()
        } else {
            Err(self.error("expected SET or REMOVE"))
        }
    }

    fn set_statement(&mut self) -> Result<Statement> {
        let start = self.position();
        let target = self.property()?;
        if let Property::System(property) = target
            && !property.is_writable()
        {
            return Err(syntax_error(start, "this system property is read-only"));
        }
        if !self.eat_token(&SqlToken::Compare(Comparison::Equal)) {
            return Err(self.error("expected '='"));
        }
        Ok(Statement::Set { target, value: self.term(Parser::sum)? })
    }

    fn remove_statement(&mut self) -> Result<Statement> {
        let scope = self.property_scope()?;
        let name = self.property_name()?;
        Ok(match scope {
            PropertyScope::User => Statement::RemoveUser(name),
            PropertyScope::System => Statement::RemoveSystem,
        })
    }
}
