//! Who hears of a write that failed.

use std::thread;

use super::drive::SimulatedDrive;
use super::opening::{TINY, assert_storage_failed};
use crate::time::hours;
use crate::{ErrorKind, HubOptions, Message, StartPosition, Wait};

#[test]
fn a_failed_write_fails_every_call_until_the_namespace_is_opened_again() {
    let drive = SimulatedDrive::with_workload();
    let shop = drive.open();
    let sender = shop.create_sender("done").unwrap();
    drive.fail_after(0);
    assert_storage_failed(sender.send_message(Message::new("")).wait());

    drive.fail_after(usize::MAX);
    let refusal = sender.send_message(Message::new("")).wait().unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Storage, "{refusal}");
    assert!(!refusal.is_transient());
    assert_storage_failed(shop.close());
    drive.open().create_sender("done").unwrap().send_message(Message::new("")).wait().unwrap();
}

#[test]
fn closing_reports_that_its_last_write_failed() {
    let drive = SimulatedDrive::with_workload();
    let shop = drive.open_with_sync_interval(TINY, hours(1));
    shop.create_sender("done").unwrap().send_message(Message::new("")).wait().unwrap();
    drive.fail_after(0);
    assert_storage_failed(shop.close());
}

#[test]
fn a_reader_that_outlives_the_namespace_handle_hears_of_a_failure() {
    let drive = SimulatedDrive::with_workload();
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
