//! Transactions, frame by frame. `tests/azure` has them as a program sees them.

use crate::client::*;
use crate::list;

const UNKNOWN: &str = "amqp:transaction:unknown-id";

fn total(shop: &Namespace, path: &str) -> usize {
    shop.counts(path).unwrap().total()
}

fn refused(condition: &str) -> Result<(), String> {
    Err(condition.to_owned())
}

fn via(client: &mut Client, via: &str, destination: &str) -> Result<u32, String> {
    let name = symbol("com.microsoft:transfer-destination-address");
    let handle =
        client.attach(via, Role::Sender, UNSETTLED, Null, map([(name, destination.into())]));
    client.attached().map(|_| handle)
}

#[test]
fn a_send_is_stored_at_the_commit() {
    let (shop, _endpoint, mut client) = connected();
    let link = client.sender("q");
    let transaction = client.declare();
    client.send_in(&transaction, link, &[data("a")]).unwrap();
    assert_eq!(total(&shop, "q"), 0);
    client.commit(&transaction).unwrap();
    assert_eq!(total(&shop, "q"), 1);
    assert_eq!(client.commit(&transaction), refused(UNKNOWN));
    assert_eq!(client.send_in(&transaction, link, &[data("b")]), refused(UNKNOWN));
}

#[test]
fn a_delivery_stays_unsettled_until_the_commit() {
    let (shop, _endpoint, mut client) = connected();
    fill(&shop, 1, 1);
    client.receiver("q", 1);
    let delivery = client.receive();
    let first = client.declare();
    let answer = client.complete_in(&first, &delivery);
    assert_eq!((answer.at(3), answer.at(4).at(0)), (&false.into(), &first.id));
    client.discharge(&first, true).unwrap();
    assert_eq!(total(&shop, "q"), 1);

    let second = client.declare();
    client.complete_in(&second, &delivery);
    client.commit(&second).unwrap();
    assert_eq!(total(&shop, "q"), 0);
    // That was the delivery's own settlement, and this is the commit's.
    assert_eq!(client.outcome(), Ok(()));
}

#[test]
fn a_settlement_has_the_key_of_the_stored_message() {
    let shop = namespace(Tier::Standard);
    shop.create_queue("p", QueueOptions::new().partitioned()).unwrap();
    let endpoint = Endpoint::amqp(&shop, EndpointOptions::new()).unwrap();
    let mut client = Client::new(&endpoint);
    let keyed = |key: &str| {
        [described(ANNOTATIONS, map([(symbol("x-opt-partition-key"), key.into())])), data("a")]
    };
    let link = client.sender("p");
    client.send(link, &keyed("k")).unwrap();
    client.receiver("p", 1);
    let delivery = client.receive();
    let transaction = client.declare();
    client.complete_in(&transaction, &delivery);
    assert_eq!(client.send_in(&transaction, link, &keyed("other")), refused("amqp:not-allowed"));
    client.send_in(&transaction, link, &keyed("k")).unwrap();
    client.commit(&transaction).unwrap();
    let left = shop.create_receiver("p").unwrap().peek_messages(9).now();
    assert_eq!((left.len(), left[0].locked_until()), (1, None));
}

#[test]
fn the_end_of_its_coordinator_rolls_it_back() {
    let (shop, _endpoint, mut client) = connected();
    let link = client.sender("q");
    let mut transaction = client.declare();
    client.send_in(&transaction, link, &[data("a")]).unwrap();
    client.put(DETACH, list![transaction.coordinator, true]);
    transaction.coordinator = client.coordinator();
    assert_eq!((client.commit(&transaction), total(&shop, "q")), (refused(UNKNOWN), 0));
}

#[test]
fn it_ends_two_minutes_after_its_first_step() {
    let (shop, _endpoint, mut client) = connected();
    let link = client.sender("q");
    let transaction = client.declare();
    shop.clock().advance(secs(600));
    client.send_in(&transaction, link, &[data("a")]).unwrap();
    shop.clock().advance(secs(120));
    assert_eq!(client.commit(&transaction), refused("amqp:transaction:timeout"));
    assert_eq!(total(&shop, "q"), 0);
}

#[test]
fn open_transactions_are_bounded() {
    let (shop, _endpoint, mut client) = connected();
    let coordinator = client.coordinator();
    for _ in 0..1000 {
        client.try_declare(coordinator).unwrap();
    }
    assert_eq!(client.try_declare(coordinator).map(drop), refused("amqp:resource-limit-exceeded"));
    shop.clock().advance(secs(120));
    client.try_declare(coordinator).unwrap();
}

#[test]
fn what_open_transactions_hold_is_bounded() {
    let (_shop, _endpoint, mut client) = connected();
    let link = client.sender("q");
    let transactions = [client.declare(), client.declare()];
    let large = [data(vec![0; 1_000_000])];
    let outcomes: Vec<_> =
        (0..136).map(|n| client.send_in(&transactions[n % 2], link, &large)).collect();
    assert_eq!(outcomes[134..], [Ok(()), refused("amqp:resource-limit-exceeded")]);
    client.discharge(&transactions[0], true).unwrap();
    client.send_in(&transactions[1], link, &large).unwrap();
}

