//! Runs some rows for `benches/count-instructions`, which counts them under callgrind.
//!
//! Without an argument it lists the rows. With a row's name it does that row's work.

pub mod support;

use support::scale::A_TENTH;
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
    let is_wanted = |row: &Row| {
        row.baseline_name == A_TENTH || kinds.iter().any(|kind| row.name.contains(kind))
    };
    all.into_iter().flatten().filter(is_wanted).collect()
}

fn main() {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    for row in rows() {
        let mut sides = vec![(row.name.clone(), &row.ours)];
        // Both sides of such a row are hearthbus. Their counts show whether the larger size does more
        // work, or only misses the cache more.
        if row.baseline_name == A_TENTH {
            sides.push((format!("{}, {A_TENTH}", row.name), &row.baseline));
        }
        for (name, make_work) in sides {
            match &wanted {
                None => println!("{name}"),
                Some(wanted) if *wanted == name => {
                    counted_steps(&mut make_work(), MESSAGES / row.elements);
                    println!("{MESSAGES}");
                }
                Some(_) => {}
            }
        }
    }
}
