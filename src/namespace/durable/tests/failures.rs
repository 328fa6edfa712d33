//! Who hears of a write that failed, and the failures that a namespace outlives.

use std::thread;

use super::drive::SimulatedDrive;
use super::opening::{TINY, assert_storage_failed};
use crate::time::hours;
use crate::{ErrorKind, HubOptions, Message, QueueOptions, StartPosition, Wait};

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

#[test]
fn a_read_that_fails_while_packs_are_merged_loses_no_body() {
    let drive = SimulatedDrive::default();
    let shop = drive.open_with(TINY);
    let send = |shop: &crate::Namespace, queue| {
        shop.create_sender(queue)
            .unwrap()
            .send_message(Message::new(vec![7; 1000]))
            .wait()
            .unwrap();
    };
    for queue in ["kept", "deleted"] {
        shop.create_queue(queue, QueueOptions::new()).unwrap();
    }
    for queue in ["kept", "deleted", "deleted"].repeat(50) {
        send(&shop, queue);
    }
    drive.fail_next_reads_of_packs(3);
    shop.delete_queue("deleted").unwrap();
    shop.close().unwrap();
    assert!(drive.take_traffic().iter().any(|access| access.is_read_of_a_pack()));

    drive.fail_next_reads_of_packs(0);
    let kept = drive.open().inspect("kept").unwrap();
    assert_eq!(kept.available().iter().filter(|message| message.body().len() == 1000).count(), 50);
}

#[test]
#[cfg(unix)]
fn a_checkpoint_waits_for_a_file_descriptor() {
    let drive = SimulatedDrive::with_workload();
    let shop = drive.open_with(TINY);
    drive.lack_descriptors_for_next_creations(3);
    let sender = shop.create_sender("done").unwrap();
    for _ in 0..20 {
        sender.send_message(Message::new(vec![7; 8000])).wait().unwrap();
    }
    shop.close().unwrap();
}
