//! Clearing hubs.

use hearthbus::kafka::{Commit, OffsetReset};

use crate::kafka_consumer::*;
use crate::site::*;

fn clear(site: &Site) {
    site.clear().unwrap();
    site.check_invariants().unwrap();
}

#[test]
fn an_open_reader_gets_only_later_events_under_later_numbers() {
    let site = Site::new(1);
    site.put(0, &["a", "b"]);
    let reader = site.reader(0, Earliest);
    clear(&site);
    let waiting = Task::waiting(reader.receive_event());
    site.put(0, &["after"]);
    assert_eq!(waiting.finish().unwrap().sequence_number(), 2);
}

#[test]
fn an_outage_ends() {
    let site = Site::new(1);
    site.set_partition_available("h", 0, false).unwrap();
    clear(&site);
    site.put(0, &["a"]);
}

#[test]
fn checkpoints_are_forgotten() {
    let site = Site::new(1);
    let scope = CheckpointScope::new("shop", "h", "$Default");
    let store = site.checkpoint_store();
    store.update_checkpoint(&scope, Checkpoint::new(0, 5)).now();
    clear(&site);
    assert!(store.list_checkpoints(&scope).now().is_empty());
}

#[test]
fn a_running_processor_keeps_its_partitions() {
    let site = Site::new(2);
    let balanced = processing().load_balancing(LoadBalancing::Balanced);
    let mut processor = site.processor(balanced.update_interval(secs(1)));
    for _ in 0..2 {
        drain(&mut processor);
        site.pass(1);
    }
    clear(&site);
    site.put(0, &["a"]);
    site.put(1, &["b"]);
    assert_eq!(drain(&mut processor).len(), 2);
}

#[test]
fn a_crashed_processor_keeps_no_partition() {
    let site = Site::new(1);
    drain(&mut site.processor(processing()));
    clear(&site);
    site.put(0, &["a"]);
    assert_eq!(bodies(&drain(&mut site.processor(processing()))), ["a"]);
}

#[test]
fn ordered_growth_stops_waiting_for_forgotten_events() {
    let site = Site::new(1);
    site.put(0, &["never checkpointed"]);
    site.grow(2);
    let mut processor = site.processor(processing().ordered_growth());
    drain(&mut processor);
    let waiting = Task::waiting(processor.receive_events(1));
    clear(&site);
    site.put(0, &["after"]);
    assert_eq!(bodies(&waiting.finish().unwrap()), ["after"]);
}

#[test]
fn an_idempotent_producers_numbers_are_forgotten() {
    let site = Site::new(1);
    let options = || IdempotentOptions::new().producer_group_id(7).starting_number(0);
    let is_duplicate = || {
        let mut producer = site.producer.idempotent(0, options()).unwrap();
        producer.send_events([event("a")]).now()[0].is_duplicate()
    };
    assert_eq!([is_duplicate(), is_duplicate()], [false, true]);
    clear(&site);
    assert!(!is_duplicate());
}

#[test]
fn an_open_idempotent_producer_goes_on() {
    let site = Site::new(1);
    let mut producer = site.producer.idempotent(0, IdempotentOptions::new()).unwrap();
    producer.send_events([event("before")]).now();
    clear(&site);
    producer.send_events([event("after")]).now();
    assert_eq!(site.bodies(0), ["after"]);
}

#[test]
fn kafka_commits_are_forgotten() {
    let site = Site::new(1);
    site.cluster().commit_offsets("g", &[Commit::new("h", 0, 5)]).now();
    clear(&site);
    assert!(group(&site).commits().is_empty());
}

#[test]
fn a_kafka_consumer_that_was_behind_misses_no_later_record() {
    let site = Site::new(1);
    let mut consumer = join(&site, member().offset_reset(OffsetReset::Latest));
    poll(&mut consumer);
    site.put(0, &["unread"]);
    clear(&site);
    site.put(0, &["after"]);
    assert_eq!(poll(&mut consumer), ["after"]);
}
