//! Event hubs and consumer groups in XML.

use std::time::Duration;

use super::feed::instant;
use super::routes::Request;
use super::settings::{READ_ONLY, read_status};
use super::xml::Element;
use crate::error::Result;
use crate::hub::{CleanupPolicy, HubDescription, HubOptions};

const HOUR: u64 = 3600;
const DAY: u64 = 24 * HOUR;

/// Whole units, rounded up. For ever is -1.
fn count_of(span: Duration, unit: u64) -> i64 {
    if span == Duration::MAX { -1 } else { span.as_secs().div_ceil(unit) as i64 }
}

fn read_span(element: &Element, unit: u64) -> Result<Duration> {
    let count = element.value::<i64>()?;
    let seconds = u64::try_from(count).ok().and_then(|count| count.checked_mul(unit));
    seconds
        .map(Duration::from_secs)
        .or((count == -1).then_some(Duration::MAX))
        .ok_or_else(|| element.invalid())
}

/// What a description leaves out stays as it is, so one with only a count grows a hub.
fn read(description: &Element, live: Option<HubOptions>) -> Result<HubOptions> {
    use CleanupPolicy::*;
    let mut options = live.clone().unwrap_or_default();
    // An update sends back the retention in both units, and only one that it changed counts.
    let is_echo = |element: &Element, unit| {
        description.child("RetentionDescription").is_some()
            && live
                .as_ref()
                .is_some_and(|own| element.value().ok() == Some(count_of(own.retention, unit)))
    };
    let retention =
        description.child("RetentionDescription").into_iter().flat_map(|own| &own.children);
    for element in description.children.iter().chain(retention).filter(|own| !own.is_blank()) {
        match element.name.as_str() {
            "PartitionCount" => options.partitions = element.value()?,
            "Status" => options.status = read_status(element)?,
            "CleanupPolicy" => {
                options.cleanup_policy = element.choice([Delete, Compact, DeleteOrCompact])?
            }
            "MessageRetentionInDays" if is_echo(element, DAY) => {}
            "RetentionTimeInHours" if is_echo(element, HOUR) => {}
            "MessageRetentionInDays" => options.retention = read_span(element, DAY)?,
            "RetentionTimeInHours" => options.retention = read_span(element, HOUR)?,
            "TombstoneRetentionTimeInHours" => {
                options.tombstone_retention = read_span(element, HOUR)?
            }
            name if name == "RetentionDescription" || READ_ONLY.contains(&name) => {}
            _ => return Err(element.unsupported()),
        }
    }
    Ok(options)
}

impl Request {
    pub(super) fn put_hub(&self, name: &str, description: &Element) -> Result<Element> {
        let hub = match self.is_update() {
            true => {
                self.namespace().change_hub_options(name, &|live| read(description, Some(live)))?
            }
            false => self.namespace().create_hub(name, read(description, None)?)?,
        };
        self.hub_entry(&hub)
    }

    pub(super) fn hub_entry(&self, hub: &HubDescription) -> Result<Element> {
        let (dates, count) = (hub.0.dates, hub.partition_count());
        let events: u64 = self.namespace().hub(hub.name())?.lag(|_| None)?.iter().sum();
        let ids = Element::new("PartitionIds")
            .with("xmlns:d2p1", "http://schemas.microsoft.com/2003/10/Serialization/Arrays")
            .holding((0..count).map(|id| Element::of("d2p1:string", id)));
        let retention = Element::new("RetentionDescription").holding([
            Element::of("CleanupPolicy", format!("{:?}", hub.cleanup_policy())),
            Element::of("RetentionTimeInHours", count_of(hub.retention(), HOUR)),
            Element::of("TombstoneRetentionTimeInHours", count_of(hub.tombstone_retention(), HOUR)),
        ]);
        let description = Element::new("EventHubDescription").holding([
            Element::of("MessageRetentionInDays", count_of(hub.retention(), DAY)),
            Element::of("Status", format!("{:?}", hub.status())),
            instant("CreatedAt", dates.created),
            instant("UpdatedAt", dates.updated),
            Element::of("PartitionCount", count),
            ids,
            retention,
            Element::of("MessageCount", events),
        ]);
        Ok(self.entry(hub.name(), hub.name(), dates, description))
    }

    pub(super) fn put_group(
        &self,
        hub: &str,
        name: &str,
        description: &Element,
    ) -> Result<Element> {
        let is_setting =
            |own: &&Element| !own.is_blank() && !READ_ONLY.contains(&own.name.as_str());
        description
            .children
            .iter()
            .find(is_setting)
            .map_or(Ok(()), |own| Err(own.unsupported()))?;
        if !self.is_update() {
            self.namespace().create_consumer_group(hub, name)?;
        }
        self.group_entry(hub, name)
    }

    /// A group has no dates of its own, and shows its hub's.
    pub(super) fn group_entry(&self, hub: &str, name: &str) -> Result<Element> {
        let hub = self.namespace().hub(hub)?;
        let (group, dates) = (hub.group(name)?, hub.config().dates);
        let parts = [instant("CreatedAt", dates.created), instant("UpdatedAt", dates.created)];
        let description = Element::new("ConsumerGroupDescription").holding(parts);
        Ok(self.entry(&hub.group_path(&group.name), &group.name, dates, description))
    }
}
