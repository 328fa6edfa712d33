//! All that happened to an event, and faults that match one.

use hearthbus::DecisionKind::*;

use crate::site::*;

fn logged() -> Site {
    Site::of(Namespace::for_test(), hub(1))
}

fn with_id(id: &str) -> Message {
    event("body").with_message_id(id)
}

fn kinds(site: &Site, id: &str) -> Vec<DecisionKind> {
    site.history(id).iter().map(Decision::kind).collect()
}

#[test]
fn each_read_is_told_with_its_group() {
    let site = logged();
    site.send(with_id("a"));
    site.read(0, Earliest);
    assert_eq!(kinds(&site, "a"), [Routed, Received]);
    assert_eq!(site.history("a")[1].detail(), "by the group '$Default'");
    assert_eq!(site.decisions().len(), 1);
}

#[test]
fn a_refusal_is_told() {
    let site = logged();
    let mixed = [with_id("a").with_partition_key("eu"), with_id("b")];
    site.producer.send_events(mixed).fails(InvalidOperation, "same partition key");
    assert_eq!(kinds(&site, "a"), [Refused]);
}

#[test]
fn an_idempotent_producers_tries_are_told() {
    let site = logged();
    let mut producer = site.producer.idempotent(0, IdempotentOptions::new()).unwrap();
    site.inject(Fault::fail(ServiceBusy).times(1)).unwrap();
    site.inject(Fault::lose_reply().times(1)).unwrap();
    while producer.send_events([with_id("a")]).try_now().is_err() {}
    assert_eq!(kinds(&site, "a"), [Refused, Routed, ReplyLost, DroppedDuplicate]);
}

#[test]
fn a_fault_matches_an_event() {
    let site = Site::new(1);
    let filter = CorrelationFilter::new().with_message_id("a");
    site.inject(Fault::fail(ServiceBusy).matching(filter)).unwrap();
    site.send(with_id("b"));
    site.producer.send_event(with_id("a")).fails(ServiceBusy, "injected");
}
