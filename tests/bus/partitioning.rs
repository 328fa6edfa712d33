use crate::shop::*;

const MIXED_KEYS: &str = "Batching brokered messages with distinct SessionId or PartitionKey is not supported for an entity with partitioning enabled.";
const MIXED_IDS: &str = "Batching brokered messages with distinct SessionId, PartitionKey, or MessageId is not supported for an entity with partitioning and duplicate detection enabled.";
const NO_KEY: &str = "Message to a partitioned entity with duplicate detection enabled must have either PartitionKey or MessageId set";

#[test]
fn the_key_is_the_session_then_the_partition_key_then_the_id() {
    let shop = Shop::new();
    let plain = shop.queue("p", queue().partitioned());
    let detects = shop.queue("d", detecting().partitioned());
    let fragment =
        |sender: &Sender, message| sender.send_message(message).now().partition().unwrap();
    let three = key_in(3, 0);
    let nine = key_in(9, 0);
    assert_eq!(fragment(&detects, in_session(&nine, &three)), 3);
    assert_eq!(fragment(&detects, keyed(&nine, &three)), 3);
    assert_eq!(fragment(&detects, message(&nine)), 9);
    let turns: Vec<_> = (0..17).map(|_| fragment(&plain, message(&nine))).collect();
    assert!(turns.into_iter().eq((0..16).chain([0])));
}

#[test]
fn a_session_id_is_also_the_partition_key() {
    let (shop, sender, _) = Shop::with(queue());
    let both = |key| in_session("a", "s").with_partition_key(key);
    sender.send_message(both("other")).fails(InvalidOperation, "cannot have different values");
    sender.send_messages([both("s"), in_session("b", "s")]).now();
    assert!(shop.drain("q").iter().map(|message| message.partition_key()).eq([Some("s"); 2]));
}

/// The sequence numbers of a new queue's first two messages, whose key is in fragment 2.
fn first_two_numbers(options: QueueOptions) -> [i64; 2] {
    let sender = Shop::new().queue("q", options);
    let send = || sender.send_message(keyed("a", &key_in(2, 0))).now().sequence_number().unwrap();
    [send(), send()]
}

#[test]
fn sequence_numbers_start_at_one() {
    assert_eq!(first_two_numbers(queue()), [1, 2]);
}

#[test]
fn sequence_numbers_carry_their_fragment() {
    assert_eq!(first_two_numbers(queue().partitioned()), [3 << 48 | 1, 3 << 48 | 2]);
}

#[test]
fn a_batch_needs_one_key() {
    let alike = key_in(0, 0);
    let twin = key_in(0, 1);
    let partitioned = || queue().partitioned();
    let both = || detecting().partitioned();
    let bare = || Message::new("x");
    let cases = [
        (detecting(), [keyed("1", "a"), in_session("2", "b")], None),
        (partitioned(), [keyed("1", "a"), in_session("2", "a")], None),
        (partitioned(), [message("1"), message("2")], None),
        (partitioned(), [keyed("1", "a"), keyed("2", "b")], Some(MIXED_KEYS)),
        (partitioned(), [in_session("1", "a"), in_session("2", "b")], Some(MIXED_KEYS)),
        (partitioned(), [message("1"), keyed("2", "a")], Some(MIXED_KEYS)),
        (partitioned(), [keyed("1", &alike), keyed("2", &twin)], Some(MIXED_KEYS)),
        (both(), [message("1"), message("2")], Some(MIXED_IDS)),
        (both(), [keyed("1", "a"), keyed("2", "b")], Some(MIXED_IDS)),
        (both(), [keyed("1", "a"), message("2")], Some(MIXED_IDS)),
        (both(), [keyed("1", &alike), keyed("2", &twin)], Some(MIXED_IDS)),
        (both(), [keyed("1", "a"), keyed("2", "a")], None),
        (both(), [in_session("1", "a"), in_session("2", "A")], None),
        (both(), [keyed("1", "a"), bare()], Some(NO_KEY)),
        (both(), [bare(), bare()], Some(NO_KEY)),
    ];
    for (options, batch, refusal) in cases {
        let (shop, sender, _) = Shop::with(options);
        match refusal {
            Some(text) => sender.send_messages(batch).fails(InvalidOperation, text),
            None => {
                let receipts = sender.send_messages(batch).now();
                assert!(matches!(&receipts[..], [a, b] if a.partition() == b.partition()));
            }
        }
        assert_eq!(shop.active("q"), if refusal.is_some() { 0 } else { 2 });
    }
}

