//! The warnings of a resend that is dropped, and of a schedule that is long past.

use hearthbus::DecisionKind::{ResendDropped, ScheduleLongPast};

use crate::shop::*;

const DAY: u64 = 24 * 3600;

/// The message "a" has been sent to a queue with detection, and is locked.
fn with_locked_message() -> (Shop, Sender, Receiver, ReceivedMessage) {
    let shop = Shop(Namespace::for_test());
    let sender = shop.queue("q", detecting());
    send(&sender, &["a"]);
    let receiver = shop.receiver("q");
    let received = receiver.receive_message().now();
    (shop, sender, receiver, received)
}

fn warned(shop: &Shop) -> Vec<DecisionKind> {
    shop.warnings().iter().map(Decision::kind).collect()
}

#[test]
fn a_clone_of_a_received_message_warns_with_the_cure() {
    let (shop, sender, _receiver, received) = with_locked_message();
    assert!(is_dropped(&sender, Message::clone(&received)));
    assert_eq!(warned(&shop), [ResendDropped]);
    assert!(shop.warnings()[0].detail().contains("resubmit_dead_letters"));
}

#[test]
fn a_completed_message_that_is_sent_again_warns() {
    let (shop, sender, receiver, received) = with_locked_message();
    receiver.complete_message(&received).now();
    assert!(is_dropped(&sender, received.into_message()));
    assert_eq!(warned(&shop), [ResendDropped]);
}

#[test]
fn a_forwarded_message_that_is_sent_to_its_topic_again_warns() {
    let shop = Shop(Namespace::for_test());
    shop.queue("q", queue());
    let sender = shop.topic(TopicOptions::new().duplicate_detection(secs(600)));
    shop.subscribe("s", subscription().forward_to("q"));
    send(&sender, &["a"]);
    assert!(is_dropped(&sender, shop.drain("q").remove(0).into_message()));
    assert_eq!(warned(&shop), [ResendDropped]);
}

#[test]
fn a_subscriptions_dead_letter_that_is_rebuilt_warns() {
    let shop = Shop(Namespace::for_test());
    let sender = shop.topic(TopicOptions::new().duplicate_detection(secs(600)));
    let path = shop.subscribe("s", subscription());
    send(&sender, &["a"]);
    let receiver = shop.receiver(&path);
    receiver.dead_letter_message(&receiver.receive_message().now()).now();
    shop.dead_letters(&path);
    assert!(is_dropped(&sender, message("a")));
    assert_eq!(warned(&shop), [ResendDropped]);
}

#[test]
fn a_message_that_is_rebuilt_for_later_warns() {
    let (shop, sender, _receiver, _received) = with_locked_message();
    sender.schedule_message(message("a"), shop.later(30)).now();
    assert_eq!(warned(&shop), [ResendDropped]);
}

#[test]
fn a_producers_retry_does_not_warn_though_the_first_try_was_received() {
    let (shop, sender, receiver, received) = with_locked_message();
    assert!(is_dropped(&sender, message("a")));
    receiver.complete_message(&received).now();
    assert!(is_dropped(&sender, message("a")));
    shop.assert_no_warnings();
}

#[test]
fn the_retry_of_a_resend_under_a_new_id_does_not_warn() {
    let (shop, sender, _receiver, received) = with_locked_message();
    let copy = received.into_message().with_message_id("a-2");
    assert!(!is_dropped(&sender, copy.clone()));
    assert!(is_dropped(&sender, copy));
    shop.assert_no_warnings();
}

#[test]
fn passing_a_redelivered_message_on_again_does_not_warn() {
    let (shop, _sender, receiver, first) = with_locked_message();
    let onward = shop.queue("onward", detecting());
    assert!(!is_dropped(&onward, Message::clone(&first)));
    receiver.abandon_message(&first).now();
    assert!(is_dropped(&onward, receiver.receive_message().now().into_message()));
    shop.assert_no_warnings();
}

#[test]
fn a_received_message_equals_the_one_that_was_sent() {
    let (_shop, _sender, _receiver, received) = with_locked_message();
    assert_eq!(received.size(), message("a").size());
    assert_eq!(format!("{:?}", *received), format!("{:?}", message("a")));
    assert_eq!(received.into_message(), message("a"));
}

#[test]
fn a_schedule_that_is_long_past_on_a_manual_clock_warns_with_the_cure() {
    let shop = Shop(Namespace::for_test());
    let long_ago = shop.clock().now() - secs(DAY + 1);
    shop.queue("q", queue()).schedule_message(message("a"), long_ago).now();
    assert_eq!(warned(&shop), [ScheduleLongPast]);
    assert!(shop.warnings()[0].detail().contains("clock().now()"));
}

#[test]
fn a_schedule_that_has_just_passed_does_not_warn() {
    let shop = Shop(Namespace::for_test());
    shop.queue("q", queue()).schedule_message(message("a"), shop.clock().now() - secs(DAY)).now();
    shop.assert_no_warnings();
}

#[test]
fn a_past_schedule_on_the_system_clock_does_not_warn() {
    let shop = Shop(Namespace::builder("shop").decision_log(10).build().unwrap());
    let long_ago = shop.clock().now() - secs(10 * DAY);
    shop.queue("q", queue()).schedule_message(message("a"), long_ago).now();
    shop.assert_no_warnings();
}

#[test]
fn the_old_schedule_of_a_received_message_does_not_warn() {
    let shop = Shop(Namespace::for_test());
    let sender = shop.queue("q", queue());
    sender.schedule_message(message("a"), shop.later(1)).now();
    shop.pass(10 * DAY);
    sender.send_message(shop.drain("q").remove(0).into_message()).now();
    shop.assert_no_warnings();
}

#[test]
fn a_received_message_that_is_scheduled_anew_for_long_ago_warns() {
    let (shop, sender, _receiver, received) = with_locked_message();
    let copy = received.into_message().with_message_id("a-2");
    sender.schedule_message(copy, shop.clock().now() - secs(10 * DAY)).now();
    assert_eq!(warned(&shop), [ScheduleLongPast]);
}
