//! The drive fails at a seeded moment, and then loses some of what was not synced.

use std::thread;
use std::time::Duration;

use super::churn::Churn;
use super::drive::SimulatedDrive;
use super::opening::{TINY, assert_storage_failed};
use super::rounds::rounds;
use super::workload;
use crate::random::Random;
use crate::{Namespace, StartPosition, Wait};

/// The cuts that share a drive. It is read whole after each, so it should stay small.
const CUTS_TOGETHER: usize = 5;

/// Takes the workload's steps until one fails, and returns what was acknowledged by then.
fn step_until_it_fails(shop: &Namespace, worker: &str) -> Vec<String> {
    let mut acknowledged = Vec::new();
    for serial in 0_u64.. {
        let id = format!("{worker}-{serial}");
        let stepped = workload::step(shop, &id, &mut |line| acknowledged.push(line));
        if stepped.is_err() {
            assert_storage_failed(stepped);
            break;
        }
    }
    acknowledged
}

/// Works on two threads, with a reader and a receiver asleep, until every one of them has failed.
/// Returns what was acknowledged to the workers.
fn work_until_it_fails(shop: &Namespace, round: usize) -> Vec<String> {
    // Nothing is dead-lettered here, and the clock stands still, so neither ever gets anything.
    let receiver = shop.create_receiver("done/$DeadLetterQueue");
    let reader = shop.create_reader("h", 0, StartPosition::AfterTime(shop.clock().now()));
    thread::scope(|scope| {
        scope.spawn(|| assert_storage_failed(receiver.and_then(|it| it.receive_message().wait())));
        scope.spawn(|| assert_storage_failed(reader.and_then(|it| it.receive_event().wait())));
        let workers = [0, 1].map(|worker| {
            scope.spawn(move || step_until_it_fails(shop, &format!("{round}-{worker}")))
        });
        workers.map(|worker| worker.join().unwrap()).concat()
    })
}

/// Cuts the power of a drive that has failed. Half of the time, an opening comes before the cut or
/// after it, and is cut short too.
fn cut(drive: &SimulatedDrive, random: &mut Random) -> SimulatedDrive {
    let drive = match random.below(4) {
        0 => drive.after_kill(),
        1 => drive.after_power_cut(random),
        _ => return drive.after_power_cut(random),
    };
    drive.fail_after(random.below(80));
    drop(drive.try_open(TINY));
    drive.after_power_cut(random)
}

#[test]
fn a_power_cut_loses_nothing_that_was_acknowledged() {
    let mut random = Random::new(1);
    for _ in 0..rounds(150).div_ceil(CUTS_TOGETHER) {
        let mut drive = SimulatedDrive::with_workload();
        let mut acknowledged = Vec::new();
        for round in 0..CUTS_TOGETHER {
            let shop = drive.open_with(TINY);
            drive.fail_after(random.below(400));
            acknowledged.extend(work_until_it_fails(&shop, round));
            drop(shop);
            drive = cut(&drive, &mut random);
            // The check has a copy, so that the next round recovers for itself.
            workload::check(&drive.after_kill().open_with(TINY), &acknowledged);
        }
    }
}

#[test]
fn a_power_cut_while_room_is_given_back_loses_nothing() {
    let mut random = Random::new(2);
    for _ in 0..rounds(50).div_ceil(CUTS_TOGETHER) {
        let mut drive = SimulatedDrive::default();
        Churn::set_up(&drive.open_with(TINY));
        let mut churn = Churn::default();
        for _ in 0..CUTS_TOGETHER {
            let shop = drive.open_with(TINY);
            drive.fail_after(random.below(1500));
            assert_storage_failed((0..u64::MAX).try_for_each(|_| churn.step(&shop)));
            drop(shop);
            drive = cut(&drive, &mut random);
            churn.check(&drive.after_kill().open_with(TINY));
        }
    }
}

#[test]
fn a_power_cut_while_closing_loses_nothing() {
    let mut random = Random::new(3);
    for _ in 0..rounds(50) {
        let drive = SimulatedDrive::default();
        let shop = drive.open_with(TINY);
        Churn::set_up(&shop);
        let mut churn = Churn::default();
        (0..random.below(40)).for_each(|_| churn.step(&shop).unwrap());
        drive.fail_after(random.below(100));
        drop(shop);
        churn.check(&cut(&drive, &mut random).open_with(TINY));
    }
}

#[test]
fn a_power_cut_during_the_first_opening_leaves_a_directory_that_opens() {
    let mut random = Random::new(4);
    for operations in 0..60 {
        let drive = SimulatedDrive::default();
        drive.fail_after(operations);
        drop(drive.try_open(TINY));
        let shop = drive.after_power_cut(&mut random).open_with(TINY);
        assert!(shop.list_queues().unwrap().is_empty());
    }
}

#[test]
fn with_a_sync_interval_a_power_cut_leaves_one_earlier_moment() {
    let mut random = Random::new(5);
    for _ in 0..rounds(20) {
        let drive = SimulatedDrive::with_workload();
        let shop = drive.open_with_sync_interval(TINY, Duration::from_millis(1));
        drive.fail_after(random.below(200));
        work_until_it_fails(&shop, 0);
        drop(shop);
        workload::check(&cut(&drive, &mut random).open_with(TINY), &[]);
    }
}
