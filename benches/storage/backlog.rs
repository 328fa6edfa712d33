//! A backlog of a gigabyte: the memory and the disk that it takes, and the time to open it.

use std::path::Path;
use std::time::{Duration, Instant};

use hearthbus::{Message, Namespace, QueueOptions, SubscriptionOptions, Tier, TopicOptions, Wait};

use crate::resident::Task;
use crate::support::durable::{folder, folder_bytes};
use crate::support::{BATCH, is_measuring, sized};

const MESSAGES: u64 = 250_000;
const BODY_BYTES: usize = 4096;
const SMALL_BODY_BYTES: usize = 256;
/// Large bodies are also published, and each is forwarded to every one of these queues.
const LARGE_MESSAGES: u64 = 300;
const LARGE_BODY_BYTES: usize = 100_000;
const FORWARD_QUEUES: usize = 40;
/// Room comes back once the store has been at rest for a few seconds.
const REST: Duration = Duration::from_secs(5);
const OPENINGS: usize = 7;

pub const FILL: Task = Task { name: "filling", run: fill };
pub const DRAIN: Task = Task { name: "reopening and draining", run: drain };

pub fn open(folder: &Path) -> Namespace {
    Namespace::builder("shop").tier(Tier::Unrestricted).directory(folder).build().unwrap()
}

/// Each message has a body of its own, as it would in a service.
pub fn send_backlog(shop: &Namespace, path: &str, count: u64, body_bytes: usize) {
    let sender = shop.create_sender(path).unwrap();
    let batch = (1_000_000 / body_bytes as u64).min(BATCH);
    for _ in 0..count / batch {
        let messages = (0..batch).map(|_| Message::new(vec![7; body_bytes]));
        sender.send_messages(messages).wait().unwrap();
    }
}

fn fill_orders(shop: &Namespace, body_bytes: usize) {
    shop.create_queue("orders", QueueOptions::new().max_size_in_megabytes(5120)).unwrap();
    send_backlog(shop, "orders", sized(MESSAGES), body_bytes);
}

fn fill(folder: &Path) {
    let shop = open(folder);
    fill_orders(&shop, BODY_BYTES);
    shop.create_topic("news", TopicOptions::new()).unwrap();
    for name in (0..FORWARD_QUEUES).map(|number| format!("reader-{number}")) {
        shop.create_queue(&name, QueueOptions::new()).unwrap();
        let options = SubscriptionOptions::new().forward_to(&name);
        shop.create_subscription("news", &name, options).unwrap();
    }
    send_backlog(&shop, "news", if is_measuring() { LARGE_MESSAGES } else { 10 }, LARGE_BODY_BYTES);
    println!("| disk, full | {} MiB |", folder_bytes(folder) >> 20);
}

fn drain(folder: &Path) {
    let shop = open(folder);
    for queue in shop.list_queues().unwrap() {
        let receiver = shop.create_receiver(queue.name()).unwrap();
        while shop.counts(queue.name()).unwrap().active() > 0 {
            let received = receiver.receive_messages(BATCH as usize).wait().unwrap();
            assert!(received.iter().all(|message| message.body().len() >= BODY_BYTES));
            receiver.complete_messages(&received).wait().unwrap();
        }
    }
    println!("| disk, just drained | {} MiB |", folder_bytes(folder) >> 20);
    if is_measuring() {
        std::thread::sleep(REST);
    }
    println!(
        "| disk, drained and still open {REST:?} later | {} MiB |",
        folder_bytes(folder) >> 20
    );
}

pub fn print() {
    println!("| A backlog of a gigabyte | |");
    println!("|---|---|");
    let folder = folder();
    FILL.run_in_child(folder.path());
    DRAIN.run_in_child(folder.path());
}

fn time_opening(folder: &Path) -> Duration {
    let start = Instant::now();
    let shop = open(folder);
    assert_eq!(shop.counts("orders").unwrap().active() as u64, sized(MESSAGES));
    start.elapsed()
}

pub fn print_opening() {
    let [large, small] = [BODY_BYTES, SMALL_BODY_BYTES].map(|body_bytes| {
        let folder = folder();
        fill_orders(&open(folder.path()), body_bytes);
        folder
    });
    let pair = |_| (time_opening(large.path()), time_opening(small.path()));
    let mut pairs: Vec<(Duration, Duration)> = (0..OPENINGS).map(pair).collect();
    let ratio = |(large, small): &(Duration, Duration)| large.div_duration_f64(*small);
    pairs.sort_by(|left, right| ratio(left).total_cmp(&ratio(right)));
    let median = pairs[OPENINGS / 2];
    println!("| Opening {MESSAGES} messages | Of 4 KiB | Of 256 B | Ratio |");
    println!("|---|---|---|---|");
    println!("| | {:.0?} | {:.0?} | {:.2}x |", median.0, median.1, ratio(&median));
}
