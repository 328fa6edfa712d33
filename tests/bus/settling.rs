use crate::shop::*;

const LOST: &str = "The lock supplied is invalid. Either the lock expired, or the message has already been removed from the queue";

#[test]
fn a_lock_hides_a_message_until_it_ends() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["a"]);
    let first = receiver.receive_message().now();
    assert_eq!(first.locked_until(), Some(shop.later(60)));
    drop(receiver);
    let other = shop.receiver("q");
    shop.pass(59);
    assert!(other.try_receive_message().now().is_none());
    shop.pass(1);
    other.complete_message(&first).fails(MessageLockLost, LOST);
    let second = other.receive_message().now();
    assert_eq!((first.delivery_count(), second.delivery_count()), (1, 2));
    assert_ne!(first.lock_token(), second.lock_token());
    other.renew_message_lock(&first).fails(MessageLockLost, LOST);
    other.complete_message(&second).now();
    other.complete_message(&second).fails(MessageLockLost, LOST);
    assert_eq!(shop.counts("q").unwrap().total(), 0);
}

#[test]
fn a_renewed_lock_outlasts_later_ones() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["renewed", "left"]);
    let held = receiver.try_receive_messages(2).now();
    shop.pass(40);
    assert_eq!(receiver.renew_message_lock(&held[0]).now(), shop.later(60));
    shop.pass(59);
    assert_eq!(ids(&shop.drain("q")), ["left"]);
    receiver.complete_message(&held[0]).now();
}

#[test]
fn a_shorter_lock_duration_applies_to_later_locks() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["long", "short"]);
    receiver.receive_message().now();
    shop.change("q", |options| options.lock_duration(secs(5)));
    receiver.receive_message().now();
    shop.pass(5);
    assert_eq!(ids(&shop.drain("q")), ["short"]);
}

#[test]
fn a_freed_message_takes_its_old_place() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["a", "b", "c", "d"]);
    let held = receiver.try_receive_messages(3).now();
    receiver.abandon_message(&held[2]).now();
    receiver.settle_message(&held[0], Settlement::abandon().with_property("tries", 1)).now();
    let remaining = shop.drain("q");
    assert_eq!(
        (ids(&remaining), remaining[0].property("tries")),
        (vec!["a", "c", "d"], Some(&1.into()))
    );
}

#[test]
fn only_a_lock_of_this_entity_can_be_settled() {
    let (shop, sender, receiver) = Shop::with(queue());
    let (twin, twin_sender, twin_receiver) = Shop::with(queue());
    send(&sender, &["a", "b"]);
    send(&twin_sender, &["a"]);
    let held = receiver.receive_message().now();
    let foreign = twin_receiver.receive_message().now();
    assert_eq!(held.lock_token(), foreign.lock_token());
    receiver.complete_message(&foreign).fails(MessageLockLost, "another entity");
    shop.receiver("q/$DeadLetterQueue")
        .complete_message(&held)
        .fails(MessageLockLost, "another entity");
    receiver
        .complete_message(&receiver.peek_message().now().unwrap())
        .fails(InvalidOperation, "peeked");
    receiver.complete_message(&shop.drain("q")[0]).fails(InvalidOperation, "PeekLock");
    shop.receiver("q").complete_message(&held).now();
    assert_eq!(twin.active("q"), 1);
}

#[test]
fn completing_a_batch_settles_every_valid_lock() {
    let (shop, sender, receiver) = Shop::with(queue().partitioned());
    send(&sender, &["a"; 40]);
    let mut held = receiver.try_receive_messages(40).now();
    receiver.abandon_message(&held[7]).now();
    held.push(receiver.peek_message().now().unwrap());
    let error = receiver.complete_messages(&held).try_now().unwrap_err();
    let failures: Vec<_> = error.failures().iter().map(|(at, error)| (*at, error.kind())).collect();
    assert_eq!(failures, [(7, MessageLockLost), (40, InvalidOperation)]);
    assert_eq!((error.kind(), error.entity(), shop.active("q")), (MessageLockLost, Some("q"), 1));
}

