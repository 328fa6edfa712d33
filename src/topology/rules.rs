//! A subscription's rules, which `Config.json` and Resource Manager write alike.

use super::json::Value;
use super::keys;
use super::node::{Fields, Format, Node};
use super::remarks::{Mistake, Reading, printable};
use crate::filter::fields::FIELDS;
use crate::filter::{CorrelationFilter, Filter, Rule, SqlAction, SqlFilter};
use crate::message::PropertyValue;

/// The first versions of Resource Manager had this key for a SQL filter.
const OLD_SQL_FILTER: &str = "Filter";
pub(super) const TRUE_FILTER: &str = "1=1";
pub(super) const FALSE_FILTER: &str = "1=0";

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
    read_rule_properties(&name, properties_node)
}

pub(super) fn read_rule_properties(name: &str, node: &Node<'_>) -> Reading<Rule> {
    let properties = match node.document.format {
        Format::ConfigJson => node.fields(keys::RULE_PROPERTIES)?,
        Format::Arm => node.fields(&[keys::RULE_PROPERTIES, &[OLD_SQL_FILTER]].concat())?,
    };
    let rule = Rule::new(name, read_filter(name, node, &properties)?);
    let Some(sql) = read_sql(&properties, "Action")? else { return Ok(rule) };
    let action = SqlAction::parse(&sql.text).map_err(|error| {
        bad_rule(name, &sql.node, &format!("has a bad action: {}", error.text()))
    })?;
    Ok(rule.with_action(action))
}

fn bad_rule(name: &str, node: &Node<'_>, fault: &str) -> Mistake {
    node.mistake(format!("the rule '{}' {fault}", printable(name)))
}

/// Reads the filter in a rule's `properties`, which are the fields of `node`.
fn read_filter(rule: &str, node: &Node<'_>, properties: &Fields<'_>) -> Reading<Filter> {
    let sql = read_sql(properties, "SqlFilter")?.or(read_sql(properties, OLD_SQL_FILTER)?);
    let correlation = read_correlation(properties)?;
    let stated_type =
        properties.get("FilterType").map(|value| value.choice(&FILTER_TYPES)).transpose()?;
    if sql.is_some() && correlation.is_some() {
        node.warn(|| {
            "the rule has both kinds of filter; only the one of its FilterType counts".to_owned()
        });
    }

    let lacks = |fault| bad_rule(rule, node, fault);
    let is_arm = node.document.format == Format::Arm;
    let filter_type = match stated_type {
        Some(filter_type) => filter_type,
        None if sql.is_some() && correlation.is_none() => FilterType::Sql,
        None if correlation.is_some() && sql.is_none() => FilterType::Correlation,
        None if is_arm && has_only_action(node)? => return Ok(Filter::True),
        None => return Err(lacks("needs a FilterType, and a SqlFilter or CorrelationFilter")),
    };
    match filter_type {
        FilterType::Sql => {
            let sql = sql.ok_or_else(|| {
                lacks("has the FilterType Sql but no SqlFilter with a SqlExpression")
            })?;
            // Resource Manager has no other way to write these two filters.
            match sql.text.as_str() {
                TRUE_FILTER if is_arm => Ok(Filter::True),
                FALSE_FILTER if is_arm => Ok(Filter::False),
                text => SqlFilter::parse(text).map(Filter::from).map_err(|error| {
                    bad_rule(rule, &sql.node, &format!("has a bad filter: {}", error.text()))
                }),
            }
        }
        FilterType::Correlation => correlation.map(Filter::from).ok_or_else(|| {
            lacks("has the FilterType Correlation but no CorrelationFilter with a value")
        }),
    }
}

/// A filter that is empty or misspelt must not be taken for none, which lets every message through.
fn has_only_action(properties: &Node<'_>) -> Reading<bool> {
    let mut entries = properties.entries()?;
    Ok(entries.all(|(key, value)| value.json.is_null() || key.eq_ignore_ascii_case("Action")))
}

/// An empty object or expression counts as missing.
fn read_sql<'a>(properties: &Fields<'a>, key: &str) -> Reading<Option<SqlInFile<'a>>> {
    let Some(object) = properties.get(key) else { return Ok(None) };
    let fields = match object.document.format {
        Format::ConfigJson => object.fields(keys::SQL)?,
        Format::Arm => {
            object.fields_beside(keys::SQL, &["compatibilityLevel", "requiresPreprocessing"])?
        }
    };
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
    if let Some(subject) = subject {
        filter = filter.with_subject(subject);
    }
    for field in FIELDS {
        if let Some(text) = fields.text(field.in_xml)? {
            filter = (field.set)(filter, text);
        }
    }
    if let Some(user_properties) = fields.get("Properties") {
        for (name, value) in user_properties.entries()? {
            value.check_encoding(name)?;
            if filter.required().property(name).is_some() {
                return Err(value.mistake("this property is listed twice; keep one"));
            }
            filter = filter.with_property(name, read_property(&value)?);
        }
    }
    Ok(if filter == CorrelationFilter::new() { None } else { Some(filter) })
}

/// Resource Manager's properties are all texts, whatever a template writes.
fn read_property(node: &Node<'_>) -> Reading<PropertyValue> {
    if node.document.format == Format::ConfigJson {
        return node.property();
    }
    let text = node.text()?;
    if !matches!(node.json.value, Value::Text(_)) {
        node.warn(|| {
            "Resource Manager takes this value as text, which no number or boolean in a message \
             matches; put it in quotes, or use a SQL filter"
                .to_owned()
        });
    }
    Ok(text.into())
}
