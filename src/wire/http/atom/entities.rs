//! Queues, topics and subscriptions: creating them from descriptions, and describing them.

use std::time::Duration;

use super::authorization::rules_element;
use super::feed::instant;
use super::routes::Request;
use super::rules::read_rule;
use super::settings::{self, WINDOW};
use super::xml::Element;
use super::{Failure, header_of};
use crate::bus::{
    Availability, Config, Counts, DEFAULT_WINDOW, Kind, QueueOptions, Settings,
    SubscriptionOptions, TopicOptions,
};
use crate::duration;
use crate::error::Result;
use crate::filter::Rule;
use crate::tier::KIB;
use crate::wire::auth::access::Target;
use crate::wire::auth::key::Right;

/// The fields of each description, in Azure's order.
const QUEUE: &str = "LockDuration MaxSizeInMegabytes RequiresDuplicateDetection RequiresSession \
    DefaultMessageTimeToLive DeadLetteringOnMessageExpiration DuplicateDetectionHistoryTimeWindow \
    MaxDeliveryCount EnableBatchedOperations SizeInBytes MessageCount IsAnonymousAccessible \
    AuthorizationRules Status ForwardTo UserMetadata CreatedAt UpdatedAt AccessedAt SupportOrdering \
    CountDetails AutoDeleteOnIdle EnablePartitioning EntityAvailabilityStatus \
    ForwardDeadLetteredMessagesTo EnableExpress MaxMessageSizeInKilobytes";
const TOPIC: &str = "DefaultMessageTimeToLive MaxSizeInMegabytes RequiresDuplicateDetection \
    DuplicateDetectionHistoryTimeWindow EnableBatchedOperations SizeInBytes \
    FilteringMessagesBeforePublishing IsAnonymousAccessible AuthorizationRules Status UserMetadata \
    CreatedAt UpdatedAt AccessedAt SupportOrdering CountDetails SubscriptionCount AutoDeleteOnIdle \
    EnablePartitioning EntityAvailabilityStatus EnableSubscriptionPartitioning EnableExpress \
    MaxMessageSizeInKilobytes SqlFilterCount CorrelationFilterCount";
const SUBSCRIPTION: &str = "LockDuration RequiresSession DefaultMessageTimeToLive \
    DeadLetteringOnMessageExpiration DeadLetteringOnFilterEvaluationExceptions MessageCount \
    MaxDeliveryCount EnableBatchedOperations Status ForwardTo CreatedAt UpdatedAt AccessedAt \
    CountDetails UserMetadata ForwardDeadLetteredMessagesTo AutoDeleteOnIdle EntityAvailabilityStatus";

impl Request {
    pub(super) fn put_queue(&self, name: &str, description: &Element) -> Result<Element, Failure> {
        let (namespace, options) =
            (self.namespace(), QueueOptions { settings: self.settings(Kind::Queue, description)? });
        let queue = if self.is_update() {
            namespace.update_queue(name, options)
        } else {
            namespace.create_queue(name, options)
        }?;
        Ok(self.bus_entry(&queue.0, queue.1)?)
    }

    pub(super) fn put_topic(&self, name: &str, description: &Element) -> Result<Element, Failure> {
        let (namespace, options) =
            (self.namespace(), TopicOptions { settings: self.settings(Kind::Topic, description)? });
        let topic = if self.is_update() {
            namespace.update_topic(name, options)
        } else {
            namespace.create_topic(name, options)
        }?;
        Ok(self.bus_entry(&topic.0, topic.1)?)
    }

    pub(super) fn put_subscription(
        &self,
        topic: &str,
        name: &str,
        description: &Element,
    ) -> Result<Element, Failure> {
        let rule = description.child("DefaultRuleDescription").filter(|own| !own.is_blank());
        let rule = rule
            .map(|own| read_rule(own.text_of("Name").unwrap_or(Rule::DEFAULT_NAME), own))
            .transpose()?;
        let options =
            SubscriptionOptions { settings: self.settings(Kind::Subscription, description)?, rule };
        let subscription = match self.is_update() {
            true => self.namespace().update_subscription(topic, name, options)?,
            false => self.namespace().create_subscription(topic, name, options)?,
        };
        Ok(self.bus_entry(&subscription.0, subscription.1)?)
    }

    /// Forwarding is sending, so a new target needs a token too. The SDKs give it in a header.
    fn settings(&self, kind: Kind, description: &Element) -> Result<Settings, Failure> {
        let live = self.is_update().then(|| self.namespace().config_of(&self.path)).transpose()?;
        let settings = settings::read(kind, description, live.as_deref(), self.namespace().plan())?;
        let targets = [
            (&settings.forward_to, "ServiceBusSupplementaryAuthorization"),
            (&settings.forward_dead_letters_to, "ServiceBusDlqSupplementaryAuthorization"),
        ];
        for (target, header) in targets {
            let is_new = |target: &&str| {
                live.as_ref().is_none_or(|live| live.targets().all(|own| own != *target))
            };
            let Some(target) = target.as_deref().filter(is_new) else { continue };
            let target = Target::entity(target);
            let mut permissions = self.permissions.clone();
            let _ = permissions.present(
                &self.endpoint,
                header_of(&self.head, header).unwrap_or_default(),
                Some(target),
            );
            permissions.check(target, &[Right::Send])?;
        }
        Ok(settings)
    }

