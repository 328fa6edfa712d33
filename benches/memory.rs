//! Heap per id and per message. It counts allocations, so it is apart from the timed benchmarks.

pub mod support;

use std::alloc::System;
use std::time::Duration;

use hearthbus::dedup::DuplicateIndex;
use hearthbus::kafka::{ProducerOptions, Record};
use hearthbus::{Bytes, Clock, HubOptions, Message, Namespace, QueueOptions, Tier, Wait};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use support::baselines::ShardedStdIndex;
use support::ids::{Id, body};
use support::sized;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn bytes_held() -> usize {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated - stats.bytes_deallocated
}

/// Calls `add` with `count` different ids, and prints the bytes that it holds for each.
fn measure(name: &str, count: u64, mut add: impl FnMut(&str)) {
    let added = sized(count);
    let mut id = Id::default();
    let before = bytes_held();
    for number in 0..added {
        add(id.text(number));
    }
    let each = (bytes_held() - before) as f64 / added as f64;
    println!("| {name}, {count} | {each:.1} B |");
}

fn measure_ids() {
    for count in [1_000_000, 3_000_000, 10_000_000] {
        let mut index = DuplicateIndex::new(Duration::MAX);
        measure("live ids", count, |id| {
            assert!(index.check(id.as_bytes(), Duration::ZERO).is_ok());
        });
    }
    let index = ShardedStdIndex::new(1);
    measure("live ids in the std index", 1_000_000, |id| assert!(!index.is_duplicate(id, 0)));
}

/// Every message shares one body, so bodies add nothing to the count.
fn measure_messages(name: &str, dress: fn(Message) -> Message) {
    let shop = Namespace::builder("shop").clock(Clock::manual()).build().unwrap();
    shop.create_queue("orders", QueueOptions::new().partitioned()).unwrap();
    let sender = shop.create_sender("orders").unwrap();
    let body = body();
    measure(name, 1_000_000, |id| {
        sender.send_message(dress(Message::new(body.clone()).with_message_id(id))).wait().unwrap();
    });
}

fn measure_records() {
    let site = Namespace::builder("site").clock(Clock::manual()).build().unwrap();
    site.create_hub("clicks", HubOptions::new()).unwrap();
    let producer = site.kafka().unwrap().create_producer(ProducerOptions::new());
    let body = body();
    measure("Kafka records with a key of 36 B, beyond their values", 1_000_000, |id| {
        let record = Record::new(body.clone()).with_key(Bytes::copy_from_slice(id.as_bytes()));
        producer.send("clicks", record).wait().unwrap();
    });
}

/// Fills a queue, and prints the heap that it holds as a multiple of its size limit.
fn measure_full_queue(name: &str, body_bytes: usize, properties: usize) {
    const MEGABYTES: u64 = 16;
    let builder = Namespace::builder("shop").tier(Tier::Unrestricted).clock(Clock::manual());
    let shop = builder.build().unwrap();
    shop.create_queue("orders", QueueOptions::new().max_size_in_megabytes(MEGABYTES)).unwrap();
    let sender = shop.create_sender("orders").unwrap();
    let message = || {
        let bare = Message::new(vec![0; body_bytes]);
        (0..properties).fold(bare, |message, number| message.with_property(number.to_string(), 1))
    };
    let before = bytes_held();
    while sender.send_message(message()).wait().is_ok() {}
    let times = (bytes_held() - before) as f64 / (MEGABYTES << 20) as f64;
    println!("| full queue of {name} | {times:.2}x its size |");
}

fn main() {
    println!("| Heap | Each |");
    println!("|---|---|");
    measure_ids();
    measure_messages("queued messages, beyond their bodies", |bare| bare);
    measure_messages("the same with a property of 13 B", |bare| {
        bare.with_property("region", "eu-west")
    });
    measure_messages("the same with a subject and two properties, of 45 B", |bare| {
        let message = bare.with_subject("order-placed").with_property("region", "eu-west");
        message.with_property("tenant", "contoso-retail")
    });
    measure_records();
    measure_full_queue("empty messages", 0, 0);
    measure_full_queue("messages of 100 B with a property", 100, 1);
    measure_full_queue("messages with 100 tiny properties", 0, 100);
    #[cfg(feature = "durable")]
    support::file_size::print_rows();
}
