//! Every row beside its baseline, taking turns so that the machine's drift hits both alike.
//!
//! `cargo bench --bench compare -- [part of a row's name]` prints a Markdown table.

pub mod support;

use std::time::{Duration, Instant};

use hearthbus::dedup::DuplicateIndex;
use support::baselines::ShardedStdIndex;
use support::ids::Id;
use support::{Row, Work, is_measuring, sized};

const TURNS: usize = 15;

/// The number of steps that take about 60 ms.
fn calibrate(work: &mut Work) -> u64 {
    let mut steps = 1;
    while is_measuring() && work(steps) < Duration::from_millis(45) {
        steps *= 2;
    }
    steps
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn print(name: &str, ours: f64, baseline_name: &str, baseline: f64, ratio: f64) {
    let verdict = if ratio >= 1.0 {
        format!("{ratio:.1}x faster")
    } else {
        format!("{:.2}x its time", 1.0 / ratio)
    };
    println!("| {name} | {ours:.0} ns | {baseline_name} | {baseline:.0} ns | {verdict} |");
}

fn compare(row: &Row) {
    let mut candidates =
        [(row.ours)(), (row.baseline)()].map(|mut work| (calibrate(&mut work), work));
    let mut turn = || {
        let each = candidates.each_mut();
        each.map(|(steps, work)| work(*steps).as_nanos() as f64 / (*steps * row.elements) as f64)
    };
    let turns: Vec<[f64; 2]> = (0..TURNS).map(|_| turn()).collect();
    let of = |value: fn(&[f64; 2]) -> f64| median(turns.iter().map(value).collect());
    print(&row.name, of(|t| t[0]), row.baseline_name, of(|t| t[1]), of(|t| t[1] / t[0]));
}

/// The longest check while an index grows to ten million ids and then sees them all expire.
fn worst_pause(mut check: impl FnMut(&str, u64) -> bool) -> f64 {
    let (count, mut id) = (sized(10_000_000), Id::default());
    let pause = |number| {
        let (id, start) = (id.text(number), Instant::now());
        assert!(!check(id, if number < count { 0 } else { 1000 }));
        start.elapsed()
    };
    (0..count + count / 10).map(pause).max().unwrap().as_nanos() as f64
}

/// The operating system pauses a thread too, so each candidate's best of three runs counts.
fn compare_pauses(name: &str) {
    let (mut ours, mut baseline) = (f64::MAX, f64::MAX);
    for _ in 0..3 {
        let (mut index, at) = (DuplicateIndex::new(Duration::from_secs(600)), Duration::from_secs);
        let check = |id: &str, now| index.check(id.as_bytes(), at(now)).unwrap().is_duplicate();
        ours = ours.min(worst_pause(check));
        let index = ShardedStdIndex::new(600);
        baseline = baseline.min(worst_pause(|id, now| index.is_duplicate(id, now)));
    }
    print(name, ours, "std index", baseline, baseline / ours);
}

fn main() {
    let wanted =
        std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    println!(
        "| Work, per message or id | hearthbus | Against | Its time | Ratio |\n|---|---|---|---|---|"
    );
    let rows = [
        support::routing::rows(),
        support::dedup::rows(),
        support::queue::rows(),
        support::topic::rows(),
        support::hub::rows(),
        support::scale::rows(),
        #[cfg(feature = "durable")]
        support::durable::rows(),
    ];
    rows.iter().flatten().filter(|row| row.name.contains(&wanted)).for_each(compare);
    let pauses = "worst pause, 10000000 ids";
    if pauses.contains(&wanted) {
        compare_pauses(pauses);
    }
}
