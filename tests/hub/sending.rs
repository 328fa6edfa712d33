use hearthbus::routing::Placement;

use crate::site::*;

#[test]
fn keyless_batches_go_to_the_partitions_in_turn() {
    let site = Site::new(3);
    let send = |count| site.producer.send_events(vec![event("a"); count]).now();
    let placed = |count| {
        send(count)
            .iter()
            .map(|receipt| (receipt.partition(), receipt.sequence_number().unwrap()))
            .collect::<Vec<_>>()
    };
    assert_eq!(placed(2), [(0, 0), (0, 1)]);
    assert_eq!(placed(0), []);
    assert_eq!(placed(1), [(1, 0)]);
    assert_eq!(site.send(keyed("a", "")), 2);
    assert_eq!(site.send(event("a").with_session_id("not a key")), 0);
}

#[test]
fn a_buffered_producer_places_a_key_differently_from_the_hub() {
    let site = Site::new(32);
    assert_eq!(site.send(keyed("a", "invoice-77")), 2);
    let buffered = site.producer.with_buffered_placement();
    assert_eq!(buffered.send_event(keyed("b", "invoice-77")).now().partition(), 29_908 % 32);
    assert_eq!(site.read(29_908 % 32, Earliest)[0].partition_key(), Some("invoice-77"));

    site.grow(100);
    let place = || buffered.send_event(keyed("c", "invoice-77")).now().partition();
    assert_eq!(place(), 29_908 % 32);
    site.pass(10);
    assert_eq!(place(), Placement::BufferedProducer.partition("invoice-77", 100));
}

#[test]
fn a_bad_batch_stores_nothing() {
    let site = Site::new(1);
    let refuse = |last: Message, kind, text| {
        site.producer.send_events([keyed("a", "k"), last]).fails(kind, text)
    };
    refuse(keyed("b", "K"), InvalidOperation, "same partition key");
    refuse(event("b"), InvalidOperation, "same partition key");
    refuse(
        Message::new(vec![0; (1 << 20) - 10]).with_partition_key("k"),
        MessageSizeExceeded,
        "batch",
    );
    site.producer.send_event(keyed("a", &"k".repeat(129))).fails(Argument, "128 characters");
    site.producer.to_partition(1).is(Argument, "between 0 and 0");
    let direct = site.producer.to_partition(0).unwrap();
    direct.send_event(keyed("a", "k")).fails(Argument, "not both");
    assert!(site.partition_properties("h", 0).unwrap().is_empty());
}

#[test]
fn a_batch_says_when_it_is_full() {
    let site = Site::new(1);
    let mut batch = site.producer.create_batch();
    while batch.try_add_message(&Message::new(vec![0; 1016])).unwrap() {}
    assert_eq!(site.producer.send_events(batch).now().len(), 1024);
    site.producer.create_batch().with_max_size(0).is(Argument, "1 to 1048576");
    site.producer.create_batch().with_max_size((1 << 20) + 1).is(Argument, "1 to 1048576");
}

#[test]
fn only_keyless_sends_go_round_a_partition_that_is_down() {
    let site = Site::new(4);
    site.put(0, &["before"]);
    let reader = site.reader(0, Earliest);
    site.set_partition_available("h", 0, false).unwrap();
    assert_eq!([0; 4].map(|_| site.send(event("a"))), [1, 2, 3, 1]);
    site.producer.send_event(keyed("a", &key_moving(0, 0))).fails(ServiceBusy, "partition 0");
    reader.try_receive_event().fails(ServiceBusy, "partition 0");
    site.set_partition_available("h", 0, true).unwrap();
    assert_eq!(bodies(&reader.receive_events(9).now()), ["before"]);
}

#[test]
fn a_retry_after_a_lost_reply_is_stored_twice_unless_idempotent() {
    let site = Site::new(2);
    let lose = || site.inject(Fault::lose_reply().times(1)).unwrap();
    let plain = site.producer.to_partition(0).unwrap();
    lose();
    plain.send_event(event("a")).fails(ServiceTimeout, "lost");
    plain.send_event(event("a")).now();
    assert_eq!(site.bodies(0), ["a", "a"]);

    let mut careful = site.producer.idempotent(1, IdempotentOptions::new()).unwrap();
    lose();
    careful.send_events([event("a"), event("b")]).fails(ServiceTimeout, "lost");
    assert!(
        careful.send_events([event("a"), event("b")]).now().iter().all(EventReceipt::is_duplicate)
    );
    lose();
    careful.send_events([event("given up")]).fails(ServiceTimeout, "lost");
    assert!(!careful.send_events([event("c")]).now()[0].is_duplicate());
    careful.send_events([keyed("d", "k")]).fails(Argument, "not both");
    assert_eq!(site.bodies(1), ["a", "b", "given up", "c"]);
    assert_eq!(careful.next_number(), 4);
}

#[test]
fn an_idempotent_producer_takes_its_predecessors_place() {
    let site = Site::new(1);
    let open =
        |options: IdempotentOptions| site.producer.idempotent(0, options.producer_group_id(7));
    let level = |level| IdempotentOptions::new().owner_level(level);
    let mut first = open(level(1)).unwrap();
    first.send_events(["a", "b"].map(event)).now();
    open(level(0)).is(ProducerDisconnected, "owner level 1");

    assert_eq!(open(level(1)).unwrap().next_number(), 2);
    first.send_events([event("late")]).fails(ProducerDisconnected, "taken");
    open(level(2).starting_number(3))
        .unwrap()
        .send_events([event("gap")])
        .fails(InvalidClientState, "2 comes next");
    let replayed =
        open(level(2).starting_number(1)).unwrap().send_events(["b", "c"].map(event)).now();
    assert_eq!(
        replayed.iter().map(EventReceipt::sequence_number).collect::<Vec<_>>(),
        [None, Some(2)]
    );
    assert_eq!(site.bodies(0), ["a", "b", "c"]);
    open(level(2).starting_number(-1)).is(Argument, "negative");
}

#[test]
fn publishing_numbers_wrap() {
    let site = Site::new(1);
    let options = IdempotentOptions::new().producer_group_id(7).starting_number(i32::MAX);
    for _ in 0..2 {
        let mut producer = site.producer.idempotent(0, options.clone()).unwrap();
        producer.send_events(["a", "b"].map(event)).now();
        assert_eq!(producer.next_number(), 1);
    }
    assert_eq!(site.bodies(0), ["a", "b"]);
}
