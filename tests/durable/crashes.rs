//! Killing a process in the middle of its work.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use xxhash_rust::xxh3::xxh3_64;

use crate::store::*;
use crate::workload;

/// The rounds that share a directory. It is read whole after each, so it should stay small.
const ROUNDS_TOGETHER: usize = 10;

/// Works on three threads until it is killed.
fn work(folder: &Path, round: &str) -> ! {
    println!("\n+opening");
    let shop = open(folder).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..3 {
            let shop = &shop;
            scope.spawn(move || {
                for serial in 0..u32::MAX {
                    workload::step(shop, &format!("{round}-{thread}-{serial}"), &mut |line| {
                        println!("+{line}")
                    })
                    .unwrap();
                }
            });
        }
    });
    unreachable!()
}

/// Starts this same test as the worker, and kills it a seeded time after a seeded line.
fn work_until_killed(folder: &Path, round: usize) -> Vec<String> {
    let mut child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "crashes::a_kill_loses_nothing_that_was_acknowledged", "--nocapture"])
        .envs([
            ("HEARTHBUS_VICTIM", folder.as_os_str()),
            ("HEARTHBUS_ROUND", round.to_string().as_ref()),
        ])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let random = xxh3_64(&round.to_le_bytes());
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut lines = lines.filter_map(|line| line.strip_prefix('+').map(str::to_owned));
    let wanted = if round % 8 == 7 { 1 } else { 2 + random as usize % 100 };
    let mut heard: Vec<String> = lines.by_ref().take(wanted).collect();
    assert_eq!(heard.len(), wanted, "the worker died by itself");
    std::thread::sleep(std::time::Duration::from_micros((random >> 32) % 5000));
    child.kill().unwrap();
    child.wait().unwrap();
    heard.extend(lines);
    heard.split_off(1)
}

#[test]
fn a_kill_loses_nothing_that_was_acknowledged() {
    if let Some(folder) = std::env::var_os("HEARTHBUS_VICTIM") {
        work(folder.as_ref(), &std::env::var("HEARTHBUS_ROUND").unwrap());
    }
    for first in (0..rounds(40)).step_by(ROUNDS_TOGETHER) {
        let store = Store::empty();
        let mut acknowledged = Vec::new();
        workload::set_up(&store).unwrap();
        store.close().unwrap();
        for round in first..first + ROUNDS_TOGETHER {
            acknowledged.extend(work_until_killed(store.folder.path(), round));
            // Now and then the next worker is the one to recover.
            if round % 4 != 2 {
                workload::check(&open(store.folder.path()).unwrap(), &acknowledged);
            }
        }
    }
}
