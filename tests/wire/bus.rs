//! Settling, sessions and `$management`, with the clock and faults in the test's hands.

use serde_amqp::primitives::{Array, Timestamp};

use crate::client::*;
use crate::list;

fn array(item: Value) -> Value {
    Value::Array(Array(vec![item]))
}

#[test]
fn each_outcome_is_its_settlement() {
    let (shop, _endpoint, mut client) = connected();
    fill(&shop, 5, 1);
    client.receiver("amqps://host:5671/Q", 5);
    let all: Vec<Frame> = (0..5).map(|_| client.receive()).collect();
    let reason = described(
        0x1D,
        list![symbol("com.microsoft:dead-letter"), Null, map([("DeadLetterReason", "why".into())])],
    );
    client.settle(&all[0], ACCEPTED, list![]).unwrap();
    client.settle(&all[1], 0x25, list![reason]).unwrap();
    client.settle(&all[2], 0x27, list![true, true]).unwrap();
    client.settle(&all[3], 0x27, list![true, false, map([(symbol("tries"), 1.into())])]).unwrap();
    client.settle(&all[4], RELEASED, list![]).unwrap();
    let held = shop.inspect("q").unwrap();
    assert_eq!(
        (held.dead_letters()[0].dead_letter_reason(), held.deferred().len()),
        (Some("why"), 1)
    );
    let available =
        held.available().iter().map(|own| (own.delivery_count(), own.property("tries").cloned()));
    assert!(available.eq([(1, Some(1.into())), (0, None)]));
    assert_eq!(
        client.settle(&all[0], ACCEPTED, list![]).unwrap_err(),
        "com.microsoft:message-lock-lost"
    );
}

#[test]
fn a_lock_ends_by_the_namespaces_clock_and_its_token_works_from_any_connection() {
    let (shop, endpoint, mut client) = connected();
    fill(&shop, 1, 1);
    client.receiver("q", 2);
    let first = client.receive();
    shop.clock().advance(secs(60));
    let second = client.receive();
    assert_eq!(
        [&first, &second].map(|own| own.section(0x70).at(4).clone()),
        [0_u32, 1].map(Value::from)
    );
    assert_eq!(
        client.settle(&first, ACCEPTED, list![]).unwrap_err(),
        "com.microsoft:message-lock-lost"
    );

    let token = |frame: &Frame| frame.section(0x71).get("x-opt-lock-token").clone();
    let (Value::Uuid(uuid), Value::Binary(tag)) = (token(&second), second.fields.at(2)) else {
        panic!()
    };
    assert_eq!(
        [3, 2, 1, 0, 5, 4, 7, 6, 8, 15].map(|at| tag[at]),
        [0, 1, 2, 3, 4, 5, 6, 7, 8, 15].map(|at| uuid.as_inner()[at])
    );
    let mut other = Client::new(&endpoint);
    for lost in [token(&first), Value::Uuid([9; 16].into())] {
        assert_eq!(other.manage("q", "renew-lock", [("lock-tokens", array(lost))]).0, 410);
    }
    let (_, renewed) = other.manage("q", "renew-lock", [("lock-tokens", array(token(&second)))]);
    assert_eq!(*renewed.get("expirations"), array(Timestamp::from(1_893_456_120_000).into()));
    let complete =
        [("lock-tokens", array(token(&second))), ("disposition-status", "completed".into())];
    assert_eq!(
        (other.manage("q", "update-disposition", complete).0, shop.counts("q").unwrap().total()),
        (200, 0)
    );
}

#[test]
fn a_lost_reply_is_a_timeout_and_a_lost_connection_ends_the_link() {
    let (shop, _endpoint, mut client) = connected();
    let sender = client.sender("q");
    shop.inject(Fault::lose_reply().times(1)).unwrap();
    assert_eq!(client.send(sender, &[data("a")]).unwrap_err(), "com.microsoft:timeout");
    shop.inject(Fault::fail(ServiceCommunicationProblem).times(1)).unwrap();
    assert_eq!(client.send(sender, &[data("b")]).unwrap_err(), client.detached());
    assert_eq!(shop.counts("q").unwrap().active(), 1);
}

#[test]
fn a_token_for_a_missing_entity_is_not_found() {
    let (shop, _endpoint, mut client) = connected();
    shop.create_hub("h", HubOptions::new()).unwrap();
    for path in ["", "$management", "q/$management", "q/$DeadLetterQueue", "h/Partitions/0"] {
        assert_eq!(client.put_token(path, "any"), 202, "{path}");
    }
    for path in ["none", "none/$management", "q/Subscriptions/none", "none/Partitions/0"] {
        assert_eq!(client.put_token(path, "any"), 404, "{path}");
    }
}

#[test]
fn a_link_is_refused_or_ended_with_its_entitys_condition() {
    let (shop, _endpoint, mut client) = connected();
    assert_eq!(client.try_link("none", false).unwrap_err(), "amqp:not-found");
    assert_eq!(client.try_link("q/$DeadLetterQueue", false).unwrap_err(), "amqp:not-allowed");
    client.receiver("q", 1);
    shop.wait_for_receivers("q", 1).wait().unwrap();
    shop.delete_queue("q").unwrap();
    assert_eq!(client.detached(), "amqp:not-found");
}

