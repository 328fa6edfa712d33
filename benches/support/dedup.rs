//! The duplicate index alone, with a window that slides.

use std::hint::black_box;
use std::time::Duration;

use hearthbus::dedup::DuplicateIndex;

use super::baselines::ShardedStdIndex;
use super::ids::{Arrivals, Id};
use super::{Row, Work, sized, timed};

/// Runs `is_duplicate`, which takes an id and the time, over a window of `live` ids that has already
/// slid once.
fn sliding(live: u64, mut is_duplicate: impl FnMut(&str, u64) -> bool + 'static) -> Work {
    let mut arrivals = Arrivals::new(live);
    let mut id = Id::default();
    let mut work = timed(move || {
        let arrival = arrivals.draw();
        assert_eq!(is_duplicate(id.text(arrival.number), arrivals.now()), arrival.is_duplicate);
    });
    work(live * 5 / 2);
    work
}

fn ours(live: u64) -> Work {
    let mut index = DuplicateIndex::new(Duration::from_secs(live));
    sliding(live, move |id, now| {
        index.check(id.as_bytes(), Duration::from_secs(now)).unwrap().is_duplicate()
    })
}

fn std_index(live: u64) -> Work {
    let index = ShardedStdIndex::new(live);
    sliding(live, move |id, now| index.is_duplicate(id, now))
}

/// moka runs on real time, so its time to live is set to hold about `live` ids at the rate that a
/// first run reaches. Its answers are therefore not checked.
fn moka(live: u64) -> Work {
    let mut first_run = moka_with(live, Duration::from_secs(3600));
    // Nine arrivals in ten are new.
    let time_to_fill = first_run(live * 10 / 9);
    drop(first_run);
    let mut work = moka_with(live, time_to_fill);
    work(live * 2);
    work
}

fn moka_with(live: u64, time_to_live: Duration) -> Work {
    let cache = moka::sync::Cache::<String, ()>::builder().time_to_live(time_to_live).build();
    let mut arrivals = Arrivals::new(live);
    let mut id = Id::default();
    timed(move || {
        let id = id.text(arrivals.draw().number);
        black_box(cache.entry_by_ref(id).or_insert(()).is_fresh());
    })
}

fn row(live: u64, baseline_name: &'static str, baseline: fn(u64) -> Work) -> Row {
    let name = format!("duplicate check, {live} live ids, beside {baseline_name}");
    let live = sized(live);
    Row::new(name, 1, move || ours(live), baseline_name, move || baseline(live))
}

pub fn rows() -> Vec<Row> {
    vec![
        row(10_000, "std index", std_index),
        row(1_000_000, "std index", std_index),
        row(10_000_000, "std index", std_index),
        row(10_000, "moka", moka),
        row(1_000_000, "moka", moka),
    ]
}