#[test]
fn a_message_without_id_or_key_is_refused_with_both_texts() {
    let (_, sender, _) = Shop::with(detecting().partitioned());
    sender.send_message(Message::new("x")).fails(InvalidOperation, NO_KEY);
    sender.send_message(message("")).fails(InvalidOperation, MIXED_IDS);
}

#[test]
fn no_fragment_starves_the_others() {
    let (shop, sender, _) = Shop::with(queue().partitioned());
    sender.send_messages(vec![keyed("busy", &key_in(0, 0)); 100]).now();
    sender.send_message(keyed("quiet", &key_in(15, 0))).now();
    let next = || shop.receiver("q").receive_message().now();
    assert_eq!(ids(&[next(), next(), next()]), ["busy", "quiet", "busy"]);
}

/// Fragment 0 of "q" is down. It has the message "hidden", and the returned one, which is locked.
fn during_an_outage() -> (Shop, Sender, Receiver, ReceivedMessage) {
    let (shop, sender, receiver) = Shop::with(queue().partitioned());
    let key = key_in(0, 0);
    sender.send_messages([keyed("held", &key), keyed("hidden", &key)]).now();
    let held = receiver.receive_message().now();
    shop.set_partition_available("q", 0, false).unwrap();
    (shop, sender, receiver, held)
}

#[test]
fn only_a_fragment_that_exists_can_go_down() {
    let (shop, ..) = Shop::with(queue().partitioned());
    shop.set_partition_available("q", 16, false).is(Argument, "0 to 15");
}

#[test]
fn an_outage_hides_a_fragment() {
    let (shop, sender, receiver, held) = during_an_outage();
    assert!(sender.send_message(keyed("x", &key_in(0, 0))).try_now().unwrap_err().is_transient());
    receiver.complete_message(&held).fails(ServiceBusy, "fragment 0 is unavailable");
    assert_eq!(sender.send_message(message("around")).now().partition(), Some(1));
    assert_eq!(ids(&receiver.peek_messages(9).now()), ["around"]);
    assert_eq!(ids(&shop.drain("q")), ["around"]);
    assert_eq!(
        (shop.get_queue("q").unwrap().availability(), shop.active("q")),
        (Availability::Limited, 2)
    );
    shop.delete_queue("q").is(ServiceBusy, "unavailable");
    shop.update_queue("q", queue().partitioned()).is(ServiceBusy, "unavailable");
}

#[test]
fn an_outage_loses_nothing() {
    let (shop, _, receiver, held) = during_an_outage();
    receiver.complete_message(&held).fails(ServiceBusy, "fragment 0 is unavailable");
    shop.delete_queue("q").is(ServiceBusy, "unavailable");
    let waiting = Task::waiting(receiver.receive_message());
    shop.set_partition_available("q", 0, true).unwrap();
    assert_eq!(waiting.finish().unwrap().message_id(), "hidden");
    receiver.complete_message(&held).now();
}

/// Fragment 2 has "a" and "b", and fragment 5 has "late".
fn in_two_fragments() -> Receiver {
    let (_, sender, receiver) = Shop::with(queue().partitioned());
    for (id, fragment) in [("late", 5), ("a", 2), ("b", 2)] {
        sender.send_message(keyed(id, &key_in(fragment, 0))).now();
    }
    receiver
}

#[test]
fn peeking_goes_one_fragment_at_a_time() {
    let receiver = in_two_fragments();
    assert_eq!(ids(&receiver.peek_messages(9).now()), ["a", "b"]);
    assert_eq!(ids(&receiver.peek_messages(9).now()), ["late"]);
    assert!(receiver.peek_messages(9).now().is_empty());
}

#[test]
fn deferred_messages_are_fetched_one_fragment_at_a_time() {
    let receiver = in_two_fragments();
    let received = receiver.try_receive_messages(9).now();
    for message in &received {
        receiver.defer_message(message).now();
    }
    let numbers: Vec<_> = received.iter().map(ReceivedMessage::sequence_number).collect();
    receiver
        .receive_deferred_messages(&numbers)
        .fails(InvalidOperation, "from different partitions");
    assert_eq!(ids(&receiver.receive_deferred_messages(&numbers[..2]).now()), ["a", "b"]);
    receiver.receive_deferred_message(1).fails(MessageNotFound, "Messages not found");
}

#[test]
fn a_partitioned_queue_cannot_be_purged() {
    let receiver = in_two_fragments();
    receiver.purge_messages(None).fails(InvalidOperation, "partitioned");
}
