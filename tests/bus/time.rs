use std::time::{Duration, UNIX_EPOCH};

use crate::shop::*;

fn mortal(id: &str, seconds: u64) -> Message {
    message(id).with_time_to_live(secs(seconds))
}

#[test]
fn the_shortest_time_to_live_counts() {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new().default_message_time_to_live(secs(50)));
    let short = shop.subscribe("short", subscription().default_message_time_to_live(secs(20)));
    let long = shop.subscribe("long", subscription());
    sender.send_messages([mortal("a", 99), mortal("b", 10), message("c")]).now();
    assert_eq!(shop.receiver(&long).peek_message().now().unwrap().time_to_live(), Some(secs(99)));
    for (path, expected) in [(short, [20, 10, 20]), (long, [50, 10, 50])] {
        let received = shop.drain(&path);
        assert!(
            received.iter().map(|message| message.time_to_live().unwrap()).eq(expected.map(secs))
        );
        assert_eq!(received[0].expires_at(), Some(shop.later(expected[0])));
    }
}

#[test]
fn an_expired_message_is_dropped_or_dead_lettered() {
    for keeps in [false, true] {
        let (shop, sender, _) = Shop::with(queue().dead_lettering_on_message_expiration(keeps));
        sender.send_messages([mortal("a", 20), mortal("b", 10), message("c")]).now();
        shop.pass(10);
        assert_eq!(ids(&shop.drain("q")), ["a", "c"]);
        let expected: &[&str] = if keeps { &["TTLExpiredException"] } else { &[] };
        assert_eq!(reasons(&shop.dead_letters("q")), expected);
    }
}

#[test]
fn a_locked_or_deferred_message_outlives_its_expiry() {
    let (shop, sender, receiver) = Shop::with(queue().dead_lettering_on_message_expiration(true));
    sender
        .send_messages(["completed", "abandoned", "deferred", "lost"].map(|id| mortal(id, 10)))
        .now();
    let held = receiver.try_receive_messages(4).now();
    receiver.defer_message(&held[2]).now();
    shop.pass(30);
    receiver.complete_message(&held[0]).now();
    receiver.abandon_message(&held[1]).now();
    assert_eq!(ids(&shop.dead_letters("q")), ["abandoned"]);
    shop.pass(30);
    assert_eq!(ids(&shop.dead_letters("q")), ["lost"]);
    receiver.receive_deferred_message(3).fails(MessageNotFound, "Messages not found");
    assert_eq!(ids(&shop.dead_letters("q")), ["deferred"]);
}

/// "q" has "later", which is due in 100 seconds and lives for 50, and then "past", which was due
/// when it was sent. Gives the number that scheduling "later" returned.
fn with_a_scheduled_message() -> (Shop, Sender, i64) {
    let (shop, sender, _) = Shop::with(queue());
    let number = sender.schedule_message(mortal("later", 50), shop.later(100)).now();
    sender.schedule_message(message("past"), UNIX_EPOCH).now();
    (shop, sender, number)
}

#[test]
fn a_scheduled_message_joins_the_tail_when_it_is_due() {
    let (shop, ..) = with_a_scheduled_message();
    let counts = shop.counts("q").unwrap();
    assert_eq!((counts.active(), counts.scheduled(), counts.total()), (1, 1, 2));
    shop.pass(149);
    let received = shop.drain("q");
    assert_eq!(ids(&received), ["past", "later"]);
    assert_eq!((received[1].sequence_number(), received[1].state()), (3, MessageState::Active));
}

#[test]
fn a_scheduled_message_starts_its_life_when_it_is_due() {
    let (shop, ..) = with_a_scheduled_message();
    let due = shop.later(100);
    shop.pass(149);
    let later = &shop.drain("q")[1];
    assert_eq!((later.enqueued_time(), later.expires_at()), (due, Some(due + secs(50))));
}

#[test]
fn a_scheduled_message_cannot_be_cancelled_once_it_is_due() {
    let (shop, sender, number) = with_a_scheduled_message();
    shop.pass(149);
    sender.cancel_scheduled_message(number).fails(MessageNotFound, "Missing sequence numbers");
    shop.drain("q");
    sender.cancel_scheduled_message(number).fails(MessageNotFound, "Missing sequence numbers");
    sender.cancel_scheduled_message(number).fails(MessageNotFound, "Missing sequence numbers");
}

/// Cancels a message a second before it is due, and gives its number.
fn cancelled_at_the_last_moment() -> (Shop, Sender, i64) {
    let (shop, sender, _) = Shop::with(queue().partitioned());
    let number = sender.schedule_message(message("a"), shop.later(10)).now();
    shop.pass(9);
    sender.cancel_scheduled_message(number).now();
    (shop, sender, number)
}

#[test]
fn cancelling_works_to_the_last_moment() {
    let (shop, ..) = cancelled_at_the_last_moment();
    shop.pass(1);
    assert_eq!(shop.counts("q").unwrap().total(), 0);
}

#[test]
fn only_a_known_number_can_be_cancelled() {
    let (_, sender, number) = cancelled_at_the_last_moment();
    for unknown in [number + 1, 0, -1, i64::MAX] {
        sender.cancel_scheduled_message(unknown).fails(MessageNotFound, "Messages not found");
    }
}

#[test]
fn cancelling_can_be_repeated() {
    let (shop, sender, number) = cancelled_at_the_last_moment();
    sender.cancel_scheduled_message(number).now();
    shop.pass(1);
    assert_eq!(shop.counts("q").unwrap().total(), 0);
}

