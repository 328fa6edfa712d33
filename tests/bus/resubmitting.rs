//! Returning dead letters to their queue or subscription.

use crate::shop::*;

const DEAD: &str = "q/$DeadLetterQueue";

/// Dead-letters all that is available at a path.
fn kill(shop: &Shop, path: &str) {
    let receiver = shop.receiver(path);
    for received in receiver.try_receive_messages(usize::MAX).now() {
        let settlement = Settlement::dead_letter().with_reason("Bad").with_description("Very");
        receiver.settle_message(&received, settlement).now();
    }
}

fn with_dead_letters(options: QueueOptions, ids: &[&str]) -> Shop {
    let (shop, sender, _) = Shop::with(options);
    send(&sender, ids);
    kill(&shop, "q");
    shop
}

fn resubmit_all(shop: &Shop, path: &str) -> usize {
    let count = shop.resubmit_dead_letters(path, usize::MAX).now();
    shop.check_invariants().unwrap();
    count
}

#[test]
fn a_dead_letter_joins_the_tail_under_a_new_number() {
    let shop = with_dead_letters(queue(), &["dead"]);
    send(&shop.create_sender("q").unwrap(), &["live"]);
    assert_eq!(resubmit_all(&shop, DEAD), 1);
    let received = shop.drain("q");
    assert_eq!(ids(&received), ["live", "dead"]);
    assert_eq!((received[1].sequence_number(), received[1].enqueued_sequence_number()), (3, 1));
    assert_eq!(shop.counts("q").unwrap().total(), 0);
}

fn resubmitted_after_its_last_delivery() -> ReceivedMessage {
    let (shop, sender, receiver) = Shop::with(queue().max_delivery_count(1));
    sender.send_message(message("a").with_property("qty", 2)).now();
    receiver.abandon_message(&receiver.receive_message().now()).now();
    resubmit_all(&shop, "q");
    receiver.receive_message().now()
}

#[test]
fn it_has_a_fresh_delivery_count() {
    assert_eq!(resubmitted_after_its_last_delivery().delivery_count(), 1);
}

#[test]
fn it_loses_the_cause_of_its_death() {
    let received = resubmitted_after_its_last_delivery();
    assert_eq!(*received, message("a").with_property("qty", 2));
}

#[test]
fn it_loses_its_dead_letter_source() {
    let (shop, _, _) = Shop::with(queue());
    send(&shop.queue("source", queue().forward_dead_lettered_messages_to("q")), &["a"]);
    kill(&shop, "source");
    kill(&shop, "q");
    resubmit_all(&shop, "q");
    assert_eq!(shop.drain("q")[0].dead_letter_source(), None);
}

#[test]
fn its_time_to_live_starts_anew_under_its_topics_cap() {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new().default_message_time_to_live(secs(60)));
    let path = shop.subscribe("s", subscription().dead_lettering_on_message_expiration(true));
    send(&sender, &["a"]);
    shop.pass(100);
    assert_eq!(resubmit_all(&shop, &path), 1);
    assert_eq!(shop.drain(&path)[0].expires_at(), Some(shop.later(60)));
}

#[test]
fn it_passes_duplicate_detection() {
    let shop = with_dead_letters(detecting().partitioned(), &["a"]);
    resubmit_all(&shop, "q");
    assert_eq!(ids(&shop.drain("q")), ["a"]);
}

#[test]
fn no_other_subscription_gets_a_copy() {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new());
    let [first, second] = ["first", "second"].map(|name| shop.subscribe(name, subscription()));
    send(&sender, &["a"]);
    kill(&shop, &first);
    resubmit_all(&shop, &first);
    assert_eq!((shop.active(&first), shop.active(&second)), (1, 1));
}

#[test]
fn the_oldest_go_first_across_partitions() {
    let (shop, sender, _) = Shop::with(queue().partitioned());
    for (id, fragment) in [("a", 9), ("b", 2), ("c", 9), ("d", 0)] {
        sender.send_message(keyed(id, &key_in(fragment, 0))).now();
        shop.pass(1);
    }
    kill(&shop, "q");
    assert_eq!(shop.resubmit_dead_letters("q", 2).now(), 2);
    assert_eq!(ids(shop.inspect("q").unwrap().dead_letters()), ["d", "c"]);
}

