//! Failed writes, full disks, and the power cuts that follow them.

use std::thread;
use std::time::Duration;

use super::drive::Drive;
use super::workload;
use crate::random::Random;
use crate::time::hours;
use crate::{ErrorKind, HubOptions, Message, Namespace, Result, StartPosition, Wait};

#[track_caller]
fn assert_storage_failed<T>(result: Result<T>) {
    assert_eq!(result.err().map(|error| error.kind()), Some(ErrorKind::Storage));
}

/// Takes the workload's steps until one fails, and returns what was acknowledged by then.
fn step_until_it_fails(shop: &Namespace, worker: usize) -> Vec<String> {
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
fn work_until_it_fails(shop: &Namespace) -> Vec<String> {
    // Nothing is dead-lettered here, and the clock stands still, so neither ever gets anything.
    let receiver = shop.create_receiver("done/$DeadLetterQueue").unwrap();
    let reader = shop.create_reader("h", 0, StartPosition::AfterTime(shop.clock().now())).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| assert_storage_failed(receiver.receive_message().wait()));
        scope.spawn(|| assert_storage_failed(reader.receive_event().wait()));
        let workers = [0, 1].map(|worker| scope.spawn(move || step_until_it_fails(shop, worker)));
        workers.map(|worker| worker.join().unwrap()).concat()
    })
}

#[test]
fn a_failed_write_or_a_power_cut_loses_nothing_that_was_acknowledged() {
    let mut random = Random::new(1);
    for _ in 0..150 {
        let drive = Drive::with_workload();
        let shop = drive.open();
        drive.fail_after(random.below(400));
        let acknowledged = work_until_it_fails(&shop);
        workload::check(&drive.after_power_cut(&mut random).open(), &acknowledged);
    }
}

#[test]
fn with_a_sync_interval_a_power_cut_leaves_one_earlier_moment() {
    let mut random = Random::new(2);
    for _ in 0..20 {
        let drive = Drive::with_workload();
        let shop = drive.open_with_sync_interval(Duration::from_millis(1));
        drive.fail_after(random.below(100));
        work_until_it_fails(&shop);
        workload::check(&drive.after_power_cut(&mut random).open(), &[]);
    }
}

#[test]
fn a_full_disk_fails_every_call_until_the_namespace_is_opened_again() {
    let drive = Drive::with_workload();
    let shop = drive.open();
    drive.fill_up();
    let sender = shop.create_sender("done").unwrap();
    let acknowledged = work_until_it_fails(&shop);

    drive.make_room();
    let refusal = sender.send_message(Message::new("")).wait().unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Storage, "{refusal}");
    assert!(!refusal.is_transient());
    assert_storage_failed(shop.close());
    workload::check(&drive.open(), &acknowledged);
}

#[test]
fn closing_reports_that_its_last_write_failed() {
    let drive = Drive::with_workload();
    let shop = drive.open_with_sync_interval(hours(1));
    shop.create_sender("done").unwrap().send_message(Message::new("")).wait().unwrap();
    drive.fail_after(0);
    assert_storage_failed(shop.close());
}

#[test]
fn a_reader_that_outlives_the_namespace_handle_hears_of_a_failure() {
    let drive = Drive::with_workload();
    let shop = drive.open();
    shop.create_hub("two", HubOptions::new().partitions(2)).unwrap();
    let producer = shop.create_producer("two").unwrap().to_partition(0).unwrap();
    let reader = shop.create_reader("two", 1, StartPosition::Earliest).unwrap();
    drop(shop);
    drive.fail_after(0);
    thread::scope(|scope| {
        let read = scope.spawn(|| reader.receive_event().wait());
        producer.send_events([Message::new("")]).wait().unwrap_err();
        assert_storage_failed(read.join().unwrap());
    });
}
