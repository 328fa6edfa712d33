//! Reading a queue's, topic's or subscription's settings out of its description.

use std::time::Duration;

use super::authorization::read_rules;
use super::xml::Element;
use crate::bus::{Config, DEFAULT_WINDOW, Kind, Partitioning, Settings};
use crate::duration;
use crate::error::Result;
use crate::status::EntityStatus;
use crate::tier::{KIB, Plan};
use crate::wire::auth::signature::path_of_address;

pub(super) const WINDOW: &str = "DuplicateDetectionHistoryTimeWindow";

/// Hints about speed on Azure. They are kept and given back, and change nothing.
const HINTS: [&str; 4] = [
    "EnableBatchedOperations",
    "EnableExpress",
    "SupportOrdering",
    "EnableSubscriptionPartitioning",
];

/// An update sends back all that it was given, and these cannot be set.
pub(super) const READ_ONLY: [&str; 12] = [
    "CreatedAt",
    "UpdatedAt",
    "AccessedAt",
    "SizeInBytes",
    "MessageCount",
    "CountDetails",
    "EntityAvailabilityStatus",
    "SubscriptionCount",
    "SqlFilterCount",
    "CorrelationFilterCount",
    "IsExpress",
    "PartitionIds",
];

pub(super) fn read_status(element: &Element) -> Result<EntityStatus> {
    use EntityStatus::*;
    element.choice([Active, Disabled, SendDisabled, ReceiveDisabled])
}

/// What a description leaves out has its default, in an update too. `live` is what it replaces.
pub(super) fn read(
    kind: Kind,
    description: &Element,
    live: Option<&Config>,
    plan: &Plan,
) -> Result<Settings> {
    let mut settings = Settings::default();
    let (mut detects, mut window) = (false, None);
    let (holds, delivers) = (kind != Kind::Subscription, kind != Kind::Topic);
    for element in description.children.iter().filter(|own| !own.is_blank()) {
        let finite =
            || element.duration().map(|span| Some(span).filter(|span| *span != Duration::MAX));
        // Java takes the `sb:` address that it has read for a name, and puts its own URL before it.
        let target = || Some(path_of_address(path_of_address(element.text.trim())).to_owned());
        match element.name.as_str() {
            "LockDuration" if delivers => settings.lock_duration = element.duration()?,
            "RequiresSession" if delivers => settings.requires_session = element.flag()?,
            "MaxDeliveryCount" if delivers => settings.max_delivery_count = element.value()?,
            "DeadLetteringOnMessageExpiration" if delivers => {
                settings.dead_letters_expired = element.flag()?
            }
            "ForwardTo" if delivers => settings.forward_to = target(),
            "ForwardDeadLetteredMessagesTo" if delivers => {
                settings.forward_dead_letters_to = target()
            }
            "MaxSizeInMegabytes" if holds => settings.max_megabytes = element.value()?,
            "MaxMessageSizeInKilobytes" if holds => {
                settings.max_message_kilobytes = Some(element.value()?).filter(|size| *size > 0)
            }
            "RequiresDuplicateDetection" if holds => detects = element.flag()?,
            WINDOW if holds => window = Some(element.duration()?),
            "EnablePartitioning" if holds => {
                settings.partitioning = if element.flag()? {
                    Partitioning::AsTheTierDoes
                } else {
                    Partitioning::Unasked
                }
            }
            "AuthorizationRules" if holds => read_rules(element, &mut settings.notes)?,
            "DeadLetteringOnFilterEvaluationExceptions" if !holds => {
                settings.dead_letters_filter_errors = element.flag()?
            }
            "DefaultRuleDescription" if !holds => {}
            "DefaultMessageTimeToLive" => settings.time_to_live = finite()?,
            "AutoDeleteOnIdle" => settings.auto_delete_on_idle = finite()?,
            "UserMetadata" => settings.user_metadata = Some(element.text.clone()),
            "Status" => settings.status = read_status(element)?,
            "IsAnonymousAccessible" | "FilteringMessagesBeforePublishing" | "IsClientAffine"
                if !element.flag()? => {}
            name if HINTS.contains(&name) => {
                drop(settings.notes.0.insert(name.into(), element.flag()?.to_string()))
            }
            name if READ_ONLY.contains(&name) => {}
            _ => return Err(element.unsupported()),
        }
    }
    if detects {
        settings.duplicate_window = window.or(Some(DEFAULT_WINDOW));
    } else if let Some(window) = window {
        plan.check_duplicate_window(window)?;
        settings.notes.0.insert(WINDOW.into(), duration::format(window));
    }
    live.inspect(|live| keep_unsaid(&mut settings, live));
    Ok(settings)
}

/// Keeps what a description cannot say, or says only as it was told.
fn keep_unsaid(settings: &mut Settings, live: &Config) {
    settings.has_entity_wide_duplicates =
        live.settings.has_entity_wide_duplicates && settings.duplicate_window.is_some();
    if (settings.partitioning != Partitioning::Unasked) == live.fragments.is_some() {
        settings.partitioning = live.settings.partitioning;
    }
    if settings.max_megabytes == live.total_megabytes() {
        settings.max_megabytes = live.settings.max_megabytes;
    }
    if settings.max_message_kilobytes == Some(live.message_bytes / KIB) {
        settings.max_message_kilobytes = live.settings.max_message_kilobytes;
    }
}
