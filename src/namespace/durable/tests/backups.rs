//! Copies that are made while a namespace works, and copies that are cut short.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use parking_lot::Mutex;

use super::drive::SimulatedDrive;
use super::opening::{TINY, assert_storage_failed};
use super::workload;
use crate::random::Random;

#[test]
fn a_backup_has_all_that_was_acknowledged_before_it() {
    let mut random = Random::new(1);
    let (shop, store) = SimulatedDrive::with_workload().open_store(TINY, None).unwrap();
    let acknowledged = Mutex::new(Vec::new());
    let is_done = AtomicBool::new(false);
    let backups: Vec<_> = thread::scope(|scope| {
        scope.spawn(|| {
            for step in (0..200).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                let mut acknowledge = |line| acknowledged.lock().push(line);
                workload::step(&shop, &step.to_string(), &mut acknowledge).unwrap();
            }
        });
        let back_up = |_| {
            let before = acknowledged.lock().clone();
            let copy = SimulatedDrive::default();
            store.back_up_to(Box::new(copy.clone())).unwrap();
            (copy, before)
        };
        let backups = (0..10).map(back_up).collect();
        is_done.store(true, Ordering::Relaxed);
        backups
    });
    for (copy, before) in backups {
        workload::check(&copy.after_power_cut(&mut random).open(), &before);
    }
}

#[test]
fn a_backup_that_was_cut_short_opens_whole_or_not_at_all() {
    let mut random = Random::new(2);
    let (shop, store) = SimulatedDrive::with_workload().open_store(TINY, None).unwrap();
    let mut acknowledged = Vec::new();
    workload::step(&shop, "a", &mut |line| acknowledged.push(line)).unwrap();
    // The first operation marks the directory. Before that, it is just an empty one.
    for operations in 1.. {
        let copy = SimulatedDrive::default();
        copy.fail_after(operations);
        let copied = store.back_up_to(Box::new(copy.clone()));
        match copy.after_power_cut(&mut random).try_open(TINY) {
            Ok(restored) => workload::check(&restored, &acknowledged),
            refused => {
                assert!(copied.is_err());
                assert_storage_failed(refused);
            }
        }
        if copied.is_ok() {
            break;
        }
    }
    workload::step(&shop, "b", &mut drop).unwrap();
}

#[test]
fn a_backup_that_fills_its_disk_gives_the_room_back() {
    let (shop, store) = SimulatedDrive::with_workload().open_store(TINY, None).unwrap();
    for step in 0..20 {
        workload::step(&shop, &step.to_string(), &mut drop).unwrap();
    }
    let copy = SimulatedDrive::default();
    copy.leave_room(16 << 10);
    assert_storage_failed(store.back_up_to(Box::new(copy.clone())));
    assert!(copy.files().is_empty());
}
