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

fn measure_messages() {
    let shop = Namespace::builder("shop").clock(Clock::manual()).build().unwrap();
    shop.create_queue("orders", QueueOptions::new().partitioned()).unwrap();
    let sender = shop.create_sender("orders").unwrap();
    // Every message shares this one body, so bodies add nothing to the count.
    let body = body();
    measure("queued messages, beyond their bodies", 1_000_000, |id| {
        sender.send_message(Message::new(body.clone()).with_message_id(id)).wait().unwrap();
    });
}

fn main() {
    println!("| Heap | Each |");
    println!("|---|---|");
    measure_ids();
    measure_messages();
    #[cfg(feature = "durable")]
    support::file_size::print_rows();
}
