use crate::shop::*;

#[test]
fn each_subscription_gets_a_copy_of_one_body() {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new().partitioned().duplicate_detection(secs(60)));
    sender.send_message(keyed("unheard", "k")).now();
    let first = shop.subscribe("First", subscription());
    let second = shop.subscribe("second", subscription());
    let receipts = sender.send_messages(["a", "unheard", "a", "b"].map(|id| keyed(id, "k"))).now();
    assert_eq!(first, "t/Subscriptions/First");
    let in_first = shop.drain("T/subscriptions/FIRST");
    let in_second = shop.drain(&second);
    assert_eq!(ids(&in_first), ["a", "b"]);
    assert_eq!(ids(&in_second), ["a", "b"]);
    assert_eq!(in_first[0].body().as_ptr(), in_second[0].body().as_ptr());
    assert_eq!(Some(in_first[1].enqueued_sequence_number()), receipts[3].sequence_number());
    shop.create_receiver("t").is(InvalidOperation, "Subscriptions");
    shop.create_sender(&second).is(InvalidOperation, "send to 't'");
}

/// The topic has a message that is due in 10 seconds. The subscription was made after it.
fn subscribed_after_scheduling() -> (Shop, String) {
    let shop = Shop::new();
    shop.topic(TopicOptions::new()).schedule_message(message("a"), shop.later(10)).now();
    let late = shop.subscribe("late", subscription());
    (shop, late)
}

#[test]
fn a_topic_holds_its_scheduled_messages() {
    let (shop, late) = subscribed_after_scheduling();
    assert_eq!(
        (shop.counts("t").unwrap().scheduled(), shop.counts(&late).unwrap().total()),
        (1, 0)
    );
}

#[test]
fn a_scheduled_message_fans_out_when_it_is_due() {
    let (shop, late) = subscribed_after_scheduling();
    shop.pass(10);
    assert_eq!((shop.counts("t").unwrap().total(), shop.active(&late)), (0, 1));
}

#[test]
fn copies_are_charged_to_their_topic_until_their_subscription_goes() {
    let shop = Shop::on(Tier::Unrestricted);
    let sender = shop.topic(TopicOptions::new().max_size_in_megabytes(2));
    let gone = shop.subscribe("gone", subscription());
    shop.subscribe("kept", subscription());
    sender.send_message(megabyte("a")).now();
    sender.send_message(message("b")).fails(QuotaExceeded, "for Topic");
    let receiver = shop.receiver(&gone);
    let held = receiver.receive_message().now();
    let waiting = Task::waiting(receiver.receive_message());
    shop.delete_subscription("t", "gone").unwrap();
    waiting.finish().is(MessagingEntityNotFound, &gone);
    shop.subscribe("gone", subscription());
    send(&sender, &["b"]);
    shop.pass(60);
    receiver.try_receive_message().fails(MessagingEntityNotFound, &gone);
    shop.receiver(&gone).complete_message(&held).fails(MessageLockLost, "another entity");
    assert_eq!(ids(&shop.drain(&gone)), ["b"]);
}

/// Each of the subscriptions has a default rule, which counts as a SQL filter.
fn with_2000_subscriptions() -> Shop {
    let shop = Shop::new();
    shop.topic(TopicOptions::new());
    for number in 0..2000 {
        shop.subscribe(&number.to_string(), subscription());
    }
    shop
}

#[test]
fn a_topic_limits_its_subscriptions() {
    let shop = with_2000_subscriptions();
    shop.create_subscription("t", "more", subscription()).is(QuotaExceeded, "2000 subscriptions");
}

#[test]
fn a_topic_limits_its_sql_filters() {
    let shop = with_2000_subscriptions();
    let sql_rule = || Rule::new("more", SqlFilter::parse("1 = 1").unwrap());
    shop.create_rule("t", "0", sql_rule()).is(QuotaExceeded, "2000 SQL filters");
    shop.create_rule("t", "0", Rule::new("other", CorrelationFilter::new().with_to("x"))).unwrap();
    shop.delete_subscription("t", "1").unwrap();
    shop.create_rule("t", "0", sql_rule()).unwrap();
}

#[test]
fn session_ids_have_no_case_for_a_topics_duplicates() {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new().partitioned().duplicate_detection(secs(60)));
    sender.send_message(in_session("1", "Cart")).now();
    assert!(sender.send_message(in_session("1", "cart")).now().is_duplicate());
}
