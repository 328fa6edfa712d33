//! Pricing tiers and the limits that come with them.

use std::fmt::Debug;
use std::time::Duration;

use crate::error::{Result, ensure};
use crate::time::{days, minutes};

pub(crate) const KIB: usize = 1024;
pub(crate) const MIB: usize = 1024 * KIB;
/// The most messages in one of Azure's batches.
pub(crate) const STANDARD_BATCH_MESSAGES: usize = 4500;
/// The most messages that one call may delete on the lowest tiers, and so on any.
pub(crate) const SHORTEST_BATCH_DELETE: usize = 500;
/// An endpoint stops fetching for a link once it has this much, so a stalled client pins little.
#[cfg(feature = "amqp")]
pub(crate) const READ_AHEAD_BYTES: usize = 256 * KIB;
const MEGABYTES_PER_TIB: u64 = 1 << 20;
/// The largest size that the Unrestricted tier allows for an entity or a partition.
pub(crate) const MAX_UNRESTRICTED_MEGABYTES: u64 = 1024 * MEGABYTES_PER_TIB;
const MAX_MESSAGE_BYTES: usize = 1024 * MIB;
const MAX_CAPACITY_UNITS: usize = 40;
/// The most fragments or partitions that any entity can have.
pub(crate) const MAX_PARTITIONS: usize = 1024;

/// The Azure tier whose features and limits a namespace has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tier {
    /// Queues and scheduling, but no topics, sessions, duplicate detection, transactions,
    /// forwarding or auto-delete.
    Basic,
    /// Every feature. A partitioned entity has 16 fragments.
    #[default]
    Standard,
    /// Larger messages and entities. The namespace chooses 1, 2 or 4 fragments for all of them.
    Premium,
    /// Queues and topics as on Premium, and the largest event hubs.
    Dedicated,
    /// Not an Azure tier: every feature, up to 1,024 fragments per entity, and your own
    /// [`Limits`].
    Unrestricted,
}

impl Tier {
    pub(crate) fn is_premium(self) -> bool {
        matches!(self, Tier::Premium | Tier::Dedicated)
    }
}

/// The limits of a namespace on [`Tier::Unrestricted`]. Each must be at least 1.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Limits {
    pub(crate) message_bytes: usize,
    pub(crate) batch_bytes: usize,
    pub(crate) batch_messages: usize,
    pub(crate) entities: usize,
    pub(crate) subscriptions: usize,
    pub(crate) namespace_megabytes: u64,
}

impl Limits {
    /// The defaults that each method names.
    pub fn new() -> Limits {
        Limits {
            message_bytes: 100 * MIB,
            batch_bytes: 100 * MIB,
            batch_messages: 1_000_000,
            entities: 1_000_000,
            subscriptions: 100_000,
            namespace_megabytes: MEGABYTES_PER_TIB,
        }
    }

    /// The size of one message or event, in bytes: 100 MiB by default, 1 GiB at most.
    pub fn max_message_size(self, bytes: usize) -> Limits {
        Limits { message_bytes: bytes, ..self }
    }

    /// The size of one batch, in bytes: 100 MiB by default.
    pub fn max_batch_size(self, bytes: usize) -> Limits {
        Limits { batch_bytes: bytes, ..self }
    }

    /// The messages in one batch: a million by default.
    pub fn max_batch_messages(self, count: usize) -> Limits {
        Limits { batch_messages: count, ..self }
    }

    /// The queues and topics of the namespace, and likewise its hubs: a million by default.
    pub fn max_entities(self, count: usize) -> Limits {
        Limits { entities: count, ..self }
    }

    /// The subscriptions of a topic, its SQL filters, and the consumer groups of a hub: 100,000
    /// of each by default.
    pub fn max_subscriptions(self, count: usize) -> Limits {
        Limits { subscriptions: count, ..self }
    }

    /// What all queues and topics may hold together: 1 TiB by default.
    pub fn max_namespace_size_in_megabytes(self, megabytes: u64) -> Limits {
        Limits { namespace_megabytes: megabytes, ..self }
    }

    fn validate(&self) -> Result<()> {
        let counts = [
            self.message_bytes,
            self.batch_bytes,
            self.batch_messages,
            self.entities,
            self.subscriptions,
        ];
        let has_zero = counts.contains(&0) || self.namespace_megabytes == 0;
        ensure!(
            !has_zero && self.message_bytes <= MAX_MESSAGE_BYTES,
            Argument,
            "every limit must be at least 1, and a message at most 1 GiB: {self:?}"
        );
        Ok(())
    }
}

