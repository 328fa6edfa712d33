//! Changing a message, and showing it and what holds it.

use std::fmt::Debug;

use crate::shop::*;

#[test]
fn a_new_body_keeps_the_rest_of_the_message() {
    let order = |body| Message::new(body).with_message_id("a").with_property("qty", 2);
    assert_eq!(order("old").with_body("new"), order("new"));
}

#[test]
fn a_new_body_is_plain_bytes() {
    let tombstone = Message::default().with_body_kind(BodyKind::Null);
    assert_eq!(tombstone.with_body("new"), Message::new("new"));
}

#[test]
fn only_the_property_of_exactly_that_name_is_removed() {
    let kept = message("a").with_property("QTY", 1);
    assert_eq!(kept.clone().with_property("qty", 2).without_property("qty"), kept);
}

#[test]
fn a_message_without_its_only_property_is_as_it_was() {
    assert_eq!(message("a").with_property("qty", 2).without_property("qty"), message("a"));
}

#[test]
fn a_small_message_shows_whole() {
    let order = message("a").with_subject("lamps").with_property("qty", 2);
    assert_eq!(
        format!("{order:?}"),
        r#"Message { message_id: "a", body: b"body", subject: "lamps", properties: {"qty": I32(2)} }"#
    );
}

#[test]
fn what_is_left_out_is_counted() {
    assert!(format!("{:?}", megabyte("a")).contains("... (1048576 bytes)"));
    assert!(format!("{:?}", with_many_properties()).contains("... 990 more"));
}

#[track_caller]
fn assert_fits_a_screen(value: &impl Debug) {
    for shown in [format!("{value:?}"), format!("{value:#?}")] {
        assert!(shown.len() <= 3000 && shown.lines().count() <= 50, "{shown:.4000}");
    }
}

fn with_many_properties() -> Message {
    (0..1000)
        .fold(message("a"), |message, number| message.with_property(number.to_string(), number))
}

#[test]
fn a_large_message_fits_a_screen() {
    let long = "é".repeat(100_000);
    let large = with_many_properties().with_body(vec![0; 1 << 20]).with_subject(&long);
    assert_fits_a_screen(&large.with_message_id(&*long).with_annotation(&long, &*long));
    assert_fits_a_screen(&Settlement::dead_letter().with_description(&long));
    assert_fits_a_screen(&kafka::Record::new(long.clone()).with_header("name", long));
}

#[test]
fn what_a_full_namespace_gives_fits_a_screen() {
    let shop = Shop::on(Tier::Unrestricted);
    let sender = shop.queue("q", queue().partitions(64));
    sender.send_message(with_many_properties().with_body(vec![0; 100_000])).now();
    let mut batch = sender.create_message_batch();
    for _ in 0..2000 {
        assert!(batch.try_add_message(&message("a")).unwrap());
    }
    assert_fits_a_screen(&batch);
    assert_fits_a_screen(&sender.send_grouped(batch).now());
    assert_fits_a_screen(&shop.receiver("q").receive_message().now());
    assert_fits_a_screen(&shop.inspect("q").unwrap());
    assert_fits_a_screen(&shop.metrics("q").unwrap());
    assert_fits_a_screen(&shop.get_queue("q").unwrap());
}

#[test]
fn a_forecast_for_many_subscriptions_fits_a_screen() {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new());
    for number in 0..100 {
        shop.subscribe(&format!("{number:050}"), subscription());
    }
    assert_fits_a_screen(&sender.dry_run(&[message("a")]).unwrap());
}

#[test]
fn a_session_with_a_large_state_fits_a_screen() {
    let shop = Shop::new();
    shop.queue("q", queue().requires_session());
    let session = shop.sessions("q").unwrap().accept_session("s").now();
    session.set_session_state(vec![0; 100_000]).now();
    assert_fits_a_screen(&shop.inspect("q").unwrap().sessions());
}

#[test]
fn what_a_wide_hub_gives_fits_a_screen() {
    let shop = Shop::on(Tier::Premium);
    assert_fits_a_screen(&shop.create_hub("h", HubOptions::new().partitions(100)).unwrap());
    let large = with_many_properties().with_body(vec![0; 100_000]);
    shop.create_producer("h").unwrap().send_event(large).now();
    let greedy = ProcessorOptions::new().load_balancing(LoadBalancing::Greedy);
    let mut processor = shop.create_processor("h", greedy).unwrap();
    assert_fits_a_screen(&processor.receive_events(1).now());
    assert_fits_a_screen(&processor);

    let cluster = shop.kafka().unwrap();
    let commits: Vec<_> = (0..100).map(|partition| kafka::Commit::new("h", partition, 0)).collect();
    cluster.commit_offsets("g", &commits).now();
    let mut consumer = cluster.create_consumer(["h"], kafka::ConsumerOptions::new("g")).unwrap();
    assert_fits_a_screen(&consumer.poll(1).now());
    assert_fits_a_screen(&consumer);
    assert_fits_a_screen(&cluster.describe_group("g").unwrap());
}

#[test]
fn texts_of_any_length_are_kept_apart() {
    for length in [0, 1, 8, 30, 31, 32, 63, 64, 4095, 4096, 70_000] {
        let [a, b] = ["a", "é"].map(|letter| letter.repeat(length));
        let message = Message::new("").with_property(&a, 1).with_to(&b).with_annotation(&a, 2);
        let message =
            message.with_subject("old").with_session_id(&a).with_subject(&b).with_property("z", 3);
        assert_eq!(
            [message.session_id(), message.subject(), message.to(), message.reply_to()],
            [Some(&*a), Some(&b), Some(&b), None]
        );
        assert!(message.properties().eq([(&*a, &1.into()), ("z", &3.into())]));
        let without = message.without_property(&a);
        assert_eq!((without.property(&a), without.annotation(&a)), (None, Some(&2.into())));
        assert_eq!(without.size(), 6 * length + 9);
    }
}

#[test]
fn the_order_of_a_property_among_other_parts_makes_no_difference() {
    let first = Message::new("")
        .with_property("a", 1)
        .with_annotation("b", 2)
        .with_to("t")
        .with_subject("s");
    let second = Message::new("")
        .with_subject("s")
        .with_annotation("b", 2)
        .with_to("t")
        .with_property("a", 1);
    assert_eq!(first, second);
    assert_ne!(first, second.with_annotation("b", 3));
}