#[test]
fn every_return_of_a_message_uses_up_a_delivery() {
    let (shop, sender, receiver) = Shop::with(queue().max_delivery_count(3));
    send(&sender, &["a"]);
    receiver.abandon_message(&receiver.receive_message().now()).now();
    assert_eq!(receiver.peek_message().now().unwrap().delivery_count(), 1);
    let enqueued = receiver.receive_message().now().enqueued_time();
    shop.pass(60);
    receiver.defer_message(&receiver.receive_message().now()).now();
    let dead = shop.receiver("q/$DeadLetterQueue").peek_message().now().unwrap();
    assert_eq!(
        (dead.delivery_count(), dead.sequence_number(), dead.enqueued_time()),
        (3, 1, enqueued)
    );
    assert_eq!(dead.dead_letter_reason(), Some("MaxDeliveryCountExceeded"));
    assert_eq!(
        dead.dead_letter_error_description(),
        Some("Message could not be consumed after 3 delivery attempts.")
    );
}

#[test]
fn a_dead_letter_queue_keeps_its_messages_whatever_happens() {
    let (shop, sender, receiver) =
        Shop::with(queue().max_delivery_count(1).default_message_time_to_live(secs(5)));
    shop.create_sender("q/$DeadLetterQueue").is(InvalidOperation, "cannot be sent to");
    send(&sender, &["a", "b"]);
    let held = receiver.try_receive_messages(2).now();
    receiver.dead_letter_message(&held[1]).now();
    let because = |reason: &str| Settlement::dead_letter().with_reason(reason);
    receiver.settle_message(&held[0], because(&"x".repeat(4097))).fails(Argument, "4096");
    receiver.settle_message(&held[0], because("Bad")).now();
    let dead = shop.receiver("q/$DeadLetterQueue");
    for _ in 0..3 {
        shop.pass(86_400);
        let both = dead.try_receive_messages(9).now();
        assert!(
            both.iter()
                .map(|letter| (letter.dead_letter_reason(), letter.delivery_count()))
                .eq([(Some("Bad"), 1), (None, 1)])
        );
        assert_eq!(both[0].dead_letter_error_description(), None);
        dead.dead_letter_message(&both[0]).fails(InvalidOperation, "cannot be dead-lettered");
    }
    shop.pass(60);
    dead.defer_message(&dead.receive_message().now()).now();
    assert_eq!(dead.receive_deferred_message(1).now().message_id(), "a");
}

#[test]
fn a_settlement_cannot_grow_a_message_past_its_limits() {
    let (_, sender, receiver) = Shop::with(queue());
    send(&sender, &["a"]);
    let held = receiver.receive_message().now();
    let huge = Settlement::abandon().with_property("trace", "x".repeat(40_000));
    receiver.settle_message(&held, huge).fails(MessageSizeExceeded, "'trace'");
    receiver
        .settle_message(&held, Settlement::complete().with_reason("x"))
        .fails(Argument, "completing");
    receiver.complete_message(&held).now();
}

#[test]
fn a_deferred_message_is_received_only_by_number() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["a", "b"]);
    receiver.defer_message(&receiver.receive_message().now()).now();
    receiver.receive_deferred_messages(&[1, 2]).fails(MessageNotFound, "not deferred messages");
    receiver.receive_deferred_messages(&[1, -9]).fails(MessageNotFound, "Messages not found");
    let held = receiver.receive_deferred_message(1).now();
    assert_eq!((held.state(), held.delivery_count()), (MessageState::Deferred, 2));
    receiver.receive_deferred_message(1).fails(MessageNotFound, "already locked or does not exist");
    receiver.renew_message_lock(&held).now();
    receiver.abandon_message(&held).now();
    receiver.receive_deferred_message(1).now();
    shop.pass(60);
    assert_eq!((shop.active("q"), ids(&shop.drain("q"))), (2, vec!["b"]));
    let deleting = shop.create_receiver_with_mode("q", ReceiveMode::ReceiveAndDelete).unwrap();
    assert_eq!((deleting.receive_deferred_messages(&[1, 1]).now().len(), shop.active("q")), (1, 0));
}

