//! Stored records. Never change one: `codec` says how a record gains a field.
//!
//! These are the records of a rule. SQL is kept as text, and compiled again when it is read.

use std::borrow::Cow;

use super::parser::Parameters;
use super::{CorrelationFilter, Filter, Rule, SqlAction, SqlFilter};
use crate::codec::{Codec, fields, variants};
use crate::error::{Error, Result};
use crate::message::{MessageV1, PropertyValue, PropertyValueV1};

struct RuleV1<'a> {
    name: Cow<'a, str>,
    filter: FilterV1<'a>,
    action: Option<SqlV1<'a>>,
    has_zoneless_times: bool,
}

fields!(RuleV1<'_> { name, filter, action, has_zoneless_times });

enum FilterV1<'a> {
    True,
    False,
    Sql(SqlV1<'a>),
    /// The required values, as the smallest message that matches.
    Correlation(MessageV1<'a>),
}

variants!(FilterV1<'_> { 0 => True, 1 => False, 2 => Sql(source), 3 => Correlation(required) });

/// The source of a SQL filter or action.
struct SqlV1<'a> {
    expression: Cow<'a, str>,
    parameters: Vec<(Cow<'a, str>, PropertyValueV1<'a>)>,
}

fields!(SqlV1<'_> { expression, parameters });

impl<'a> SqlV1<'a> {
    fn new(expression: &'a str, parameters: &'a [(String, PropertyValue)]) -> SqlV1<'a> {
        let parameters = parameters.iter().map(|(name, value)| (name.into(), value.into()));
        SqlV1 { expression: expression.into(), parameters: parameters.collect() }
    }

    fn compile<T>(self, parse: fn(&str, Parameters) -> Result<T>) -> Result<T> {
        let mut parameters = Vec::new();
        for (name, value) in self.parameters {
            parameters.push((name.into_owned(), value.try_into()?));
        }
        parse(&self.expression, parameters)
    }
}

impl<'a> From<&'a Rule> for RuleV1<'a> {
    fn from(rule: &'a Rule) -> Self {
        let filter = match rule.filter() {
            Filter::True => FilterV1::True,
            Filter::False => FilterV1::False,
            Filter::Sql(sql) => FilterV1::Sql(SqlV1::new(sql.expression(), sql.parameters())),
            Filter::Correlation(filter) => FilterV1::Correlation(filter.required().into()),
        };
        RuleV1 {
            name: rule.name().into(),
            filter,
            action: rule.action().map(|sql| SqlV1::new(sql.expression(), sql.parameters())),
            has_zoneless_times: rule.has_zoneless_times,
        }
    }
}

impl TryFrom<RuleV1<'_>> for Rule {
    type Error = Error;

    /// Fails if the SQL does not compile.
    fn try_from(record: RuleV1<'_>) -> Result<Rule> {
        let filter = match record.filter {
            FilterV1::True => Filter::True,
            FilterV1::False => Filter::False,
            FilterV1::Sql(sql) => sql.compile(SqlFilter::parse_with_parameters)?.into(),
            FilterV1::Correlation(required) => CorrelationFilter::requiring(required.into()).into(),
        };
        let mut rule = Rule::new(record.name, filter);
        if let Some(sql) = record.action {
            rule = rule.with_action(sql.compile(SqlAction::parse_with_parameters)?);
        }
        rule.has_zoneless_times = record.has_zoneless_times;
        Ok(rule)
    }
}

/// Other records hold the live rule, which is written as a `RuleV1`.
impl Codec for Rule {
    fn put(&self, out: &mut Vec<u8>) {
        RuleV1::from(self).put(out);
    }

    fn get(input: &mut &[u8]) -> Option<Rule> {
        RuleV1::get(input)?.try_into().ok()
    }
}
