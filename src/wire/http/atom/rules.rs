//! A subscription's rules in XML.

use super::AtomRequest;
use super::feed::EntryHead;
use super::rule_values::{TimeStyle, is_zoneless_time, read_value, value_element};
use super::xml::Element;
use crate::error::{Result, error, excerpt};
use crate::filter::fields::FIELDS;
use crate::filter::{CorrelationFilter, Filter, Rule, SqlAction, SqlFilter};
use crate::message::PropertyValue;

/// The one version of the SQL grammar that Azure has.
const COMPATIBILITY_LEVEL: u32 = 20;

impl AtomRequest {
    pub(super) fn put_rule(
        &self,
        topic: &str,
        subscription: &str,
        name: &str,
        description: &Element,
    ) -> Result<Element> {
        let rule = read_rule(name, description)?;
        if self.is_update() {
            self.namespace().update_rule(topic, subscription, rule.clone())?;
        } else {
            self.namespace().create_rule(topic, subscription, rule.clone())?;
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
        let subscription =
            self.namespace().describe_any(&format!("{topic}/Subscriptions/{subscription}"))?;
        let style = if rule.has_zoneless_times { TimeStyle::Zoneless } else { TimeStyle::Utc };
        let description = Element::new("RuleDescription").holding([
            filter_element(rule.filter(), style),
            action_element(rule.action(), style),
            Element::instant("CreatedAt", subscription.dates().created),
            Element::of("Name", rule.name()),
        ]);
        let path = format!("{}/Rules/{}", subscription.path(), rule.name());
        Ok(self.entry(EntryHead::new(&path, rule.name(), subscription.dates()), description))
    }
}

/// A rule without a filter takes every message, and an action without an expression is none.
pub(super) fn read_rule(name: &str, description: &Element) -> Result<Rule> {
    let mut reader = RuleReader { has_zoneless_times: false };
    let filter = match description.child("Filter") {
        Some(filter) => reader.read_filter(filter)?,
        None => Filter::True,
    };
    let mut rule = Rule::new(name, filter);
    if let Some(action) = description.child("Action")
        && let Some(expression) = action.text_of("SqlExpression")
    {
        let parameters = reader.read_values(action.children_of("Parameters"))?;
        rule = rule.with_action(SqlAction::parse_with_parameters(expression, parameters)?);
    }
    rule.has_zoneless_times = reader.has_zoneless_times;
    Ok(rule)
}

/// Reads the parts of one rule, and notices how their times are written.
struct RuleReader {
    has_zoneless_times: bool,
}

impl RuleReader {
    fn read_filter(&mut self, filter: &Element) -> Result<Filter> {
        match filter.xsi_type() {
            "TrueFilter" => Ok(Filter::True),
            "FalseFilter" => Ok(Filter::False),
            "SqlFilter" => {
                let expression = filter.text_of("SqlExpression").unwrap_or_default();
                let parameters = self.read_values(filter.children_of("Parameters"))?;
                Ok(SqlFilter::parse_with_parameters(expression, parameters)?.into())
            }
            "CorrelationFilter" => Ok(self.read_correlation(filter)?.into()),
            unknown => {
                Err(error!(Argument, "there is no filter of the type '{}'", excerpt(unknown)))
            }
        }
    }

    fn read_correlation(&mut self, element: &Element) -> Result<CorrelationFilter> {
        let mut filter = CorrelationFilter::new();
        for field in FIELDS {
            if let Some(text) = element.text_of(field.in_xml) {
                filter = (field.set)(filter, text.to_owned());
            }
        }
        for (name, value) in self.read_values(element.children_of("Properties"))? {
            filter = filter.with_property(name, value);
        }
        Ok(filter)
    }

    /// Reads pairs of a `Key` and a `Value`.
    fn read_values(&mut self, pairs: &[Element]) -> Result<Vec<(String, PropertyValue)>> {
        let mut values = Vec::new();
        for pair in pairs {
            let key = pair.text_of("Key").unwrap_or_default();
            let value = match pair.child("Value") {
                Some(value) => {
                    self.has_zoneless_times |= is_zoneless_time(value);
                    read_value(value)?
                }
                None => PropertyValue::Null,
            };
            values.push((key.to_owned(), value));
        }
        Ok(values)
    }
}

fn filter_element(filter: &Filter, style: TimeStyle) -> Element {
    let of_type = |xsi_type| Element::new("Filter").with("i:type", xsi_type);
    match filter {
        Filter::True => with_sql(of_type("TrueFilter"), "1=1", &[], style),
        Filter::False => with_sql(of_type("FalseFilter"), "1=0", &[], style),
        Filter::Sql(sql) => {
            with_sql(of_type("SqlFilter"), sql.expression(), sql.parameters(), style)
        }
        Filter::Correlation(correlation) => {
            let required = correlation.required();
            let mut element = of_type("CorrelationFilter");
            for field in FIELDS {
                if let Some(text) = (field.get)(required) {
                    element.children.push(Element::of(field.in_xml, text));
                }
            }
            element.holding(values_element("Properties", required.properties(), style))
        }
    }
}

fn action_element(action: Option<&SqlAction>, style: TimeStyle) -> Element {
    let of_type = |xsi_type| Element::new("Action").with("i:type", xsi_type);
    match action {
        Some(sql) => with_sql(of_type("SqlRuleAction"), sql.expression(), sql.parameters(), style),
        None => of_type("EmptyRuleAction"),
    }
}

fn with_sql(
    element: Element,
    expression: &str,
    parameters: &[(String, PropertyValue)],
    style: TimeStyle,
) -> Element {
    let parameters = parameters.iter().map(|(name, value)| (name.as_str(), value));
    element
        .holding([
            Element::of("SqlExpression", expression),
            Element::of("CompatibilityLevel", COMPATIBILITY_LEVEL),
        ])
        .holding(values_element("Parameters", parameters, style))
}

/// A list of keys and values, which is left out if it is empty.
fn values_element<'a>(
    name: &str,
    values: impl Iterator<Item = (&'a str, &'a PropertyValue)>,
    style: TimeStyle,
) -> Option<Element> {
    let list = Element::new(name).holding(values.map(|(key, value)| {
        Element::new("KeyValueOfstringanyType")
            .holding([Element::of("Key", key), value_element(value, style)])
    }));
    if list.is_blank() { None } else { Some(list) }
}
