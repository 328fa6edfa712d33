//! A subscription's rules in `Config.json`.

use super::keys;
use super::node::{Fields, Node};
use super::remarks::{Mistake, Reading, printable};
use crate::filter::{CorrelationFilter, Filter, Rule, SqlAction, SqlFilter};

#[derive(Clone, Copy)]
enum FilterType {
    Sql,
    Correlation,
}

const FILTER_TYPES: [(&str, FilterType); 4] = [
    ("Sql", FilterType::Sql),
    ("Correlation", FilterType::Correlation),
    ("SqlFilter", FilterType::Sql),
    ("CorrelationFilter", FilterType::Correlation),
];

type FieldSetter = fn(CorrelationFilter, String) -> CorrelationFilter;

const CORRELATION_FIELDS: [(&str, FieldSetter); 9] = [
    ("ContentType", CorrelationFilter::with_content_type),
    ("CorrelationId", CorrelationFilter::with_correlation_id),
    ("Subject", CorrelationFilter::with_subject),
    ("Label", CorrelationFilter::with_subject),
    ("MessageId", CorrelationFilter::with_message_id),
    ("ReplyTo", CorrelationFilter::with_reply_to),
    ("ReplyToSessionId", CorrelationFilter::with_reply_to_session_id),
    ("SessionId", CorrelationFilter::with_session_id),
    ("To", CorrelationFilter::with_to),
];

/// A `SqlExpression` that has not been parsed yet.
struct SqlInFile<'a> {
    text: String,
    node: Node<'a>,
}

pub(super) fn read_rule(node: &Node<'_>) -> Reading<Rule> {
    let fields = node.fields(keys::RULE)?;
    let name = fields.name(node)?;
    let Some(properties_node) = fields.get("Properties") else {
        return Err(bad_rule(&name, node, "needs Properties with a filter"));
    };
    let properties = properties_node.fields(keys::RULE_PROPERTIES)?;
    let rule = Rule::new(&name, read_filter(&name, properties_node, &properties)?);
    let Some(sql) = read_sql(&properties, "Action")? else { return Ok(rule) };
    let action = SqlAction::parse(&sql.text).map_err(|error| {
        bad_rule(&name, &sql.node, &format!("has a bad action: {}", error.text()))
    })?;
    Ok(rule.with_action(action))
}

fn bad_rule(name: &str, node: &Node<'_>, fault: &str) -> Mistake {
    node.mistake(format!("the rule '{}' {fault}", printable(name)))
}

/// Reads the filter in a rule's `properties`, which are the fields of `node`.
fn read_filter(rule: &str, node: &Node<'_>, properties: &Fields<'_>) -> Reading<Filter> {
    let sql = read_sql(properties, "SqlFilter")?;
    let correlation = read_correlation(properties)?;
    let stated_type =
        properties.get("FilterType").map(|value| value.choice(&FILTER_TYPES)).transpose()?;
    if sql.is_some() && correlation.is_some() {
        node.warn(|| {
            "the rule has both kinds of filter; only the one of its FilterType counts".to_owned()
        });
    }

    let lacks = |fault| bad_rule(rule, node, fault);
    let filter_type = match stated_type {
        Some(filter_type) => filter_type,
        None if sql.is_some() && correlation.is_none() => FilterType::Sql,
        None if correlation.is_some() && sql.is_none() => FilterType::Correlation,
        None => return Err(lacks("needs a FilterType, and a SqlFilter or CorrelationFilter")),
    };
    match filter_type {
        FilterType::Sql => {
            let sql = sql.ok_or_else(|| {
                lacks("has the FilterType Sql but no SqlFilter with a SqlExpression")
            })?;
            SqlFilter::parse(&sql.text).map(Filter::from).map_err(|error| {
                bad_rule(rule, &sql.node, &format!("has a bad filter: {}", error.text()))
            })
        }
        FilterType::Correlation => correlation.map(Filter::from).ok_or_else(|| {
            lacks("has the FilterType Correlation but no CorrelationFilter with a value")
        }),
    }
}

/// An empty object or expression counts as missing.
fn read_sql<'a>(properties: &Fields<'a>, key: &str) -> Reading<Option<SqlInFile<'a>>> {
    let Some(object) = properties.get(key) else { return Ok(None) };
    let fields = object.fields(keys::SQL)?;
    let Some(node) = fields.get("SqlExpression") else { return Ok(None) };
    let text = node.text()?;
    Ok(if text.trim().is_empty() { None } else { Some(SqlInFile { text, node: node.clone() }) })
}

/// A filter without any value counts as missing.
fn read_correlation(properties: &Fields<'_>) -> Reading<Option<CorrelationFilter>> {
    let Some(node) = properties.get("CorrelationFilter") else { return Ok(None) };
    let fields = node.fields(keys::CORRELATION)?;
    let label = fields.text("Label")?;
    let subject = fields.text("Subject")?;
    if label.is_some() && subject.is_some() && label != subject {
        return Err(node.mistake("Label and Subject are one field, and they differ; keep one"));
    }

    let mut filter = CorrelationFilter::new();
    for (key, set) in CORRELATION_FIELDS {
        if let Some(text) = fields.text(key)? {
            filter = set(filter, text);
        }
    }
    if let Some(user_properties) = fields.get("Properties") {
        for (name, value) in user_properties.entries()? {
            value.check_encoding(name)?;
            if filter.required().property(name).is_some() {
                return Err(value.mistake("this property is listed twice; keep one"));
            }
            filter = filter.with_property(name, value.property()?);
        }
    }
    Ok(if filter == CorrelationFilter::new() { None } else { Some(filter) })
}
