//! A subscription's rules in `Config.json`.

use super::keys;
use super::node::{Fields, Node, printable};
use crate::error::Result;
use crate::filter::{CorrelationFilter, Filter, Rule, SqlAction, SqlFilter};

type Setter = fn(CorrelationFilter, String) -> CorrelationFilter;

pub(super) fn read_rule(node: &Node<'_>) -> Result<Rule> {
    let fields = node.fields(keys::RULE)?;
    let name = fields.name(node)?;
    let refuse = |at: &Node<'_>, text: &str| {
        at.error(format_args!("the rule '{}' {text}", printable(&name)))
    };
    let holder =
        fields.get("Properties").ok_or_else(|| refuse(node, "needs Properties with a filter"))?;
    let properties = holder.fields(keys::RULE_PROPERTIES)?;
    let sql = read_sql(&properties, "SqlFilter")?;
    let correlation =
        properties.get("CorrelationFilter").map(read_correlation).transpose()?.flatten();
    let types =
        [("Sql", true), ("Correlation", false), ("SqlFilter", true), ("CorrelationFilter", false)];
    let is_sql = properties.get("FilterType").map(|own| own.choice(&types)).transpose()?;
    if sql.is_some() && correlation.is_some() {
        holder.warn(|| {
            "the rule has both kinds of filter; only the one of its FilterType counts".to_owned()
        });
    }
    let filter: Filter = match (is_sql, sql, correlation) {
        (Some(true), Some((text, at)), _) | (None, Some((text, at)), None) => {
            SqlFilter::parse(&text)
                .map_err(|error| refuse(&at, &format!("has a bad filter: {}", error.text())))?
                .into()
        }
        (Some(false), _, Some(filter)) | (None, None, Some(filter)) => filter.into(),
        (Some(true), None, _) => {
            return Err(refuse(
                holder,
                "has the FilterType Sql but no SqlFilter with a SqlExpression",
            ));
        }
        (Some(false), _, None) => {
            return Err(refuse(
                holder,
                "has the FilterType Correlation but no CorrelationFilter with a value",
            ));
        }
        (None, ..) => {
            return Err(refuse(holder, "needs a FilterType, and a SqlFilter or CorrelationFilter"));
        }
    };
    let Some((text, at)) = read_sql(&properties, "Action")? else {
        return Ok(Rule::new(name, filter));
    };
    let action = SqlAction::parse(&text)
        .map_err(|error| refuse(&at, &format!("has a bad action: {}", error.text())))?;
    Ok(Rule::new(name, filter).with_action(action))
}

/// An empty object or expression is none.
fn read_sql<'a>(properties: &Fields<'a>, key: &str) -> Result<Option<(String, Node<'a>)>> {
    let Some(node) = properties.get(key) else { return Ok(None) };
    let fields = node.fields(keys::SQL)?;
    let text = fields.text("SqlExpression")?.filter(|text| !text.trim().is_empty());
    Ok(text.zip(fields.get("SqlExpression").cloned()))
}

/// One without a value is none.
fn read_correlation(node: &Node<'_>) -> Result<Option<CorrelationFilter>> {
    let (fields, mut filter) = (node.fields(keys::CORRELATION)?, CorrelationFilter::new());
    let setters: [(&str, Setter); 9] = [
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
    if fields
        .text("Label")?
        .zip(fields.text("Subject")?)
        .is_some_and(|(label, subject)| label != subject)
    {
        return Err(node.error("Label and Subject are one field, and they differ; keep one"));
    }
    for (key, set) in setters {
        filter = fields.text(key)?.into_iter().fold(filter, set);
    }
    if let Some(properties) = fields.get("Properties") {
        for (name, value) in properties.entries()? {
            value.check_encoding(name)?;
            if filter.required().property(name).is_some() {
                return Err(value.error("this property is listed twice; keep one"));
            }
            filter = filter.with_property(name, value.property()?);
        }
    }
    Ok(Some(filter).filter(|filter| *filter != CorrelationFilter::new()))
}
