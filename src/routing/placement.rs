//! From a key to a partition of an event hub. The service and each family of clients differ.

use super::hashes::{fnv1a, lookup3, murmur2};

/// The service hashes a key to one of these, and gives each partition a range of them.
const SLOTS: usize = 32_767;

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
        let (key, count) = (key.as_ref(), count.max(1));
        let hash = match self {
            Placement::Service => return range_of(slot_of(key), count),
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
        let place =
            |key: K| Move { from: self.partition(&key, from), to: self.partition(&key, to), key };
        keys.into_iter().map(place).filter(|own| own.from != own.to).collect()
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

fn slot_of(key: &[u8]) -> usize {
    let mut buffer = [0; 128];
    let hash = match buffer.get_mut(..key.len()) {
        Some(folded) if key.is_ascii() => {
            folded.copy_from_slice(key);
            folded.make_ascii_uppercase();
            lookup3(folded)
        }
        _ => {
            let ascii = |unit| u8::try_from(unit).ok().filter(u8::is_ascii).unwrap_or(b'?');
            let folded: Vec<u8> = String::from_utf8_lossy(key).encode_utf16().map(ascii).collect();
            lookup3(&folded.to_ascii_uppercase())
        }
    };
    hash as usize % SLOTS
}

/// The first ranges take the slots that are left over, one each.
fn range_of(slot: usize, count: usize) -> usize {
    let (width, wider) = (SLOTS / count, SLOTS % count);
    match slot.checked_sub(wider * (width + 1)) {
        None => slot / (width + 1),
        Some(beyond) => wider + beyond / width,
    }
}
