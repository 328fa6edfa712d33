//! The names of properties, such as `qty`, `user.[unit price]` and `sys.Label`.

use super::Parser;
use crate::error::Result;
use crate::filter::lexer::{SqlToken, syntax_error};
use crate::filter::syntax::Property;
use crate::filter::system::SystemProperty;

/// The set of properties in which a name is looked up.
pub(super) enum PropertyScope {
    User,
    System,
}

impl Parser<'_> {
    pub(super) fn property(&mut self) -> Result<Property> {
        let scope = self.property_scope()?;
        let start = self.position();
        let name = self.property_name()?;
        match scope {
            PropertyScope::User => Ok(Property::User(name)),
            PropertyScope::System => match SystemProperty::named(&name) {
                Ok(property) => Ok(Property::System(property)),
                Err(problem) => Err(syntax_error(start, problem)),
            },
        }
    }

    /// Takes `sys.` or `user.` if it is next. A name without either is a user property's.
    pub(super) fn property_scope(&mut self) -> Result<PropertyScope> {
        let word = match self.peek() {
            SqlToken::Word(word) if self.second_is(".") => word,
            _ => return Ok(PropertyScope::User),
        };
        let scope = if word.eq_ignore_ascii_case("sys") {
            PropertyScope::System
        } else if word.eq_ignore_ascii_case("user") {
            PropertyScope::User
        } else {
            let problem = "the scopes are 'sys' and 'user'; put a name with a dot in [brackets]";
            return Err(self.error(problem));
        };
        self.advance();
        self.require(".")?;
        Ok(scope)
    }

    pub(super) fn property_name(&mut self) -> Result<String> {
        let (SqlToken::Word(name) | SqlToken::Quoted(name)) = self.peek().clone() else {
            return Err(self.error("expected a property name; put a keyword in [brackets]"));
        };
        self.advance();
        Ok(name)
    }
}