#[test]
fn an_attach_waits_for_a_session_and_a_detach_frees_it() {
    let (shop, _endpoint, mut client) = connected();
    shop.create_queue("s", QueueOptions::new().requires_session()).unwrap();
    let next = |client: &mut Client| {
        let (filter, timeout) =
            (symbol("com.microsoft:session-filter"), symbol("com.microsoft:timeout"));
        let handle =
            client.attach("s", true, 0, map([(filter, Null)]), map([(timeout, 5000_u32.into())]));
        shop.wait_for_receivers("s", 1).wait().map(|()| handle).unwrap()
    };
    next(&mut client);
    shop.clock().advance(secs(5));
    assert_eq!(client.attached().unwrap_err(), "com.microsoft:timeout");
    let handle = next(&mut client);
    shop.create_sender("s").unwrap().send_message(Message::new("a").with_session_id("Cart")).now();
    let answer = client.attached().unwrap();
    assert_eq!(*answer.at(5).at(7).get("com.microsoft:session-filter"), "Cart".into());
    assert_eq!(
        *answer.at(13).get("com.microsoft:locked-until-utc"),
        640_290_528_650_000_000_i64.into()
    );

    let state = [("session-id", "cart".into()), ("session-state", binary("paid"))];
    assert_eq!(client.manage("s", "set-session-state", state.clone()).0, 200);
    let (_, listed) = client.manage("s", "get-message-sessions", []);
    assert_eq!(*listed.get("sessions-ids"), array("Cart".into()));
    client.put(DETACH, list![handle, true]);
    client.take(DETACH);
    assert_eq!(client.manage("s", "set-session-state", state).0, 410);
    assert_eq!(
        shop.sessions("s").unwrap().accept_session("cart").now().session_state().now().unwrap(),
        "paid"
    );
}

#[test]
fn messages_are_deleted_in_batches_and_a_bad_request_gets_a_status() {
    let (shop, _endpoint, mut client) = connected();
    fill(&shop, 3, 1);
    let (status, deleted) =
        client.manage("q", "batch-delete-messages", [("message-count", 2.into())]);
    assert_eq!(
        (status, deleted.get("message-count"), shop.counts("q").unwrap().active()),
        (200, &2.into(), 1)
    );
    assert_eq!(client.manage("q", "peek-message", [("message-count", "two".into())]).0, 400);
    assert_eq!(client.manage("q", "renew-lock", [("lock-tokens", "none".into())]).0, 400);
    assert_eq!(client.manage("q", "reticulate", []).0, 501);
}

#[test]
fn a_session_filter_is_answered_in_its_own_form() {
    let (shop, _endpoint, mut client) = connected();
    shop.create_queue("s", QueueOptions::new().requires_session()).unwrap();
    let filter =
        map([(symbol("com.microsoft:session-filter"), described(0x13_7000_000C, "cart".into()))]);
    client.attach("s", true, 0, filter.clone(), Null);
    assert_eq!(*client.attached().unwrap().at(5).at(7), filter);
}

#[test]
fn a_deferred_message_in_a_reply_that_never_left_is_deferred_again() {
    let (shop, endpoint, mut client) = connected();
    fill(&shop, 1, 1);
    let receiver = shop.create_receiver("q").unwrap();
    receiver.defer_message(&receiver.receive_message().now()).now();
    let (sender, _) = (client.sender("q/$management"), client.receiver("q/$management", 0));
    let operation = map([("operation", "com.microsoft:receive-by-sequence-number".into())]);
    let body =
        map([("sequence-numbers", array(1_i64.into())), ("receiver-settle-mode", 0_u32.into())]);
    client.send(sender, &[described(0x74, operation), described(0x77, body)]).unwrap();
    assert_eq!((client.untaken(TRANSFER), shop.counts("q").unwrap().total()), (0, 0));
    drop(endpoint);
    assert_eq!(receiver.receive_deferred_message(1).now().delivery_count(), 2);
}

#[test]
fn a_batch_and_a_peek_have_limits_in_bytes() {
    let (shop, _endpoint, mut client) = connected();
    shop.update_queue("q", QueueOptions::new().max_message_size_in_kilobytes(4096)).unwrap();
    let sender = client.sender("q");
    client.transfer(sender, 0x8001_3700, &encode(&[data(encode(&[data("")]))]).repeat(300_000));
    assert_eq!(client.outcome().unwrap_err(), "amqp:link:message-size-exceeded");
    fill(&shop, 3, 3 << 20);
    let (_, peeked) = client.manage(
        "q",
        "peek-message",
        [("from-sequence-number", 0.into()), ("message-count", 3.into())],
    );
    assert!(matches!(peeked.get("messages"), Value::List(all) if all.len() == 2));
}

#[test]
fn a_topic_shows_its_scheduled_messages_to_a_peek() {
    let (shop, _endpoint, mut client) = connected();
    shop.create_topic("t", TopicOptions::new()).unwrap();
    let later = shop.clock().now() + secs(60);
    shop.create_sender("t").unwrap().schedule_message(Message::new("a"), later).now();
    let (status, peeked) = client.manage(
        "t",
        "peek-message",
        [("from-sequence-number", 0.into()), ("message-count", 9.into())],
    );
    assert_eq!(status, 200);
    assert!(matches!(peeked.get("messages"), Value::List(all) if all.len() == 1));
    assert_eq!(client.try_link("t", true).unwrap_err(), "amqp:not-allowed");
}

#[test]
fn a_list_among_the_properties_to_modify_fails_only_that_settlement() {
    let (shop, _endpoint, mut client) = connected();
    fill(&shop, 1, 1);
    client.receiver("q", 1);
    let delivery = client.receive();
    let abandon = list![true, false, map([(symbol("tries"), list![1])])];
    assert_eq!(client.settle(&delivery, 0x27, abandon).unwrap_err(), "amqp:not-allowed");
    assert_eq!(shop.inspect("q").unwrap().locked()[0].property("tries"), None);
}
