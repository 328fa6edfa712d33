//! Explanations in a namespace that is on disk.

use crate::records::read_records;
use crate::store::*;

#[test]
fn a_lock_from_before_a_restart_says_so() {
    let mut store = Store::empty();
    store.queue("q", QueueOptions::new());
    store.send("q", message("a"));
    let (_, before) = store.receive("q");
    store.reopen();
    let (receiver, after) = store.receive("q");
    let refusal = receiver.complete_message(&before).wait().unwrap_err();
    assert_eq!(refusal.kind(), MessageLockLost);
    assert!(refusal.to_string().contains("before this namespace restarted"), "{refusal}");
    receiver.complete_message(&after).done();
}

/// The record that is saved for a copy of a received message, from its id on.
fn saved_head_of_a_copy(log_capacity: usize) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let logged = builder(Tier::Unrestricted).decision_log(log_capacity);
    let store = Store { shop: logged.directory(folder.path()).build().unwrap(), folder };
    store.queue("q", QueueOptions::new());
    store.send("q", Message::new("the body"));
    let (_, received) = store.receive("q");
    store.send("q", received.into_message().with_message_id("the copy"));
    store.close().unwrap();

    let position_of_id = |value: &[u8]| value.windows(8).position(|window| window == b"the copy");
    let mut values = read_records(store.folder.path()).into_values();
    values.find_map(|value| Some(value[position_of_id(&value)?..].to_vec())).unwrap()
}

#[test]
fn the_log_does_not_change_what_is_saved() {
    assert_eq!(saved_head_of_a_copy(100), saved_head_of_a_copy(0));
}
