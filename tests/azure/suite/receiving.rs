//! Receives, settlements, locks and peeks.

use hearthbus::*;

use crate::site::*;
use crate::support::{Refusal, secs};

crate::both_ways!(ServiceBus:
    a_completed_message_is_gone,
    abandoning_counts_up_to_the_dead_letter_queue,
    any_receiver_can_dead_letter_with_a_reason,
    a_settlement_may_set_the_largest_properties,
    a_deferred_message_is_received_by_its_number,
    renewing_moves_the_end_of_a_lock,
    a_settlement_after_the_lock_is_an_error,
    completing_many_lists_those_that_failed,
    only_a_locked_message_can_be_settled,
    peeking_goes_on_after_the_last,
    a_receive_takes_no_more_than_it_was_asked_for,
    a_receiver_must_suit_its_entity,
);

fn a_completed_message_is_gone(site: &Site) {
    site.send("plain", Message::new("a"));
    let receiver = site.receiver("plain");
    let message = next(&receiver);
    assert!(message.lock_token().is_some() && message.locked_until().is_some());
    receiver.complete_message(&message).wait().unwrap();
    receiver.complete_message(&message).wait().is(ErrorKind::MessageLockLost, "on 'plain'");
    assert!(receiver.peek_message().wait().unwrap().is_none());
}

fn abandoning_counts_up_to_the_dead_letter_queue(site: &Site) {
    site.send("plain", Message::new("a"));
    let receiver = site.receiver("plain");
    for count in 1..=3 {
        let message = next(&receiver);
        assert_eq!(message.delivery_count(), count);
        assert_eq!(
            message.property("tries").and_then(PropertyValue::as_i64),
            (count > 1).then(|| i64::from(count) - 1)
        );
        receiver
            .settle_message(&message, Settlement::abandon().with_property("tries", count))
            .wait()
            .unwrap();
    }
    let dead = next(&site.deleter("plain/$DeadLetterQueue"));
    assert_eq!(dead.dead_letter_reason(), Some("MaxDeliveryCountExceeded"));
}

fn any_receiver_can_dead_letter_with_a_reason(site: &Site) {
    let receiver = site.receiver("plain");
    let settlement = Settlement::dead_letter()
        .with_reason("Bad")
        .with_description("worse")
        .with_property("by", 7);
    for settler in [receiver.clone(), site.receiver("plain")] {
        site.send("plain", Message::new("a"));
        settler.settle_message(&next(&receiver), settlement.clone()).wait().unwrap();
        let dead = next(&site.deleter("plain/$DeadLetterQueue"));
        assert_eq!(
            (dead.dead_letter_reason(), dead.dead_letter_error_description()),
            (Some("Bad"), Some("worse"))
        );
        assert_eq!(dead.into_message().properties().collect::<Vec<_>>(), [("by", &7.into())]);
    }
}

fn a_settlement_may_set_the_largest_properties(site: &Site) {
    site.send("plain", Message::new("a").with_message_id("a"));
    let receiver = site.receiver("plain");
    let long = "x".repeat(32_760);
    let settlement =
        Settlement::abandon().with_property("a", long.as_str()).with_property("b", long.as_str());
    receiver.settle_message(&next(&receiver), settlement).wait().unwrap();
    assert_eq!(next(&site.deleter("plain")).property("b"), Some(&long.as_str().into()));
}

fn a_deferred_message_is_received_by_its_number(site: &Site) {
    site.sender("plain").send_messages(["a", "b"].map(Message::new)).wait().unwrap();
    let receiver = site.receiver("plain");
    let mut numbers = Vec::new();
    for message in take(&receiver, 2) {
        receiver.defer_message(&message).wait().unwrap();
        numbers.push(message.sequence_number());
    }
    is_empty(&receiver);
    let deferred = receiver.receive_deferred_message(numbers[0]).wait().unwrap();
    assert_eq!((text(&deferred).as_str(), deferred.state()), ("a", MessageState::Deferred));
    receiver.renew_message_lock(&deferred).wait().unwrap();
    receiver.complete_message(&deferred).wait().unwrap();
    let deleted = site.deleter("plain").receive_deferred_messages(&numbers[1..]).wait().unwrap();
    assert_eq!((text(&deleted[0]).as_str(), deleted[0].lock_token()), ("b", None));
    receiver
        .receive_deferred_messages(&numbers)
        .wait()
        .is(ErrorKind::MessageNotFound, "on 'plain'");
}

