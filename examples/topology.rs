//! Loads a `Config.json`, and prints its warnings and the entities that it makes.
//!
//! `cargo run --features topology --example topology -- [file]`

use std::process::ExitCode;

use hearthbus::{Result, Topology};

fn show(path: &str) -> Result<()> {
    let topology = Topology::load(path)?;
    topology.warnings().iter().for_each(|warning| println!("warning: {warning}"));
    let namespace = topology.namespace_builder().build()?;
    namespace.apply(&topology)?;
    for queue in namespace.list_queues()? {
        let (fragments, window) = (queue.partition_count(), queue.duplicate_detection());
        let (lock, deliveries) = (queue.lock_duration(), queue.max_delivery_count());
        println!(
            "queue {}: {fragments} fragments, window {window:?}, lock {lock:?}, {deliveries} deliveries",
            queue.name()
        );
    }
    for topic in namespace.list_topics()? {
        println!("topic {}", topic.name());
        for subscription in namespace.list_subscriptions(topic.name())? {
            let rules = namespace.list_rules(topic.name(), subscription.name())?;
            let names: Vec<&str> = rules.iter().map(|rule| rule.name()).collect();
            println!("  subscription {}: {}", subscription.name(), names.join(", "));
        }
    }
    for hub in namespace.list_hubs()? {
        let groups = namespace.list_consumer_groups(hub.name())?.join(", ");
        println!("hub {}: {} partitions, groups {groups}", hub.name(), hub.partition_count());
    }
    Ok(())
}

fn main() -> ExitCode {
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/Config.json");
    match show(std::env::args().nth(1).as_deref().unwrap_or(sample)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
