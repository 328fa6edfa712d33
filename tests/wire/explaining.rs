//! Histories, warnings and matching faults, for a client that has only lock tokens and bytes.

use hearthbus::DecisionKind::*;

use crate::client::*;
use crate::list;

/// The client has sent the message "a" to a queue with detection, on the link that is returned.
fn with_message() -> (Namespace, Endpoint, Client, u32) {
    let shop = Namespace::for_test();
    shop.create_queue("q", QueueOptions::new().duplicate_detection(secs(600))).unwrap();
    let endpoint = Endpoint::amqp(&shop, EndpointOptions::new()).unwrap();
    let mut client = Client::new(&endpoint);
    let sender = client.sender("q");
    client.send(sender, &message_a()).unwrap();
    (shop, endpoint, client, sender)
}

fn message_a() -> [Value; 2] {
    [described(PROPERTIES, list!["a"]), data("body")]
}

fn kinds(decisions: &[Decision]) -> Vec<DecisionKind> {
    decisions.iter().map(Decision::kind).collect()
}

#[test]
fn a_late_settlement_is_in_the_history_though_its_message_is_gone() {
    let (shop, _endpoint, mut client, _sender) = with_message();
    client.receiver("q", 2);
    let first = client.receive();
    shop.clock().advance(secs(60));
    let second = client.receive();
    client.settle(&second, ACCEPTED, list![]).unwrap();
    client.settle(&first, ACCEPTED, list![]).unwrap_err();
    let told = [Routed, Received, LockLost, Received, Completed, Refused];
    assert_eq!(kinds(&shop.history("a")), told);
}

#[test]
fn a_fault_matches_the_message_under_a_lock_token() {
    let (shop, _endpoint, mut client, _sender) = with_message();
    client.receiver("q", 1);
    let delivery = client.receive();
    let filter = CorrelationFilter::new().with_message_id("a");
    shop.inject(Fault::lose_lock().matching(filter)).unwrap();
    let refusal = client.settle(&delivery, ACCEPTED, list![]).unwrap_err();
    assert_eq!(refusal, "com.microsoft:message-lock-lost");
}

#[test]
fn a_copy_of_a_message_that_a_client_holds_warns() {
    let (shop, _endpoint, mut client, sender) = with_message();
    client.receiver("q", 1);
    client.receive();
    client.send(sender, &message_a()).unwrap();
    assert_eq!(kinds(&shop.warnings()), [ResendDropped]);
}

#[test]
fn a_retry_after_the_message_was_settled_does_not_warn() {
    let (shop, _endpoint, mut client, sender) = with_message();
    client.receiver("q", 1);
    let delivery = client.receive();
    client.settle(&delivery, ACCEPTED, list![]).unwrap();
    client.send(sender, &message_a()).unwrap();
    shop.assert_no_warnings();
}

#[test]
fn a_retry_after_a_lost_reply_does_not_warn_though_a_client_holds_the_message() {
    let (shop, _endpoint, mut client, sender) = with_message();
    shop.inject(Fault::lose_reply().times(1)).unwrap();
    client.send(sender, &message_a()).unwrap_err();
    client.receiver("q", 1);
    client.receive();
    client.send(sender, &message_a()).unwrap();
    shop.assert_no_warnings();
}

#[test]
fn links_stay_open_when_the_namespace_is_cleared() {
    let (shop, _endpoint, mut client, sender) = with_message();
    client.receiver("q", 2);
    let before = client.receive();
    shop.clear().unwrap();
    let refusal = client.settle(&before, ACCEPTED, list![]).unwrap_err();
    assert_eq!(refusal, "com.microsoft:message-lock-lost");

    client.send(sender, &message_a()).unwrap();
    let after = client.receive();
    client.settle(&after, ACCEPTED, list![]).unwrap();
    assert_eq!(kinds(&shop.history("a")), [Routed, Received, Completed]);
    shop.assert_no_warnings();
}
