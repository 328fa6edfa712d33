//! Inspecting messages in pages.

use crate::shop::*;

#[test]
fn pages_go_through_every_partition() {
    let (shop, sender, _) = Shop::with(queue().partitioned());
    for fragment in [15, 0, 7] {
        sender.send_messages((0..300).map(|_| keyed("a", &key_in(fragment, 0)))).now();
    }
    let mut numbers = Vec::new();
    for expected in [400, 400, 100, 0] {
        let from = numbers.last().map_or(0, |last| last + 1);
        let page = shop.inspect_messages("q", from, 400).unwrap();
        assert_eq!(page.len(), expected);
        numbers.extend(page.iter().map(ReceivedMessage::sequence_number));
    }
    let snapshot = shop.inspect("q").unwrap();
    assert!(snapshot.available().iter().map(ReceivedMessage::sequence_number).eq(numbers));
}

#[test]
fn a_page_tells_each_state() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["deferred", "locked", "waiting"]);
    sender.schedule_message(message("scheduled"), shop.later(9)).now();
    receiver.defer_message(&receiver.receive_message().now()).now();
    receiver.receive_message().now();
    let page = shop.inspect_messages("q", 0, 9).unwrap();
    let states: Vec<_> =
        page.iter().map(|message| (message.state(), message.locked_until().is_some())).collect();
    use MessageState::*;
    assert_eq!(states, [(Deferred, false), (Active, true), (Active, false), (Scheduled, false)]);
}

#[test]
fn dead_letters_have_their_own_pages() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["dead", "live"]);
    receiver.dead_letter_message(&receiver.receive_message().now()).now();
    assert_eq!(ids(&shop.inspect_messages("q/$DeadLetterQueue", 0, 9).unwrap()), ["dead"]);
}

#[test]
fn no_status_outage_or_fault_hides_a_page() {
    let (shop, sender, _) = Shop::with(queue());
    send(&sender, &["a"]);
    shop.change("q", |options| options.status(EntityStatus::Disabled));
    shop.set_partition_available("q", 0, false).unwrap();
    shop.inject(Fault::fail(ServiceBusy)).unwrap();
    assert_eq!(ids(&shop.inspect_messages("q", 0, 9).unwrap()), ["a"]);
}

#[test]
fn looking_is_no_activity() {
    let (shop, _, _) = Shop::with(queue().auto_delete_on_idle(secs(300)));
    shop.pass(299);
    shop.inspect_messages("q", 0, 1).unwrap();
    shop.metrics("q").unwrap();
    shop.pass(1);
    shop.inspect_messages("q", 0, 1).is(MessagingEntityNotFound, "q");
}

#[test]
fn a_bad_page_is_refused() {
    let (shop, _, _) = Shop::with(queue());
    shop.inspect_messages("q", -1, 1).is(Argument, "not -1");
    shop.inspect_messages("q", 0, 0).is(Argument, "at least one");
    assert!(shop.inspect_messages("q", i64::MAX, usize::MAX).unwrap().is_empty());
}
