//! How long a link lasts, and what it says of its entity.

use crate::client::*;
use crate::list;

const FORCED: &str = "amqp:link:detach-forced";
const DISABLED: &str = "com.microsoft:entity-disabled";
const TOO_LARGE: &str = "amqp:link:message-size-exceeded";
const READER: &str = "h/ConsumerGroups/$Default/Partitions/0";

fn with_status(status: EntityStatus) -> QueueOptions {
    QueueOptions::new().status(status)
}

/// Attaches to the session `cart` of the queue `s`, which has one message, and receives it.
fn in_session(shop: &Namespace, client: &mut Client) -> Frame {
    shop.create_queue("s", QueueOptions::new().requires_session()).unwrap();
    shop.create_sender("s").unwrap().send_message(Message::new("a").with_session_id("cart")).now();
    let filter = map([(symbol("com.microsoft:session-filter"), "cart".into())]);
    let handle = client.attach("s", Role::Receiver, UNSETTLED, filter, Null);
    client.attached().unwrap();
    client.flow(handle, 0, 1);
    client.receive()
}

#[test]
fn only_a_link_that_the_client_sends_on_announces_a_size_limit() {
    let (shop, _endpoint, mut client) = connected();
    shop.create_hub("h", HubOptions::new()).unwrap();
    let mut limit_of = |address, role| {
        client.attach(address, role, UNSETTLED, Null, Null);
        client.attached().unwrap().at(10).clone()
    };
    for address in ["q", "q/$management", "$cbs", READER] {
        assert_eq!(limit_of(address, Role::Receiver), Null, "{address}");
    }
    assert_eq!(limit_of("q", Role::Sender), Value::Ulong(1 << 20));
}

/// A receiver that takes 4,000 bytes has got one small message. The next two are too large.
fn past_a_receivers_limit() -> (Namespace, Endpoint, Client) {
    let (shop, endpoint, mut client) = connected();
    fill(&shop, 1, 10);
    fill(&shop, 2, 5000);
    client.limited_receiver("q", 4000);
    assert_eq!(client.receive().section(DATA), binary([0; 10]));
    (shop, endpoint, client)
}

#[test]
fn a_message_above_the_receivers_limit_ends_the_link() {
    let (_shop, _endpoint, mut client) = past_a_receivers_limit();
    assert_eq!(client.detached(), TOO_LARGE);
    assert_eq!(client.untaken(TRANSFER), 0);
}

#[test]
fn a_message_above_the_receivers_limit_is_kept() {
    let (shop, _endpoint, mut client) = past_a_receivers_limit();
    client.detached();
    client.untaken(TRANSFER);
    assert_eq!(shop.counts("q").unwrap().active(), 2);
}

#[test]
fn python_gets_messages_above_the_limit_that_it_always_announces() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    let mut python = Client::introduced(&endpoint, "product", "azsdk-python-servicebus");
    fill(&shop, 1, 5000);
    python.limited_receiver("q", 4000);
    assert_eq!(python.receive().section(DATA), binary([0; 5000]));
}

#[test]
fn a_presettled_message_that_is_refused_ends_its_link() {
    let (shop, _endpoint, mut client) = connected();
    shop.create_queue("small", QueueOptions::new().requires_session()).unwrap();
    let sender = client.sender("small");
    let transfer = described(TRANSFER, list![sender, 0_u32, binary([1]), 0_u32, true]);
    client.put_bytes(&encode(&[transfer, data("it has no session id")]));
    assert_eq!(client.detached(), "amqp:not-allowed");

    let sender = client.sender("q");
    let payload = encode(&[data(vec![0; 1 << 20])]);
    let parts = payload.chunks(60_000);
    for (left, part) in (0..parts.len()).rev().zip(parts) {
        let transfer =
            described(TRANSFER, list![sender, 1_u32, binary([2]), 0_u32, true, left > 0]);
        client.put_bytes(&[&encode(&[transfer]), part].concat());
    }
    assert_eq!(client.detached(), TOO_LARGE);
}

