//! Where a sample's keys go among some partitions, and which of them growth moves.

use std::collections::HashSet;

use hearthbus::routing::Placement;

use super::sample::Sample;

const HOTTEST_KEYS: usize = 5;
/// A partition is skewed if it has this many times its share, by more than chance explains.
const SKEW_FACTOR: f64 = 1.5;
/// With two partitions that would be nearly everything, so this part of the others' share counts too.
const SKEW_PART_OF_OTHERS: f64 = 0.25;
const SKEW_DEVIATIONS: f64 = 4.0;
/// Keys that collide do no harm if they are fewer than one in this many.
const RAREST_KEYS: usize = 50;
/// With this many partitions, two keys share one only if the service's hash cannot tell them apart.
const SERVICE_SLOTS: usize = 32_767;

/// A kind of client, by where it puts a key.
pub struct Client {
    /// Its name for `route --placement`.
    pub name: &'static str,
    pub description: &'static str,
    placement: Placement,
}

const CLIENTS: [Client; 4] = [
    Client {
        name: "event-hubs",
        description: "the service's own hash",
        placement: Placement::Service,
    },
    Client {
        name: "event-hubs-buffered",
        description: "the SDKs' buffered producers",
        placement: Placement::BufferedProducer,
    },
    Client {
        name: "kafka-java",
        description: "Kafka's Java client",
        placement: Placement::KafkaJava,
    },
    Client { name: "librdkafka", description: "librdkafka", placement: Placement::Librdkafka },
];

pub struct Spread {
    /// How many events the service puts in each partition.
    pub events: Vec<usize>,
    /// Only keys that repeat are listed.
    pub hottest: Vec<HotKey>,
    /// How many keys each kind of client would send elsewhere after the growth.
    pub moved_keys: Vec<(&'static Client, usize)>,
    pub warnings: Vec<String>,
}

pub struct HotKey {
    pub key: String,
    pub events: usize,
    pub partition: usize,
}

impl Spread {
    pub fn of(sample: &Sample, partitions: usize, grown: usize) -> Spread {
        let partition_of = |key: &str| Placement::Service.partition(key, partitions);
        let mut events = vec![0; partitions];
        for (key, count) in &sample.keys {
            events[partition_of(key)] += count;
        }
        let repeated = sample.keys.iter().take(HOTTEST_KEYS).filter(|(_, count)| *count > 1);
        let hottest = repeated
            .map(|(key, count)| HotKey {
                key: key.clone(),
                events: *count,
                partition: partition_of(key),
            })
            .collect();
        let keys = || sample.keys.iter().map(|(key, _)| key);
        let moved = |client: &Client| client.placement.moves(keys(), partitions, grown).len();
        let moved_keys = CLIENTS.iter().map(|client| (client, moved(client))).collect();
        let mut warnings = Vec::from_iter(skew(&events, sample.events));
        if partitions > 1 {
            warnings.extend(collisions(sample));
        }
        Spread { events, hottest, moved_keys, warnings }
    }
}

fn skew(events: &[usize], total: usize) -> Option<String> {
    let (partition, &most) = events.iter().enumerate().max_by_key(|(_, count)| **count)?;
    let share = total as f64 / events.len() as f64;
    let too_many = (SKEW_FACTOR * share).min(share + SKEW_PART_OF_OTHERS * (total as f64 - share));
    let limit = too_many.max(share + SKEW_DEVIATIONS * share.sqrt());
    // A small sample in many partitions puts a few events in one by chance.
    (most as f64 > limit + SKEW_DEVIATIONS).then(|| {
        format!(
            "Skew: partition {partition} gets {} of the events, {:.1} times its share. In each consumer \
             group, one reader must keep up with all of that.",
            percent(most, total),
            most as f64 / share
        )
    })
}

/// The service's hash takes every character beyond ASCII for the same one.
fn collisions(sample: &Sample) -> Option<String> {
    let keys = sample.keys.iter().map(|(key, _)| key).filter(|key| !key.is_ascii());
    let count = keys.clone().count();
    let slots: HashSet<usize> =
        keys.map(|key| Placement::Service.partition(key, SERVICE_SLOTS)).collect();
    let is_bunched = 2 * slots.len() <= count.min(SERVICE_SLOTS / 2);
    let matters = count * RAREST_KEYS >= sample.keys.len();
    (matters && is_bunched).then(|| {
        format!(
            "The service's hash takes every character beyond ASCII for '?', so to it {count} of these \
             keys look like {}. Send an ASCII form of each key, such as its percent-encoding.",
            slots.len()
        )
    })
}

pub fn percent(part: usize, whole: usize) -> String {
    format!("{:.0}%", 100.0 * part as f64 / whole as f64)
}
