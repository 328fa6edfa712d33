//! Gauges and running totals, and waiting for them.

use crate::shop::*;

fn metrics(shop: &Shop, path: &str) -> Metrics {
    shop.check_invariants().unwrap();
    shop.metrics(path).unwrap()
}

fn age(shop: &Shop) -> Option<u64> {
    metrics(shop, "q").oldest_message_age().map(|age| age.as_secs())
}

#[test]
fn a_message_counts_as_locked_or_deferred_but_not_both() {
    let (shop, sender, receiver) = Shop::with(queue());
    let gauges = || (metrics(&shop, "q").locked(), metrics(&shop, "q").deferred());
    send(&sender, &["a", "b"]);
    let received = receiver.receive_message().now();
    assert_eq!(gauges(), (1, 0));
    receiver.defer_message(&received).now();
    assert_eq!(gauges(), (0, 1));
    let received = receiver.receive_deferred_message(1).now();
    receiver.renew_message_lock(&received).now();
    assert_eq!(gauges(), (1, 0));
    receiver.complete_message(&received).now();
    assert_eq!(gauges(), (0, 0));
}

#[test]
fn the_age_is_that_of_the_oldest_active_message() {
    let (shop, sender, receiver) = Shop::with(queue());
    sender.schedule_message(message("later"), shop.later(1000)).now();
    shop.pass(1);
    assert_eq!(age(&shop), None);
    for id in ["a", "b"] {
        send(&sender, &[id]);
        shop.pass(10);
    }
    let first = receiver.receive_message().now();
    assert_eq!(age(&shop), Some(20));
    receiver.complete_message(&first).now();
    assert_eq!(age(&shop), Some(10));
}

#[test]
fn a_message_has_an_age_again_once_it_is_not_to_be_forwarded() {
    let (shop, sender, receiver) = Shop::with(queue());
    shop.queue("down", queue());
    shop.set_partition_available("down", 0, false).unwrap();
    send(&sender, &["outgoing"]);
    shop.pass(10);
    send(&sender, &["locked"]);
    let received = receiver.try_receive_messages(2).now();
    receiver.abandon_message(&received[0]).now();
    shop.change("q", |options| options.forward_to("down"));
    assert_eq!(age(&shop), Some(0));
    shop.update_queue("q", queue()).unwrap();
    assert_eq!(age(&shop), Some(10));
}

#[test]
fn totals_count_sends_by_their_outcome() {
    let (shop, sender, _) = Shop::with(detecting());
    send(&sender, &["a", "a", "b"]);
    sender.schedule_message(message("c"), shop.later(1)).now();
    shop.pass(1);
    let found = metrics(&shop, "q");
    assert_eq!((found.accepted(), found.duplicates_dropped()), (3, 1));
}

#[test]
fn totals_count_how_each_delivery_ended() {
    let (shop, sender, receiver) = Shop::with(queue().lock_duration(secs(30)));
    send(&sender, &["a"; 10]);
    let received = receiver.try_receive_messages(10).now();
    receiver.complete_message(&received[0]).now();
    received[1..3].iter().for_each(|message| receiver.abandon_message(message).now());
    received[3..6].iter().for_each(|message| receiver.dead_letter_message(message).now());
    shop.pass(30);
    let found = metrics(&shop, "q");
    let ends = [found.completed(), found.abandoned(), found.dead_lettered(), found.locks_lost()];
    assert_eq!((found.delivered(), ends), (10, [1, 2, 3, 4]));
}

#[test]
fn an_expired_dead_letter_counts_as_both() {
    let (shop, sender, _) = Shop::with(queue().dead_lettering_on_message_expiration(true));
    sender.send_message(message("a").with_time_to_live(secs(1))).now();
    shop.pass(1);
    let found = metrics(&shop, "q");
    assert_eq!((found.expired(), found.dead_lettered()), (1, 1));
}

#[test]
fn working_on_dead_letters_adds_to_no_total() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["a"]);
    receiver.dead_letter_message(&receiver.receive_message().now()).now();
    let dead = shop.receiver("q/$DeadLetterQueue");
    dead.complete_message(&dead.receive_message().now()).now();
    let found = metrics(&shop, "q");
    assert_eq!((found.delivered(), found.completed()), (1, 0));
}

