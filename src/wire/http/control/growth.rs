//! Adding partitions to a hub, and what that would do to its keys.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::entities::extent_of;
use super::fields::{Fields, must_be};
use crate::error::Result;
use crate::hub::{HubDescription, ReceivedEvent};
use crate::namespace::Namespace;
use crate::routing::Placement;
use crate::tier::{MAX_PARTITIONS, MIB};
use crate::wire::server::listener::EndpointState;

/// The keys are taken from each partition's latest events. The partitions share these two limits.
const SAMPLED_EVENTS: usize = 200_000;
const SAMPLED_BYTES: usize = 64 * MIB;
const SLICE: usize = 32;
const MAX_EXAMPLES: usize = 20;

pub(super) fn grow(endpoint: &EndpointState, mut fields: Fields) -> Result<Value> {
    let name: String = fields.required("entity")?;
    let partitions = fields.required("partitions")?;
    fields.finish()?;
    Ok(json!({ "partitions": endpoint.namespace.grow_hub(&name, partitions)?.partition_count() }))
}

pub(super) fn forecast(endpoint: &EndpointState, mut fields: Fields) -> Result<Value> {
    let name: String = fields.required("entity")?;
    let new_count: usize = fields.required("partitions")?;
    fields.finish()?;
    let namespace = &endpoint.namespace;
    let hub = namespace.get_hub(&name)?;
    let count = hub.partition_count();
    if !(count..=MAX_PARTITIONS).contains(&new_count) {
        return Err(must_be("partitions", &format!("from {count} to {MAX_PARTITIONS}")));
    }

    let keys = sample_keys(namespace, &hub)?;
    let mut flows: BTreeMap<(usize, usize), usize> = BTreeMap::new();
    let mut examples = Vec::new();
    for (key, placement) in &keys {
        let (from, to) = (placement.partition(key, count), placement.partition(key, new_count));
        *flows.entry((from, to)).or_default() += 1;
        if from != to && examples.len() < MAX_EXAMPLES {
            examples.push(json!({ "key": String::from_utf8_lossy(key), "from": from, "to": to }));
        }
    }
    let moved: usize =
        flows.iter().filter(|((from, to), _)| from != to).map(|(_, keys)| keys).sum();
    let flow = |((from, to), keys)| json!({ "from": from, "to": to, "keys": keys });
    let refusal = namespace.check_growth(&name, new_count).err();
    Ok(json!({
        "keys": keys.len(),
        "moved": moved,
        "flows": flows.into_iter().map(flow).collect::<Vec<Value>>(),
        "examples": examples,
        "refusal": refusal.map(|error| error.text_for_clients().to_string()),
    }))
}

/// The keys of the latest events, and who places each.
fn sample_keys(
    namespace: &Namespace,
    hub: &HubDescription,
) -> Result<BTreeMap<Vec<u8>, Placement>> {
    let count = hub.partition_count();
    let mut sample = Sample::default();
    for partition in 0..count {
        let extent = extent_of(namespace, hub, partition)?;
        let mut from = extent.start.max(extent.end - SAMPLED_EVENTS.div_ceil(count) as i64);
        let mut bytes = 0;
        while from < extent.end && bytes < SAMPLED_BYTES / count {
            let events = namespace.inspect_events(hub.name(), partition, from, SLICE)?;
            let Some(last) = events.last() else { break };
            from = last.sequence_number() + 1;
            for event in &events {
                bytes += event.size();
                sample.add(event, namespace.partition_count_at(hub.name(), event.enqueued_time())?);
            }
        }
    }
    Ok(sample.into_placements())
}

/// An event does not say who placed it. These are the clients that may have, the likeliest first.
fn candidates_for(event: &ReceivedEvent) -> &'static [Placement] {
    match event.event_key() {
        Some(_) => &[Placement::Service, Placement::BufferedProducer],
        None => &[Placement::KafkaJava, Placement::Librdkafka, Placement::LibrdkafkaFnv1a],
    }
}

/// The keys that were seen, and how many events each client would have put where they are.
#[derive(Default)]
struct Sample {
    candidates_by_key: BTreeMap<Vec<u8>, &'static [Placement]>,
    fits: HashMap<Placement, usize>,
}

impl Sample {
    fn add(&mut self, event: &ReceivedEvent, count_then: usize) {
        let Some(key) = event.any_event_key() else { return };
        let candidates = candidates_for(event);
        for placement in candidates {
            if placement.partition(key, count_then) == event.partition() {
                *self.fits.entry(*placement).or_default() += 1;
            }
        }
        self.candidates_by_key.insert(key.to_vec(), candidates);
    }

    /// One key fits several clients by chance, so each is given the client that fits the most events.
    fn into_placements(self) -> BTreeMap<Vec<u8>, Placement> {
        let best = |candidates: &[Placement]| {
            let best = candidates.iter().min_by_key(|placement| Reverse(self.fits.get(placement)));
            *best.expect("every key has candidates")
        };
        self.candidates_by_key
            .into_iter()
            .map(|(key, candidates)| (key, best(candidates)))
            .collect()
    }
}
