//! Heap per id and per message. It counts allocations, so it is apart from the timed benchmarks.

pub mod support;

use std::alloc::System;
use std::time::Duration;

use hearthbus::dedup::DuplicateIndex;
use hearthbus::{Clock, Message, Namespace, QueueOptions, Wait};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use support::baselines::ShardedStdIndex;
use support::ids::{Id, body};
use support::sized;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// Prints the bytes that `add` holds for each of `count` items.
fn measure(name: &str, count: u64, mut add: impl FnMut(&str)) {
    let held = || ALLOCATOR.stats().bytes_allocated - ALLOCATOR.stats().bytes_deallocated;
    let (before, mut id, added) = (held(), Id::default(), sized(count));
    (0..added).for_each(|number| add(id.text(number)));
    println!("| {name}, {count} | {:.1} B |", (held() - before) as f64 / added as f64);
}

fn main() {
    println!("| Heap | Each |\n|---|---|");
    for count in [1_000_000, 3_000_000, 10_000_000] {
        let mut index = DuplicateIndex::new(Duration::MAX);
        measure("live ids", count, |id| {
            assert!(index.check(id.as_bytes(), Duration::ZERO).is_ok())
        });
    }
    let index = ShardedStdIndex::new(1);
    measure("live ids in the std index", 1_000_000, |id| assert!(!index.is_duplicate(id, 0)));

    let shop = Namespace::builder("shop").clock(Clock::manual()).build().unwrap();
    shop.create_queue("orders", QueueOptions::new().partitioned()).unwrap();
    let (sender, body) = (shop.create_sender("orders").unwrap(), body());
    measure("queued messages, beyond their bodies", 1_000_000, |id| {
        sender.send_message(Message::new(body.clone()).with_message_id(id)).wait().unwrap();
    });
}
