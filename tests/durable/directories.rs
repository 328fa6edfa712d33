use std::fs;
use std::path::Path;
use std::time::Duration;

use crate::store::*;

#[test]
fn a_directory_is_open_once_until_it_is_closed_or_dropped() {
    let Store { shop, folder } = Store::empty();
    open(folder.path()).is(Storage, "has it open");
    shop.create_queue("q", QueueOptions::new()).unwrap();
    let sender = shop.create_sender("q").unwrap();
    drop(shop);
    open(folder.path()).is(Storage, "has it open");
    drop(sender);
    assert_eq!(open(folder.path()).unwrap().list_queues().unwrap().len(), 1);
}

#[test]
fn a_directory_that_is_not_ours_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("thesis.txt"), "mine").unwrap();
    open(folder.path()).is(Storage, "not a hearthbus directory");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    open(&folder.path().join("thesis.txt")).is(Storage, "cannot use it");
    open(&folder.path().join("new/nested")).unwrap();
}

#[test]
fn a_file_that_is_missing_emptied_or_cut_is_never_a_fresh_start() {
    let store = Store::empty();
    store.close().unwrap();
    let file = store.folder.path().join("hearthbus.redb");
    let whole = fs::read(&file).unwrap();
    for damaged in [&[][..], &whole[..100], &whole[..whole.len() / 2], b"some other program's file"]
    {
        fs::write(&file, damaged).unwrap();
        open(store.folder.path()).is(Storage, "damaged");
    }
    fs::remove_file(file).unwrap();
    open(store.folder.path()).is(Storage, "is missing");
}

/// A closed directory whose queue "q" has 16 fragments and one message.
fn closed_with_a_message() -> Store {
    let store = Store::empty();
    store.queue("q", QueueOptions::new().partitioned());
    store.send("q", message("a"));
    store.close().unwrap();
    store
}

#[test]
fn another_name_is_refused_without_harm() {
    let mut store = closed_with_a_message();
    let folder = store.folder.path();
    Namespace::builder("other").directory(folder).build().is(Storage, "holds the namespace 'shop'");
    store.reopen();
    assert_eq!(store.counts("q").unwrap().active(), 1);
}

#[test]
fn a_tier_that_cannot_hold_the_data_is_refused_without_harm() {
    let mut store = closed_with_a_message();
    let folder = store.folder.path();
    builder(Tier::Premium)
        .partitions(4)
        .directory(folder)
        .build()
        .is(Argument, "stored in 16 fragments");
    store.reopen();
    assert_eq!(store.counts("q").unwrap().active(), 1);
}

fn open_with_sync_interval(folder: &Path, interval: Duration) -> Result<Namespace> {
    builder(Tier::Unrestricted).directory(folder).sync_interval(interval).build()
}

#[test]
fn a_bad_sync_interval_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    open_with_sync_interval(folder.path(), Duration::ZERO).is(Argument, "at least 1ms");
    builder(Tier::Standard).sync_interval(secs(1)).build().is(Argument, "needs a directory");
}

/// Sends a message to "q" and an event to "h", with calls that must not wait for the disk.
fn used_within_a_sync_interval(folder: &Path) -> Namespace {
    let shop = open_with_sync_interval(folder, secs(3600)).unwrap();
    shop.create_queue("q", QueueOptions::new()).unwrap();
    shop.create_hub("h", HubOptions::new().partitions(1)).unwrap();
    shop.create_sender("q").unwrap().send_message(message("a")).now();
    shop.create_producer("h").unwrap().send_event(message("a")).now();
    shop
}

#[test]
fn with_a_sync_interval_calls_do_not_wait() {
    let folder = tempfile::tempdir().unwrap();
    let shop = used_within_a_sync_interval(folder.path());
    let reader = shop.create_reader("h", 0, StartPosition::Earliest).unwrap();
    assert_eq!(reader.receive_event().now().message_id(), "a");
}

#[test]
fn with_a_sync_interval_closing_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let shop = used_within_a_sync_interval(folder.path());
    let producer = shop.create_producer("h").unwrap();
    // More than the queue holds, so this has to wait for room.
    for _ in 0..40 {
        producer.send_event(Message::new(vec![0; 1 << 20])).done();
    }
    shop.close().unwrap();
    let shop = open(folder.path()).unwrap();
    assert_eq!(shop.counts("q").unwrap().active(), 1);
    assert_eq!(shop.consumer_lag("h", "$Default").unwrap(), [41]);
}

#[test]
fn a_directory_keeps_to_one_kind_of_clock() {
    let manual = Store::empty();
    let folder = tempfile::tempdir().unwrap();
    let on_real_time = |folder| Namespace::builder(manual.name()).directory(folder).build();
    manual.close().unwrap();
    on_real_time(manual.folder.path()).is(Storage, "written under a manual clock");
    on_real_time(folder.path()).unwrap().close().unwrap();
    open(folder.path()).is(Storage, "written under a real clock");
    on_real_time(folder.path()).unwrap();
}
