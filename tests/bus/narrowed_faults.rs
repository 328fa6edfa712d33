//! Faults that start late or match a message, and faults that never hit.

use crate::shop::*;

fn busy() -> Fault {
    Fault::fail(ServiceBusy)
}

fn with_id(id: &str) -> CorrelationFilter {
    CorrelationFilter::new().with_message_id(id)
}

fn failures<const N: usize>(sender: &Sender, ids: [&str; N]) -> [bool; N] {
    ids.map(|id| sender.send_message(message(id)).try_now().is_err())
}

#[test]
fn a_fault_spares_the_first_calls() {
    let (shop, sender, _receiver) = Shop::with(queue());
    shop.inject(busy().after(2).times(1)).unwrap();
    assert_eq!(failures(&sender, ["a", "b", "c", "d"]), [false, false, true, false]);
}

#[test]
fn only_calls_that_it_covers_count_as_spared() {
    let (shop, sender, _receiver) = Shop::with(queue());
    shop.inject(busy().matching(with_id("a")).after(1)).unwrap();
    assert_eq!(failures(&sender, ["b", "a", "b", "a"]), [false, false, false, true]);
}

#[test]
fn one_match_hits_a_whole_batch() {
    let (shop, sender, _receiver) = Shop::with(queue());
    shop.inject(busy().matching(SqlFilter::parse("qty > 10").unwrap())).unwrap();
    sender.send_messages([message("a"), message("b").with_property("qty", 10)]).now();
    let batch = [message("c"), message("d").with_property("qty", 11)];
    sender.send_messages(batch).fails(ServiceBusy, "injected");
}

#[test]
fn a_condition_that_fails_is_no_match() {
    let (shop, sender, _receiver) = Shop::with(queue());
    shop.inject(busy().matching(SqlFilter::parse("1 / qty = 1").unwrap())).unwrap();
    sender.send_message(message("a").with_property("qty", 0)).now();
}

fn received_under_a_fault_for_the_first() -> (Shop, Receiver, Vec<ReceivedMessage>) {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["a", "b"]);
    shop.inject(busy().matching(with_id("a"))).unwrap();
    let received = receiver.try_receive_messages(2).now();
    (shop, receiver, received)
}

#[test]
fn a_filter_spares_receives() {
    let (_shop, _receiver, received) = received_under_a_fault_for_the_first();
    assert_eq!(ids(&received), ["a", "b"]);
}

#[test]
fn a_filter_picks_renewals() {
    let (_shop, receiver, received) = received_under_a_fault_for_the_first();
    receiver.renew_message_lock(&received[0]).fails(ServiceBusy, "injected");
}

#[test]
fn a_filter_picks_settlements() {
    let (_shop, receiver, received) = received_under_a_fault_for_the_first();
    receiver.complete_message(&received[0]).fails(ServiceBusy, "injected");
    receiver.complete_messages(&received).fails(ServiceBusy, "injected");
    receiver.complete_message(&received[1]).now();
}

fn fail_commits_of(shop: &Shop, id: &str) {
    shop.inject(busy().during(Operation::Commit).matching(with_id(id))).unwrap();
}

fn sending(shop: &Shop, sender: &Sender, id: &str) -> Transaction {
    let mut transaction = shop.transaction().unwrap();
    transaction.send_message(sender, message(id)).now();
    transaction
}

#[test]
fn a_filter_picks_commits_by_their_sends() {
    let (shop, sender, _) = Shop::with(queue());
    fail_commits_of(&shop, "a");
    sending(&shop, &sender, "a").commit().fails(ServiceBusy, "injected");
    sending(&shop, &sender, "b").commit().now();
}

#[test]
fn a_filter_picks_commits_by_their_settlements() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["a"]);
    let received = receiver.receive_message().now();
    fail_commits_of(&shop, "a");
    let mut settling = sending(&shop, &sender, "b");
    settling.complete_message(&receiver, &received).now();
    settling.commit().fails(ServiceBusy, "injected");
}

#[test]
fn a_filter_that_could_never_hit_is_refused() {
    let shop = Shop::new();
    let never = [
        busy().during(Operation::Receive).matching(with_id("a")),
        busy().during(Operation::Checkpoint).matching(with_id("a")),
        Fault::short_batch(1).matching(with_id("a")),
        busy().matching(Filter::False),
    ];
    for fault in never {
        shop.inject(fault).is(Argument, "could never hit");
    }
}

#[test]
fn faults_that_never_hit_are_listed() {
    let (shop, sender, _receiver) = Shop::with(queue());
    shop.inject(Fault::lose_reply().on("q")).unwrap();
    shop.inject(busy().on("qeueu")).unwrap();
    shop.inject(busy().on("removed")).unwrap().remove();
    sender.send_message(message("a")).fails(ServiceTimeout, "injected");
    assert_eq!(shop.unused_faults(), [busy().on("qeueu")]);
}

#[test]
fn a_fault_prints_as_the_calls_that_made_it() {
    let fault = busy().on("q\n").during(Operation::Send).after(2).times(1).at_rate(0.5);
    let fault = fault.matching(SqlFilter::parse("qty > 1").unwrap());
    let text = concat!(
        r#"fail(ServiceBusy).on("q\n").during(Send).matching(SqlFilter("qty > 1"))"#,
        ".after(2).times(1).at_rate(0.5)"
    );
    assert_eq!(fault.to_string(), text);
    assert_eq!(format!("{fault:?}"), text);
}