    pub(super) fn bus_entry(&self, config: &Config, availability: Availability) -> Result<Element> {
        let (fields, name) = match config.kind {
            Kind::Queue => (QUEUE, &*config.path),
            Kind::Topic => (TOPIC, &*config.path),
            Kind::Subscription => (SUBSCRIPTION, config.name()),
        };
        let counts = self.namespace().counts(&config.path)?;
        let [subscriptions, sql_filters, correlation_filters] =
            self.namespace().census(&config.path)?;
        let last_active = self.namespace().last_active(&config.path)?;
        let field = |name: &str| match name {
            "SizeInBytes" => Some(Element::of(name, counts.size_in_bytes())),
            "MessageCount" => Some(Element::of(name, counts.total())),
            "CountDetails" => Some(count_details(counts)),
            "SubscriptionCount" => Some(Element::of(name, subscriptions)),
            "SqlFilterCount" => Some(Element::of(name, sql_filters)),
            "CorrelationFilterCount" => Some(Element::of(name, correlation_filters)),
            "EntityAvailabilityStatus" => Some(Element::of(name, format!("{availability:?}"))),
            "CreatedAt" => Some(instant(name, config.dates.created)),
            "UpdatedAt" => Some(instant(name, config.dates.updated)),
            "AccessedAt" => Some(instant(name, last_active)),
            "AuthorizationRules" => Some(rules_element(config)),
            _ => self.setting(name, config).map(|text| Element::of(name, text)),
        };
        // Azure has no such field, so only a client that asks is told.
        let wants_partitions = self.parameter("$partitions").is_some_and(|value| value == "true");
        let partitions = config.fragments.filter(|_| wants_partitions);
        let partitions = partitions.map(|count| Element::of("PartitionCount", count));
        let description = Element::new(&format!("{:?}Description", config.kind));
        Ok(self.entry(
            &config.path,
            name,
            config.dates,
            description.holding(fields.split(' ').filter_map(field)).holding(partitions),
        ))
    }

    fn setting(&self, name: &str, config: &Config) -> Option<String> {
        let settings = &config.settings;
        let noted = |default: String| settings.notes.0.get(name).cloned().unwrap_or(default);
        let host = self.origin.split_once("://").map_or("", |(_, host)| host);
        let url = |target: &Option<String>| target.as_ref().map(|own| format!("sb://{host}/{own}"));
        Some(match name {
            "LockDuration" => duration::format(settings.lock_duration),
            "DefaultMessageTimeToLive" => duration::format(config.time_to_live),
            "AutoDeleteOnIdle" => {
                duration::format(settings.auto_delete_on_idle.unwrap_or(Duration::MAX))
            }
            WINDOW => settings
                .duplicate_window
                .map_or_else(|| noted(duration::format(DEFAULT_WINDOW)), duration::format),
            "MaxSizeInMegabytes" => config.total_megabytes().to_string(),
            "MaxMessageSizeInKilobytes" => (config.message_bytes / KIB).to_string(),
            "MaxDeliveryCount" => settings.max_delivery_count.to_string(),
            "RequiresDuplicateDetection" => settings.duplicate_window.is_some().to_string(),
            "RequiresSession" => settings.requires_session.to_string(),
            "DeadLetteringOnMessageExpiration" => settings.dead_letters_expired.to_string(),
            "DeadLetteringOnFilterEvaluationExceptions" => {
                settings.dead_letters_filter_errors.to_string()
            }
            "EnablePartitioning" => config.fragments.is_some().to_string(),
            "Status" => format!("{:?}", settings.status),
            "UserMetadata" => settings.user_metadata.clone()?,
            "ForwardTo" => url(&settings.forward_to)?,
            "ForwardDeadLetteredMessagesTo" => url(&settings.forward_dead_letters_to)?,
            "SupportOrdering" => noted(config.fragments.is_none().to_string()),
            "EnableBatchedOperations" => noted(true.to_string()),
            _ => noted(false.to_string()),
        })
    }
}

fn count_details(counts: Counts) -> Element {
    let all = [
        ("Active", counts.active()),
        ("DeadLetter", counts.dead_letter()),
        ("Scheduled", counts.scheduled()),
        ("Transfer", counts.transfer()),
        ("TransferDeadLetter", counts.transfer_dead_letter()),
    ];
    Element::new("CountDetails")
        .with("xmlns:d2p1", "http://schemas.microsoft.com/netservices/2011/06/servicebus")
        .holding(all.map(|(name, count)| Element::of(&format!("d2p1:{name}MessageCount"), count)))
}
