//! A rule, and the kinds of filter that it can have.

use super::{CorrelationFilter, RuleContext, SqlAction, SqlFilter};
use crate::error::{Result, ensure, excerpt};
use crate::message::{Message, PropertyValue};
use crate::name;
use crate::random::Random;

/// Which messages a rule takes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Filter {
    /// Every message.
    True,
    /// No message.
    False,
    /// Those for which a SQL condition is true.
    Sql(SqlFilter),
    /// Those with the given values. A topic finds these without visiting each.
    Correlation(CorrelationFilter),
}

impl Filter {
    fn matches(
        &self,
        message: &Message,
        arrival: &RuleContext,
        random: &mut Random,
    ) -> Result<bool> {
        Ok(match self {
            Filter::True => true,
            Filter::False => false,
            Filter::Sql(filter) => filter.evaluate_on(message, arrival, random)? == Some(true),
            Filter::Correlation(filter) => filter.matches(message),
        })
    }

    /// Whether it matches a message that counts as never sent. A condition that fails does not.
    pub(crate) fn matches_unsent(&self, message: &Message) -> bool {
        self.matches(message, &RuleContext::NONE, &mut Random::new(0)).unwrap_or(false)
    }
}

impl From<SqlFilter> for Filter {
    fn from(filter: SqlFilter) -> Filter {
        Filter::Sql(filter)
    }
}

impl From<CorrelationFilter> for Filter {
    fn from(filter: CorrelationFilter) -> Filter {
        Filter::Correlation(filter)
    }
}

/// A named filter of a subscription, with an optional action.
///
/// All matching rules without an action give one copy between them. Each matching rule with an
/// action gives another, which has the rule's name in the property `RuleName`.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Rule {
    name: String,
    filter: Filter,
    action: Option<SqlAction>,
    /// Whether the rule's times came through the admin API without a zone. If so, that API must
    /// show them without one.
    pub(crate) has_zoneless_times: bool,
}

impl Rule {
    /// The name of the rule that a subscription starts with, which takes every message.
    pub const DEFAULT_NAME: &str = name::DEFAULT;

    /// A rule without an action. The name is checked when the rule is added to a subscription.
    pub fn new(name: impl Into<String>, filter: impl Into<Filter>) -> Rule {
        Rule { name: name.into(), filter: filter.into(), action: None, has_zoneless_times: false }
    }

    /// Runs an action on the rule's copy of each message.
    pub fn with_action(self, action: SqlAction) -> Rule {
        Rule { action: Some(action), ..self }
    }

    /// The rule's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The rule's filter.
    pub fn filter(&self) -> &Filter {
        &self.filter
    }

    /// The rule's action.
    pub fn action(&self) -> Option<&SqlAction> {
        self.action.as_ref()
    }

    pub(crate) fn is_correlation(&self) -> bool {
        matches!(self.filter, Filter::Correlation(_))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if !self.name.eq_ignore_ascii_case(name::DEFAULT) {
            name::check_topic_part("rule", &self.name)?;
        }
        match &self.filter {
            Filter::Correlation(filter) => self.validate_correlation(filter),
            // SQL was checked when it was compiled.
            Filter::True | Filter::False | Filter::Sql(_) => Ok(()),
        }
    }

    fn validate_correlation(&self, filter: &CorrelationFilter) -> Result<()> {
        ensure!(
            !filter.is_empty(),
            Argument,
            rust_hint = "Filter::True",
            "the correlation filter of rule '{}' is empty; set at least one property, or use the \
             filter that is always true",
            self.name
        );
        ensure!(
            !filter.required().has_oversized_header(),
            Argument,
            "the correlation filter of rule '{}' asks for more than a message can carry",
            self.name
        );
        Ok(())
    }

    /// Why a valid rule may not match what its author expects.
    pub(crate) fn doubt(&self) -> Option<String> {
        let Filter::Correlation(filter) = &self.filter else { return None };
        for (name, value) in filter.required().properties() {
            if let PropertyValue::F64(number) = value
                && number.fract() == 0.0
            {
                return Some(format!(
                    "the rule '{}' wants '{}' to be the double {number}, which the integer \
                     {number} does not match. JavaScript's admin client writes every number as a \
                     double, and its senders write whole ones as integers. A SQL filter matches \
                     both",
                    self.name,
                    excerpt(name)
                ));
            }
        }
        None
    }

    /// Whether the rule takes the message. A SQL condition that is unknown does not.
    pub(crate) fn matches(
        &self,
        message: &Message,
        arrival: &RuleContext,
        random: &mut Random,
    ) -> Result<bool> {
        self.filter.matches(message, arrival, random)
    }
}
