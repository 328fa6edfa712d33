//! Explanations in a namespace that is on disk.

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
