//! The workloads of every benchmark. Each row sets hearthbus beside a baseline.

pub mod baselines;
pub mod dedup;
#[cfg(feature = "durable")]
pub mod durable;
pub mod hub;
pub mod ids;
pub mod queue;
pub mod routing;
pub mod scale;
pub mod topic;

use std::time::{Duration, Instant};

use criterion::{Criterion, Throughput};

/// Does the given number of steps and tells how long they took.
pub type Work = Box<dyn FnMut(u64) -> Duration>;

pub struct Row {
    pub name: String,
    /// Messages or ids in one step.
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
        let (ours, baseline) = (Box::new(ours), Box::new(baseline));
        Row { name: name.into(), elements, ours, baseline_name, baseline }
    }
}

pub fn timed(mut step: impl FnMut() + 'static) -> Work {
    Box::new(move |steps| {
        let start = Instant::now();
        (0..steps).for_each(|_| step());
        start.elapsed()
    })
}

/// `cargo test` runs benchmarks only to see that they work.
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
            let mut work = None;
            group.bench_function(name, |bencher| {
                bencher.iter_custom(work.get_or_insert_with(set_up))
            });
        }
        group.finish();
    }
    criterion.final_summary();
}
