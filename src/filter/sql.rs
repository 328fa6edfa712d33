//! SQL filters.

use std::sync::Arc;

use super::compiled::{Compiled, collect_parameters};
use super::evaluate::{Evaluation, Truth};
use super::parser::parse_filter;
use super::syntax::Condition;
use super::system::RuleContext;
use crate::error::Result;
use crate::message::{Message, PropertyValue};
use crate::random::{Random, entropy};

/// A compiled SQL condition on a message's properties.
///
/// ```
/// use hearthbus::{Message, SqlFilter};
///
/// let filter = SqlFilter::parse("region IN ('west', 'north') AND qty > 10")?;
/// let order = Message::new("").with_property("region", "west");
/// assert_eq!(filter.evaluate(&order)?, None); // qty is missing, so the result is unknown
/// assert_eq!(filter.evaluate(&order.with_property("qty", 12))?, Some(true));
/// # Ok::<(), hearthbus::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SqlFilter(Arc<Compiled<Condition>>);

impl SqlFilter {
    /// Compiles a condition of at most 1,024 characters, nested at most 64 deep.
    ///
    /// # Errors
    /// `Argument`, with the position of the problem.
    pub fn parse(expression: &str) -> Result<SqlFilter> {
        Compiled::new(expression, Vec::new(), parse_filter).map(SqlFilter)
    }

    /// Compiles a condition with values for its `@name` parameters, each of which must be used.
    ///
    /// # Errors
    /// As for [`parse`](SqlFilter::parse).
    pub fn parse_with_parameters<N: Into<String>, V: Into<PropertyValue>>(
        expression: &str,
        parameters: impl IntoIterator<Item = (N, V)>,
    ) -> Result<SqlFilter> {
        Compiled::new(expression, collect_parameters(parameters), parse_filter).map(SqlFilter)
    }

    /// The text that was compiled.
    pub fn expression(&self) -> &str {
        &self.0.expression
    }

    /// The parameters, as they were given.
    pub fn parameters(&self) -> &[(String, PropertyValue)] {
        &self.0.parameters
    }

    /// Whether the message meets the condition, or `None` if a missing property leaves that
    /// unknown. Only `Some(true)` is a match. The message counts as never sent: its sequence
    /// number is zero and its enqueued time the Unix epoch.
    ///
    /// # Errors
    /// `InvalidOperation` for operands of the wrong type, an overflow or a division by zero.
    pub fn evaluate(&self, message: &Message) -> Result<Option<bool>> {
        self.evaluate_on(message, &RuleContext::NONE, &mut Random::new(entropy()))
    }

    /// Evaluates the condition on a message that a topic has accepted.
    pub(super) fn evaluate_on(
        &self,
        message: &Message,
        arrival: &RuleContext,
        random: &mut Random,
    ) -> Result<Truth> {
        Evaluation { message, arrival, random }.condition(&self.0.tree)
    }
}
