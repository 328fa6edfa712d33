//! The longest that one sender waits while the namespace does something large.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use hearthbus::{CleanupPolicy, HubOptions, Message, Namespace, QueueOptions, Wait};

use crate::backlog::{open, send_backlog};
use crate::support::durable::{append, folder};
use crate::support::ids::{BODY_BYTES, body};
use crate::support::{BATCH, is_measuring, sized};

const BACKLOG: u64 = 500_000;
/// The watch goes on for this long after the work, to see its checkpoint and its room come back.
const AFTERMATH: Duration = Duration::from_secs(5);

/// The longest that `step` takes while `work` runs on another thread.
fn worst_step<T>(mut step: impl FnMut() -> T, work: impl FnOnce() + Send) -> Duration {
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            work();
            if is_measuring() {
                thread::sleep(AFTERMATH);
            }
            is_over.store(true, Ordering::Relaxed);
        });
        let mut worst = Duration::ZERO;
        while !is_over.load(Ordering::Relaxed) {
            let start = Instant::now();
            step();
            worst = worst.max(start.elapsed());
        }
        worst
    })
}

/// `prepare` sets the scene before the watch begins.
fn print_row(name: &str, prepare: fn(&Namespace), work: fn(&Namespace)) {
    let folder = folder();
    let shop = open(folder.path());
    shop.create_queue("bystander", QueueOptions::new()).unwrap();
    let sender = shop.create_sender("bystander").unwrap();
    prepare(&shop);
    let send = || sender.send_message(Message::new(body())).wait().unwrap();
    println!("| {name} | {:.1?} |", worst_step(send, || work(&shop)));
}

fn fill_queue(shop: &Namespace) {
    shop.create_queue("orders", QueueOptions::new()).unwrap();
    send_backlog(shop, "orders", sized(BACKLOG), BODY_BYTES);
}

fn fill_hub(shop: &Namespace) {
    shop.create_hub("clicks", HubOptions::new()).unwrap();
    let producer = shop.create_producer("clicks").unwrap();
    for _ in 0..sized(BACKLOG) / BATCH {
        producer.send_events((0..BATCH).map(|_| Message::new(body()))).wait().unwrap();
    }
}

/// Each batch has five events of one key, of which compaction keeps the last.
fn fill_compacted_hub(shop: &Namespace) {
    let options = HubOptions::new().partitions(1).cleanup_policy(CleanupPolicy::Compact);
    shop.create_hub("latest", options).unwrap();
    let producer = shop.create_producer("latest").unwrap();
    for batch in 0..sized(BACKLOG) / 5 {
        let key = batch.to_string();
        let events = (0..5).map(|_| Message::new(body()).with_partition_key(&key));
        producer.send_events(events).wait().unwrap();
    }
}

fn purge_queue(shop: &Namespace) {
    shop.create_receiver("orders").unwrap().purge_messages(None).wait().unwrap();
}

pub fn print() {
    println!("| The longest send to another queue, while | |");
    println!("|---|---|");
    let mut append_one = append(1);
    let bare = worst_step(|| append_one(1), || ());
    println!("| (the longest append and fdatasync of a bare file) | {bare:.1?} |");
    print_row("nothing else happens", |_| (), |_| ());
    print_row("a queue is filled with 500,000 messages", |_| (), fill_queue);
    print_row("that queue is purged", fill_queue, purge_queue);
    print_row("that queue is deleted", fill_queue, |shop| shop.delete_queue("orders").unwrap());
    print_row("that queue is backed up", fill_queue, |shop| shop.back_up(folder()).unwrap());
    print_row("a hub of 500,000 events is deleted", fill_hub, |shop| {
        shop.delete_hub("clicks").unwrap();
    });
    print_row("500,000 events are sent to a hub that compacts", |_| (), fill_compacted_hub);
}
