//! Queues, topics and subscriptions: creating them from descriptions, and describing them.

use super::authorization::rules_element;
use super::feed::EntryHead;
use super::rules::read_rule;
use super::xml::Element;
use super::{AtomRequest, layout, settings};
use crate::bus::endpoint::{AnyDescription, Kind, Settings};
use crate::bus::{Availability, Counts, QueueOptions, SubscriptionOptions, TopicOptions};
use crate::error::Result;
use crate::filter::Rule;
use crate::wire::auth::access::{AccessTarget, Denied};
use crate::wire::auth::key::Right;
use crate::wire::http::failure::Failure;

// The headers in which the SDKs give a token for the target of each kind of forward.
const FORWARD_TOKEN: &str = "ServiceBusSupplementaryAuthorization";
const DEAD_LETTER_FORWARD_TOKEN: &str = "ServiceBusDlqSupplementaryAuthorization";

impl AtomRequest {
    pub(super) fn put_queue(&self, name: &str, description: &Element) -> Result<Element, Failure> {
        let options = QueueOptions { settings: self.read_settings(Kind::Queue, description)? };
        let queue = if self.is_update() {
            self.namespace().update_queue(name, options)?
        } else {
            self.namespace().create_queue(name, options)?
        };
        Ok(self.bus_entry(queue)?)
    }

    pub(super) fn put_topic(&self, name: &str, description: &Element) -> Result<Element, Failure> {
        let options = TopicOptions { settings: self.read_settings(Kind::Topic, description)? };
        let topic = if self.is_update() {
            self.namespace().update_topic(name, options)?
        } else {
            self.namespace().create_topic(name, options)?
        };
        Ok(self.bus_entry(topic)?)
    }

    pub(super) fn put_subscription(
        &self,
        topic: &str,
        name: &str,
        description: &Element,
    ) -> Result<Element, Failure> {
        let rule = read_first_rule(description)?;
        let settings = self.read_settings(Kind::Subscription, description)?;
        let options = SubscriptionOptions { settings, rule };
        let subscription = if self.is_update() {
            self.namespace().update_subscription(topic, name, options)?
        } else {
            self.namespace().create_subscription(topic, name, options)?
        };
        Ok(self.bus_entry(subscription)?)
    }

    /// The settings that the description asks for, if the client may ask for them.
    fn read_settings(&self, kind: Kind, description: &Element) -> Result<Settings, Failure> {
        let namespace = self.namespace();
        let live =
            if self.is_update() { Some(namespace.describe_any(&self.head.path)?) } else { None };
        let draft = settings::read(kind, description)?;
        let settings = namespace.settings_from_atom(draft, live.as_ref())?;
        if let Some(target) = &settings.forward_to {
            self.check_forward(target, FORWARD_TOKEN, live.as_ref())?;
        }
        if let Some(target) = &settings.forward_dead_letters_to {
            self.check_forward(target, DEAD_LETTER_FORWARD_TOKEN, live.as_ref())?;
        }
        Ok(settings)
    }

    /// Forwarding is sending, so the client needs the right to send to a target that is new.
    fn check_forward(
        &self,
        target: &str,
        token_header: &str,
        live: Option<&AnyDescription>,
    ) -> Result<(), Denied> {
        if live.is_some_and(|live| live.forwards_to(target)) {
            return Ok(());
        }
        let target = AccessTarget::entity(target);
        let token = self.head.header(token_header).unwrap_or_default();
        let mut permissions = self.permissions.clone();
        // A token that is missing or bad does no harm if the request's own covers the target.
        let _ = permissions.present(&self.head.endpoint, token, Some(target));
        permissions.check(target, &[Right::Send])
    }

    /// The entry of a queue, topic or subscription.
    pub(super) fn bus_entry(&self, entity: impl Into<AnyDescription>) -> Result<Element> {
        let entity = entity.into();
        let head = EntryHead::new(entity.path(), entity.name(), entity.dates());
        Ok(self.entry(head, self.bus_description(&entity)?))
    }

    fn bus_description(&self, entity: &AnyDescription) -> Result<Element> {
        let counts = self.namespace().counts(entity.path())?;
        let usage = self.namespace().usage(entity.path())?;
        let element_named = |name| match name {
            "SizeInBytes" => Some(Element::of(name, counts.size_in_bytes())),
            "MessageCount" => Some(Element::of(name, counts.total())),
            "CountDetails" => Some(count_details(counts)),
            "SubscriptionCount" => Some(Element::of(name, usage.subscriptions)),
            "SqlFilterCount" => Some(Element::of(name, usage.sql_filters)),
            "CorrelationFilterCount" => Some(Element::of(name, usage.correlation_filters)),
            "EntityAvailabilityStatus" => {
                Some(Element::of(name, availability_name(entity.availability())))
            }
            "CreatedAt" => Some(Element::instant(name, entity.dates().created)),
            "UpdatedAt" => Some(Element::instant(name, entity.dates().updated)),
            "AccessedAt" => Some(Element::instant(name, usage.last_active)),
            "AuthorizationRules" => Some(rules_element(entity)),
            _ => settings::write(name, entity, self.host.as_str()),
        };
        let mut description = Element::new(layout::description_name(entity.kind()))
            .holding(layout::elements_of(entity.kind()).filter_map(element_named));
        // Azure has no such element, so only a client that asks is told.
        if self.head.parameter("$partitions") == Some("true")
            && let Some(count) = entity.fragments()
        {
            description.children.push(Element::of("PartitionCount", count));
        }
        Ok(description)
    }
}

/// The rule that a new subscription is to start with, if its description has one.
fn read_first_rule(description: &Element) -> Result<Option<Rule>> {
    match description.child("DefaultRuleDescription") {
        Some(rule) if !rule.is_blank() => {
            let name = rule.text_of("Name").unwrap_or(Rule::DEFAULT_NAME);
            Ok(Some(read_rule(name, rule)?))
        }
        _ => Ok(None),
    }
}

fn availability_name(availability: Availability) -> &'static str {
    match availability {
        Availability::Available => "Available",
        Availability::Limited => "Limited",
    }
}

fn count_details(counts: Counts) -> Element {
    Element::new("CountDetails")
        .with("xmlns:d2p1", "http://schemas.microsoft.com/netservices/2011/06/servicebus")
        .holding([
            Element::of("d2p1:ActiveMessageCount", counts.active()),
            Element::of("d2p1:DeadLetterMessageCount", counts.dead_letter()),
            Element::of("d2p1:ScheduledMessageCount", counts.scheduled()),
            Element::of("d2p1:TransferMessageCount", counts.transfer()),
            Element::of("d2p1:TransferDeadLetterMessageCount", counts.transfer_dead_letter()),
        ])
}
