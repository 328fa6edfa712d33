//! Writing a resource's `properties`.

use serde_json::{Map, Value as Json, json};

use crate::bus::model::setting_table::{AnyDescription, HINTS, Value, settings_of};
use crate::bus::model::settings::names;
use crate::duration;
use crate::filter::fields::FIELDS;
use crate::filter::{CorrelationFilter, Filter, Rule};
use crate::hub::model::options::names::RETENTION;
use crate::hub::model::setting_table::{
    HUB_SETTINGS, HubSetting, HubValue, policy_name, timestamp_type_name,
};
use crate::hub::{CleanupPolicy, HubOptions};
use crate::tier::Tier;
use crate::topology::rules::{FALSE_FILTER, TRUE_FILTER};

/// What the properties are written for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// An answer has every setting, as Azure shows it.
    #[cfg(feature = "amqp")]
    Answer,
    /// A template has the settings that were chosen, as they were given.
    Template,
}

/// Azure sells three tiers by name.
pub(crate) fn sku_name(tier: Tier) -> &'static str {
    match tier {
        Tier::Basic => "Basic",
        Tier::Standard => "Standard",
        Tier::Premium | Tier::Dedicated | Tier::Unrestricted => "Premium",
    }
}

pub(crate) fn entity_properties(entity: &AnyDescription, purpose: Purpose) -> Map<String, Json> {
    let is_template = purpose == Purpose::Template;
    let mut properties = Map::new();
    for setting in settings_of(entity.kind()) {
        let Some(key) = setting.arm else { continue };
        if is_template && !setting.is_set_on(entity) {
            continue;
        }
        // Azure shows the size of all fragments together, but takes the size of one.
        let value = if is_template && setting.name == names::MAX_SIZE {
            Some(entity.settings().max_megabytes.into())
        } else {
            setting_value(setting.value, entity)
        };
        properties.extend(value.map(|value| (key.to_owned(), value)));
    }
    for hint in HINTS.iter().filter(|hint| hint.arm_kinds.contains(&entity.kind())) {
        if !is_template || hint.is_set_on(entity) {
            properties.insert(hint.arm.to_owned(), hint.get(entity).into());
        }
    }
    properties
}

fn setting_value(value: Value, entity: &AnyDescription) -> Option<Json> {
    Some(match value {
        Value::Flag { get, .. } => get(entity).into(),
        Value::U32 { get, .. } => get(entity).into(),
        Value::U64 { get, .. } => get(entity).into(),
        Value::Usize { get, .. } => get(entity).into(),
        Value::Duration { get, .. } => duration::format(get(entity)).into(),
        Value::Status { get, .. } => get(entity).name().into(),
        Value::Text { get, .. } | Value::Target { get, .. } => get(entity)?.into(),
    })
}

pub(crate) fn hub_properties(options: &HubOptions, purpose: Purpose) -> Map<String, Json> {
    let mut properties = Map::new();
    for setting in HUB_SETTINGS {
        let value = hub_value(setting.value, options);
        if purpose == Purpose::Template && !belongs_in_template(setting, options) {
            continue;
        }
        if let Some(within) = setting.arm.within {
            properties.entry(within).or_insert(json!({}))[setting.arm.key] = value;
        } else {
            properties.insert(setting.arm.key.to_owned(), value);
        }
    }
    properties
}

/// Azure's defaults for the count and the retention need not be ours, so those are always given.
fn belongs_in_template(setting: &HubSetting, options: &HubOptions) -> bool {
    match setting.value {
        HubValue::Count { .. } | HubValue::CleanupPolicy { .. } => true,
        // The days are the older way to say it, and a hub that only compacts has no use for either.
        _ if setting.name == RETENTION => {
            let is_default = options.retention == HubOptions::new().retention;
            let is_unused = options.cleanup_policy == CleanupPolicy::Compact && is_default;
            setting.arm.within.is_some() && !is_unused
        }
        value => hub_value(value, options) != hub_value(value, &HubOptions::new()),
    }
}

fn hub_value(value: HubValue, options: &HubOptions) -> Json {
    match value {
        HubValue::Count { get, .. } => get(options).into(),
        HubValue::Span { unit, get, .. } => unit.count_in(get(options)).into(),
        HubValue::Status { get, .. } => get(options).name().into(),
        HubValue::CleanupPolicy { get, .. } => policy_name(get(options)).into(),
        HubValue::TimestampType { get, .. } => timestamp_type_name(get(options)).into(),
    }
}

/// Resource Manager has no parameters for SQL, and only texts in a correlation filter.
pub(crate) fn rule_properties(rule: &Rule) -> Json {
    let sql = |expression: &str| json!({ "filterType": "SqlFilter", "sqlFilter": { "sqlExpression": expression } });
    let mut properties = match rule.filter() {
        Filter::True => sql(TRUE_FILTER),
        Filter::False => sql(FALSE_FILTER),
        Filter::Sql(filter) => sql(filter.expression()),
        Filter::Correlation(filter) => {
            json!({ "filterType": "CorrelationFilter", "correlationFilter": correlation(filter) })
        }
    };
    if let Some(action) = rule.action() {
        properties["action"] = json!({ "sqlExpression": action.expression() });
    }
    properties
}

fn correlation(filter: &CorrelationFilter) -> Json {
    let required = filter.required();
    let mut object = json!({});
    for field in FIELDS {
        if let Some(text) = (field.get)(required) {
            object[field.in_arm] = text.into();
        }
    }
    for (name, value) in required.properties() {
        object["properties"][name] = value.to_string().into();
    }
    object
}
