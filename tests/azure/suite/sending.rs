//! Sends, batches and schedules.

use std::time::SystemTime;

use hearthbus::*;

use crate::site::*;
use crate::support::{Refusal, secs};

crate::both_ways!(ServiceBus:
    every_field_arrives,
    a_bare_message_gains_only_an_id,
    a_life_longer_than_the_header_holds_arrives,
    each_kind_of_body_arrives,
    a_full_batch_is_accepted,
    a_refused_send_is_an_error,
    a_missing_entity_is_named,
    a_duplicate_is_dropped_only_under_its_own_key,
    a_grouped_send_takes_any_mix_of_keys,
    a_topic_feeds_the_subscriptions_that_match,
    a_scheduled_message_comes_unless_it_is_cancelled,
);

fn every_field_arrives(site: &Site) {
    let instant = SystemTime::UNIX_EPOCH + secs(1_700_000_000);
    let sent = Message::new("2 lamps")
        .with_message_id(Uuid::from_u128(7))
        .with_correlation_id(9_u64)
        .with_subject("order")
        .with_to("to")
        .with_reply_to("reply")
        .with_reply_to_session_id("answers")
        .with_content_type("text/plain")
        .with_partition_key("eu")
        .with_time_to_live(secs(600))
        .with_annotation("x-own", 1_u8)
        .with_property("qty", 2)
        .with_property("price", Decimal::new(-1999, 2).unwrap())
        .with_property("due", instant)
        .with_property("span", secs(3))
        .with_property("name", "café");
    site.send("plain", sent.clone());
    let received = next(&site.deleter("plain"));
    assert_eq!(*received, sent);
    assert_eq!(received.expires_at(), Some(received.enqueued_time() + secs(600)));
    assert_eq!((received.delivery_count(), received.state()), (1, MessageState::Active));
    assert_eq!(received.enqueued_sequence_number(), received.sequence_number());
    assert_eq!((received.lock_token(), received.locked_until()), (None, None));
}

fn a_bare_message_gains_only_an_id(site: &Site) {
    site.send("plain", Message::new("a"));
    let received = next(&site.deleter("plain"));
    assert_eq!(*received, Message::new("a").with_message_id(received.message_id()));
    assert_eq!((received.time_to_live(), received.expires_at()), (None, None));
    assert!(!received.message_id().is_empty());
}

fn a_life_longer_than_the_header_holds_arrives(site: &Site) {
    let long = secs(90 * 24 * 3600);
    site.send("plain", Message::new("a").with_time_to_live(long));
    assert_eq!(next(&site.deleter("plain")).time_to_live(), Some(long));
}

fn each_kind_of_body_arrives(site: &Site) {
    let bodies = [
        Message::new(""),
        Message::new(vec![7; 200_000]),
        Message::new("").with_body_kind(BodyKind::Null),
        Message::new(&b"\xa1\x02hi"[..]).with_body_kind(BodyKind::Value),
    ];
    let receiver = site.deleter("plain");
    for sent in bodies {
        site.send("plain", sent.clone());
        let received = next(&receiver);
        assert!(received.body() == sent.body() && received.body_kind() == sent.body_kind());
    }
}

fn a_full_batch_is_accepted(site: &Site) {
    let sender = site.sender("plain").with_generated_message_ids();
    let mut batch = sender.create_message_batch();
    let message = Message::new(vec![b'x'; 700]).with_partition_key("é".repeat(128));
    while batch.try_add_message(&message).unwrap() {}
    let count = batch.len();
    assert!(count > 200, "{count}");
    assert_eq!(sender.send_messages(batch).wait().unwrap().len(), count);
    let received = take(&site.deleter("plain"), count);
    assert!(received.is_sorted_by_key(ReceivedMessage::sequence_number));
}

fn a_refused_send_is_an_error(site: &Site) {
    let send = |path, message| site.sender(path).send_message(message).wait();
    send("sessions", Message::new("a")).is(ErrorKind::InvalidOperation, "on 'sessions'");
    send("plain", Message::new(vec![0; 300_000])).is(ErrorKind::MessageSizeExceeded, "262144");
    send("plain", Message::new("a").with_message_id("i".repeat(129)))
        .is(ErrorKind::Argument, "128");
    let mixed = ["a", "b"].map(|key| Message::new("").with_partition_key(key).with_message_id(key));
    site.sender("partitioned")
        .send_messages(mixed)
        .wait()
        .is(ErrorKind::InvalidOperation, "distinct");
    is_empty(&site.receiver("plain"));
    is_empty(&site.receiver("partitioned"));
}

fn a_missing_entity_is_named(site: &Site) {
    let not_found = ErrorKind::MessagingEntityNotFound;
    site.client.create_sender("nowhere").wait().is(not_found, "nowhere");
    site.client.create_sender("$cbs").wait().is(not_found, "$cbs");
    site.client.create_receiver("news/Subscriptions/nobody").wait().is(not_found, "nobody");
    site.client.sessions("nowhere").wait().is(not_found, "nowhere");
}

fn a_duplicate_is_dropped_only_under_its_own_key(site: &Site) {
    let order = Message::new("a").with_message_id(fresh("order"));
    for message in [order.clone(), order.clone(), order.with_partition_key("eu")] {
        site.send("partitioned", message);
    }
    let receiver = site.deleter("partitioned");
    take(&receiver, 2);
    is_empty(&receiver);
}

fn a_grouped_send_takes_any_mix_of_keys(site: &Site) {
    let run = fresh("grouped");
    let message =
        |number: usize| Message::new(number.to_string()).with_message_id(format!("{run}-{number}"));
    let messages = [
        message(0).with_partition_key("a"),
        message(1),
        message(2).with_body(vec![0; 300_000]),
        message(3).with_partition_key("a"),
        message(4),
    ];
    let outcomes = site.sender("partitioned").send_grouped(messages).wait().unwrap();
    assert_eq!(
        outcomes.iter().map(Result::is_ok).collect::<Vec<_>>(),
        [true, true, false, true, true]
    );
    let mut bodies = texts(&take(&site.deleter("partitioned"), 4));
    bodies.sort();
    assert_eq!(bodies, ["0", "1", "3", "4"]);
}

fn a_topic_feeds_the_subscriptions_that_match(site: &Site) {
    let messages = [2, 20].map(|qty| Message::new(qty.to_string()).with_property("qty", qty));
    site.sender("news").send_messages(messages).wait().unwrap();
    assert_eq!(texts(&take(&site.deleter("news/Subscriptions/all"), 2)), ["2", "20"]);
    assert_eq!(text(&next(&site.deleter("news/Subscriptions/large"))), "20");
}

fn a_scheduled_message_comes_unless_it_is_cancelled(site: &Site) {
    let sender = site.sender("plain");
    let now = site.client.clock().now();
    let cancelled =
        sender.schedule_message(Message::new("never"), now + secs(3600)).wait().unwrap();
    let receiver = site.deleter("plain");
    let peeked = receiver.peek_messages_from(cancelled, 1).wait().unwrap();
    assert_eq!(
        (peeked[0].sequence_number(), peeked[0].state()),
        (cancelled, MessageState::Scheduled)
    );
    sender.cancel_scheduled_message(cancelled).wait().unwrap();
    sender.schedule_message(Message::new("soon"), now + millis(300)).wait().unwrap();
    assert_eq!(text(&next(&receiver)), "soon");
    assert!(receiver.peek_messages_from(0, 10).wait().unwrap().is_empty());
}