#[test]
fn a_resubmitted_message_is_accepted_again() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["a"]);
    receiver.dead_letter_message(&receiver.receive_message().now()).now();
    shop.resubmit_dead_letters("q", 1).now();
    assert_eq!(metrics(&shop, "q").accepted(), 2);
}

#[test]
fn a_subscription_counts_only_its_own_copies() {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new());
    send(&sender, &["before"]);
    let path = shop.subscribe("s", subscription());
    send(&sender, &["after"]);
    assert_eq!((metrics(&shop, "t").accepted(), metrics(&shop, &path).accepted()), (2, 1));
}

#[test]
fn partitions_show_a_hot_key() {
    let (shop, sender, _) = Shop::with(queue().partitioned());
    sender.send_message(keyed("a", &key_in(5, 0))).now();
    shop.pass(7);
    sender.send_messages(["b", "c"].map(|id| keyed(id, &key_in(3, 0)))).now();
    let found = metrics(&shop, "q");
    let accepted: Vec<u64> = found.partitions().iter().map(Metrics::accepted).collect();
    assert_eq!(accepted, [0, 0, 0, 2, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
    assert_eq!((found.accepted(), found.oldest_message_age()), (3, Some(secs(7))));
    assert_eq!(found.counts(), shop.counts("q").unwrap());
}

#[test]
fn a_wait_ends_when_its_condition_holds() {
    let (shop, sender, _) = Shop::with(queue().partitioned());
    let mut waiting = Task::waiting(shop.wait_until("q", |metrics| metrics.accepted() >= 2));
    send(&sender, &["a"]);
    assert!(waiting.is_woken() && waiting.poll().is_none());
    send(&sender, &["b"]);
    assert_eq!(waiting.finish().unwrap().counts().active(), 2);
}

#[test]
fn a_deadline_ends_a_wait() {
    let (shop, sender, _) = Shop::with(queue());
    sender.send_message(message("a").with_time_to_live(secs(5))).now();
    let waiting = Task::waiting(shop.wait_until("q", |metrics| metrics.expired() == 1));
    shop.pass(5);
    waiting.finish().unwrap();
}

#[test]
fn a_deadline_ends_a_wait_on_the_system_clock() {
    let shop = Shop(Namespace::builder("shop").build().unwrap());
    let brief = message("a").with_time_to_live(std::time::Duration::from_millis(20));
    shop.queue("q", queue()).send_message(brief).now();
    shop.wait_until("q", |metrics| metrics.expired() == 1).wait().unwrap();
}

#[test]
fn what_changes_nothing_wakes_no_wait() {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new());
    let [watched, other] = ["watched", "other"].map(|name| shop.subscribe(name, subscription()));
    send(&sender, &["a"]);
    let first = Task::waiting(shop.wait_until(&watched, |_| false));
    let _second = Task::waiting(shop.wait_until(&watched, |_| false));
    shop.metrics(&watched).unwrap();
    shop.receiver(&watched).peek_message().now();
    shop.drain(&other);
    assert!(!first.is_woken());
}

#[test]
fn a_wait_fails_when_its_entity_is_deleted() {
    let shop = Shop::new();
    shop.topic(TopicOptions::new());
    let path = shop.subscribe("s", subscription());
    let on_subscription = Task::waiting(shop.wait_until(&path, |_| false));
    shop.delete_subscription("t", "s").unwrap();
    on_subscription.finish().is(MessagingEntityNotFound, &path);
    let on_topic = Task::waiting(shop.wait_until("t", |_| false));
    shop.delete_topic("t").unwrap();
    on_topic.finish().is(MessagingEntityNotFound, "t");
}

#[test]
fn a_wait_misses_no_change_from_another_thread() {
    let (shop, sender, receiver) = Shop::with(queue().partitioned());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..300 {
                receiver.complete_message(&receiver.receive_message().wait().unwrap()).now();
            }
        });
        for sent in 1..=300 {
            send(&sender, &["a"]);
            shop.wait_until("q", |metrics| metrics.completed() >= sent).wait().unwrap();
        }
    });
}
