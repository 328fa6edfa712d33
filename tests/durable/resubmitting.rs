//! Resubmitted dead letters across a reopening.

use crate::store::*;

const PATH: &str = "t/Subscriptions/s";

/// "a" was resubmitted before the reopening, and "b" was sent after it.
fn reopened_after_resubmitting() -> Store {
    let mut store = Store::empty();
    store.create_topic("t", TopicOptions::new()).unwrap();
    store.create_subscription("t", "s", SubscriptionOptions::new()).unwrap();
    store.send("t", message("a"));
    let (receiver, received) = store.receive(PATH);
    receiver.settle_message(&received, Settlement::dead_letter().with_reason("Bad")).done();
    assert_eq!(store.resubmit_dead_letters(PATH, 9).done(), 1);
    store.reopen();
    store.send("t", message("b"));
    store.check_invariants().unwrap();
    store
}

#[test]
fn a_resubmitted_message_keeps_its_number() {
    let store = reopened_after_resubmitting();
    let live = store.inspect_messages(PATH, 0, 9).unwrap();
    assert!(live.iter().map(ReceivedMessage::sequence_number).eq([2, 3]));
}

#[test]
fn a_resubmitted_message_has_no_cause() {
    let store = reopened_after_resubmitting();
    let live = store.inspect_messages(PATH, 0, 9).unwrap();
    assert_eq!(live[0].dead_letter_reason(), None);
}

#[test]
fn a_resubmitted_message_is_no_longer_dead() {
    let store = reopened_after_resubmitting();
    assert_eq!(store.counts(PATH).unwrap().dead_letter(), 0);
}
