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
    let deliveries: Vec<Frame> = (0..5).map(|_| client.receive()).collect();
    let reason = described(
        ERROR,
        list![symbol("com.microsoft:dead-letter"), Null, map([("DeadLetterReason", "why".into())])],
    );
    client.settle(&deliveries[0], ACCEPTED, list![]).unwrap();
    client.settle(&deliveries[1], REJECTED, list![reason]).unwrap();
    client.settle(&deliveries[2], MODIFIED, list![true, true]).unwrap();
    client
        .settle(&deliveries[3], MODIFIED, list![true, false, map([(symbol("tries"), 1.into())])])
        .unwrap();
    client.settle(&deliveries[4], RELEASED, list![]).unwrap();
    let held = shop.inspect("q").unwrap();
    assert_eq!(
        (held.dead_letters()[0].dead_letter_reason(), held.deferred().len()),
        (Some("why"), 1)
    );
    let available = held
        .available()
        .iter()
        .map(|message| (message.delivery_count(), message.property("tries").cloned()));
    assert!(available.eq([(1, Some(1.into())), (0, None)]));
    assert_eq!(
        client.settle(&deliveries[0], ACCEPTED, list![]).unwrap_err(),
        "com.microsoft:message-lock-lost"
    );
}

/// The client has received one message twice, because the first lock ended.
fn delivered_twice() -> (Namespace, Endpoint, Client, [Frame; 2]) {
    let (shop, endpoint, mut client) = connected();
    fill(&shop, 1, 1);
    client.receiver("q", 2);
    let first = client.receive();
    shop.clock().advance(secs(60));
    let second = client.receive();
    (shop, endpoint, client, [first, second])
}

fn token(delivery: &Frame) -> Value {
    delivery.section(DELIVERY_ANNOTATIONS).get("x-opt-lock-token").clone()
}

#[test]
fn a_lock_ends_by_the_namespaces_clock() {
    let (_shop, _endpoint, mut client, [first, second]) = delivered_twice();
    assert_eq!(
        [&first, &second].map(|delivery| delivery.section(HEADER).at(4).clone()),
        [0_u32, 1].map(Value::from)
    );
    assert_eq!(
        client.settle(&first, ACCEPTED, list![]).unwrap_err(),
        "com.microsoft:message-lock-lost"
    );
}

#[test]
fn a_delivery_tag_is_the_lock_token_in_dotnets_byte_order() {
    let (_shop, _endpoint, _client, [_, second]) = delivered_twice();
    let Value::Uuid(uuid) = token(&second) else { panic!("the token is no uuid") };
    let Value::Binary(tag) = second.fields.at(2) else { panic!("the tag is not binary") };
    assert_eq!(
        [3, 2, 1, 0, 5, 4, 7, 6, 8, 15].map(|at| tag[at]),
        [0, 1, 2, 3, 4, 5, 6, 7, 8, 15].map(|at| uuid.as_inner()[at])
    );
}

#[test]
fn a_lock_token_works_from_any_connection() {
    let (shop, endpoint, _client, [first, second]) = delivered_twice();
    let mut other = Client::new(&endpoint);
    for lost in [token(&first), Value::Uuid([9; 16].into())] {
        assert_eq!(other.manage("q", "renew-lock", [("lock-tokens", array(lost))]).0, 410);
    }
    let (_, renewed) = other.manage("q", "renew-lock", [("lock-tokens", array(token(&second)))]);
    assert_eq!(*renewed.get("expirations"), array(Timestamp::from(1_893_456_120_000).into()));
    let complete =
        [("lock-tokens", array(token(&second))), ("disposition-status", "completed".into())];
    assert_eq!(other.manage("q", "update-disposition", complete).0, 200);
    assert_eq!(shop.counts("q").unwrap().total(), 0);
}

#[test]
fn a_lost_reply_is_a_timeout() {
    let (shop, _endpoint, mut client) = connected();
    let sender = client.sender("q");
    shop.inject(Fault::lose_reply().times(1)).unwrap();
    assert_eq!(client.send(sender, &[data("a")]).unwrap_err(), "com.microsoft:timeout");
    assert_eq!(shop.counts("q").unwrap().active(), 1);
}

#[test]
fn a_lost_connection_ends_the_link() {
    let (shop, _endpoint, mut client) = connected();
    let sender = client.sender("q");
    client.send(sender, &[data("a")]).unwrap();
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
    assert_eq!(client.try_link("none", Role::Sender).unwrap_err(), "amqp:not-found");
    assert_eq!(
        client.try_link("q/$DeadLetterQueue", Role::Sender).unwrap_err(),
        "amqp:not-allowed"
    );
    client.receiver("q", 1);
    shop.wait_for_receivers("q", 1).wait().unwrap();
    shop.delete_queue("q").unwrap();
    assert_eq!(client.detached(), "amqp:not-found");
}

/// Adds the session queue "s".
fn with_session_queue() -> (Namespace, Endpoint, Client) {
    let (shop, endpoint, client) = connected();
    shop.create_queue("s", QueueOptions::new().requires_session()).unwrap();
    (shop, endpoint, client)
}

