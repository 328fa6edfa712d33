//! What each tier allows its event hubs.

use std::time::Duration;

use crate::tier::{KIB, MAX_PARTITIONS, MIB, Plan, Tier};
use crate::time::days;

/// The most that a namespace's tier allows of each thing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HubLimits {
    pub(crate) tier: Tier,
    /// Hubs in the namespace.
    pub(crate) hubs: usize,
    /// Partitions of one hub.
    pub(crate) partitions: usize,
    /// Partitions of all the hubs together.
    pub(crate) namespace_partitions: usize,
    /// Consumer groups of one hub, `$Default` included.
    pub(crate) consumer_groups: usize,
    /// Kafka groups in the namespace.
    pub(crate) kafka_groups: usize,
    /// Readers of one partition in one consumer group.
    pub(crate) readers: usize,
    pub(crate) retention: Duration,
    pub(crate) event_bytes: usize,
    pub(crate) batch_bytes: usize,
    pub(crate) batch_events: usize,
    pub(crate) partition_megabytes: u64,
}

impl HubLimits {
    pub(crate) fn of(plan: &Plan) -> HubLimits {
        let standard = HubLimits {
            tier: plan.tier,
            hubs: 10,
            partitions: 32,
            namespace_partitions: usize::MAX,
            consumer_groups: 20,
            kafka_groups: 1000,
            readers: 5,
            retention: days(7),
            event_bytes: MIB,
            batch_bytes: MIB,
            batch_events: usize::MAX,
            partition_megabytes: 1024,
        };
        let premium = HubLimits {
            hubs: 100 * plan.units,
            partitions: 100,
            namespace_partitions: 200 * plan.units,
            consumer_groups: 100,
            retention: days(90),
            partition_megabytes: 250 * 1024,
            ..standard
        };
        match plan.tier {
            Tier::Basic => HubLimits {
                consumer_groups: 1,
                retention: days(1),
                event_bytes: 256 * KIB,
                batch_bytes: 256 * KIB,
                ..standard
            },
            Tier::Standard => standard,
            Tier::Premium => premium,
            Tier::Dedicated => HubLimits {
                hubs: 1000,
                partitions: MAX_PARTITIONS,
                namespace_partitions: 2000 * plan.units,
                consumer_groups: 1000,
                event_bytes: 20 * MIB,
                batch_bytes: 20 * MIB,
                ..premium
            },
            Tier::Unrestricted => HubLimits {
                hubs: plan.limits.entities,
                partitions: MAX_PARTITIONS,
                namespace_partitions: usize::MAX,
                consumer_groups: plan.limits.subscriptions,
                kafka_groups: plan.limits.entities,
                readers: 1000,
                retention: Duration::MAX,
                event_bytes: plan.limits.message_bytes,
                batch_bytes: plan.limits.batch_bytes,
                batch_events: plan.limits.batch_messages,
                ..premium
            },
        }
    }

    /// Whether hubs can grow, and keep events without a limit in time.
    pub(crate) fn is_above_standard(&self) -> bool {
        !matches!(self.tier, Tier::Basic | Tier::Standard)
    }
}