#[test]
fn picked_messages_go_back_up_to_the_most() {
    let shop = with_dead_letters(queue(), &["no", "yes-1", "no", "yes-2", "yes-3"]);
    let pick = |dead: &ReceivedMessage| {
        assert_eq!(dead.dead_letter_reason(), Some("Bad"));
        dead.message_id() != "no"
    };
    assert_eq!(shop.resubmit_dead_letters_where("q", 2, pick).now(), 2);
    assert_eq!(ids(&shop.drain("q")), ["yes-1", "yes-2"]);
}

/// Resubmits the last 400 of 700 numbered dead letters, and counts those that were offered.
fn resubmit_from_a_long_backlog() -> (Shop, usize) {
    let names: Vec<String> = (0..700).map(|number| number.to_string()).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let shop = with_dead_letters(queue(), &names);
    let mut offered = 0;
    let pick = |_: &ReceivedMessage| {
        offered += 1;
        offered > 300
    };
    assert_eq!(shop.resubmit_dead_letters_where("q", usize::MAX, pick).now(), 400);
    (shop, offered)
}

#[test]
fn a_long_backlog_is_offered_once() {
    let (_shop, offered) = resubmit_from_a_long_backlog();
    assert_eq!(offered, 700);
}

#[test]
fn a_long_backlog_keeps_its_order() {
    let (shop, _) = resubmit_from_a_long_backlog();
    let names: Vec<String> = (300..700).map(|number| number.to_string()).collect();
    assert_eq!(ids(&shop.drain("q")), names);
}

#[test]
fn a_dead_letter_that_is_locked_while_it_is_picked_stays() {
    let shop = with_dead_letters(queue(), &["a", "b"]);
    let dead = shop.receiver(DEAD);
    let mut locked = None;
    let pick = |_: &ReceivedMessage| {
        locked.get_or_insert_with(|| dead.receive_message().now());
        true
    };
    assert_eq!(shop.resubmit_dead_letters_where("q", 1, pick).now(), 1);
    assert_eq!(ids(&shop.drain("q")), ["b"]);
    dead.complete_message(&locked.unwrap()).now();
}

#[test]
fn a_locked_dead_letter_stays() {
    let shop = with_dead_letters(queue(), &["locked", "free"]);
    let dead = shop.receiver(DEAD);
    dead.receive_message().now();
    assert_eq!(resubmit_all(&shop, "q"), 1);
    assert_eq!(ids(&shop.drain("q")), ["free"]);
}

#[test]
fn a_deferred_dead_letter_stays() {
    let shop = with_dead_letters(queue(), &["deferred", "free"]);
    let dead = shop.receiver(DEAD);
    dead.defer_message(&dead.receive_message().now()).now();
    assert_eq!(resubmit_all(&shop, "q"), 1);
    assert_eq!(ids(&shop.drain("q")), ["free"]);
}

#[test]
fn a_dead_letter_that_waits_to_be_forwarded_stays() {
    let shop = Shop::new();
    shop.queue("morgue", queue().status(EntityStatus::Disabled));
    send(&shop.queue("q", queue().forward_dead_lettered_messages_to("morgue")), &["a"]);
    kill(&shop, "q");
    assert_eq!(resubmit_all(&shop, "q"), 0);
}

#[test]
fn a_dead_letter_without_a_session_stays_out_of_a_subscription_with_sessions() {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new());
    let path = shop.subscribe("s", subscription().requires_session());
    send(&sender, &["a"]);
    assert_eq!(resubmit_all(&shop, &path), 0);
    assert_eq!(shop.counts(&path).unwrap().dead_letter(), 1);
}

#[test]
fn a_dead_letter_whose_session_is_in_another_partition_stays() {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new().partitioned());
    let action = SqlAction::parse(&format!("SET sys.SessionId = '{}'", key_in(1, 0))).unwrap();
    let rule = Rule::new("move", Filter::True).with_action(action);
    let path = shop.subscribe("s", subscription().requires_session().rule(rule));
    sender.send_message(keyed("a", &key_in(0, 0))).now();
    assert_eq!(resubmit_all(&shop, &path), 0);
    assert_eq!(shop.counts(&path).unwrap().dead_letter(), 1);
}

