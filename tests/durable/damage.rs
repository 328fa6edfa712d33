//! Real files whose bytes have changed.

use std::fs;

use crate::fixture;
use crate::store::*;

fn flip_bits_in_the_table_of(name: &str) {
    let whole = fs::read(fixture::copy(name).path().join("hearthbus.redb")).unwrap();
    // Most of a file is unused zeros, where a flip would prove little.
    let used: Vec<usize> = (0..whole.len()).filter(|at| *at < 320 || whole[*at] != 0).collect();
    let mut refusals = 0;
    for (turn, at) in used.iter().step_by(used.len() / rounds(50)).enumerate() {
        let folder = fixture::copy(name);
        let mut damaged = whole.clone();
        damaged[*at] ^= 1 << (turn % 8);
        fs::write(folder.path().join("hearthbus.redb"), damaged).unwrap();
        match open(folder.path()) {
            Ok(shop) => fixture::check(&shop),
            Err(error) if error.kind() == Storage => refusals += 1,
            Err(error) => panic!("byte {at}: {error}"),
        }
    }
    assert!(refusals > 0 || rounds(50) < 10);
}

#[test]
fn a_flipped_bit_in_a_closed_table_gives_an_error_or_the_whole_data() {
    flip_bits_in_the_table_of("format-2");
}

#[test]
fn a_flipped_bit_never_survives_an_upgrade_as_data() {
    flip_bits_in_the_table_of("format-1");
}

/// The queue "q" and the hub "h" each hold three messages, of which the second has a damaged body.
fn with_damaged_bodies(prepare: impl FnOnce(&Store)) -> Store {
    let mut store = Store::empty();
    store.queue("q", QueueOptions::new());
    store.create_hub("h", HubOptions::new().partitions(1)).unwrap();
    for id in ["a", "b", "c"] {
        let order = Message::new(format!("PAY-{id}")).with_message_id(id);
        store.send("q", order.clone());
        store.create_producer("h").unwrap().send_event(order).done();
    }
    prepare(&store);
    store.close().unwrap();
    assert!(damage(store.folder.path(), "PAY-b") >= 2);
    store.reopen();
    store
}

#[test]
fn a_damaged_body_is_dead_lettered_while_the_others_are_delivered() {
    let store = with_damaged_bodies(|_| ());
    let receiver = store.create_receiver("q").unwrap();
    let delivered = [(); 2].map(|()| receiver.receive_message().done());
    assert_eq!(ids(&delivered), ["a", "c"]);

    let (_, dead) = store.receive("q/$DeadLetterQueue");
    assert_eq!((dead.message_id(), dead.dead_letter_reason()), ("b", Some("BodyDamaged")));
    assert!(dead.body().is_empty());
}

#[test]
fn a_peek_marks_a_damaged_body() {
    let store = with_damaged_bodies(|_| ());
    let peeked = store.create_receiver("q").unwrap().peek_messages(3).done();
    let reasons = Vec::from_iter(peeked.iter().map(ReceivedMessage::dead_letter_reason));
    assert_eq!(reasons, [None, Some("BodyDamaged"), None]);
    assert!(peeked[1].body().is_empty());
}

#[test]
fn a_deferred_message_with_a_damaged_body_is_not_delivered() {
    let store = with_damaged_bodies(|store| {
        let receiver = store.create_receiver("q").unwrap();
        receiver.defer_message(&receiver.receive_messages(2).done()[1]).done();
    });
    let number = store.inspect("q").unwrap().deferred()[0].sequence_number();
    let receiver = store.create_receiver("q").unwrap();
    receiver.receive_deferred_message(number).wait().is(MessageNotFound, "");
    assert_eq!(ids(store.inspect("q").unwrap().dead_letters()), ["b"]);
}

#[test]
fn a_damaged_event_fails_one_receive() {
    let store = with_damaged_bodies(|_| ());
    let reader = store.create_reader("h", 0, StartPosition::Earliest).unwrap();
    assert_eq!(reader.receive_events(9).done().len(), 1);
    reader.receive_events(9).wait().is(Storage, "event 1 of partition 0 is damaged");
    assert_eq!(reader.receive_event().done().message_id(), "c");
}

#[test]
fn a_processor_goes_past_a_damaged_event() {
    let store = with_damaged_bodies(|_| ());
    let mut processor = store.create_processor("h", ProcessorOptions::new()).unwrap();
    let events = processor.try_receive_events(9).done();
    assert_eq!(Vec::from_iter(events.iter().map(|event| event.message_id())), ["a", "c"]);
}

#[test]
fn damage_to_an_open_table_never_becomes_data() {
    let mut store = Store::empty();
    store.queue("q", QueueOptions::new());
    store.send("q", Message::new("").with_subject("PAY-100"));
    store.reopen();
    assert!(damage(store.folder.path(), "PAY-100") > 0);
    store.send("q", message("b"));
    store.close().unwrap();
    // Whether the damaged page was written anew from memory is up to the table's cache.
    match open(store.folder.path()) {
        Ok(shop) => {
            assert_eq!(shop.inspect("q").unwrap().available()[0].subject(), Some("PAY-100"));
        }
        refused => refused.is(Storage, "damaged"),
    }
}

#[test]
fn compaction_does_not_hide_a_damaged_event() {
    let mut store = Store::empty();
    let options = HubOptions::new().partitions(1).cleanup_policy(CleanupPolicy::Compact);
    store.create_hub("h", options).unwrap();
    for (key, body) in [("price", "old"), ("other", "a"), ("price", "PAY-new"), ("other", "b")] {
        let event = Message::new(body).with_partition_key(key);
        store.create_producer("h").unwrap().send_event(event).done();
    }
    store.close().unwrap();
    damage(store.folder.path(), "PAY-new");
    store.reopen();
    store.compact_hub("h").unwrap();
    let reader = store.create_reader("h", 0, StartPosition::Earliest).unwrap();
    reader.receive_events(9).done();
    reader.try_receive_events(9).wait().is(Storage, "event 2 of partition 0 is damaged");
}
