//! Runs some rows for `benches/count-instructions`, which counts them under callgrind.
//!
//! Without an argument it lists the rows. With a row's name it does that row's work.

pub mod support;

use support::{Row, Work};

const MESSAGES: u64 = 10_000;

/// Callgrind counts only what happens inside this function, and finds it by its name.
#[inline(never)]
fn counted_steps(work: &mut Work, steps: u64) {
    std::hint::black_box(work(steps));
}

/// The rows that run on one thread and do not wait, so that their counts repeat.
fn rows() -> Vec<Row> {
    let all = [
        support::queue::rows(),
        support::scale::rows(),
        support::hub::rows(),
        support::topic::rows(),
    ];
    let kinds = ["round trip", "hub append", "publish"];
    let is_wanted = |row: &Row| kinds.iter().any(|kind| row.name.contains(kind));
    all.into_iter().flatten().filter(is_wanted).collect()
}

fn main() {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    for row in rows() {
        match &wanted {
            None => println!("{}", row.name),
            Some(name) if *name == row.name => {
                counted_steps(&mut (row.ours)(), MESSAGES / row.elements);
                println!("{MESSAGES}");
            }
            Some(_) => {}
        }
    }
}
