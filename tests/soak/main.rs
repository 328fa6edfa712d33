//! A seeded simulation of everything at once, with faults, clock jumps, dropped calls and reopening.

#[path = "../support/mod.rs"]
pub mod support;
mod worker;
mod world;

use std::time::{Duration, Instant};

use support::rounds;
use worker::Worker;
use world::World;

fn first_seed() -> u64 {
    std::env::var("HEARTHBUS_SEED").map_or(0, |own| own.parse().unwrap())
}

/// Each round is a new world and 20,000 operations.
#[test]
fn one_thread_loses_doubles_and_reorders_nothing() {
    let (mut messages, first) = (0, first_seed());
    for seed in first..first + rounds(12) as u64 {
        let mut world = World::new(seed, seed % 8 == 0);
        for phase in 0..4 {
            let mut worker = Worker::new(&world, phase);
            (0..5000).for_each(|_| worker.step_and_check());
            drop(worker);
            world.reopen();
        }
        messages += Worker::new(&world, 4).finish();
    }
    println!("{} operations, {messages} messages and events", rounds(12) * 20_000);
}

/// In megabytes, where the system tells.
fn resident_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? / 1024)
}

/// Each round is a second, in one world. Memory is printed, since a test cannot judge it.
#[test]
fn eight_threads_lose_double_and_reorder_nothing() {
    let (mut world, span) =
        (World::new(first_seed(), true), Duration::from_secs(rounds(2) as u64) / 10);
    for phase in 0..10 {
        let (shared, start) = (&world, Instant::now());
        let work = move |thread| {
            let mut worker = Worker::new(shared, phase * 9 + thread);
            // If every thread checked, they would spend their time there and seldom race.
            let step = if thread == 0 { Worker::step_and_check } else { Worker::step };
            std::iter::repeat_with(|| step(&mut worker))
                .take_while(|()| start.elapsed() < span)
                .count()
        };
        let operations: usize = world.beside_a_sleeper(|| {
            let operations = std::thread::scope(|scope| {
                let threads: Vec<_> =
                    (0..8).map(|thread| scope.spawn(move || work(thread))).collect();
                threads.into_iter().map(|own| own.join().unwrap()).sum()
            });
            Worker::new(shared, 0).mend();
            operations
        });
        println!("tenth {phase}: {operations} operations, {:?} MB resident", resident_memory());
        if phase % 5 == 4 {
            world.reopen();
        }
        Worker::new(&world, phase * 9 + 8).finish();
    }
}