fn renewing_moves_the_end_of_a_lock(site: &Site) {
    site.send("plain", Message::new("a"));
    let receiver = site.receiver("plain");
    let message = next(&receiver);
    std::thread::sleep(millis(20));
    assert!(
        receiver.renew_message_lock(&message).wait().unwrap() > message.locked_until().unwrap()
    );
    receiver.complete_message(&message).wait().unwrap();
    receiver.renew_message_lock(&message).wait().is(ErrorKind::MessageLockLost, "on 'plain'");
}

fn a_settlement_after_the_lock_is_an_error(site: &Site) {
    site.send("brief", Message::new("a"));
    let receiver = site.receiver("brief");
    let late = next(&receiver);
    assert_eq!(next(&site.deleter("brief")).delivery_count(), 2);
    receiver.complete_message(&late).wait().is(ErrorKind::MessageLockLost, "on 'brief'");
}

fn completing_many_lists_those_that_failed(site: &Site) {
    site.sender("plain").send_messages(["a", "b", "c"].map(Message::new)).wait().unwrap();
    let receiver = site.receiver("plain");
    let messages = take(&receiver, 3);
    receiver.complete_message(&messages[1]).wait().unwrap();
    let error = receiver.complete_messages(&messages).wait().unwrap_err();
    assert_eq!(error.failures().iter().map(|(position, _)| *position).collect::<Vec<_>>(), [1]);
    assert!(receiver.peek_message().wait().unwrap().is_none());
}

fn only_a_locked_message_can_be_settled(site: &Site) {
    site.send("plain", Message::new("a"));
    let receiver = site.deleter("plain");
    let peeked = receiver.peek_message().wait().unwrap().unwrap();
    receiver.complete_message(&peeked).wait().is(ErrorKind::InvalidOperation, "peeked");
    receiver.complete_message(&next(&receiver)).wait().is(ErrorKind::InvalidOperation, "removed");
}

fn peeking_goes_on_after_the_last(site: &Site) {
    site.sender("plain").send_messages(["a", "b", "c"].map(Message::new)).wait().unwrap();
    let receiver = site.deleter("plain");
    let first = receiver.peek_messages(2).wait().unwrap();
    assert_eq!((texts(&first), first[0].delivery_count()), (vec!["a".into(), "b".into()], 0));
    assert_eq!(texts(&receiver.peek_messages(2).wait().unwrap()), ["c"]);
    receiver.peek_messages(0).wait().is(ErrorKind::Argument, "at least one");
    assert_eq!(receiver.delete_messages(1, None).wait().unwrap(), 1);
    assert_eq!(
        receiver.purge_messages(Some(site.client.clock().now() + secs(60))).wait().unwrap(),
        2
    );
}

fn a_receive_takes_no_more_than_it_was_asked_for(site: &Site) {
    site.sender("plain").send_messages(["a", "b", "c"].map(Message::new)).wait().unwrap();
    let receiver = site.receiver("plain");
    let first = next(&receiver);
    assert_eq!(texts(&take(&site.deleter("plain"), 2)), ["b", "c"]);
    receiver.complete_message(&first).wait().unwrap();
    receiver.receive_messages(0).wait().is(ErrorKind::Argument, "at least one");
    assert!(receiver.receive_message_with_max_wait_time(millis(50)).wait().unwrap().is_none());
}

fn a_receiver_must_suit_its_entity(site: &Site) {
    site.client
        .create_receiver("sessions")
        .wait()
        .is(ErrorKind::InvalidOperation, "requires sessions");
}
