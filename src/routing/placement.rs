//! From a key to a partition of an event hub. The service and each family of clients differ.

use super::hashes::{fnv1a, lookup3, murmur2};
use super::service;

/// A way to choose a key's partition.
///
/// ```
/// use hearthbus::routing::Placement;
///
/// assert_eq!(Placement::Service.partition("invoice-77", 32), 2);
/// assert_eq!(Placement::KafkaJava.partition("invoice-77", 4), 2);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Placement {
    /// Where Event Hubs itself puts a keyed send, as one third party observed it. It ignores ASCII
    /// case and takes every other character for `?`, so keys in Chinese of one length collide.
    Service,
    /// Where the buffered producers of the .NET and JavaScript SDKs put a key.
    BufferedProducer,
    /// Kafka's Java client, and librdkafka's `murmur2` partitioners.
    KafkaJava,
    /// librdkafka's default, by CRC-32.
    Librdkafka,
    /// librdkafka's `fnv1a` partitioners.
    LibrdkafkaFnv1a,
}

impl Placement {
    /// The partition, of `count`, for a key. A count of zero is taken as one.
    pub fn partition(self, key: impl AsRef<[u8]>, count: usize) -> usize {
        let key = key.as_ref();
        let count = count.max(1);
        // Each client has a different way to keep the hash from being negative.
        let hash = match self {
            Placement::Service => return service::partition(key, count),
            Placement::BufferedProducer => (lookup3(key) as i16).unsigned_abs().into(),
            Placement::KafkaJava => murmur2(key) & 0x7FFF_FFFF,
            Placement::Librdkafka => crc32fast::hash(key),
            Placement::LibrdkafkaFnv1a => (fnv1a(key) as i32).unsigned_abs(),
        };
        hash as usize % count
    }

    /// A preview of growth: those of the keys that change partition between two counts.
    ///
    /// ```
    /// # use hearthbus::routing::Placement;
    /// let moves = Placement::KafkaJava.moves(["eu", "us", "asia"], 4, 8);
    /// assert!(moves.iter().all(|moved| moved.to() == moved.from() + 4));
    /// ```
    pub fn moves<K: AsRef<[u8]>>(
        self,
        keys: impl IntoIterator<Item = K>,
        from: usize,
        to: usize,
    ) -> Vec<Move<K>> {
        let mut moves = Vec::new();
        for key in keys {
            let before = self.partition(&key, from);
            let after = self.partition(&key, to);
            if before != after {
                moves.push(Move { key, from: before, to: after });
            }
        }
        moves
    }
}

/// A key that growth sends to another partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move<K> {
    key: K,
    from: usize,
    to: usize,
}

impl<K> Move<K> {
    /// The key.
    pub fn key(&self) -> &K {
        &self.key
    }

    /// Its partition before.
    pub fn from(&self) -> usize {
        self.from
    }

    /// Its partition after.
    pub fn to(&self) -> usize {
        self.to
    }
}
