//! A subscription's rules in XML.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::feed::instant;
use super::routes::Request;
use super::xml::Element;
use crate::duration;
use crate::error::{Result, error, excerpt};
use crate::filter::{CorrelationFilter, Filter, Rule, SqlAction, SqlFilter};
use crate::message::PropertyValue;
use crate::time::{parse_instant, parse_time_span, rfc3339, signed_nanos};
use crate::wire::correlation::FIELDS;

impl Request {
    pub(super) fn put_rule(
        &self,
        topic: &str,
        subscription: &str,
        name: &str,
        description: &Element,
    ) -> Result<Element> {
        let rule = read_rule(name, description)?;
        match self.is_update() {
            true => self.namespace().update_rule(topic, subscription, rule.clone())?,
            false => self.namespace().create_rule(topic, subscription, rule.clone())?,
        }
        self.rule_entry(topic, subscription, &rule)
    }

    /// A rule has no dates of its own, and shows its subscription's.
    pub(super) fn rule_entry(
        &self,
        topic: &str,
        subscription: &str,
        rule: &Rule,
    ) -> Result<Element> {
        let owner = self.namespace().config_of(&format!("{topic}/Subscriptions/{subscription}"))?;
        let action = match rule.action() {
            Some(sql) => {
                sql_element("Action", "SqlRuleAction", sql.expression(), sql.parameters(), rule)
            }
            None => Element::new("Action").with("i:type", "EmptyRuleAction"),
        };
        let parts = [
            filter_element(rule),
            action,
            instant("CreatedAt", owner.dates.created),
            Element::of("Name", rule.name()),
        ];
        let path = format!("{}/Rules/{}", owner.path, rule.name());
        Ok(self.entry(
            &path,
            rule.name(),
            owner.dates,
            Element::new("RuleDescription").holding(parts),
        ))
    }
}

pub(super) fn read_rule(name: &str, description: &Element) -> Result<Rule> {
    let mut has_zoneless_times = false;
    let mut values = |owner: &Element, name| -> Result<Vec<(String, PropertyValue)>> {
        let pairs = owner.child(name).into_iter().flat_map(|all| &all.children);
        let read = |pair: &Element| {
            let value = pair.child("Value");
            has_zoneless_times |=
                value.is_some_and(|own| own.kind() == "dateTime" && zone_of(&own.text).is_none());
            Ok((
                pair.text_of("Key").unwrap_or_default().to_owned(),
                value.map(read_value).transpose()?.into(),
            ))
        };
        pairs.map(read).collect()
    };
    let expression =
        |owner: &'_ Element| owner.text_of("SqlExpression").unwrap_or_default().to_owned();
    let filter = match description.child("Filter").map(|own| (own.kind(), own)) {
        None | Some(("TrueFilter", _)) => Filter::True,
        Some(("FalseFilter", _)) => Filter::False,
        Some(("SqlFilter", own)) => {
            SqlFilter::parse_with_parameters(&expression(own), values(own, "Parameters")?)?.into()
        }
        Some(("CorrelationFilter", own)) => {
            let given = FIELDS
                .into_iter()
                .filter_map(|field| Some((field.set, own.text_of(field.in_xml)?)));
            let filter = given
                .fold(CorrelationFilter::new(), |filter, (set, text)| set(filter, text.into()));
            values(own, "Properties")?
                .into_iter()
                .fold(filter, |own, (name, value)| own.with_property(name, value))
                .into()
        }
        Some((other, _)) => {
            return Err(error!(Argument, "there is no filter of the type '{}'", excerpt(other)));
        }
    };
    let mut rule = Rule::new(name, filter);
    if let Some(own) =
        description.child("Action").filter(|own| own.text_of("SqlExpression").is_some())
    {
        rule = rule.with_action(SqlAction::parse_with_parameters(
            &expression(own),
            values(own, "Parameters")?,
        )?);
    }
    rule.has_zoneless_times = has_zoneless_times;
    Ok(rule)
}

fn read_value(element: &Element) -> Result<PropertyValue> {
    use PropertyValue as P;
    Ok(match element.kind() {
        "string" | "" => element.text.as_str().into(),
        "boolean" => P::Bool(element.flag()?),
        "byte" => P::I8(element.value()?),
        "short" => P::I16(element.value()?),
        "int" => element.value().map(P::I32).or_else(|_| element.value().map(P::I64))?,
        "long" => P::I64(element.value()?),
        "unsignedByte" => P::U8(element.value()?),
        "unsignedShort" => P::U16(element.value()?),
        "unsignedInt" => P::U32(element.value()?),
        "unsignedLong" => P::U64(element.value()?),
        "float" => P::F32(element.value()?),
        "double" => P::F64(element.value()?),
        "guid" => P::Uuid(element.value()?),
        "duration" => P::Duration(element.duration()?),
        "dateTime" => read_time(element.text.trim()).ok_or_else(|| element.invalid())?.into(),
        "base64Binary" => {
            STANDARD.decode(element.text.trim()).map_err(|_| element.invalid())?.into()
        }
        other => {
            return Err(error!(
                Argument,
                "a rule cannot have a value of the type '{}'",
                excerpt(other)
            ));
        }
    })
}

