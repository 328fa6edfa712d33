//! A seeded simulation of everything at once, with faults, clock jumps, dropped calls and reopening.

mod service;
#[path = "../support/mod.rs"]
pub mod support;
mod worker;
mod world;

use std::alloc::System;
use std::time::{Duration, Instant};

use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use support::rounds;
use worker::Worker;
use world::{Storage, World};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn first_seed() -> u64 {
    std::env::var("HEARTHBUS_SEED").map_or(0, |seed| seed.parse().unwrap())
}

/// Checking every invariant costs as much as twenty operations. So the first rounds of a run check
/// after each operation, and the rest less often. A seed that is repeated alone is a first round.
fn operations_between_checks(round: u64) -> usize {
    if round < 200 { 1 } else { 100 }
}

/// Each round is a new world and 20,000 operations.
#[test]
fn one_thread_delivers_everything_once_in_order() {
    let first = first_seed();
    let mut messages = 0;
    for seed in first..first + rounds(4) as u64 {
        let storage = if seed % 8 == 0 { Storage::Disk } else { Storage::Memory };
        let mut world = World::new(seed, storage);
        let stride = operations_between_checks(seed - first);
        for phase in 0..4 {
            let mut worker = Worker::new(&world, phase);
            for count in 1..=5000 {
                if count % stride == 0 { worker.checked_step() } else { worker.step() }
            }
            drop(worker);
            world.reopen();
        }
        messages += Worker::new(&world, 4).finish();
    }
    println!("{} operations, {messages} messages and events", rounds(4) * 20_000);
}

/// In megabytes, where the system tells.
fn resident_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? / 1024)
}

/// In megabytes. Unlike the resident size, it leaves out what the allocator keeps for later.
fn live_heap() -> usize {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated.saturating_sub(stats.bytes_deallocated) >> 20
}

/// Each round is a second, in one world. Memory is printed, since a test cannot judge it.
#[test]
fn eight_threads_deliver_everything_once_in_order() {
    let mut world = World::new(first_seed(), Storage::Disk);
    let span = Duration::from_secs(rounds(2) as u64) / 10;
    for phase in 0..10 {
        let shared = &world;
        let start = Instant::now();
        let work = move |thread| {
            let mut worker = Worker::new(shared, phase * 9 + thread);
            // If every thread checked, they would spend their time there and seldom race.
            let step = if thread == 0 { Worker::checked_step } else { Worker::step };
            std::iter::repeat_with(|| step(&mut worker))
                .take_while(|()| start.elapsed() < span)
                .count()
        };
        let operations: usize = world.beside_a_sleeper(|| {
            let operations = std::thread::scope(|scope| {
                let threads: Vec<_> =
                    (0..8).map(|thread| scope.spawn(move || work(thread))).collect();
                threads.into_iter().map(|thread| thread.join().unwrap()).sum()
            });
            Worker::new(shared, 0).mend();
            operations
        });
        let (heap, resident) = (live_heap(), resident_memory());
        println!(
            "tenth {phase}: {operations} operations, {heap} MB of heap, {resident:?} MB resident"
        );
        if phase % 5 == 4 {
            world.reopen();
        }
        Worker::new(&world, phase * 9 + 8).finish();
    }
}
