//! Event hubs and consumer groups in XML.

use super::AtomRequest;
use super::feed::EntryHead;
use super::layout::READ_ONLY;
use super::settings::read_status;
use super::xml::Element;
use crate::error::Result;
use crate::hub::endpoint::{
    CLEANUP_POLICIES, HUB_SETTINGS, HubSetting, HubValue, policy_name, timestamp_type_name,
};
use crate::hub::{HubDescription, HubOptions};

/// The element in which newer clients nest some of the settings.
const RETENTION_DESCRIPTION: &str = "RetentionDescription";

impl AtomRequest {
    pub(super) fn put_hub(&self, name: &str, description: &Element) -> Result<Element> {
        let hub = if self.is_update() {
            self.namespace().amend_hub(name, |live| read_options(description, Some(&live)))?
        } else {
            self.namespace().create_hub(name, read_options(description, None)?)?
        };
        self.hub_entry(&hub)
    }

    pub(super) fn hub_entry(&self, hub: &HubDescription) -> Result<Element> {
        let options = hub.to_options();
        let setting = |name| setting_element(name, &options);
        let partition_ids = Element::new("PartitionIds")
            .with("xmlns:d2p1", "http://schemas.microsoft.com/2003/10/Serialization/Arrays")
            .holding((0..hub.partition_count()).map(|id| Element::of("d2p1:string", id)));
        let description = Element::new("EventHubDescription").holding([
            setting("MessageRetentionInDays"),
            setting("Status"),
            Element::instant("CreatedAt", hub.created_at()),
            Element::instant("UpdatedAt", hub.updated_at()),
            setting("PartitionCount"),
            partition_ids,
            Element::new(RETENTION_DESCRIPTION).holding([
                setting("CleanupPolicy"),
                setting("RetentionTimeInHours"),
                setting("TombstoneRetentionTimeInHours"),
            ]),
            Element::of("MessageCount", self.namespace().event_count(hub.name())?),
        ]);
        Ok(self.entry(head_dated_as(hub, hub.name(), hub.name()), description))
    }

    /// A group has no settings, so an update only finds it.
    pub(super) fn put_group(
        &self,
        hub: &str,
        name: &str,
        description: &Element,
    ) -> Result<Element> {
        if let Some(setting) = description.children.iter().find(|element| is_setting(element)) {
            return Err(setting.unsupported());
        }
        if !self.is_update() {
            self.namespace().create_consumer_group(hub, name)?;
        }
        self.group_entry(hub, name)
    }

    /// A group has no dates of its own, and shows its hub's.
    pub(super) fn group_entry(&self, hub: &str, name: &str) -> Result<Element> {
        let group = self.namespace().describe_consumer_group(hub, name)?;
        let description = Element::new("ConsumerGroupDescription").holding([
            Element::instant("CreatedAt", group.hub.created_at()),
            Element::instant("UpdatedAt", group.hub.created_at()),
        ]);
        Ok(self.entry(head_dated_as(&group.hub, &group.path, &group.name), description))
    }
}

fn head_dated_as<'a>(hub: &HubDescription, path: &'a str, name: &'a str) -> EntryHead<'a> {
    EntryHead { path, name, created: hub.created_at(), updated: hub.updated_at() }
}

/// Whether an element asks for anything.
fn is_setting(element: &Element) -> bool {
    !element.is_blank() && !READ_ONLY.contains(&element.name.as_str())
}

fn setting_named(element: &str) -> Option<&'static HubSetting> {
    HUB_SETTINGS.iter().find(|setting| setting.atom == Some(element))
}

/// What a description leaves out stays as it is, so one with only a count grows a hub.
fn read_options(description: &Element, live: Option<&HubOptions>) -> Result<HubOptions> {
    let mut options = live.cloned().unwrap_or_default();
    // Only a description with this element can have the retention in both of its units.
    let may_echo = description.child(RETENTION_DESCRIPTION).is_some();
    let nested = description.children_of(RETENTION_DESCRIPTION);
    for element in description.children.iter().chain(nested) {
        if !is_setting(element) || element.name == RETENTION_DESCRIPTION {
            continue;
        }
        let setting = setting_named(&element.name).ok_or_else(|| element.unsupported())?;
        if may_echo
            && let Some(live) = live
            && element.value().is_ok_and(|count| setting.is_echo(count, live))
        {
            continue;
        }
        read_value(element, setting.value, &mut options)?;
    }
    Ok(options)
}

fn read_value(element: &Element, value: HubValue, options: &mut HubOptions) -> Result<()> {
    match value {
        HubValue::Count { set, .. } => set(options, element.value()?),
        HubValue::Span { unit, set, .. } => {
            set(options, unit.span_of(element.value()?).ok_or_else(|| element.invalid())?);
        }
        HubValue::Status { set, .. } => set(options, read_status(element)?),
        HubValue::CleanupPolicy { set, .. } => {
            set(options, element.choice(&CLEANUP_POLICIES, policy_name)?);
        }
        HubValue::TimestampType { set, .. } => {
            set(options, element.choice(&[false, true], timestamp_type_name)?);
        }
    }
    Ok(())
}

fn setting_element(name: &str, options: &HubOptions) -> Element {
    match setting_named(name).expect("the table has each setting of a description").value {
        HubValue::Count { get, .. } => Element::of(name, get(options)),
        HubValue::Span { unit, get, .. } => Element::of(name, unit.count_in(get(options))),
        HubValue::Status { get, .. } => Element::of(name, get(options).name()),
        HubValue::CleanupPolicy { get, .. } => Element::of(name, policy_name(get(options))),
        HubValue::TimestampType { get, .. } => Element::of(name, timestamp_type_name(get(options))),
    }
}