#[test]
fn a_manual_clock_starts_in_2030() {
    let shop = Shop::new();
    assert_eq!(shop.clock().now(), UNIX_EPOCH + secs(1_893_456_000));
}

#[test]
fn the_broker_goes_on_at_the_end_of_time() {
    let (shop, sender, receiver) = Shop::with(detecting());
    sender.send_message(message("a").with_time_to_live(Duration::MAX)).now();
    sender.schedule_message(message("never"), UNIX_EPOCH + secs(1 << 40)).now();
    shop.clock().advance(Duration::MAX);
    shop.clock().advance(Duration::MAX);
    let held = receiver.receive_message_with_max_wait_time(Duration::MAX).now().unwrap();
    receiver.complete_message(&held).now();
    assert_eq!(shop.counts("q").unwrap().scheduled(), 1);
}

#[test]
fn a_system_clock_can_be_advanced_too() {
    let shop = Shop(Namespace::builder("shop").build().unwrap());
    let sender = shop.queue("q", queue());
    let due = shop.later(3600);
    sender.schedule_message(message("a"), due).now();
    shop.pass(7200);
    assert_eq!(shop.drain("q")[0].enqueued_time(), due);
    assert!(shop.clock().now() >= due + secs(3600));
}

#[test]
fn a_queue_is_deleted_after_a_whole_idle_interval() {
    let (shop, sender, receiver) = Shop::with(queue().auto_delete_on_idle(secs(300)));
    let activities: [&dyn Fn(); 4] = [
        &|| send(&sender, &["a"]),
        &|| drop(receiver.peek_message().now()),
        &|| drop(shop.drain("q")),
        &|| shop.change("q", |options| options),
    ];
    for activity in activities {
        shop.pass(299);
        activity();
    }
    let waiting = Task::waiting(receiver.receive_message());
    shop.pass(1000);
    drop(waiting);
    sender.schedule_message(message("a"), shop.later(1000)).now();
    shop.pass(1299);
    shop.get_queue("q").unwrap();
    shop.pass(1);
    shop.get_queue("q").is(MessagingEntityNotFound, "'q'");
}

#[test]
fn arrivals_keep_a_topic_alive_but_not_its_subscription() {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new().auto_delete_on_idle(secs(400)));
    let idle = || subscription().auto_delete_on_idle(secs(300));
    let unread = shop.subscribe("unread", idle());
    let read = shop.subscribe("read", idle());
    shop.pass(200);
    send(&sender, &["a"]);
    for _ in 0..4 {
        shop.drain(&read);
        shop.pass(200);
    }
    shop.counts(&unread).is(MessagingEntityNotFound, "unread");
    assert_eq!(shop.list_subscriptions("t").unwrap().len(), 1);
    shop.pass(200);
    shop.get_topic("t").is(MessagingEntityNotFound, "'t'");
}

#[test]
fn a_forwarding_source_is_never_idle() {
    let shop = Shop::new();
    let idle = || queue().auto_delete_on_idle(secs(300));
    shop.queue("target", idle());
    shop.queue("source", idle().forward_to("target"));
    shop.pass(86_400);
    assert!(shop.get_queue("source").is_ok() && shop.get_queue("target").is_err());
}

#[test]
fn a_jump_to_the_end_of_time_passes_entities_that_are_never_idle() {
    let shop = Shop::new();
    let idle = || queue().auto_delete_on_idle(secs(300));
    shop.queue("end", idle());
    shop.queue("forwarding", idle().forward_to("end"));
    let far = shop.later(400 * 365 * 86_400);
    shop.queue("scheduled", idle()).schedule_message(message("a"), far).now();
    let receiver = shop.receiver("end");
    let _waiting = Task::waiting(receiver.receive_message());
    shop.clock().advance(std::time::Duration::MAX);
    let left = shop.list_queues().unwrap();
    assert!(left.iter().map(QueueDescription::name).eq(["end", "forwarding"]));
}

#[test]
fn expired_messages_do_not_count_against_the_namespace_on_the_system_clock() {
    let limits = Limits::new().max_namespace_size_in_megabytes(1);
    let shop = Namespace::builder("shop").tier(Tier::Unrestricted).limits(limits);
    let shop = Shop(shop.build().unwrap());
    let brief = megabyte("a").with_time_to_live(std::time::Duration::from_nanos(1));
    let full = shop.queue("full", queue());
    let other = shop.queue("other", queue());
    full.send_message(brief).now();
    let sent = shop.clock().now();
    while shop.clock().now() == sent {}
    other.send_message(message("b")).now();
}

#[test]
fn a_manual_clock_starts_where_it_is_told_to() {
    let start = std::time::UNIX_EPOCH + secs(1_000_000_000);
    assert_eq!(hearthbus::Clock::manual_at(start).unwrap().now(), start);
}

#[test]
fn a_manual_clock_cannot_start_outside_its_range() {
    let epoch = std::time::UNIX_EPOCH;
    for start in [epoch - secs(1), epoch + secs(16_725_225_600)] {
        hearthbus::Clock::manual_at(start).is(ErrorKind::Argument, "1970 to the end of 2499");
    }
}

#[test]
fn a_sleep_is_counted_from_its_call() {
    let clock = hearthbus::Clock::manual();
    let sleep = clock.sleep(secs(10));
    clock.advance(secs(9));
    let task = Task::waiting(sleep);
    clock.advance(secs(1));
    task.finish();
}

#[test]
fn an_endless_sleep_outlasts_the_clock() {
    let clock = hearthbus::Clock::manual();
    let mut task = Task::waiting(clock.sleep(std::time::Duration::MAX));
    clock.advance(std::time::Duration::MAX);
    assert!(task.poll().is_none());
}
