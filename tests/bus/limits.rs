use std::time::Duration;

use crate::shop::*;

#[test]
fn an_identifier_holds_128_characters() {
    let (shop, sender, _) = Shop::with(queue());
    let long = "é".repeat(129);
    sender.send_message(message(&long)).fails(Argument, "MessageId cannot be longer than 128");
    sender.send_message(keyed("a", &long)).fails(Argument, "PartitionKey");
    sender.send_message(in_session("a", &long)).fails(Argument, "SessionId");
    let most = "é".repeat(128);
    sender.send_message(in_session(&most, &most)).now();
    assert_eq!(ids(&shop.drain("q")), [most]);
}

#[test]
fn a_batch_has_the_size_limit_of_one_message() {
    let (shop, sender, _) = Shop::with(queue());
    let text = "exceeds the limit (262144 bytes) currently allowed on the link";
    sender.send_message(of_size(262_144).with_subject("x")).fails(MessageSizeExceeded, text);
    sender.send_messages([of_size(1), of_size(262_144)]).fails(MessageSizeExceeded, text);
    sender
        .send_messages(vec![of_size(1); 4501])
        .fails(GeneralError, "unable to process the request");
    assert_eq!(shop.active("q"), 0);
    sender.send_message(of_size(262_144)).now();
    assert_eq!(sender.send_messages(vec![of_size(1); 4500]).now().len(), 4500);
    assert!(sender.send_messages([]).now().is_empty());
}

#[test]
fn premium_takes_large_messages_but_not_large_batches() {
    let shop = Shop::on(Tier::Premium);
    let sender = shop.queue("q", queue());
    sender.send_message(megabyte("a")).fails(MessageSizeExceeded, "1048576");
    shop.change("q", |options| options.max_message_size_in_kilobytes(102_400));
    sender.send_message(megabyte("a")).now();
    sender.send_messages([megabyte("a"), message("b")]).fails(MessageSizeExceeded, "batch");
}

#[test]
fn properties_have_size_limits() {
    let (_, sender, _) = Shop::with(queue());
    let text = |bytes| "x".repeat(bytes);
    sender
        .send_message(message("a").with_property("p", text(32 * 1024)))
        .fails(MessageSizeExceeded, "'p'");
    let mut three = message("a");
    for name in ["p", "q", "r"] {
        three = three.with_property(name, text(30_000));
    }
    sender.send_message(three).fails(MessageSizeExceeded, "65536");
}

#[test]
fn a_time_to_live_must_be_above_zero() {
    let (_, sender, _) = Shop::with(queue());
    sender
        .send_message(message("a").with_time_to_live(Duration::ZERO))
        .fails(Argument, "above zero");
}

#[test]
fn a_batch_builder_says_when_it_is_full() {
    let (shop, sender, _) = Shop::with(queue());
    let mut batch = sender.create_message_batch();
    while batch.try_add_message(&Message::new(vec![0; 100_000])).unwrap() {}
    assert_eq!((batch.len(), batch.size()), (2, 200_000));
    batch.try_add_message(&megabyte("a")).is(MessageSizeExceeded, "262144");
    sender.send_messages(batch).now();
    assert_eq!(shop.active("q"), 2);
    sender.create_message_batch().with_max_size(0).is(Argument, "1 to 262144");
}

const QUEUE_IS_FULL: &str = "The maximum entity size has been reached or exceeded for Queue";

fn full_queue() -> (Shop, Sender) {
    let shop = Shop::on(Tier::Unrestricted);
    let sender = shop.queue("q", detecting().max_size_in_megabytes(1));
    sender.send_message(megabyte("a")).now();
    (shop, sender)
}

#[test]
fn a_full_queue_refuses_sends() {
    let (_, sender) = full_queue();
    sender.send_message(message("b")).fails(QuotaExceeded, QUEUE_IS_FULL);
}

#[test]
fn dead_letters_count_against_a_queues_size() {
    let (shop, sender) = full_queue();
    let receiver = shop.receiver("q");
    receiver.dead_letter_message(&receiver.receive_message().now()).now();
    sender.send_message(message("b")).fails(QuotaExceeded, QUEUE_IS_FULL);
    shop.dead_letters("q");
    assert_eq!(shop.counts("q").unwrap().size_in_bytes(), 0);
    assert!(!sender.send_message(message("b")).now().is_duplicate());
}

#[test]
fn each_fragment_fills_alone() {
    let shop = Shop::on(Tier::Unrestricted);
    let sender = shop.queue("q", queue().partitioned().max_size_in_megabytes(1));
    let key = key_in(0, 0);
    sender.send_message(megabyte("a").with_partition_key(&key)).now();
    sender.send_message(keyed("b", &key)).fails(QuotaExceeded, "maximum entity size");
    for fragment in 1..16 {
        assert_eq!(sender.send_message(megabyte("c")).now().partition(), Some(fragment));
    }
    sender.send_message(message("d")).fails(QuotaExceeded, "maximum entity size");
}

#[test]
fn a_namespace_limits_its_partitioned_entities() {
    let standard = Shop::new();
    for number in 0..100 {
        standard.queue(&number.to_string(), queue().partitioned());
    }
    standard.create_queue("more", queue().partitioned()).is(QuotaExceeded, "100 partitioned");
    standard.delete_queue("0").unwrap();
    standard.queue("more", queue().partitioned());
}