/// Opens a sender's link to "q" and to "h", and replaces each entity by another of its name.
/// Gives the conditions with which the two links ended.
fn replace_under_senders(shop: &Namespace, client: &mut Client) -> [String; 2] {
    shop.create_hub("h", HubOptions::new()).unwrap();
    client.sender("q");
    shop.delete_queue("q").unwrap();
    shop.create_queue("q", QueueOptions::new()).unwrap();
    let of_queue = client.detached();
    client.sender("h");
    shop.delete_hub("h").unwrap();
    shop.create_hub("h", HubOptions::new()).unwrap();
    [of_queue, client.detached()]
}

#[test]
fn a_senders_link_ends_with_its_entity() {
    let (shop, _endpoint, mut client) = connected();
    assert_eq!(replace_under_senders(&shop, &mut client), [FORCED; 2]);
}

#[test]
fn a_new_link_reaches_a_deleted_entitys_successor() {
    let (shop, _endpoint, mut client) = connected();
    replace_under_senders(&shop, &mut client);
    for address in ["q", "h"] {
        let sender = client.sender(address);
        client.send(sender, &[data("a")]).unwrap();
    }
    assert_eq!(shop.counts("q").unwrap().active(), 1);
}

#[test]
fn a_receivers_link_without_credit_ends_with_its_entity() {
    let (shop, _endpoint, mut client) = connected();
    shop.create_topic("t", TopicOptions::new()).unwrap();
    shop.create_subscription("t", "s", SubscriptionOptions::new()).unwrap();
    shop.create_hub("h", HubOptions::new()).unwrap();
    shop.create_consumer_group("h", "g").unwrap();
    let deletions: [(&str, &dyn Fn() -> Result<()>); 4] = [
        ("q", &|| shop.delete_queue("q")),
        ("t/Subscriptions/s", &|| shop.delete_subscription("t", "s")),
        ("h/ConsumerGroups/g/Partitions/0", &|| shop.delete_consumer_group("h", "g")),
        (READER, &|| shop.delete_hub("h")),
    ];
    for (address, delete) in deletions {
        client.receiver(address, 0);
        delete().unwrap();
        assert_eq!(client.detached(), FORCED, "{address}");
    }
}

#[test]
fn a_reader_without_credit_hears_that_an_owner_has_taken_its_place() {
    let (shop, _endpoint, mut client) = connected();
    shop.create_hub("h", HubOptions::new()).unwrap();
    client.receiver(READER, 0);
    let owner = ReaderOptions::new(StartPosition::Latest).owner_level(1);
    let _owner = shop.create_reader("h", 0, owner).unwrap();
    assert_eq!(client.detached(), "amqp:link:stolen");
}

#[test]
fn a_disabled_entity_refuses_the_attach() {
    let (shop, _endpoint, mut client) = connected();
    shop.update_queue("q", with_status(EntityStatus::ReceiveDisabled)).unwrap();
    assert_eq!(client.try_link("q", Role::Receiver).unwrap_err(), DISABLED);
    client.try_link("q/$DeadLetterQueue", Role::Receiver).unwrap();
    shop.update_queue("q", with_status(EntityStatus::Disabled)).unwrap();
    assert_eq!(client.try_link("q", Role::Sender).unwrap_err(), DISABLED);
    shop.create_hub("h", HubOptions::new().status(EntityStatus::SendDisabled)).unwrap();
    assert_eq!(client.try_link("h", Role::Sender).unwrap_err(), DISABLED);
}

#[test]
fn disabling_or_forwarding_an_entity_ends_its_receivers() {
    let (shop, _endpoint, mut client) = connected();
    shop.create_queue("target", QueueOptions::new()).unwrap();
    client.receiver("q", 0);
    shop.update_queue("q", with_status(EntityStatus::ReceiveDisabled)).unwrap();
    assert_eq!(client.detached(), DISABLED);
    shop.update_queue("q", QueueOptions::new()).unwrap();
    client.receiver("q", 0);
    shop.update_queue("q", QueueOptions::new().forward_to("target")).unwrap();
    assert_eq!(client.detached(), "amqp:not-allowed");
}

