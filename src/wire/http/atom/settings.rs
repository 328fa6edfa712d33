//! The rows of the table of settings in XML, for queues, topics and subscriptions.

use super::authorization::read_rules;
use super::layout::{ALWAYS_OFF, READ_ONLY};
use super::xml::Element;
use crate::bus::endpoint::{AnyDescription, Draft, Hint, Kind, Value, settings_of};
use crate::duration;
use crate::error::Result;
use crate::name::path_of_address;
use crate::status::EntityStatus;

/// The type and accessors of the setting that has this element, if this kind of entity has one.
fn value_named(kind: Kind, element: &str) -> Option<Value> {
    settings_of(kind).find(|setting| setting.atom == Some(element)).map(|setting| setting.value)
}

/// Reads the settings in a description. An empty element counts as missing.
pub(super) fn read(kind: Kind, description: &Element) -> Result<Draft> {
    let mut draft = Draft::default();
    for element in description.children.iter().filter(|element| !element.is_blank()) {
        if let Some(value) = value_named(kind, &element.name) {
            read_value(element, value, &mut draft)?;
        } else if let Some(hint) = Hint::named(&element.name) {
            hint.set(&mut draft, element.flag()?);
        } else if element.name == "AuthorizationRules" && kind != Kind::Subscription {
            read_rules(element, &mut draft)?;
        } else if !sets_nothing(kind, element)? {
            return Err(element.unsupported());
        }
    }
    Ok(draft)
}

fn read_value(element: &Element, value: Value, draft: &mut Draft) -> Result<()> {
    match value {
        Value::Flag { set, .. } => set(draft, element.flag()?),
        Value::U32 { set, .. } => set(draft, element.value()?),
        Value::U64 { set, .. } => set(draft, element.value()?),
        Value::Usize { set, .. } => set(draft, element.value()?),
        Value::Duration { set, .. } => set(draft, element.duration()?),
        Value::Status { set, .. } => set(draft, read_status(element)?),
        Value::Text { set, .. } => set(draft, element.text.clone()),
        Value::Target { set, .. } => {
            // Java takes the `sb:` address that it has read for a name, and puts its own URL
            // before it. So there may be two URLs to take off.
            let name = path_of_address(path_of_address(element.text.trim()));
            set(draft, name.to_owned());
        }
    }
    Ok(())
}

pub(super) fn read_status(element: &Element) -> Result<EntityStatus> {
    element.choice(&EntityStatus::ALL, EntityStatus::name)
}

/// Whether an element that is no setting may stand in a description all the same.
fn sets_nothing(kind: Kind, element: &Element) -> Result<bool> {
    match element.name.as_str() {
        // It is read apart from the settings.
        "DefaultRuleDescription" => Ok(kind == Kind::Subscription),
        name if ALWAYS_OFF.contains(&name) => Ok(!element.flag()?),
        name => Ok(READ_ONLY.contains(&name)),
    }
}

/// The element of a setting, a hint or a feature that is always off, unless it has no value.
/// A forward's target is written as an address at `host`.
pub(super) fn write(name: &str, entity: &AnyDescription, host: &str) -> Option<Element> {
    let text = if let Some(value) = value_named(entity.kind(), name) {
        value_text(value, entity, host)?
    } else if let Some(hint) = Hint::named(name) {
        hint.get(entity).to_string()
    } else {
        debug_assert!(ALWAYS_OFF.contains(&name), "nothing gives {name} a value");
        false.to_string()
    };
    Some(Element::of(name, text))
}

fn value_text(value: Value, entity: &AnyDescription, host: &str) -> Option<String> {
    Some(match value {
        Value::Flag { get, .. } => get(entity).to_string(),
        Value::U32 { get, .. } => get(entity).to_string(),
        Value::U64 { get, .. } => get(entity).to_string(),
        Value::Usize { get, .. } => get(entity).to_string(),
        Value::Duration { get, .. } => duration::format(get(entity)),
        Value::Status { get, .. } => get(entity).name().to_owned(),
        Value::Text { get, .. } => get(entity)?.to_owned(),
        Value::Target { get, .. } => format!("sb://{host}/{}", get(entity)?),
    })
}
