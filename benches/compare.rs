//! Every row beside its baseline, taking turns so that the machine's drift hits both alike.
//!
//! `cargo bench --bench compare -- [part of a row's name]` prints a Markdown table.

// It is no part of `support`, which `count-instructions` also builds against older releases.
#[path = "support/processor.rs"]
mod processor;
pub mod support;

use std::time::{Duration, Instant};

use hearthbus::dedup::DuplicateIndex;
use support::baselines::ShardedStdIndex;
use support::ids::Id;
use support::{Row, Work, is_measuring, sized};

const TURNS: usize = 15;
/// Steps are doubled until they take this long, so a turn takes about 60 ms on average.
const SHORTEST_TURN: Duration = Duration::from_millis(45);

const PAUSE_ROW: &str = "worst pause, 10000000 ids";
const PAUSE_WINDOW_SECONDS: u64 = 600;
/// A time at which every id that was seen at time zero has expired.
const AFTER_WINDOW_SECONDS: u64 = 1000;

/// One side of a row, and how many steps it does in a turn.
struct Candidate {
    work: Work,
    steps: u64,
}

impl Candidate {
    fn calibrated(mut work: Work) -> Candidate {
        let mut steps = 1;
        while is_measuring() && work(steps) < SHORTEST_TURN {
            steps *= 2;
        }
        Candidate { work, steps }
    }

    /// Returns the nanoseconds for each message or id, of which a step has `elements`.
    fn take_turn(&mut self, elements: u64) -> f64 {
        (self.work)(self.steps).as_nanos() as f64 / (self.steps * elements) as f64
    }
}

struct Comparison {
    our_nanos: f64,
    baseline_nanos: f64,
    /// The baseline's time divided by ours.
    speedup: f64,
}

impl Comparison {
    fn new(our_nanos: f64, baseline_nanos: f64) -> Comparison {
        Comparison { our_nanos, baseline_nanos, speedup: baseline_nanos / our_nanos }
    }

    fn print(&self, name: &str, baseline_name: &str) {
        let Comparison { our_nanos, baseline_nanos, speedup } = *self;
        let verdict = if speedup >= 1.0 {
            format!("{speedup:.1}x faster")
        } else {
            format!("{:.2}x its time", 1.0 / speedup)
        };
        println!(
            "| {name} | {our_nanos:.0} ns | {baseline_name} | {baseline_nanos:.0} ns | {verdict} |"
        );
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn compare(row: &Row) -> Comparison {
    let our_work = (row.ours)();
    let baseline_work = (row.baseline)();
    let mut ours = Candidate::calibrated(our_work);
    let mut baseline = Candidate::calibrated(baseline_work);
    let turns: Vec<Comparison> = (0..TURNS)
        .map(|_| Comparison::new(ours.take_turn(row.elements), baseline.take_turn(row.elements)))
        .collect();
    Comparison {
        our_nanos: median(turns.iter().map(|turn| turn.our_nanos)),
        baseline_nanos: median(turns.iter().map(|turn| turn.baseline_nanos)),
        // Each turn's own ratio is free of drift, which a ratio of the two medians is not.
        speedup: median(turns.iter().map(|turn| turn.speedup)),
    }
}

/// The longest check while an index grows to ten million ids and then sees them all expire.
/// `is_duplicate` takes an id and the time in seconds.
fn worst_pause(mut is_duplicate: impl FnMut(&str, u64) -> bool) -> Duration {
    let count = sized(10_000_000);
    let mut id = Id::default();
    let mut worst = Duration::ZERO;
    for number in 0..count + count / 10 {
        let now = if number < count { 0 } else { AFTER_WINDOW_SECONDS };
        let id = id.text(number);
        let start = Instant::now();
        assert!(!is_duplicate(id, now));
        worst = worst.max(start.elapsed());
    }
    worst
}

/// The operating system pauses a thread too, so each candidate's best of three runs counts.
fn compare_pauses() -> Comparison {
    let mut ours = Duration::MAX;
    let mut baseline = Duration::MAX;
    for _ in 0..3 {
        let mut index = DuplicateIndex::new(Duration::from_secs(PAUSE_WINDOW_SECONDS));
        ours = ours.min(worst_pause(|id, now| {
            index.check(id.as_bytes(), Duration::from_secs(now)).unwrap().is_duplicate()
        }));
        let std_index = ShardedStdIndex::new(PAUSE_WINDOW_SECONDS);
        baseline = baseline.min(worst_pause(|id, now| std_index.is_duplicate(id, now)));
    }
    Comparison::new(ours.as_nanos() as f64, baseline.as_nanos() as f64)
}

fn main() {
    let wanted =
        std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    println!("| Work, per message or id | hearthbus | Against | Its time | Ratio |");
    println!("|---|---|---|---|---|");
    let rows = [
        support::routing::rows(),
        support::dedup::rows(),
        support::queue::rows(),
        processor::rows(),
        support::topic::rows(),
        support::hub::rows(),
        support::scale::rows(),
        #[cfg(feature = "durable")]
        support::durable::rows(),
    ];
    for row in rows.iter().flatten() {
        if row.name.contains(&wanted) {
            compare(row).print(&row.name, row.baseline_name);
        }
    }
    if PAUSE_ROW.contains(&wanted) {
        compare_pauses().print(PAUSE_ROW, "std index");
    }
}
