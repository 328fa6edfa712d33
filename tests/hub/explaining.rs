use hearthbus::routing::{KeySource, Placement};

use crate::site::*;

fn logging(partitions: usize) -> Site {
    Site::of(builder(Tier::Premium).decision_log(100).build().unwrap(), hub(partitions))
}

/// Gives a producer that does not retry, from before the hub took one event and grew from 4 to 8.
fn grown_under_a_strict_producer() -> (Site, Producer) {
    let site = Site::new(4);
    let strict = site.producer.without_retry();
    site.send(event("a"));
    site.grow(8);
    (site, strict)
}

#[test]
fn a_dry_run_names_the_partition() {
    let (_site, strict) = grown_under_a_strict_producer();
    let key = key_moving(3, 7);
    let forecast = |event| strict.dry_run(&[event]).unwrap().remove(0);
    assert_eq!(forecast(keyed("a", &key)).key(), Some((KeySource::PartitionKey, key.as_str())));
    assert_eq!(
        [keyed("a", &key), event("a"), event("a")].map(|event| forecast(event).partition()),
        [Some(7), Some(1), Some(1)]
    );
}

#[test]
fn a_dry_run_changes_nothing() {
    let (site, strict) = grown_under_a_strict_producer();
    for event in [keyed("a", "k"), event("a"), event("a")] {
        strict.dry_run(&[event]).unwrap();
    }
    strict.dry_run(&[event("a"), keyed("a", "k")]).is(InvalidOperation, "same partition key");
    assert_eq!((site.send(event("a")), strict.reopen_count()), (1, 0));
}

#[test]
fn a_key_that_changes_partition_is_warned_of_once() {
    let site = logging(4);
    let moving = key_moving(3, 7);
    let staying = key_moving(0, 0);
    let send = || [&moving, &staying].map(|key| site.send(keyed("a", key)));
    send();
    site.grow(8);
    send();
    send();
    let [warning] = &site.warnings()[..] else { panic!("{:?}", site.warnings()) };
    assert_eq!(
        (warning.kind(), warning.key(), warning.partition()),
        (DecisionKind::KeyMoved, Some(&*moving), Some(7))
    );
    assert!(
        warning.detail().contains("in partition 3") && warning.detail().contains("ordered_growth")
    );
    assert_eq!(site.decisions()[2].kind(), DecisionKind::PartitionsAdded);
}

#[test]
fn a_kafka_key_is_warned_of_when_its_producer_refreshes() {
    let site = logging(4);
    let key = Placement::KafkaJava.moves(["a", "b", "c", "d"], 4, 8).remove(0);
    let producer = site.cluster().create_producer(Default::default());
    let warnings = || {
        producer.send("h", kafka::Record::new("").with_key(*key.key())).now();
        site.warnings().len()
    };
    warnings();
    site.grow(8);
    assert_eq!(warnings(), 0);
    site.pass(300);
    assert_eq!(warnings(), 1);
}

#[test]
fn a_partition_that_no_running_processor_knows_is_warned_of_once() {
    let site = logging(1);
    let mut stale = site.processor(processing());
    site.grow(3);
    site.put(0, &["known"]);
    site.put(1, &["a", "b"]);
    let restarted = site.processor(processing());
    site.put(2, &["known to the new one"]);
    let warned = || {
        site.warnings()
            .iter()
            .map(|warning| (warning.kind(), warning.partition().unwrap()))
            .collect::<Vec<_>>()
    };
    assert_eq!(warned(), [(DecisionKind::PartitionUnwatched, 1)]);
    drop(restarted);
    drain(&mut stale);
    assert_eq!(warned()[1..], [(DecisionKind::PartitionUnwatched, 2)]);
}

#[test]
fn lag_counts_what_is_left_after_a_checkpoint() {
    let site = Site::new(2);
    site.put(0, &["expired"]);
    site.pass(HOUR);
    site.put(0, &["a", "b", "c"]);
    assert_eq!(site.consumer_lag("h", "$Default").unwrap(), [3, 0]);
    let mut processor = site.processor(processing());
    let events = drain(&mut processor);
    processor.checkpoint(&events[1]).now();
    assert_eq!(site.consumer_lag("h", "$Default").unwrap(), [1, 0]);
}

#[test]
fn a_grouped_send_takes_any_mix_of_keys() {
    let site = Site::new(1);
    let events = [
        keyed("1", "a"),
        keyed("2", "b"),
        keyed("bad", &"k".repeat(200)),
        event("3"),
        keyed("4", "a"),
    ];
    let outcomes = site.producer.send_grouped(events).now();
    let numbers = outcomes.iter().map(|outcome| outcome.as_ref().ok()?.sequence_number());
    assert!(numbers.eq([Some(0), Some(2), None, Some(3), Some(1)]));
}

#[test]
fn faults_reach_every_kind_of_reader() {
    let site = Site::new(1);
    site.create_consumer_group("h", "g").unwrap();
    site.put(0, &["a"; 5]);
    let short = site.inject(Fault::short_batch(2).on("H")).unwrap();
    let reader = site.reader(0, Earliest);
    let mut processor = site.processor(processing().consumer_group("g"));
    let options = kafka::ConsumerOptions::new("g").offset_reset(kafka::OffsetReset::Earliest);
    let mut consumer = site.cluster().create_consumer(["h"], options).unwrap();
    let sizes = [
        reader.receive_events(9).now().len(),
        processor.receive_events(9).now().len(),
        consumer.poll(9).now().len(),
    ];
    assert_eq!((sizes, short.hits()), ([2; 3], 3));

    site.inject(Fault::partition_down(0).during(Operation::Receive)).unwrap();
    reader.try_receive_event().fails(ServiceBusy, "partition 0");
    assert!(processor.try_receive_events(9).now().is_empty());
    assert!(consumer.try_poll(9).now().is_empty());
}

#[test]
fn a_test_can_wait_for_a_reader() {
    let site = Site::new(1);
    let reader = site.reader(0, Earliest);
    let watching = Task::waiting(site.wait_for_receivers("h", 1));
    let _reading = Task::waiting(reader.receive_event());
    watching.finish().unwrap();
}

#[test]
fn a_reset_leaves_nothing() {
    let site = Site::new(1);
    let reader = site.reader(0, Earliest);
    let reading = Task::waiting(reader.receive_event());
    site.cluster().commit_offsets("g", &[kafka::Commit::new("h", 0, 0)]).now();
    site.reset().unwrap();
    reading.finish().is(ResourceNotFound, "'h'");
    assert!(site.list_hubs().unwrap().is_empty());
    assert!(site.cluster().describe_group("g").unwrap().commits().is_empty());
    site.create_hub("h", hub(1)).unwrap();
}

#[test]
fn neither_distinct_binary_keys_nor_an_ordered_group_draw_a_warning() {
    let site = logging(4);
    let key = key_moving(3, 7);
    let _running = site.processor(processing().ordered_growth());
    site.send(keyed("a", &key));
    site.grow(8);
    site.send(keyed("b", &key));
    let producer = site.cluster().create_producer(Default::default());
    for byte in 128..=255 {
        producer.send("h", kafka::Record::new("").with_key(vec![byte])).now();
    }
    assert_eq!(site.warnings(), []);
}