#[test]
fn peek_shows_every_state_from_a_cursor_for_each_receiver() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["deferred", "locked"]);
    sender.schedule_message(message("scheduled"), shop.later(9)).now();
    send(&sender, &["a"; 300]);
    receiver.defer_message(&receiver.try_receive_messages(2).now()[0]).now();
    let states: Vec<_> =
        receiver.peek_messages(3).now().iter().map(ReceivedMessage::state).collect();
    assert_eq!(states, [MessageState::Deferred, MessageState::Active, MessageState::Scheduled]);
    assert_eq!(receiver.peek_messages(1000).now().len(), 250);
    assert_eq!(ids(&receiver.peek_messages_from(2, 1).now()), ["locked"]);
    assert_eq!(ids(&receiver.peek_messages(1).now()), ["scheduled"]);
    assert_eq!(ids(&shop.receiver("q").peek_messages(1).now()), ["deferred"]);
    receiver.peek_messages(0).fails(Argument, "at least one");
    receiver.try_receive_messages(0).fails(Argument, "at least one");
}

#[test]
fn batch_delete_takes_only_waiting_messages_from_before_the_cutoff() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["deferred", "locked"]);
    receiver.defer_message(&receiver.try_receive_messages(2).now()[0]).now();
    sender.schedule_message(message("scheduled"), shop.later(99)).now();
    send(&sender, &["old"; 1200]);
    shop.pass(1);
    send(&sender, &["new"]);
    receiver.delete_messages(501, None).fails(Argument, "1 to 500");
    assert_eq!(receiver.delete_messages(100, None).now(), 100);
    assert_eq!(receiver.purge_messages(Some(shop.later(0))).now(), 1100);
    assert_eq!(receiver.purge_messages(None).now(), 1);
    assert_eq!(ids(&receiver.peek_messages(9).now()), ["deferred", "locked", "scheduled"]);
}

#[test]
fn a_dead_letter_carries_the_description_that_it_was_given() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["a"]);
    let settlement = Settlement::dead_letter().with_description("no such lamp");
    receiver.settle_message(&receiver.receive_message().now(), settlement).now();
    let dead = shop.receiver("q/$DeadLetterQueue").receive_message().now();
    assert_eq!(dead.dead_letter_error_description(), Some("no such lamp"));
}

#[test]
fn successive_lock_tokens_of_a_message_look_unrelated() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["a"]);
    let mut tokens = Vec::new();
    for _ in 0..8 {
        tokens.push(receiver.receive_message().now().lock_token().unwrap().as_u128());
        shop.pass(60);
    }
    for pair in tokens.windows(2) {
        let difference = (pair[0] ^ pair[1]).to_be_bytes();
        assert!(difference.iter().filter(|byte| **byte != 0).count() >= 12, "{pair:x?}");
    }
}

#[test]
fn a_dead_letter_is_sent_again_without_its_cause() {
    let (shop, sender, receiver) = Shop::with(queue());
    sender.send_message(message("a").with_property("kept", 1)).now();
    let cause = Settlement::dead_letter().with_reason("why").with_description("how");
    receiver.settle_message(&receiver.receive_message().now(), cause).now();
    let dead_letter = shop.dead_letters("q").pop().unwrap();
    sender.send_message(dead_letter.into_message()).now();
    let resent = receiver.receive_message().now();
    assert_eq!(resent.properties().map(|(name, _)| name).collect::<Vec<_>>(), ["kept"]);
}
