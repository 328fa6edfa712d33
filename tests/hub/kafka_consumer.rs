//! Short ways to drive the Kafka group "g".

use hearthbus::kafka::{Consumer, ConsumerOptions, GroupDescription, OffsetReset};

use crate::site::*;

pub fn member() -> ConsumerOptions {
    ConsumerOptions::new("g").offset_reset(OffsetReset::Earliest)
}

pub fn join(site: &Site, options: ConsumerOptions) -> Consumer {
    site.cluster().create_consumer(["H"], options).unwrap()
}

pub fn poll(consumer: &mut Consumer) -> Vec<String> {
    consumer.try_poll(99).now().iter().map(|record| text(record.value().unwrap())).collect()
}

pub fn partitions(consumer: &Consumer) -> Vec<usize> {
    consumer.assignment().into_iter().map(|(_, partition)| partition).collect()
}

/// Polls until any rebalance is over, and gives each consumer's partitions.
pub fn settle(consumers: &mut [Consumer]) -> Vec<Vec<usize>> {
    for _ in 0..5 {
        for consumer in &mut *consumers {
            poll(consumer);
        }
    }
    consumers.iter().map(partitions).collect()
}

pub fn group(site: &Site) -> GroupDescription {
    site.cluster().describe_group("g").unwrap()
}