#[test]
fn a_senders_link_ends_when_its_entity_takes_larger_messages() {
    let (shop, _endpoint, mut client) = connected();
    client.sender("q");
    shop.update_queue("q", QueueOptions::new().max_message_size_in_kilobytes(4096)).unwrap();
    assert_eq!(client.detached(), FORCED);
}

#[test]
fn a_sessions_link_without_credit_ends_with_its_lock() {
    let (shop, _endpoint, mut client) = connected();
    in_session(&shop, &mut client);
    shop.clock().advance(secs(60));
    assert_eq!(client.detached(), "com.microsoft:session-lock-lost");
}

#[test]
fn go_hears_of_a_refused_settlement_only_from_its_links_end() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    let mut go = Client::introduced(&endpoint, "product", "MSGolangClient");
    let delivery = in_session(&shop, &mut go);
    shop.inject(Fault::fail(ServiceBusy).times(1)).unwrap();
    let id = delivery.fields.at(1).clone();
    go.put(DISPOSITION, list![true, id, Null, false, described(ACCEPTED, list![])]);
    assert_eq!(go.detached(), "com.microsoft:server-busy");
    assert_eq!(go.untaken(DISPOSITION), 0);
}

#[test]
fn a_peek_that_names_only_its_link_sees_only_that_links_session() {
    let (shop, _endpoint, mut client) = connected();
    in_session(&shop, &mut client);
    shop.create_sender("s").unwrap().send_message(Message::new("b").with_session_id("other")).now();
    let request = map([
        ("operation", "com.microsoft:peek-message".into()),
        ("associated-link-name", "0".into()),
    ]);
    let body = map([("from-sequence-number", 0.into()), ("message-count", 9.into())]);
    let (_, peeked) = client.request("s/$management", request, body);
    assert!(
        matches!(peeked.get("messages"), Value::List(messages) if messages.len() == 1),
        "{peeked:?}"
    );
}

#[test]
fn a_client_for_one_type_of_entity_is_refused_another() {
    let (shop, _endpoint, mut client) = connected();
    shop.create_topic("t", TopicOptions::new()).unwrap();
    const QUEUE: i32 = 0;
    const TOPIC: i32 = 1;
    const SUBSCRIPTION: i32 = 2;
    let mut attach_as = |entity_type: i32, address, role| {
        let properties = map([(symbol("com.microsoft:entity-type"), entity_type.into())]);
        client.attach(address, role, UNSETTLED, Null, properties);
        client.attached().is_ok()
    };
    assert!(attach_as(QUEUE, "q", Role::Sender));
    assert!(attach_as(QUEUE, "q", Role::Receiver));
    assert!(attach_as(TOPIC, "t", Role::Sender));
    assert!(!attach_as(QUEUE, "t", Role::Sender));
    assert!(!attach_as(TOPIC, "q", Role::Sender));
    assert!(!attach_as(SUBSCRIPTION, "q", Role::Receiver));
}

#[test]
fn a_link_that_asks_for_a_missing_feature_is_told_so() {
    let (shop, _endpoint, mut client) = connected();
    shop.create_queue("s", QueueOptions::new().requires_session()).unwrap();
    let shared_session = described(0x13_7000_000E, list!["cart", Null]);
    let filter = map([(symbol("com.microsoft:non-exclusive-session-filter"), shared_session)]);
    client.attach("s", Role::Receiver, UNSETTLED, filter, Null);
    assert_eq!(client.attached().unwrap_err(), "amqp:not-implemented");
}

#[test]
fn a_link_locks_no_more_than_its_read_ahead() {
    let (shop, _endpoint, mut client) = connected();
    fill(&shop, 20, 500_000);
    // With room for one frame, the first delivery never finishes.
    client.window = 1;
    client.receiver("q", 20);
    client.take(TRANSFER);
    assert_eq!(shop.inspect("q").unwrap().locked().len(), 1);
}