/// Asks for the next session of "s" within five seconds, and returns once the server is waiting.
fn ask_for_next_session(shop: &Namespace, client: &mut Client) -> u32 {
    let filter = map([(symbol("com.microsoft:session-filter"), Null)]);
    let timeout = map([(symbol("com.microsoft:timeout"), 5000_u32.into())]);
    let handle = client.attach("s", Role::Receiver, UNSETTLED, filter, timeout);
    shop.wait_for_receivers("s", 1).wait().unwrap();
    handle
}

fn send_to_cart(shop: &Namespace) {
    shop.create_sender("s").unwrap().send_message(Message::new("a").with_session_id("Cart")).now();
}

#[test]
fn an_attach_waits_for_a_session_until_its_timeout() {
    let (shop, _endpoint, mut client) = with_session_queue();
    ask_for_next_session(&shop, &mut client);
    shop.clock().advance(secs(5));
    assert_eq!(client.attached().unwrap_err(), "com.microsoft:timeout");
    ask_for_next_session(&shop, &mut client);
    send_to_cart(&shop);
    let answer = client.attached().unwrap();
    assert_eq!(*answer.at(5).at(7).get("com.microsoft:session-filter"), "Cart".into());
    assert_eq!(
        *answer.at(13).get("com.microsoft:locked-until-utc"),
        640_290_528_650_000_000_i64.into()
    );
}

#[test]
fn a_detach_frees_its_session() {
    let (shop, _endpoint, mut client) = with_session_queue();
    let handle = ask_for_next_session(&shop, &mut client);
    send_to_cart(&shop);
    client.attached().unwrap();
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
fn messages_are_deleted_in_batches() {
    let (shop, _endpoint, mut client) = connected();
    fill(&shop, 3, 1);
    let (status, deleted) =
        client.manage("q", "batch-delete-messages", [("message-count", 2.into())]);
    assert_eq!(
        (status, deleted.get("message-count"), shop.counts("q").unwrap().active()),
        (200, &2.into(), 1)
    );
}

#[test]
fn a_bad_request_gets_a_status() {
    let (_shop, _endpoint, mut client) = connected();
    assert_eq!(client.manage("q", "peek-message", [("message-count", "two".into())]).0, 400);
    assert_eq!(client.manage("q", "renew-lock", [("lock-tokens", "none".into())]).0, 400);
    assert_eq!(client.manage("q", "reticulate", []).0, 501);
}

#[test]
fn a_session_filter_is_answered_in_its_own_form() {
    let (_shop, _endpoint, mut client) = with_session_queue();
    let filter =
        map([(symbol("com.microsoft:session-filter"), described(0x13_7000_000C, "cart".into()))]);
    client.attach("s", Role::Receiver, UNSETTLED, filter.clone(), Null);
    assert_eq!(*client.attached().unwrap().at(5).at(7), filter);
}

#[test]
fn a_deferred_message_in_a_reply_that_never_left_is_deferred_again() {
    let (shop, endpoint, mut client) = connected();
    fill(&shop, 1, 1);
    let receiver = shop.create_receiver("q").unwrap();
    receiver.defer_message(&receiver.receive_message().now()).now();
    let sender = client.sender("q/$management");
    client.receiver("q/$management", 0);
    let operation = map([("operation", "com.microsoft:receive-by-sequence-number".into())]);
    let body =
        map([("sequence-numbers", array(1_i64.into())), ("receiver-settle-mode", 0_u32.into())]);
    client
        .send(sender, &[described(APPLICATION_PROPERTIES, operation), described(VALUE, body)])
        .unwrap();
    assert_eq!((client.untaken(TRANSFER), shop.counts("q").unwrap().total()), (0, 0));
    drop(endpoint);
    assert_eq!(receiver.receive_deferred_message(1).now().delivery_count(), 2);
}

#[test]
fn a_batch_has_a_limit_in_bytes() {
    let (shop, _endpoint, mut client) = connected();
    shop.update_queue("q", QueueOptions::new().max_message_size_in_kilobytes(4096)).unwrap();
    let sender = client.sender("q");
    client.transfer(sender, BATCH_FORMAT, &encode(&[data(encode(&[data("")]))]).repeat(300_000));
    assert_eq!(client.outcome().unwrap_err(), "amqp:link:message-size-exceeded");
}

#[test]
fn a_peek_has_a_limit_in_bytes() {
    let (shop, _endpoint, mut client) = connected();
    shop.update_queue("q", QueueOptions::new().max_message_size_in_kilobytes(4096)).unwrap();
    fill(&shop, 3, 3 << 20);
    let (_, peeked) = client.manage(
        "q",
        "peek-message",
        [("from-sequence-number", 0.into()), ("message-count", 3.into())],
    );
    assert!(matches!(peeked.get("messages"), Value::List(messages) if messages.len() == 2));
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
    assert!(matches!(peeked.get("messages"), Value::List(messages) if messages.len() == 1));
    assert_eq!(client.try_link("t", Role::Receiver).unwrap_err(), "amqp:not-allowed");
}

#[test]
fn a_list_among_the_properties_to_modify_fails_only_that_settlement() {
    let (shop, _endpoint, mut client) = connected();
    fill(&shop, 1, 1);
    client.receiver("q", 1);
    let delivery = client.receive();
    let abandon = list![true, false, map([(symbol("tries"), list![1])])];
    assert_eq!(client.settle(&delivery, MODIFIED, abandon).unwrap_err(), "amqp:not-allowed");
    assert_eq!(shop.inspect("q").unwrap().locked()[0].property("tries"), None);
}
