//! Sends and round trips, in runs so long that they pay for many checkpoints.
//!
//! Each side runs alone, from an empty folder until it is closed, so that none of its background
//! work falls in the other's time or is left undone.

use std::hint::black_box;
use std::time::{Duration, Instant};

use hearthbus::Wait;

use crate::sqlite::SqliteQueue;
use crate::support::durable::{append, batch, folder, keep, send, shop};
use crate::support::{BATCH, Row, Work, is_measuring, timed};

const RUNS: usize = 5;
/// A checkpoint comes at least every two seconds.
const RUN_TIME: Duration = Duration::from_secs(8);
const STEPS_BETWEEN_LOOKS: u64 = 20;

fn round_trip(count: u64) -> Work {
    let folder = folder();
    let shop = shop(&folder);
    let sender = shop.create_sender("orders").unwrap();
    let receiver = shop.create_receiver("orders").unwrap();
    let mut first = 0;
    timed(move || {
        first += count;
        sender.send_messages(batch(first, count)).wait().unwrap();
        let received = receiver.receive_messages(count as usize).wait().unwrap();
        assert_eq!(received.len() as u64, count);
        receiver.complete_messages(&received).wait().unwrap();
        keep(&folder);
    })
}

fn round_trip_in_sqlite(count: u64) -> Work {
    let folder = folder();
    let mut queue = SqliteQueue::create(folder.path());
    let mut first = 0;
    timed(move || {
        first += count;
        queue.send(batch(first, count));
        let locked = queue.lock(count);
        assert_eq!(locked.len() as u64, count);
        black_box((&locked[0].id, &locked[0].body));
        queue.complete(&locked);
        keep(&folder);
    })
}

/// The nanoseconds for each message, closing included.
fn run(mut work: Work, elements: u64) -> f64 {
    let start = Instant::now();
    let mut steps = 0;
    while steps == 0 || (is_measuring() && start.elapsed() < RUN_TIME) {
        work(STEPS_BETWEEN_LOOKS);
        steps += STEPS_BETWEEN_LOOKS;
    }
    drop(work);
    start.elapsed().as_nanos() as f64 / (steps * elements) as f64
}

fn print_row(row: &Row) {
    let pair = |_| (run((row.ours)(), row.elements), run((row.baseline)(), row.elements));
    let run_count = if is_measuring() { RUNS } else { 1 };
    let mut pairs: Vec<(f64, f64)> = (0..run_count).map(pair).collect();
    let ratio = |(ours, baseline): &(f64, f64)| ours / baseline;
    pairs.sort_by(|left, right| ratio(left).total_cmp(&ratio(right)));
    let [least, median, most] = [0, run_count / 2, run_count - 1].map(|at| ratio(&pairs[at]));
    let (ours, baseline) = pairs[run_count / 2];
    println!(
        "| {} | {ours:.0} ns | {} | {baseline:.0} ns | {median:.2}x its time ({least:.2} to {most:.2}) |",
        row.name, row.baseline_name
    );
}

pub fn print() {
    println!("| Work, per message | hearthbus | Against | Its time | Ratio |");
    println!("|---|---|---|---|---|");
    for (size, count) in [("single", 1), ("batches of 100", BATCH)] {
        print_row(&Row::new(
            format!("send, {size}"),
            count,
            move || send(count),
            "append and fdatasync",
            move || append(count),
        ));
        print_row(&Row::new(
            format!("round trip, {size}"),
            count,
            move || round_trip(count),
            "SQLite queue",
            move || round_trip_in_sqlite(count),
        ));
    }
}