/// Where the zone starts in a date and time, if it has one.
fn zone_of(text: &str) -> Option<usize> {
    text.rfind(['Z', '+', '-']).filter(|at| text[..*at].contains('T'))
}

/// One without a zone is taken to be in UTC.
fn read_time(text: &str) -> Option<SystemTime> {
    let (local, zone) = text.split_at(zone_of(text).unwrap_or(text.len()));
    let offset = if zone.len() > 1 { parse_time_span(&zone[1..])? } else { Duration::ZERO };
    let local = parse_instant(local)?;
    if zone.starts_with('-') { local.checked_add(offset) } else { local.checked_sub(offset) }
}

/// Keeps .NET's ticks of 100 nanoseconds, so that a client reads back the time that it gave.
fn write_time(time: SystemTime, is_zoneless: bool) -> String {
    let to_the_millisecond = rfc3339(time).replace('Z', "");
    let ticks = signed_nanos(time).rem_euclid(1_000_000) / 100;
    let more_digits = format!("{ticks:04}");
    let local = to_the_millisecond + more_digits.trim_end_matches('0');
    if is_zoneless { local.trim_end_matches(".000").to_owned() } else { local + "Z" }
}

fn filter_element(rule: &Rule) -> Element {
    match rule.filter() {
        Filter::True => sql_element("Filter", "TrueFilter", "1=1", &[], rule),
        Filter::False => sql_element("Filter", "FalseFilter", "1=0", &[], rule),
        Filter::Sql(sql) => {
            sql_element("Filter", "SqlFilter", sql.expression(), sql.parameters(), rule)
        }
        Filter::Correlation(filter) => {
            let required = filter.required();
            let fields = FIELDS
                .into_iter()
                .filter_map(|own| Some(Element::of(own.in_xml, (own.get)(required)?)));
            let element =
                Element::new("Filter").with("i:type", "CorrelationFilter").holding(fields);
            element.holding(values_element("Properties", required.properties(), rule))
        }
    }
}

fn sql_element(
    name: &str,
    kind: &str,
    expression: &str,
    parameters: &[(String, PropertyValue)],
    rule: &Rule,
) -> Element {
    let parameters = parameters.iter().map(|(name, value)| (name.as_str(), value));
    let parts = [Element::of("SqlExpression", expression), Element::of("CompatibilityLevel", 20)];
    Element::new(name).with("i:type", kind).holding(parts).holding(values_element(
        "Parameters",
        parameters,
        rule,
    ))
}

fn values_element<'a>(
    name: &str,
    values: impl Iterator<Item = (&'a str, &'a PropertyValue)>,
    rule: &Rule,
) -> Option<Element> {
    let pair = |(key, value)| {
        let parts = [Element::of("Key", key), value_element(value, rule.has_zoneless_times)];
        Element::new("KeyValueOfstringanyType").holding(parts)
    };
    Some(Element::new(name).holding(values.map(pair))).filter(|own| !own.is_blank())
}

fn value_element(value: &PropertyValue, is_zoneless: bool) -> Element {
    use PropertyValue::*;
    let kind = match value {
        Null => return Element::new("Value").with("i:nil", true),
        Bool(_) => "boolean",
        I8(_) => "byte",
        I16(_) => "short",
        I32(_) => "int",
        I64(_) => "long",
        U8(_) => "unsignedByte",
        U16(_) => "unsignedShort",
        U32(_) => "unsignedInt",
        U64(_) => "unsignedLong",
        F32(_) => "float",
        F64(_) => "double",
        Uuid(_) => "guid",
        Duration(_) => "duration",
        Timestamp(_) => "dateTime",
        Binary(_) => "base64Binary",
        Decimal(_) | Char(_) | String(_) | Amqp(_) => "string",
    };
    let text = match value {
        Duration(span) => duration::format(*span),
        Timestamp(time) => write_time(*time, is_zoneless),
        Binary(bytes) => STANDARD.encode(bytes),
        other => other.to_string(),
    };
    // JavaScript takes the prefix to have four letters.
    Element::of("Value", text)
        .with("i:type", format!("d6p1:{kind}"))
        .with("xmlns:d6p1", "http://www.w3.org/2001/XMLSchema")
}