#[test]
fn only_an_unrestricted_namespace_takes_limits() {
    builder(Tier::Standard)
        .limits(two_entities_in_a_megabyte())
        .build()
        .is(Argument, "Unrestricted");
}

fn two_entities_in_a_megabyte() -> Limits {
    Limits::new().max_entities(2).max_namespace_size_in_megabytes(1)
}

#[test]
fn a_namespace_limits_its_entities() {
    let shop =
        Shop(builder(Tier::Unrestricted).limits(two_entities_in_a_megabyte()).build().unwrap());
    shop.queue("a", queue());
    shop.queue("b", queue());
    shop.create_queue("c", queue()).is(QuotaExceeded, "2 queues and topics");
}

#[test]
fn a_namespace_limits_its_size() {
    let shop =
        Shop(builder(Tier::Unrestricted).limits(two_entities_in_a_megabyte()).build().unwrap());
    let first = shop.queue("a", queue());
    let second = shop.queue("b", queue());
    first.send_message(megabyte("a")).now();
    second.send_message(message("b")).fails(QuotaExceeded, "1 MiB");
    shop.delete_queue("a").unwrap();
    second.send_message(message("b")).now();
}

#[test]
fn an_entity_takes_5000_concurrent_receives() {
    let (_, _, receiver) = Shop::with(queue());
    let mut waiting: Vec<_> =
        (0..5000).map(|_| Task::waiting(receiver.receive_message())).collect();
    receiver.receive_message().fails(ServiceBusy, "5000 concurrent");
    waiting.pop();
    Task::waiting(receiver.receive_message());
}

#[test]
fn every_field_reaches_the_receiver_with_its_type() {
    let (shop, sender, _) = Shop::with(queue());
    let uuid = Uuid::from_u128(0xAB);
    let mut sent = Message::new("x");
    for number in 0..40 {
        sent = sent.with_property(number.to_string(), number);
    }
    let sent = sent
        .with_property("7", PropertyValue::Null)
        .with_message_id(uuid)
        .with_correlation_id(17)
        .with_annotation("x-custom", 2.5_f32)
        .with_reply_to("replies")
        .with_body_kind(BodyKind::Null);
    sender.send_message(sent.clone()).now();
    let received = shop.drain("q").remove(0);
    assert_eq!(*received, sent);
    assert_eq!(
        (received.message_id(), received.message_id_kind()),
        (&*uuid.to_string(), IdKind::Uuid)
    );
    assert_eq!(
        (received.correlation_id(), received.correlation_id_kind()),
        (Some("17"), IdKind::Number)
    );
    assert_eq!(
        (received.property("7"), received.property("39")),
        (Some(&PropertyValue::Null), Some(&39.into()))
    );
    assert_eq!((received.properties().count(), received.body().len()), (40, 0));
}

#[test]
fn a_full_batch_has_room_for_generated_ids() {
    let sender = Shop::new().queue("q", queue()).with_generated_message_ids();
    let mut batch = sender.create_message_batch();
    while batch.try_add_message(&Message::new(vec![0; 1000])).unwrap() {}
    assert_eq!(sender.send_messages(batch).now().len(), (256 << 10) / 1032);
}

#[test]
fn an_unrestricted_namespace_keeps_to_the_limits_that_it_is_given() {
    let limits = Limits::new().max_message_size(2000).max_batch_size(3000).max_subscriptions(1);
    let shop = builder(Tier::Unrestricted).limits(limits).build().unwrap();
    shop.create_topic("t", TopicOptions::new()).unwrap();
    shop.create_subscription("t", "a", SubscriptionOptions::new()).unwrap();
    shop.create_subscription("t", "b", SubscriptionOptions::new()).is(QuotaExceeded, "1");
    let sender = shop.create_sender("t").unwrap();
    sender.send_message(of_size(1800)).now();
    sender.send_message(of_size(2001)).fails(MessageSizeExceeded, "2000");
    sender.send_messages([of_size(1800), of_size(1800)]).fails(MessageSizeExceeded, "3000");
    shop.delete_topic("t").unwrap();
    sender.send_message(of_size(1)).fails(MessagingEntityNotFound, "");
    shop.create_hub("t", HubOptions::new()).unwrap();
    shop.create_sender("t").is(MessagingEntityNotFound, "that is an event hub");
}

#[test]
fn tiny_properties_fill_a_queue_by_their_memory() {
    let shop = namespace(Tier::Unrestricted);
    shop.create_queue("q", QueueOptions::new().max_size_in_megabytes(1)).unwrap();
    let sender = shop.create_sender("q").unwrap();
    let message =
        (0..30).fold(Message::new(""), |message, n| message.with_property(n.to_string(), true));
    while sender.send_message(message.clone()).wait().is_ok() {}
    sender.send_message(message.clone()).fails(QuotaExceeded, "bytes of memory");
    assert!(shop.counts("q").unwrap().size_in_bytes() < 1 << 18);

    let receiver = shop.create_receiver("q").unwrap();
    receiver.complete_message(&receiver.receive_message().now()).now();
    sender.send_message(message).now();
}
