//! Clearing queues and topics.

use crate::shop::*;

fn clear(shop: &Shop) {
    shop.clear().unwrap();
    shop.check_invariants().unwrap();
}

#[test]
fn messages_in_every_state_are_forgotten() {
    let (shop, sender, receiver) = Shop::with(queue().partitioned());
    send(&sender, &["deferred", "dead", "locked", "waiting"]);
    sender.schedule_message(message("scheduled"), shop.later(9)).now();
    receiver.defer_message(&receiver.receive_message().now()).now();
    receiver.dead_letter_message(&receiver.receive_message().now()).now();
    receiver.receive_message().now();
    clear(&shop);
    shop.pass(1000);
    assert_eq!(shop.counts("q").unwrap(), Counts::default());
}

fn with_a_cleared_picky_subscription() -> (Shop, Sender, String) {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new());
    let rule = Rule::new("picky", SqlFilter::parse("sys.MessageId <> 'unwanted'").unwrap());
    let path = shop.subscribe("s", subscription().rule(rule));
    send(&sender, &["before"]);
    clear(&shop);
    (shop, sender, path)
}

#[test]
fn subscriptions_are_emptied() {
    let (shop, _, path) = with_a_cleared_picky_subscription();
    assert!(shop.drain(&path).is_empty());
}

#[test]
fn subscriptions_keep_their_rules() {
    let (shop, sender, path) = with_a_cleared_picky_subscription();
    send(&sender, &["unwanted", "after"]);
    assert_eq!(ids(&shop.drain(&path)), ["after"]);
}

#[test]
fn a_waiting_receiver_goes_on_waiting() {
    let (shop, sender, receiver) = Shop::with(queue());
    let mut waiting = Task::waiting(receiver.receive_message());
    clear(&shop);
    assert!(waiting.poll().is_none());
    send(&sender, &["a"]);
    assert_eq!(waiting.finish().unwrap().message_id(), "a");
}

#[test]
fn an_earlier_lock_matches_no_later_message() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["before"]);
    let before = receiver.receive_message().now();
    clear(&shop);
    send(&sender, &["after"]);
    assert_eq!(receiver.receive_message().now().sequence_number(), 2);
    receiver.complete_message(&before).fails(MessageLockLost, "");
}

/// A queue for each scope of detection, cleared after "a" was sent.
fn cleared_detecting_queues() -> [(Shop, Sender); 2] {
    [detecting(), detecting().partitioned().entity_wide_duplicate_detection()].map(|options| {
        let (shop, sender, _) = Shop::with(options);
        send(&sender, &["a"]);
        clear(&shop);
        (shop, sender)
    })
}

#[test]
fn duplicate_history_is_forgotten() {
    for (_shop, sender) in cleared_detecting_queues() {
        assert!(!is_dropped(&sender, message("a")));
    }
}

#[test]
fn duplicate_detection_goes_on() {
    for (_shop, sender) in cleared_detecting_queues() {
        send(&sender, &["a"]);
        assert!(is_dropped(&sender, message("a")));
    }
}

fn with_a_cleared_held_session() -> (Shop, Sender, SessionReceiver) {
    let shop = Shop::new();
    let sender = shop.queue("q", queue().requires_session());
    let session = shop.sessions("q").unwrap().accept_session("s").now();
    session.set_session_state("cart").now();
    clear(&shop);
    (shop, sender, session)
}

#[test]
fn a_held_session_loses_its_state() {
    let (_shop, _, session) = with_a_cleared_held_session();
    assert_eq!(session.session_state().now(), None);
}

#[test]
fn a_held_session_stays_held_until_its_lock_expires() {
    let (shop, sender, session) = with_a_cleared_held_session();
    sender.send_message(in_session("a", "s")).now();
    assert_eq!(session.receive_message().now().message_id(), "a");
    shop.pass(60);
    session.session_state().fails(SessionLockLost, "");
}

#[test]
fn a_wait_sees_the_totals_start_again() {
    let (shop, sender, _) = Shop::with(queue());
    send(&sender, &["a"]);
    let waiting = Task::waiting(shop.wait_until("q", |metrics| metrics.accepted() == 0));
    clear(&shop);
    waiting.finish().unwrap();
}

#[test]
fn faults_end() {
    let (shop, sender, _) = Shop::with(queue());
    shop.inject(Fault::fail(ServiceBusy)).unwrap();
    clear(&shop);
    send(&sender, &["a"]);
}

#[test]
fn outages_end() {
    let (shop, sender, _) = Shop::with(queue());
    shop.set_partition_available("q", 0, false).unwrap();
    clear(&shop);
    send(&sender, &["a"]);
    assert_eq!(shop.get_queue("q").unwrap().availability(), Availability::Available);
}

fn cleared_during_a_stalled_forward() -> (Shop, Sender) {
    let (shop, _, _) = Shop::with(queue());
    let sender = shop.queue("source", queue().forward_to("q"));
    shop.set_partition_available("q", 0, false).unwrap();
    send(&sender, &["stalled"]);
    clear(&shop);
    (shop, sender)
}

#[test]
fn a_stalled_forward_is_forgotten() {
    let (shop, _) = cleared_during_a_stalled_forward();
    assert_eq!(shop.counts("source").unwrap(), Counts::default());
    assert!(shop.drain("q").is_empty());
}

#[test]
fn forwarding_goes_on() {
    let (shop, sender) = cleared_during_a_stalled_forward();
    send(&sender, &["after"]);
    assert_eq!(ids(&shop.drain("q")), ["after"]);
}

#[test]
fn the_decision_log_is_forgotten() {
    let shop = Shop(builder(Tier::Standard).decision_log(9).build().unwrap());
    send(&shop.queue("q", queue()), &["a"]);
    clear(&shop);
    assert!(shop.decisions().is_empty());
}

#[test]
fn a_closed_namespace_cannot_be_cleared() {
    let shop = Shop::new();
    shop.close().unwrap();
    shop.clear().is(Closed, "closed");
}