impl Default for Limits {
    fn default() -> Limits {
        Limits::new()
    }
}

/// A tier with the capacity that was bought on it: every limit of one namespace.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub(crate) tier: Tier,
    /// The capacity units that were bought.
    pub(crate) units: usize,
    pub(crate) limits: Limits,
    /// How many fragments every entity has on Premium and Dedicated. It is 1 on the other tiers.
    pub(crate) premium_fragments: usize,
    /// The most live ids that one duplicate index may hold.
    pub(crate) duplicate_ids: usize,
}

impl Plan {
    pub(crate) fn new(
        tier: Tier,
        units: usize,
        premium_fragments: usize,
        duplicate_ids: usize,
        limits: Option<Limits>,
    ) -> Result<Plan> {
        ensure!(
            (1..=MAX_CAPACITY_UNITS).contains(&units),
            Argument,
            "capacity units must be 1 to {MAX_CAPACITY_UNITS}, not {units}"
        );
        ensure!(
            premium_fragments == 1 || tier.is_premium(),
            Argument,
            "only Premium and Dedicated choose partitions per namespace; on {tier:?}, choose \
             them in each queue's or topic's options"
        );
        ensure!(
            [1, 2, 4].contains(&premium_fragments),
            Argument,
            "a Premium namespace has 1, 2 or 4 partitions, not {premium_fragments}"
        );
        ensure!(
            limits.is_none() || tier == Tier::Unrestricted,
            Argument,
            "the {tier:?} tier has Azure's limits; use Tier::Unrestricted to set your own"
        );
        let limits = limits.unwrap_or_else(|| limits_of(tier, units));
        limits.validate()?;
        Ok(Plan { tier, units, limits, premium_fragments, duplicate_ids })
    }

    /// Whether the tier has rates that throttling can enforce.
    pub(crate) fn has_rates(&self) -> bool {
        matches!(self.tier, Tier::Basic | Tier::Standard)
    }

    pub(crate) fn is_unrestricted(&self) -> bool {
        self.tier == Tier::Unrestricted
    }

    pub(crate) fn longest_lock(&self) -> Duration {
        if self.is_unrestricted() { days(365) } else { minutes(5) }
    }

    pub(crate) fn check_duplicate_window(&self, window: Duration) -> Result<()> {
        const NAME: &str = "DuplicateDetectionHistoryTimeWindow";
        if self.is_unrestricted() {
            check_range(NAME, window, Duration::from_millis(1), days(365))
        } else {
            check_range(NAME, window, Duration::from_secs(20), days(7))
        }
    }

    pub(crate) fn longest_time_to_live(&self) -> Duration {
        if self.tier == Tier::Basic { days(14) } else { Duration::MAX }
    }

    /// The most partitioned queues and topics that the namespace may have.
    pub(crate) fn partitioned_entities(&self) -> usize {
        if matches!(self.tier, Tier::Basic | Tier::Standard) { 100 } else { usize::MAX }
    }

    /// The most messages that one call may delete.
    pub(crate) fn longest_batch_delete(&self) -> usize {
        match self.tier {
            Tier::Basic | Tier::Standard => SHORTEST_BATCH_DELETE,
            Tier::Premium | Tier::Dedicated => 4000,
            Tier::Unrestricted => self.limits.batch_messages,
        }
    }
}

/// Refuses a value outside `least..=most`. The refusal calls the value `name`.
pub(crate) fn check_range<T: PartialOrd + Debug>(
    name: &str,
    value: T,
    least: T,
    most: T,
) -> Result<()> {
    ensure!(value >= least, Argument, "{name} must be at least {least:?}, not {value:?}");
    ensure!(value <= most, Argument, "{name} must be at most {most:?}, not {value:?}");
    Ok(())
}

fn limits_of(tier: Tier, units: usize) -> Limits {
    let standard = Limits {
        message_bytes: 256 * KIB,
        batch_bytes: 256 * KIB,
        batch_messages: STANDARD_BATCH_MESSAGES,
        entities: 10_000,
        subscriptions: 2000,
        namespace_megabytes: 400 * 1024,
    };
    match tier {
        Tier::Basic | Tier::Standard => standard,
        Tier::Premium | Tier::Dedicated => Limits {
            message_bytes: MIB,
            batch_bytes: MIB,
            batch_messages: Limits::new().batch_messages,
            entities: 1000 * units,
            namespace_megabytes: MEGABYTES_PER_TIB * units as u64,
            ..standard
        },
        Tier::Unrestricted => Limits::new(),
    }
}
