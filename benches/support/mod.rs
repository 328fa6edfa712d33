//! The workloads of every benchmark. Each row sets hearthbus beside a baseline.

pub mod baselines;
pub mod dedup;
#[cfg(feature = "durable")]
pub mod durable;
#[cfg(feature = "durable")]
pub mod file_size;
pub mod hub;
pub mod ids;
pub mod queue;
pub mod routing;
pub mod scale;
pub mod topic;

use std::time::{Duration, Instant};

use criterion::{Criterion, Throughput};

/// The messages in a batch.
pub const BATCH: u64 = 100;

/// Does the given number of steps and tells how long they took.
pub type Work = Box<dyn FnMut(u64) -> Duration>;

/// One comparison. Each side is a function that sets up its work, which is done only when the row
/// is run, because some backlogs are large.
pub struct Row {
    pub name: String,
    /// How many messages or ids one step handles.
    pub elements: u64,
    pub ours: Box<dyn Fn() -> Work>,
    pub baseline_name: &'static str,
    pub baseline: Box<dyn Fn() -> Work>,
}

impl Row {
    pub fn new(
        name: impl Into<String>,
        elements: u64,
        ours: impl Fn() -> Work + 'static,
        baseline_name: &'static str,
        baseline: impl Fn() -> Work + 'static,
    ) -> Row {
        Row {
            name: name.into(),
            elements,
            ours: Box::new(ours),
            baseline_name,
            baseline: Box::new(baseline),
        }
    }
}

/// The work of calling `step` once for each step.
pub fn timed(mut step: impl FnMut() + 'static) -> Work {
    Box::new(move |steps| {
        let start = Instant::now();
        for _ in 0..steps {
            step();
        }
        start.elapsed()
    })
}

/// Whether this is `cargo bench`. `cargo test` runs benchmarks only to see that they work.
pub fn is_measuring() -> bool {
    std::env::args().any(|argument| argument == "--bench")
}

/// A backlog's size, which is small when nothing is measured.
pub fn sized(count: u64) -> u64 {
    if is_measuring() { count } else { count.min(2000) }
}

pub fn run_with_criterion(rows: Vec<Row>) {
    let mut criterion = Criterion::default().configure_from_args();
    for row in rows {
        let mut group = criterion.benchmark_group(&row.name);
        group.throughput(Throughput::Elements(row.elements));
        for (name, set_up) in [("hearthbus", &row.ours), (row.baseline_name, &row.baseline)] {
            // Criterion calls the closure many times, or never if the row is filtered out.
            let mut work = None;
            group.bench_function(name, |bencher| {
                bencher.iter_custom(work.get_or_insert_with(set_up))
            });
        }
        group.finish();
    }
    criterion.final_summary();
}
