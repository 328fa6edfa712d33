//! Copying a namespace that is open.

use std::fs;

use crate::fixture;
use crate::store::*;

#[test]
fn a_backup_has_every_kind_of_record() {
    let [folder, copy] = [fixture::copy("format-2"), tempfile::tempdir().unwrap()];
    let shop = open(folder.path()).unwrap();
    shop.back_up(copy.path().join("new")).unwrap();
    shop.delete_queue("orders").unwrap();
    fixture::check(&open(&copy.path().join("new")).unwrap());
}

#[test]
fn a_backup_has_what_a_sync_interval_has_not_yet_written() {
    let [folder, copy] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let lazy = builder(Tier::Unrestricted).sync_interval(secs(3600));
    let shop = lazy.directory(folder.path()).build().unwrap();
    shop.create_queue("q", QueueOptions::new()).unwrap();
    shop.create_sender("q").unwrap().send_message(message("a")).done();
    shop.back_up(&copy).unwrap();
    assert_eq!(ids(open(copy.path()).unwrap().inspect("q").unwrap().available()), ["a"]);
}

#[test]
fn a_backup_overwrites_nothing() {
    let store = Store::empty();
    let taken = tempfile::tempdir().unwrap();
    fs::write(taken.path().join("thesis.txt"), "mine").unwrap();
    store.back_up(&taken).is(Storage, "choose a new or empty one");
    assert_eq!(fs::read_dir(&taken).unwrap().count(), 1);
    store.back_up(&store.folder).is(Storage, "choose a new or empty one");
    store.queue("q", QueueOptions::new());
}

#[test]
fn a_namespace_in_memory_has_no_backup() {
    let folder = tempfile::tempdir().unwrap();
    let shop = builder(Tier::Standard).build().unwrap();
    shop.back_up(&folder).is(InvalidOperation, "nothing to back up");
}
