//! SQL actions.

use std::sync::Arc;

use super::compiled::{Compiled, collect_parameters};
use super::execute::execute;
use super::parser::parse_action;
use super::syntax::Statement;
use super::system::RuleContext;
use crate::error::Result;
use crate::message::{Message, PropertyValue};
use crate::random::{Random, entropy};

/// Compiled `SET` and `REMOVE` statements, which change a rule's copy of a message.
///
/// ```
/// use hearthbus::{Message, SqlAction};
///
/// let action = SqlAction::parse("SET qty = qty * 2; SET sys.Label = 'bulk'")?;
/// let copy = action.apply(&Message::new("").with_property("qty", 6))?;
/// assert_eq!((copy.property("qty"), copy.subject()), (Some(&12.into()), Some("bulk")));
/// # Ok::<(), hearthbus::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SqlAction(Arc<Compiled<Vec<Statement>>>);

impl SqlAction {
    /// Compiles at most 32 statements in at most 1,024 characters.
    ///
    /// # Errors
    /// `Argument`, with the position of the problem.
    pub fn parse(expression: &str) -> Result<SqlAction> {
        Compiled::new(expression, Vec::new(), parse_action).map(SqlAction)
    }

    /// Compiles statements with values for their `@name` parameters, each of which must be used.
    ///
    /// # Errors
    /// As for [`parse`](SqlAction::parse).
    pub fn parse_with_parameters<N: Into<String>, V: Into<PropertyValue>>(
        expression: &str,
        parameters: impl IntoIterator<Item = (N, V)>,
    ) -> Result<SqlAction> {
        Compiled::new(expression, collect_parameters(parameters), parse_action).map(SqlAction)
    }

    /// The text that was compiled.
    pub fn expression(&self) -> &str {
        &self.0.expression
    }

    /// The parameters, as they were given.
    pub fn parameters(&self) -> &[(String, PropertyValue)] {
        &self.0.parameters
    }

    /// A copy of the message with the statements applied in order.
    ///
    /// # Errors
    /// `InvalidOperation` if a value cannot be computed or does not fit its property, and
    /// `Argument` for an id or key that is too long.
    pub fn apply(&self, message: &Message) -> Result<Message> {
        let mut copy = message.clone();
        self.apply_on(&mut copy, &RuleContext::NONE, &mut Random::new(entropy()))?;
        Ok(copy)
    }

    /// Applies the statements to a copy of a message that a topic has accepted. When a statement
    /// fails, the copy keeps what the earlier ones set.
    pub(crate) fn apply_on(
        &self,
        copy: &mut Message,
        arrival: &RuleContext,
        random: &mut Random,
    ) -> Result<()> {
        execute(&self.0.tree, copy, arrival, random)
    }
}
