//! Resubmitted dead letters across a reopening.

use crate::store::*;

#[test]
fn a_resubmitted_message_is_live_and_not_dead_and_keeps_its_number() {
    let mut store = Store::empty();
    store.create_topic("t", TopicOptions::new()).unwrap();
    store.create_subscription("t", "s", SubscriptionOptions::new()).unwrap();
    let path = "t/Subscriptions/s";
    store.send("t", message("a"));
    let (receiver, received) = store.receive(path);
    receiver.settle_message(&received, Settlement::dead_letter().with_reason("Bad")).done();
    assert_eq!(store.resubmit_dead_letters(path, 9).done(), 1);
    store.reopen();
    store.send("t", message("b"));
    store.check_invariants().unwrap();
    let live = store.inspect_messages(path, 0, 9).unwrap();
    assert!(live.iter().map(ReceivedMessage::sequence_number).eq([2, 3]));
    assert_eq!(live[0].dead_letter_reason(), None);
    assert_eq!(store.counts(path).unwrap().dead_letter(), 0);
}
