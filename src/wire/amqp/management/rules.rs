//! Requests about a subscription's rules.

use futures_util::FutureExt;

use super::{Job, Reply, Request, answer, done};
use crate::bus::Address;
use crate::error::{Result, error};
use crate::filter::{CorrelationFilter, Filter, Rule, SqlAction, SqlFilter};
use crate::namespace::Namespace;
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::message::{properties_of, text};
use crate::wire::amqp::refusal::Refusal;
use crate::wire::amqp::values::{Value, described, list, map};
use crate::wire::correlation::FIELDS;
use crate::wire::server::listener::blocking;

const RULE: u64 = 0x137_0000_0004;
const NO_ACTION: u64 = 0x137_0000_0005;
const SQL_ACTION: u64 = 0x137_0000_0006;
// The filters' codes really are one digit shorter.
const SQL_FILTER: u64 = 0x13_7000_0006;
const TRUE_FILTER: u64 = 0x13_7000_0007;
const FALSE_FILTER: u64 = 0x13_7000_0008;
const CORRELATION_FILTER: u64 = 0x13_7000_0009;
const COMPATIBILITY_LEVEL: i32 = 20;

/// The topic's name and the subscription's.
fn subscription_of(request: &Request<'_>) -> Result<(String, String)> {
    let Address { entity, subscription, .. } = Address::parse(request.path);
    let subscription =
        subscription.ok_or_else(|| error!(InvalidOperation, "only a subscription has rules"))?;
    Ok((entity.to_owned(), subscription.to_owned()))
}

pub(super) fn add(namespace: Namespace, request: &Request<'_>) -> Result<Job, Refusal> {
    let (topic, subscription) = subscription_of(request)?;
    let description = request.required("rule-description", Some)?;
    let sql = |name| -> Result<_, Refusal> {
        let own = description.get(name);
        Ok(text(own.get("expression"))?.zip(Some(properties_of(own.get("parameters"))?)))
    };
    let filter = match sql("sql-filter")? {
        Some((expression, parameters)) => {
            SqlFilter::parse_with_parameters(expression, parameters)?.into()
        }
        None => correlation_filter(description.get("correlation-filter"))?,
    };
    let mut rule = Rule::new(request.required("rule-name", Encoded::text)?, filter);
    if let Some((expression, parameters)) = sql("sql-rule-action")? {
        rule = rule.with_action(SqlAction::parse_with_parameters(expression, parameters)?);
    }
    Ok(blocking(move || namespace.create_rule(&topic, &subscription, rule).map(|()| done()))
        .boxed())
}

fn correlation_filter(fields: Encoded<'_>) -> Result<Filter, Refusal> {
    let mut filter = CorrelationFilter::new();
    for field in FIELDS {
        filter =
            text(fields.get(field.in_amqp))?.map(str::to_owned).into_iter().fold(filter, field.set);
    }
    let properties = properties_of(fields.get("properties"))?.into_iter();
    Ok(properties.fold(filter, |own, (name, value)| own.with_property(name, value)).into())
}

pub(super) fn remove(namespace: Namespace, request: &Request<'_>) -> Result<Job> {
    let (topic, subscription) = subscription_of(request)?;
    let name = request.required("rule-name", Encoded::text)?.to_owned();
    Ok(blocking(move || namespace.delete_rule(&topic, &subscription, &name).map(|()| done()))
        .boxed())
}

pub(super) fn list_all(namespace: &Namespace, request: &Request<'_>) -> Result<Reply> {
    let ((topic, subscription), (skip, top)) = (subscription_of(request)?, request.page());
    let created = std::time::SystemTime::from(namespace.config_of(request.path)?.dates.created);
    let describe = |rule: &Rule| {
        let fields = [
            filter_value(rule.filter()),
            action_value(rule.action()),
            rule.name().into(),
            created.into(),
        ];
        map([("rule-description", described(RULE, list(fields)))])
    };
    let rules = namespace.list_rules(&topic, &subscription)?;
    Ok(answer([("rules", list(rules.iter().skip(skip).take(top).map(describe)))]))
}

fn filter_value(filter: &Filter) -> Value {
    match filter {
        Filter::True => described(TRUE_FILTER, list([])),
        Filter::False => described(FALSE_FILTER, list([])),
        Filter::Sql(sql) => {
            described(SQL_FILTER, list([sql.expression().into(), COMPATIBILITY_LEVEL.into()]))
        }
        Filter::Correlation(filter) => {
            let required = filter.required();
            let properties = map(required.properties().map(|(name, value)| (name, value.clone())));
            let fields = FIELDS.into_iter().map(|field| (field.get)(required).into());
            described(CORRELATION_FILTER, list(fields.chain([properties])))
        }
    }
}

fn action_value(action: Option<&SqlAction>) -> Value {
    match action {
        Some(sql) => {
            described(SQL_ACTION, list([sql.expression().into(), COMPATIBILITY_LEVEL.into()]))
        }
        None => described(NO_ACTION, list([])),
    }
}
