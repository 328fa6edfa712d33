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
    #[cfg(feature = "durable")]
    on_disk();
}

/// A queue and a hub that each hold a steady number of messages while many more pass through.
#[cfg(feature = "durable")]
fn on_disk() {
    use hearthbus::{HubOptions, Tier};

    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let shop = Namespace::builder("shop").tier(Tier::Unrestricted).clock(Clock::manual());
    let (shop, held) = (shop.directory(folder.path()).build().unwrap(), sized(100_000) / 100);
    let window = Duration::from_secs(held);
    shop.create_queue("orders", QueueOptions::new().duplicate_detection(window)).unwrap();
    shop.create_hub("clicks", HubOptions::new().retention(window)).unwrap();
    let (sender, receiver) =
        (shop.create_sender("orders").unwrap(), shop.create_receiver("orders").unwrap());
    let (producer, body, mut id) = (shop.create_producer("clicks").unwrap(), body(), Id::default());
    for turn in 1..=held * 8 {
        let numbers = turn * 100..turn * 100 + 100;
        let batch: Vec<_> =
            numbers.map(|own| Message::new(body.clone()).with_message_id(id.text(own))).collect();
        producer.send_events(batch.clone()).wait().unwrap();
        sender.send_messages(batch).wait().unwrap();
        if turn > held {
            receiver
                .complete_messages(&receiver.receive_messages(100).wait().unwrap())
                .wait()
                .unwrap();
        }
        shop.clock().advance(Duration::from_secs(1));
        if turn % (2 * held) == 0 {
            let file = folder.path().join("hearthbus.redb").metadata().unwrap().len();
            println!(
                "| file for each message or event held, after {} turnovers | {} B |",
                turn / held,
                file / (200 * held)
            );
        }
    }
}