#[test]
fn a_message_returns_to_the_waiting_holder_of_its_session() {
    let shop = Shop::new();
    shop.queue("q", queue().requires_session()).send_message(in_session("a", "s")).now();
    let session = shop.sessions("q").unwrap().accept_session("s").now();
    session.dead_letter_message(&session.receive_message().now()).now();
    let waiting = Task::waiting(session.receive_message());
    resubmit_all(&shop, "q");
    assert_eq!(waiting.finish().unwrap().message_id(), "a");
}

#[test]
fn a_message_that_dies_again_at_once_is_resubmitted_once() {
    let shop = Shop::new();
    shop.queue("closed", queue().status(EntityStatus::Disabled));
    let sender = shop.queue("q", queue().forward_to("closed"));
    sender.send_messages((0..600).map(|_| message("a"))).now();
    assert_eq!(shop.resubmit_dead_letters("q", 5000).now(), 600);
    assert_eq!(shop.counts("q").unwrap().dead_letter(), 600);
}

#[test]
fn a_full_queue_takes_its_dead_letters_back() {
    let shop = Shop::on(Tier::Unrestricted);
    let sender = shop.queue("q", queue().max_size_in_megabytes(1));
    sender.send_messages([of_size(600_000)]).now();
    sender.send_messages([of_size(600_000)]).now();
    kill(&shop, "q");
    sender.send_message(message("a")).fails(QuotaExceeded, "maximum entity size");
    assert_eq!(resubmit_all(&shop, "q"), 2);
}

#[test]
fn a_queue_that_takes_no_sends_refuses() {
    let shop = with_dead_letters(queue(), &["a"]);
    shop.change("q", |options| options.status(EntityStatus::SendDisabled));
    shop.resubmit_dead_letters("q", 1).fails(MessagingEntityDisabled, "for Send");
}

fn with_one_of_two_dead_letters_in_an_outage() -> Shop {
    let shop = with_dead_letters(queue().partitioned(), &["in 0", "in 1"]);
    shop.set_partition_available("q", 0, false).unwrap();
    shop
}

#[test]
fn a_partition_that_is_down_is_passed_over() {
    let shop = with_one_of_two_dead_letters_in_an_outage();
    assert_eq!(resubmit_all(&shop, "q"), 1);
}

#[test]
fn a_partition_that_is_down_is_reported_once_nothing_else_can_move() {
    let shop = with_one_of_two_dead_letters_in_an_outage();
    resubmit_all(&shop, "q");
    shop.resubmit_dead_letters("q", 1).fails(ServiceBusy, "fragment 0");
}

#[test]
fn it_meets_the_faults_of_a_send() {
    let shop = with_dead_letters(queue(), &["a"]);
    shop.inject(Fault::lose_reply().on("q").during(Operation::Send)).unwrap();
    shop.resubmit_dead_letters("q", 1).fails(ServiceTimeout, "");
    assert_eq!(shop.active("q"), 1);
}

#[test]
fn it_moves_as_many_as_the_throttle_allows() {
    let shop = Shop(builder(Tier::Standard).throttling().build().unwrap());
    let sender = shop.queue("q", queue());
    send(&sender, &["a", "b", "c"]);
    kill(&shop, "q");
    shop.pass(1);
    sender.send_messages((0..998).map(|_| message("filler"))).now();
    assert_eq!(resubmit_all(&shop, "q"), 2);
    shop.resubmit_dead_letters("q", 1).fails(ServiceBusy, "throttled");
}

#[test]
fn nothing_moves_until_the_future_is_polled() {
    let shop = with_dead_letters(queue(), &["a"]);
    let call: Box<dyn Send> = Box::new(shop.resubmit_dead_letters("q", 1));
    drop(call);
    assert_eq!(shop.active("q"), 0);
}

#[test]
fn a_bad_path_or_count_is_refused() {
    let (shop, _, _) = Shop::with(queue());
    shop.topic(TopicOptions::new());
    shop.resubmit_dead_letters("q", 0).fails(Argument, "at least one");
    shop.resubmit_dead_letters("t", 1).fails(InvalidOperation, "t/Subscriptions/");
    shop.resubmit_dead_letters("q/$Transfer/$DeadLetterQueue", 1)
        .fails(InvalidOperation, "transfer");
    shop.resubmit_dead_letters("missing", 1).fails(MessagingEntityNotFound, "missing");
}
