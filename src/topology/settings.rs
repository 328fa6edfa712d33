//! Reading the rows of the tables of settings out of JSON, and finding them in `Config.json`.

use std::time::Duration;

use super::declaration::Declaration;
use super::node::{Fields, Node};
use super::remarks::Reading;
use crate::bus::model::setting_table::{Draft, Value, settings_of};
use crate::bus::{Kind, Settings};
use crate::hub::HubOptions;
use crate::hub::model::setting_table::{
    CLEANUP_POLICIES, HUB_SETTINGS, HubValue, SpanUnit, policy_name, timestamp_type_name,
};
use crate::status::EntityStatus;

/// The keys in the `Properties` of this kind of entity.
pub(super) fn property_keys(kind: Kind) -> Vec<&'static str> {
    settings_of(kind).filter_map(|setting| Some(setting.config_json?.key)).collect()
}

/// Reads the `Properties` among an entity's `fields`, and records in `declaration` where each is.
pub(super) fn read_settings(
    kind: Kind,
    fields: &Fields<'_>,
    declaration: &mut Declaration,
) -> Reading<Settings> {
    let Some(properties) = fields.get("Properties") else { return Ok(Settings::default()) };
    let mut draft = Draft::default();
    for (key, node) in properties.fields(&property_keys(kind))?.iter() {
        let setting = settings_of(kind)
            .find(|setting| setting.config_json.is_some_and(|json| json.key == key))
            .expect("the known keys come from the table");
        read_value(node, setting.value, &mut draft)?;
        declaration.add_setting(setting.name, node);
    }
    Ok(draft.into_settings())
}

pub(super) fn read_value(node: &Node<'_>, value: Value, draft: &mut Draft) -> Reading<()> {
    match value {
        Value::Flag { set, .. } => set(draft, node.flag()?),
        Value::U32 { set, .. } => set(draft, node.number()?),
        Value::U64 { set, .. } => set(draft, node.number()?),
        Value::Usize { set, .. } => set(draft, node.number()?),
        Value::Duration { set, .. } => set(draft, node.duration()?),
        Value::Status { set, .. } => set(draft, read_status(node)?),
        Value::Text { set, .. } | Value::Target { set, .. } => {
            // The emulator's sample file has an empty text for a setting that is off.
            let text = node.text()?.trim().to_owned();
            if !text.is_empty() {
                set(draft, text);
            }
        }
    }
    Ok(())
}

/// The keys of a hub that are settings.
pub(super) fn hub_setting_keys() -> impl Iterator<Item = &'static str> {
    HUB_SETTINGS.iter().filter_map(|setting| setting.config_json)
}

/// Reads the settings among a hub's `fields`, and records in `declaration` where each is.
pub(super) fn read_hub_options(
    fields: &Fields<'_>,
    declaration: &mut Declaration,
) -> Reading<HubOptions> {
    let mut options = HubOptions::new();
    for setting in HUB_SETTINGS {
        if let Some(node) = setting.config_json.and_then(|key| fields.get(key)) {
            read_hub_value(node, setting.value, &mut options)?;
            declaration.add_setting(setting.name, node);
        }
    }
    Ok(options)
}

pub(super) fn read_hub_value(
    node: &Node<'_>,
    value: HubValue,
    options: &mut HubOptions,
) -> Reading<()> {
    match value {
        HubValue::Count { set, .. } => set(options, node.number()?),
        HubValue::Span { unit, set, .. } => set(options, read_span(node, unit)?),
        HubValue::Status { set, .. } => set(options, read_status(node)?),
        HubValue::CleanupPolicy { set, .. } => {
            let policies = CLEANUP_POLICIES.map(|policy| (policy_name(policy), policy));
            set(options, node.choice(&policies)?);
        }
        HubValue::TimestampType { set, .. } => {
            let types = [false, true].map(|is_on| (timestamp_type_name(is_on), is_on));
            set(options, node.choice(&types)?);
        }
    }
    Ok(())
}

fn read_span(node: &Node<'_>, unit: SpanUnit) -> Reading<Duration> {
    // Azure shows the days of an endless retention as the largest number that it has.
    if [SpanUnit::FOR_EVER, i64::MAX].contains(&node.number()?) {
        return Ok(Duration::MAX);
    }
    let count: u32 = node.number()?;
    Ok(unit.span_of(count.into()).expect("any u32 of hours or days fits a Duration"))
}

fn read_status(node: &Node<'_>) -> Reading<EntityStatus> {
    node.choice(&EntityStatus::ALL.map(|status| (status.name(), status)))
}
