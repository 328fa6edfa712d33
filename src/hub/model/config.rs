//! A hub's valid settings with its tier's limits, and the calls that they allow.

use std::sync::Arc;
use std::time::Duration;

use super::limits::HubLimits;
use super::options::{CleanupPolicy, HubOptions, names};
use crate::error::{Error, ErrorKind, KafkaError, Reason, Result, blame, ensure, error, excerpt};
use crate::message::{Message, check_size};
use crate::name::{self, fold};
use crate::tier::{MAX_UNRESTRICTED_MEGABYTES, Tier, check_range};
use crate::time::{Dates, hours};

const LONGEST_HUB_NAME: usize = 256;
const LONGEST_GROUP_NAME: usize = 50;

/// One version of a hub's settings. An update makes a new one.
#[derive(Clone, Debug)]
pub(crate) struct Config {
    pub(crate) name: Arc<str>,
    /// The hub's identity at creation, under which it is stored.
    pub(crate) key: Option<u64>,
    pub(crate) dates: Dates,
    pub(crate) options: HubOptions,
    pub(crate) limits: HubLimits,
}

impl Config {
    /// Checks the name and the options. The hub fills in the key and the dates.
    pub(crate) fn new(name: &str, options: HubOptions, limits: HubLimits) -> Result<Config> {
        name::check_part("event hub", name, LONGEST_HUB_NAME)
            .map_err(|error| error.or_kafka(KafkaError::InvalidTopicException))?;
        let config =
            Config { name: fold(name).into(), key: None, dates: Dates::default(), options, limits };
        config.validate().map_err(|error| error.on(&config.name))?;
        Ok(config)
    }

    fn validate(&self) -> Result<()> {
        let HubLimits { tier, partitions, .. } = self.limits;
        let count = self.options.partitions;
        ensure!(
            (1..=partitions).contains(&count),
            Argument / InvalidPartitions,
            reason = Reason::Setting(names::PARTITION_COUNT),
            "an event hub on {tier:?} has 1 to {partitions} partitions, not {count}"
        );
        ensure!(
            tier != Tier::Basic || !self.compacts(),
            Argument,
            reason = Reason::Setting(names::CLEANUP_POLICY),
            "the Basic tier has no compaction; use Standard"
        );
        self.check_partition_size().map_err(blame(names::PARTITION_SIZE))?;
        self.check_retention().map_err(blame(names::RETENTION))
    }

    fn check_partition_size(&self) -> Result<()> {
        let largest = if self.limits.tier == Tier::Unrestricted {
            MAX_UNRESTRICTED_MEGABYTES
        } else {
            self.limits.partition_megabytes
        };
        check_range("a partition's size in megabytes", self.partition_megabytes(), 1, largest)
    }

    fn check_retention(&self) -> Result<()> {
        let retention = self.options.retention;
        let limits = &self.limits;
        if retention == Duration::MAX && limits.is_above_standard() {
            return Ok(());
        }
        let name = format!("retention on {:?}", limits.tier);
        if limits.tier == Tier::Unrestricted {
            return check_range(&name, retention, Duration::from_secs(1), limits.retention);
        }
        check_range(&name, retention, hours(1), limits.retention)?;
        ensure!(
            retention.as_nanos().is_multiple_of(hours(1).as_nanos()),
            Argument,
            "{name} is set in whole hours, not {retention:?}"
        );
        Ok(())
    }

    /// The same hub with other options, if they are valid and the change is allowed.
    pub(crate) fn updated(&self, options: HubOptions) -> Result<Config> {
        self.check_change(&options).map_err(|error| error.on(&self.name))?;
        let new = Config::new(&self.name, options, self.limits)?;
        Ok(Config { key: self.key, dates: self.dates, ..new })
    }

    fn check_change(&self, new: &HubOptions) -> Result<()> {
        self.check_growth(new.partitions).map_err(blame(names::PARTITION_COUNT))?;
        self.check_same_policy(new.cleanup_policy).map_err(blame(names::CLEANUP_POLICY))
    }

