//! Loads a `Config.json`, and prints its warnings and the entities that it makes.
//!
//! `cargo run --features topology --example topology -- [file]`

use std::process::ExitCode;

use hearthbus::{Namespace, Result, Topology};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/Config.json");

fn main() -> ExitCode {
    let path = std::env::args().nth(1).unwrap_or_else(|| SAMPLE.to_owned());
    match show(&path) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn show(path: &str) -> Result<()> {
    let topology = Topology::load(path)?;
    for warning in topology.warnings() {
        println!("warning: {warning}");
    }
    let namespace = topology.namespace_builder().build()?;
    namespace.apply(&topology)?;

    show_queues(&namespace)?;
    show_topics(&namespace)?;
    show_hubs(&namespace)
}

fn show_queues(namespace: &Namespace) -> Result<()> {
    for queue in namespace.list_queues()? {
        println!(
            "queue {}: {} fragments, window {:?}, lock {:?}, {} deliveries",
            queue.name(),
            queue.partition_count(),
            queue.duplicate_detection(),
            queue.lock_duration(),
            queue.max_delivery_count(),
        );
    }
    Ok(())
}

fn show_topics(namespace: &Namespace) -> Result<()> {
    for topic in namespace.list_topics()? {
        println!("topic {}", topic.name());
        for subscription in namespace.list_subscriptions(topic.name())? {
            let rules = namespace.list_rules(topic.name(), subscription.name())?;
            let names: Vec<&str> = rules.iter().map(|rule| rule.name()).collect();
            println!("  subscription {}: {}", subscription.name(), names.join(", "));
        }
    }
    Ok(())
}

fn show_hubs(namespace: &Namespace) -> Result<()> {
    for hub in namespace.list_hubs()? {
        let groups = namespace.list_consumer_groups(hub.name())?.join(", ");
        println!("hub {}: {} partitions, groups {groups}", hub.name(), hub.partition_count());
    }
    Ok(())
}
