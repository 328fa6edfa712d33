//! Requests about a subscription's rules.

use std::time::SystemTime;

use futures_util::FutureExt;

use super::reply::{NodeReply, ReplyJob};
use super::request::NodeRequest;
use crate::bus::endpoint::Address;
use crate::error::{Result, error};
use crate::filter::fields::FIELDS;
use crate::filter::{CorrelationFilter, Filter, Rule, SqlAction, SqlFilter};
use crate::namespace::Namespace;
use crate::wire::amqp::codes::descriptor::{
    CORRELATION_FILTER, FALSE_FILTER, NO_ACTION, RULE, SQL_ACTION, SQL_FILTER, TRUE_FILTER,
};
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::message::{Property, read_properties};
use crate::wire::amqp::values::{Value, described, list, map};
use crate::wire::server::listener::blocking;

const RULE_NAME: &str = "rule-name";
const RULE_DESCRIPTION: &str = "rule-description";
/// The version of the SQL dialect, which is told with each expression.
const COMPATIBILITY_LEVEL: i32 = 20;

/// The subscription whose node a request came to.
struct SubscriptionName {
    topic: String,
    subscription: String,
}

impl SubscriptionName {
    fn of(request: &NodeRequest<'_>) -> Result<SubscriptionName> {
        let address = Address::parse(request.entity_path);
        let Some(subscription) = address.subscription else {
            return Err(error!(InvalidOperation, "only a subscription has rules"));
        };
        Ok(SubscriptionName {
            topic: address.entity.to_owned(),
            subscription: subscription.to_owned(),
        })
    }
}

pub(super) fn add(namespace: &Namespace, request: &NodeRequest<'_>) -> Result<ReplyJob, AmqpError> {
    let SubscriptionName { topic, subscription } = SubscriptionName::of(request)?;
    let rule = read_rule(request)?;
    let namespace = namespace.clone();
    let job = blocking(move || {
        namespace.create_rule(&topic, &subscription, rule)?;
        Ok(NodeReply::done())
    });
    Ok(job.boxed())
}

pub(super) fn remove(namespace: &Namespace, request: &NodeRequest<'_>) -> Result<ReplyJob> {
    let SubscriptionName { topic, subscription } = SubscriptionName::of(request)?;
    let name = request.required(RULE_NAME, Encoded::text)?.to_owned();
    let namespace = namespace.clone();
    let job = blocking(move || {
        namespace.delete_rule(&topic, &subscription, &name)?;
        Ok(NodeReply::done())
    });
    Ok(job.boxed())
}

pub(super) fn enumerate(namespace: &Namespace, request: &NodeRequest<'_>) -> Result<ReplyJob> {
    let SubscriptionName { topic, subscription } = SubscriptionName::of(request)?;
    let page = request.page();
    // A rule has no date of its own, so it is given its subscription's.
    let created_at = namespace.entity_facts(request.entity_path)?.created_at;
    let rules = namespace.list_rules(&topic, &subscription)?;
    let on_page = rules.iter().skip(page.skip).take(page.top);
    let entries = on_page.map(|rule| map([(RULE_DESCRIPTION, rule_value(rule, created_at))]));
    Ok(NodeReply::of([("rules", list(entries))]).into_job())
}

fn read_rule(request: &NodeRequest<'_>) -> Result<Rule, AmqpError> {
    let description = request.required(RULE_DESCRIPTION, Some)?;
    let filter = match SqlText::read(description.get("sql-filter"))? {
        Some(sql) => SqlFilter::parse_with_parameters(sql.expression, sql.parameters)?.into(),
        None => read_correlation_filter(description.get("correlation-filter"))?,
    };
    let mut rule = Rule::new(request.required(RULE_NAME, Encoded::text)?, filter);
    if let Some(sql) = SqlText::read(description.get("sql-rule-action"))? {
        rule = rule.with_action(SqlAction::parse_with_parameters(sql.expression, sql.parameters)?);
    }
    Ok(rule)
}

/// A SQL filter or action that has yet to be parsed.
struct SqlText<'a> {
    expression: &'a str,
    parameters: Vec<Property>,
}

impl<'a> SqlText<'a> {
    /// It answers `None` if there is no expression.
    fn read(fields: Encoded<'a>) -> Result<Option<SqlText<'a>>, AmqpError> {
        let expression = fields.get("expression").optional_text()?;
        let parameters = read_properties(fields.get("parameters"))?;
        Ok(expression.map(|expression| SqlText { expression, parameters }))
    }
}

fn read_correlation_filter(fields: Encoded<'_>) -> Result<Filter, AmqpError> {
    let mut filter = CorrelationFilter::new();
    for field in FIELDS {
        if let Some(text) = fields.get(field.in_amqp).optional_text()? {
            filter = (field.set)(filter, text.to_owned());
        }
    }
    for (name, value) in read_properties(fields.get("properties"))? {
        filter = filter.with_property(name, value);
    }
    Ok(filter.into())
}

fn rule_value(rule: &Rule, created_at: SystemTime) -> Value {
    let action = match rule.action() {
        Some(action) => sql_value(SQL_ACTION, action.expression()),
        None => described(NO_ACTION, list([])),
    };
    let fields = [filter_value(rule.filter()), action, rule.name().into(), created_at.into()];
    described(RULE, list(fields))
}

fn filter_value(filter: &Filter) -> Value {
    match filter {
        Filter::True => described(TRUE_FILTER, list([])),
        Filter::False => described(FALSE_FILTER, list([])),
        Filter::Sql(filter) => sql_value(SQL_FILTER, filter.expression()),
        Filter::Correlation(filter) => {
            let required = filter.required();
            let fields = FIELDS.into_iter().map(|field| (field.get)(required).into());
            let properties = map(required.properties().map(|(name, value)| (name, value.clone())));
            described(CORRELATION_FILTER, list(fields.chain([properties])))
        }
    }
}

fn sql_value(descriptor: u64, expression: &str) -> Value {
    described(descriptor, list([expression.into(), COMPATIBILITY_LEVEL.into()]))
}
