//! A hub that compacts while it is written, and one that is read from many places.

use std::path::Path;
use std::time::{Duration, Instant};

use hearthbus::{CleanupPolicy, HubOptions, Message, Namespace, Reader, StartPosition, Tier, Wait};

use crate::backlog::open;
use crate::resident::Task;
use crate::support::durable::folder;
use crate::support::ids::body;
use crate::support::{BATCH, sized};

const KEYS: u64 = 10;
const REWRITES: u64 = 200_000;
const VALUE_BYTES: usize = 10_000;
const EVENTS: u64 = 1_000_000;

pub const REWRITE: Task = Task { name: "rewriting 10 keys in memory, 2 GB in all", run: rewrite };

fn rewrite(_folder: &Path) {
    let shop = Namespace::builder("shop").tier(Tier::Unrestricted).build().unwrap();
    let options = HubOptions::new().partitions(1).cleanup_policy(CleanupPolicy::Compact);
    shop.create_hub("latest", options).unwrap();
    let producer = shop.create_producer("latest").unwrap();
    let mut worst = Duration::ZERO;
    for number in 0..sized(REWRITES) {
        let event =
            Message::new(vec![7; VALUE_BYTES]).with_partition_key((number % KEYS).to_string());
        let start = Instant::now();
        producer.send_event(event).wait().unwrap();
        worst = worst.max(start.elapsed());
    }
    println!("| longest send, rewriting 10 keys in memory | {worst:.1?} |");
}

/// Readers at places that are evenly spread take turns, an event at a time, until all is read.
fn time_per_event(folder: &Path, places: u64) -> Duration {
    let shop = open(folder);
    let events = sized(EVENTS);
    let reader_at = |place: u64| {
        let start = StartPosition::AtSequenceNumber((place * (events / places)) as i64);
        shop.create_reader("clicks", 0, start).unwrap()
    };
    let readers: Vec<Reader> = (0..places).map(reader_at).collect();
    let start = Instant::now();
    for reader in readers.iter().cycle().take(events as usize) {
        reader.receive_event().wait().unwrap();
    }
    start.elapsed() / events as u32
}

pub fn print() {
    println!("| Hubs | |");
    println!("|---|---|");
    let folder = folder();
    REWRITE.run_in_child(folder.path());

    let shop = open(folder.path());
    shop.create_hub("clicks", HubOptions::new().partitions(1)).unwrap();
    let producer = shop.create_producer("clicks").unwrap();
    for _ in 0..sized(EVENTS) / BATCH {
        producer.send_events((0..BATCH).map(|_| Message::new(body()))).wait().unwrap();
    }
    shop.close().unwrap();
    for places in [1, 8, 40] {
        let time = time_per_event(folder.path(), places);
        println!("| reading an event from disk, at {places} places | {time:.1?} |");
    }
}