#[test]
fn a_link_sends_via_another_entity() {
    let (shop, _endpoint, mut client) = connected();
    shop.create_queue("far", QueueOptions::new()).unwrap();
    let (near, far) = (client.sender("q"), client.sender("far"));
    let far_via_near = via(&mut client, "q", "far").unwrap();
    let transaction = client.declare();
    client.send_in(&transaction, far_via_near, &[data("a")]).unwrap();
    client.send_in(&transaction, near, &[data("b")]).unwrap();
    assert_eq!(client.send_in(&transaction, far, &[data("c")]), refused("amqp:not-allowed"));
    client.commit(&transaction).unwrap();
    client.send(far_via_near, &[data("d")]).unwrap();
    assert_eq!((total(&shop, "q"), total(&shop, "far")), (1, 2));
}

#[test]
fn sending_via_needs_the_right_to_both_entities() {
    let key = AccessKey::new("sending", "secret").with_entity("q");
    let (shop, endpoint) = serve(EndpointOptions::new().key(key.clone()));
    shop.create_queue("far", QueueOptions::new()).unwrap();
    let mut client = Client::new(&endpoint);
    let expiry = std::time::SystemTime::now() + secs(600);
    client.put_token("q", &key.shared_access_signature("sb://host/q", expiry));
    client.sender("q");
    for (first, second) in [("q", "far"), ("far", "q")] {
        assert_eq!(via(&mut client, first, second).map(drop), refused("amqp:unauthorized-access"));
    }
}

#[test]
fn the_first_link_after_a_leading_coordinator_names_the_via_entity() {
    let (shop, _endpoint, mut client) = connected();
    shop.create_queue("far", QueueOptions::new()).unwrap();
    let transaction = client.declare();
    let (near, far) = (client.sender("q"), client.sender("far"));
    client.send(far, &[data("outside")]).unwrap();
    client.send_in(&transaction, far, &[data("a")]).unwrap();
    client.send_in(&transaction, near, &[data("b")]).unwrap();
    client.commit(&transaction).unwrap();
    assert_eq!((total(&shop, "q"), total(&shop, "far")), (1, 2));
    assert_eq!(client.try_link("far", Role::Receiver).map(drop), refused("amqp:not-allowed"));
}

#[test]
fn a_client_that_misses_a_refusal_cannot_commit_the_rest() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    shop.create_queue("far", QueueOptions::new()).unwrap();
    let mut java = Client::introduced(&endpoint, "product", "azure-messaging-servicebus");
    let (near, far) = (java.sender("q"), java.sender("far"));
    let transaction = java.declare();
    java.send_in(&transaction, near, &[data("a")]).unwrap();
    java.send_in(&transaction, far, &[data("b")]).unwrap_err();
    assert_eq!(java.commit(&transaction), refused("amqp:transaction:rollback"));
    assert_eq!(total(&shop, "q"), 0);
}

#[test]
fn a_request_that_only_reads_is_made_at_once() {
    let (shop, _endpoint, mut client) = connected();
    fill(&shop, 1, 1);
    let transaction = client.declare();
    let page = [("from-sequence-number", 1_i64.into()), ("message-count", 1.into())];
    assert_eq!(client.manage_in(&transaction, "q", "peek-message", page), 200);
    let all = [("message-count", 9.into())];
    assert_eq!(client.manage_in(&transaction, "q", "batch-delete-messages", all), 400);
    assert_eq!(total(&shop, "q"), 1);
}

#[test]
fn a_coordinator_outlives_nonsense() {
    let (shop, _endpoint, mut client) = connected();
    shop.create_hub("h", HubOptions::new()).unwrap();
    let transaction = client.declare();
    let command = |code, fields| [described(VALUE, described(code, fields))];
    for (sections, condition) in [
        ([data("a")], "amqp:decode-error"),
        (command(DISCHARGE, list![7]), "amqp:decode-error"),
        (command(DECLARE, list![binary([1])]), "amqp:not-implemented"),
        ([data(vec![0; 5000])], "amqp:link:message-size-exceeded"),
    ] {
        assert_eq!(client.send(transaction.coordinator, &sections), refused(condition));
    }
    let hub = client.sender("h");
    assert_eq!(client.send_in(&transaction, hub, &[data("a")]), refused("amqp:not-implemented"));
    client.commit(&transaction).unwrap();
}

#[test]
fn dotnets_second_coordinator_crosses_entities_too() {
    let (shop, _endpoint, mut client) = connected();
    shop.create_queue("far", QueueOptions::new()).unwrap();
    fill(&shop, 1, 1);
    client.coordinator();
    client.receiver("q", 1);
    let delivery = client.receive();
    let far = client.sender("far");
    let transaction = client.declare();
    client.complete_in(&transaction, &delivery);
    client.send_in(&transaction, far, &[data("a")]).unwrap();
    client.commit(&transaction).unwrap();
    assert_eq!((total(&shop, "q"), total(&shop, "far")), (0, 1));
}

#[test]
fn half_of_a_request_is_never_committed() {
    let (shop, _endpoint, mut client) = connected();
    let sender = shop.create_sender("q").unwrap();
    let number = sender.schedule_message(Message::new("a"), shop.clock().now() + secs(60)).now();
    let transaction = client.declare();
    let numbers = [("sequence-numbers", list![number, 999_i64])];
    assert_eq!(client.manage_in(&transaction, "q", "cancel-scheduled-message", numbers), 404);
    assert_eq!(client.commit(&transaction), refused("amqp:transaction:rollback"));
    assert_eq!(total(&shop, "q"), 1);
}
