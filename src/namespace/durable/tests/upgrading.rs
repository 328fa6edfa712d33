//! Upgrades from format 1 that are cut short, or lack the room.

use std::fs;

use super::drive::SimulatedDrive;
use super::opening::{TINY, least_budget};
use super::rounds::rounds;
use super::workload;
use crate::Namespace;
use crate::random::Random;
use crate::store::disk::volume::names;

/// A release of format 1 ran the workload here until it was killed.
const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/format-1-killed");

fn killed_format_1() -> SimulatedDrive {
    let table = fs::read(format!("{FOLDER}/{}", names::TABLE)).unwrap();
    SimulatedDrive::holding([(names::TABLE.to_owned(), table)].into())
}

fn check(shop: &Namespace) {
    let acknowledged = fs::read_to_string(format!("{FOLDER}/acknowledged.txt")).unwrap();
    workload::check(shop, &acknowledged.lines().map(str::to_owned).collect::<Vec<_>>());
}

#[test]
fn an_upgrade_that_is_cut_short_at_any_point_loses_nothing() {
    let mut random = Random::new(1);
    let uncut = killed_format_1();
    check(&uncut.open_with(TINY));
    // This counts reads too, so some attempts get to the end.
    let operations = uncut.take_traffic().len();
    for _ in 0..rounds(40) {
        let mut drive = killed_format_1();
        for _ in 0..2 {
            drive.fail_after(random.below(operations));
            drop(drive.try_open(TINY));
            let is_kill = random.below(3) == 0;
            drive = if is_kill { drive.after_kill() } else { drive.after_power_cut(&mut random) };
        }
        check(&drive.open_with(TINY));
    }
}

#[test]
fn an_upgrade_says_that_it_lacks_the_room() {
    let drive = killed_format_1();
    drive.leave_room(32 << 10);
    let refusal = drive.try_open(least_budget()).unwrap_err().to_string();
    assert!(refusal.contains("lacks the room to upgrade"), "{refusal}");
    assert_eq!(Vec::from_iter(drive.files().keys()), [names::TABLE]);

    let (_, advice) = refusal.split_once("takes up to ").unwrap();
    let megabytes: usize = advice.split(' ').next().unwrap().parse().unwrap();
    drive.leave_room(megabytes << 20);
    let shop = drive.open_with(least_budget());
    // The check sends, which takes more room than the upgrade.
    drive.leave_room(16 << 20);
    check(&shop);
}
