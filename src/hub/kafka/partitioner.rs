//! How a Kafka producer chooses a partition. It is pure, and is handed its randomness.

use std::time::Duration;

use crate::random::Random;
use crate::routing::Placement;
use crate::time::Time;

/// How long Java's streaks are: its `batch.size`.
const STICKY_BYTES: usize = 16_384;
/// How long librdkafka's streaks are: its `sticky.partitioning.linger.ms`.
const STICKY_TIME: Duration = Duration::from_millis(10);

/// Java's partitioner, or one of librdkafka's by its name.
///
/// Those that end in `Random` spread records without a key: they stay on one partition for 10
/// milliseconds and then draw another. The others hash such a record as if its key were empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Partitioner {
    /// [`Placement::KafkaJava`]. Records without a key stay on one partition for 16 KiB.
    #[default]
    Java,
    /// librdkafka's default: [`Placement::Librdkafka`]. An empty key counts as none.
    ConsistentRandom,
    /// [`Placement::Librdkafka`].
    Consistent,
    /// [`Placement::KafkaJava`].
    Murmur2Random,
    /// [`Placement::KafkaJava`].
    Murmur2,
    /// [`Placement::LibrdkafkaFnv1a`].
    Fnv1aRandom,
    /// [`Placement::LibrdkafkaFnv1a`].
    Fnv1a,
    /// Draws a partition for each record with a key.
    Random,
}

/// The partition that records without a key are going to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Streak {
    partition: usize,
    bytes: usize,
    began: Time,
}

impl Partitioner {
    /// The partition, unless the record counts as having no key.
    pub(super) fn by_key(
        self,
        key: Option<&[u8]>,
        partition_count: usize,
        random: &mut Random,
    ) -> Option<usize> {
        let (placement, key) = match self {
            Self::Java | Self::Murmur2Random => (Placement::KafkaJava, key?),
            Self::ConsistentRandom => (Placement::Librdkafka, key.filter(|key| !key.is_empty())?),
            Self::Fnv1aRandom => (Placement::LibrdkafkaFnv1a, key?),
            Self::Consistent => (Placement::Librdkafka, key.unwrap_or_default()),
            Self::Murmur2 => (Placement::KafkaJava, key.unwrap_or_default()),
            Self::Fnv1a => (Placement::LibrdkafkaFnv1a, key.unwrap_or_default()),
            Self::Random => return key.map(|_| random.below(partition_count)),
        };
        Some(placement.partition(key, partition_count))
    }

    /// The partition of a record that no key places. It continues the streak, or begins another.
    pub(super) fn by_chance(
        self,
        streak: &mut Option<Streak>,
        partition_count: usize,
        record_bytes: usize,
        now: Time,
        random: &mut Random,
    ) -> usize {
        if streak.is_some_and(|streak| self.ends(streak, now)) {
            *streak = None;
        }
        let streak = streak.get_or_insert_with(|| Streak {
            partition: random.below(partition_count),
            bytes: 0,
            began: now,
        });
        streak.bytes += record_bytes;
        streak.partition
    }

    fn ends(self, streak: Streak, now: Time) -> bool {
        match self {
            Self::Java => streak.bytes >= STICKY_BYTES,
            _ => now.since(streak.began) >= STICKY_TIME,
        }
    }
}
