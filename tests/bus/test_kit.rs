//! A namespace for tests, and messages for testing a handler alone.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::shop::*;

#[test]
fn a_namespace_for_tests_has_a_manual_clock() {
    let shop = Shop(Namespace::for_test());
    assert_eq!(shop.clock().now(), Clock::manual().now());
}

#[test]
fn a_namespace_for_tests_has_a_log() {
    let shop = Shop(Namespace::for_test());
    send(&shop.queue("q", queue()), &["a"]);
    assert_eq!(shop.decisions().len(), 1);
    shop.assert_no_warnings();
}

#[test]
fn a_builder_for_tests_keeps_its_settings() {
    let shop = Namespace::builder("shop").tier(Tier::Premium).for_test().build().unwrap();
    assert_eq!((shop.name(), shop.tier()), ("shop", Tier::Premium));
    shop.assert_no_warnings();
}

#[test]
#[should_panic(expected = "the decision log is off")]
fn asserting_no_warnings_needs_the_log() {
    Shop::new().assert_no_warnings();
}

#[test]
fn asserting_no_warnings_lists_each_on_a_line() {
    let shop = Shop(Namespace::for_test());
    let sender = shop.queue("q", detecting().partitioned());
    for key in ["eu", "us", "line\nbreak"] {
        sender.send_message(keyed("a", key)).now();
    }
    let panic = catch_unwind(AssertUnwindSafe(|| shop.assert_no_warnings())).unwrap_err();
    let text = panic.downcast::<String>().unwrap();
    let lines: Vec<&str> = text.lines().skip(1).collect();
    assert_eq!(lines.len(), 2, "{text}");
    assert!(lines.iter().all(|line| line.contains("IdUnderTwoKeys")), "{text}");
}

#[test]
fn a_made_up_message_looks_like_a_first_delivery() {
    let made_up = ReceivedMessage::for_test(Message::new("body"));
    assert_eq!((made_up.delivery_count(), made_up.sequence_number()), (1, 1));
    assert_eq!(made_up.enqueued_time(), Clock::manual().now());
    assert_ne!(made_up.message_id(), "");
}

#[test]
fn a_made_up_message_has_the_stamps_that_were_set() {
    let time = Clock::manual().now() + secs(5);
    let made_up = ReceivedMessage::for_test(message("a").with_time_to_live(secs(60)))
        .with_delivery_count(3)
        .with_sequence_number(17)
        .with_enqueued_time(time);
    assert_eq!((made_up.delivery_count(), made_up.sequence_number()), (3, 17));
    assert_eq!((made_up.enqueued_time(), made_up.expires_at()), (time, Some(time + secs(60))));
}

#[test]
fn a_made_up_message_cannot_be_settled() {
    let (_shop, _sender, receiver) = Shop::with(queue());
    let made_up = ReceivedMessage::for_test(message("a"));
    receiver.complete_message(&made_up).fails(InvalidOperation, "for a test");
}

#[test]
fn a_renumbered_message_cannot_settle_another() {
    let (_shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["a", "b"]);
    let first = receiver.try_receive_messages(2).now().remove(0);
    receiver.complete_message(&first.with_sequence_number(2)).fails(InvalidOperation, "for a test");
}