    pub(crate) fn check_growth(&self, new_count: usize) -> Result<()> {
        let old_count = self.options.partitions;
        ensure!(
            new_count == old_count || self.limits.is_above_standard(),
            InvalidOperation / InvalidRequest,
            "the partition count of an event hub cannot be changed on the {:?} tier; only Premium, \
             Dedicated and Unrestricted can add partitions",
            self.limits.tier
        );
        ensure!(
            new_count >= old_count,
            Argument / InvalidPartitions,
            "the partition count can only rise: the event hub has {old_count}, which is more than \
             {new_count}"
        );
        Ok(())
    }

    fn check_same_policy(&self, policy: CleanupPolicy) -> Result<()> {
        ensure!(
            policy == self.options.cleanup_policy,
            Argument,
            rust_hint = "the description's to_options() gives them",
            "the cleanup policy is fixed at creation. Start from the hub's present settings"
        );
        Ok(())
    }

    /// Whether a hub with `count` consumer groups, the default one included, may have this one too.
    pub(crate) fn check_new_group(&self, name: &str, count: usize) -> Result<()> {
        name::check_part("consumer group", name, LONGEST_GROUP_NAME)?;
        let HubLimits { tier, consumer_groups, .. } = self.limits;
        ensure!(
            count < consumer_groups,
            QuotaExceeded,
            "an event hub on {tier:?} has at most {consumer_groups} consumer groups, $Default included"
        );
        Ok(())
    }

    pub(crate) fn compacts(&self) -> bool {
        self.options.cleanup_policy != CleanupPolicy::Delete
    }

    /// The age at which an event expires.
    pub(crate) fn lifetime(&self) -> Duration {
        match self.options.cleanup_policy {
            CleanupPolicy::Compact => Duration::MAX,
            CleanupPolicy::Delete | CleanupPolicy::DeleteOrCompact => self.options.retention,
        }
    }

    pub(crate) fn partition_megabytes(&self) -> u64 {
        self.options.partition_megabytes.unwrap_or(self.limits.partition_megabytes)
    }

    pub(crate) fn check_send(&self) -> Result<()> {
        self.options.status.check_send(&self.name).map_err(disabled)
    }

    pub(crate) fn check_read(&self) -> Result<()> {
        self.options.status.check_receive(&self.name).map_err(disabled)
    }

    /// Checks a batch, and gives its size.
    pub(crate) fn check_batch(
        &self,
        events: &[Message],
        size_of: impl Fn(&Message) -> usize,
    ) -> Result<usize> {
        let HubLimits { event_bytes, batch_bytes, batch_events, .. } = self.limits;
        ensure!(
            events.len() <= batch_events,
            MessageSizeExceeded / MessageTooLarge,
            "a batch may have at most {batch_events} events, not {}. Split it",
            events.len()
        );
        let mut total = 0;
        for event in events {
            event.validate_event()?;
            let size = size_of(event);
            check_size("event", size, event_bytes)?;
            ensure!(
                !self.compacts() || event.any_event_key().is_some(),
                InvalidOperation / InvalidRecord,
                "a compacted event hub takes only events with a key"
            );
            total += size;
        }
        // A lone event answers only to the limit on events.
        if events.len() > 1 {
            check_size("batch", total, batch_bytes)?;
        }
        Ok(total)
    }
}

/// The Event Hubs clients have no kind for an entity that is disabled.
fn disabled(error: Error) -> Error {
    Error::new(ErrorKind::ResourceNotFound, error.text())
        .or_kafka(KafkaError::TopicAuthorizationFailed)
        .because(Reason::HubDisabled)
}

/// The refusal for a hub or consumer group that does not exist.
pub(crate) fn not_found(path: &str) -> Error {
    let text = name::not_found(path).text().to_owned();
    error!(ResourceNotFound / UnknownTopicOrPartition, "{text}").on(&excerpt(path))
}
