use std::collections::BTreeSet;
use std::time::{Duration, UNIX_EPOCH};

use hearthbus::KafkaError::*;
use hearthbus::kafka::{Partitioner, ProducerOptions, Record};
use hearthbus::routing::Placement;

use crate::site::*;

fn producer(site: &Site, options: ProducerOptions) -> impl Fn(Record) -> usize + use<> {
    let producer = site.cluster().create_producer(options);
    move |record| producer.send("h", record).now().partition()
}

fn records(site: &Site) -> Vec<kafka::ConsumerRecord> {
    let options = kafka::ConsumerOptions::new("all").offset_reset(kafka::OffsetReset::Earliest);
    site.cluster().create_consumer(["h"], options).unwrap().try_poll(99).now()
}

#[test]
fn each_partitioner_has_its_hash() {
    use {Partitioner::*, Placement::*};
    let site = Site::new(32);
    for (partitioner, placement) in [
        (Java, KafkaJava),
        (ConsistentRandom, Librdkafka),
        (Consistent, Librdkafka),
        (Murmur2Random, KafkaJava),
        (Murmur2, KafkaJava),
        (Fnv1aRandom, LibrdkafkaFnv1a),
        (Fnv1a, LibrdkafkaFnv1a),
    ] {
        let send = producer(&site, ProducerOptions::new().partitioner(partitioner));
        assert_eq!(send(Record::new("").with_key("user-7")), placement.partition("user-7", 32));
    }
}

#[test]
fn each_partitioner_has_its_idea_of_no_key() {
    use {Partitioner::*, Placement::*};
    let site = Site::new(32);
    for (partitioner, placement, spreads_null, spreads_empty) in [
        (Java, KafkaJava, true, false),
        (ConsistentRandom, Librdkafka, true, true),
        (Consistent, Librdkafka, false, false),
        (Murmur2Random, KafkaJava, true, false),
        (Murmur2, KafkaJava, false, false),
        (Fnv1aRandom, LibrdkafkaFnv1a, true, false),
        (Fnv1a, LibrdkafkaFnv1a, false, false),
    ] {
        let send = producer(&site, ProducerOptions::new().partitioner(partitioner));
        let spreads = |record: Record| {
            let mut placed = BTreeSet::new();
            for _ in 0..9 {
                site.pass(1);
                placed.insert(send(record.clone()));
            }
            placed != [placement.partition("", 32)].into()
        };
        let large = Record::new(vec![0; 20_000]);
        assert_eq!(spreads(large.clone()), spreads_null);
        assert_eq!(spreads(large.with_key("")), spreads_empty);
    }
}

/// How many records in a row went to each partition.
fn runs(placed: Vec<usize>) -> Vec<usize> {
    placed.chunk_by(|a, b| a == b).map(<[_]>::len).collect()
}

#[test]
fn keyless_records_stick_for_a_size_in_java() {
    let site = Site::new(100);
    let java = producer(&site, ProducerOptions::new());
    assert_eq!(runs((0..12).map(|_| java(Record::new(vec![0; 4096]))).collect()), [4, 4, 4]);
}

#[test]
fn keyless_records_stick_for_a_time_in_librdkafka() {
    let site = Site::new(100);
    let random = producer(&site, ProducerOptions::new().partitioner(Partitioner::Random));
    let ticks = (0..10).inspect(|_| site.clock().advance(Duration::from_millis(2)));
    assert_eq!(runs(ticks.map(|_| random(Record::new(""))).collect()), [5, 5]);
    assert_eq!(runs((0..4).map(|_| random(Record::new("").with_key("k"))).collect()), [1; 4]);
}

#[test]
fn a_producer_hashes_with_the_old_count_until_its_refresh() {
    let site = Site::new(4);
    let key = Placement::KafkaJava.moves((0..9).map(|n| n.to_string()), 4, 8).remove(0);
    let record = || Record::new("").with_key(key.key().clone());
    let old = producer(&site, ProducerOptions::new());
    old(record());
    site.pass(400);
    site.grow(8);
    site.pass(199);
    assert_eq!(old(record()), key.from(), "its refresh at 300 s came before the growth");
    assert_eq!(producer(&site, ProducerOptions::new())(record()), key.to());
    site.pass(1);
    assert_eq!(old(record()), key.to());
}

#[test]
fn a_record_for_an_unknown_partition_is_sent_once_the_hub_grows() {
    let site = Site::new(1);
    let producer = site.cluster().create_producer(ProducerOptions::new());
    let coming = Task::waiting(producer.send("h", Record::new("").with_partition(1)));
    site.grow(2);
    assert_eq!(coming.finish().unwrap().partition(), 1);
    assert_eq!(producer.partition_count("h").unwrap(), 2);
}

#[test]
fn a_record_for_a_partition_that_never_comes_times_out() {
    let site = Site::new(1);
    let producer = site.cluster().create_producer(ProducerOptions::new());
    let never = Task::waiting(producer.send("h", Record::new("").with_partition(2)));
    site.grow(2);
    site.pass(60);
    never.finish().is(ServiceTimeout, "partition 2");
}

#[test]
fn its_retries_are_stored_once_only_with_idempotence() {
    for (idempotence, stored) in [(true, 2), (false, 4)] {
        let site = Site::new(1);
        let producer =
            site.cluster().create_producer(ProducerOptions::new().idempotence(idempotence));
        producer.send("h", Record::new("a")).now();
        site.inject(Fault::lose_reply().times(2)).unwrap();
        assert_eq!(producer.send("h", Record::new("b")).now().sequence_number(), Some(stored - 1));
        assert_eq!(site.bodies(0).len() as i64, stored);

        site.inject(Fault::lose_reply().times(6)).unwrap();
        producer.send("h", Record::new("c")).fails(ServiceTimeout, "lost");
        assert!(!producer.send("h", Record::new("d")).now().is_duplicate());
    }
}

#[test]
fn refusals_have_kafkas_codes() {
    assert_eq!(code(namespace(Tier::Basic).kafka()), TopicAuthorizationFailed);
    let site = Site::new(4);
    let cluster = site.cluster();
    let producer = cluster.create_producer(ProducerOptions::new());
    assert_eq!(
        code(producer.send("h", Record::new(vec![0; 1 << 20]).with_key("k")).try_now()),
        MessageTooLarge
    );
    assert_eq!(code(producer.send("none", Record::new("")).try_now()), UnknownTopicOrPartition);
    assert_eq!(code(cluster.create_topic("h", 1)), TopicAlreadyExists);
    assert_eq!(code(cluster.create_topic("x", 101)), InvalidConfig);
    assert_eq!(
        [3, 4, 101].map(|total| code(cluster.create_partitions("h", total))),
        [InvalidPartitions; 3]
    );
    assert_eq!(code(cluster.create_partitions("none", 8)), UnknownTopicOrPartition);
    cluster.create_partitions("h", 8).unwrap();
    assert_eq!(site.get_hub("h").unwrap().partition_count(), 8);
    let standard = Site::of(namespace(Tier::Standard), hub(4));
    assert_eq!(code(standard.cluster().create_partitions("h", 8)).code(), 42);
}

#[test]
fn only_a_producer_that_asks_creates_topics() {
    let site = Site::new(1);
    site.cluster()
        .create_consumer(["new"], kafka::ConsumerOptions::new("g"))
        .unwrap()
        .try_poll(1)
        .now();
    site.get_hub("new").is(ResourceNotFound, "new");
    site.cluster()
        .create_producer(ProducerOptions::new().create_topics())
        .send("New", Record::new(""))
        .now();
    let created = site.get_hub("new").unwrap();
    assert_eq!((created.partition_count(), created.retention()), (1, secs(7 * 24 * HOUR)));
}

fn with_this_seconds_throughput_used_up() -> Site {
    let site = Site::of(builder(Tier::Standard).throttling().build().unwrap(), hub(1));
    site.put(0, &["a"; 1000]);
    site
}

#[test]
fn a_throttled_record_that_cannot_wait_violates_the_policy() {
    let site = with_this_seconds_throughput_used_up();
    let hasty = site.cluster().create_producer(ProducerOptions::new().request_timeout(secs(0)));
    assert_eq!(code(hasty.send("h", Record::new("")).try_now()), PolicyViolation);
}

#[test]
fn a_throttled_record_waits() {
    let site = with_this_seconds_throughput_used_up();
    let patient = site.cluster().create_producer(ProducerOptions::new());
    let waiting = Task::waiting(patient.send("h", Record::new("")));
    site.pass(1);
    assert_eq!(waiting.finish().unwrap().sequence_number(), Some(1000));
}

fn rich_record() -> Record {
    Record::new("v").with_key("k").with_header("h", "1").with_header("h", "2")
}

#[test]
fn a_record_is_an_event() {
    let site = Site::new(1);
    let send = producer(&site, ProducerOptions::new());
    send(rich_record());
    let event = &site.read(0, Earliest)[0];
    let binary = |text| PropertyValue::Binary(Bytes::from(text));
    assert_eq!((&event.body()[..], event.partition_key()), (&b"v"[..], None));
    assert_eq!(
        (event.property("h"), event.annotation("x-opt-kafka-key")),
        (Some(&binary("1")), Some(&binary("k")))
    );
}

#[test]
fn a_record_comes_back_whole() {
    let site = Site::new(1);
    let send = producer(&site, ProducerOptions::new());
    send(rich_record().with_timestamp(UNIX_EPOCH));
    send(Record::tombstone("k"));
    let got = records(&site);
    assert_eq!([&*got[0], &*got[1]], [&rich_record(), &Record::tombstone("k")]);
    assert_eq!(got[1].offset(), 1);
}

#[test]
fn a_records_timestamp_is_kept_only_if_the_hub_asks() {
    let site = Site::new(1);
    let send = producer(&site, ProducerOptions::new());
    send(rich_record().with_timestamp(UNIX_EPOCH));
    assert_eq!(records(&site)[0].timestamp(), site.clock().now());
    site.change(|options| options.producer_timestamps(true));
    send(rich_record().with_timestamp(UNIX_EPOCH));
    assert_eq!(records(&site).last().unwrap().timestamp(), UNIX_EPOCH);
}

#[test]
fn an_event_is_a_record_without_a_key() {
    let site = Site::new(1);
    let sent =
        keyed("v", "k").with_message_id("id").with_subject("dropped").with_content_type("a/b");
    site.send(sent.with_property("n", 258).with_property("s", "hi").with_property("yes", true));
    let record = &records(&site)[0];
    let headers: Vec<(&str, &[u8])> =
        record.headers().map(|(name, value)| (name, &value.unwrap()[..])).collect();
    let expected: [(&str, &[u8]); 6] = [
        ("message-id", b"id"),
        ("content-type", b"a/b"),
        ("x-opt-partition-key", b"\xA1\x01k"),
        ("n", b"\x71\0\0\x01\x02"),
        ("s", b"\xA1\x02hi"),
        ("yes", b"\x41"),
    ];
    assert_eq!((record.key(), &headers[..]), (None, &expected[..]));
}

#[test]
fn a_time_after_the_last_record_gives_the_end() {
    let site = Site::new(1);
    let offset = |time| site.cluster().offset_for_time("h", 0, time).unwrap();
    site.put(0, &["a"]);
    site.pass(1);
    site.put(0, &["b"]);
    let now = site.clock().now();
    assert_eq!([now - secs(9), now, now + secs(1)].map(offset), [0, 1, 2]);
}

#[test]
fn endless_retries_end_with_the_delivery_timeout() {
    let site = Site::new(1);
    site.set_partition_available("h", 0, false).unwrap();
    let producer = site.cluster().create_producer(ProducerOptions::new().retries(u32::MAX));
    let waiting = Task::waiting(producer.send("h", Record::new("")));
    site.pass(120);
    waiting.finish().is(ServiceBusy, "unavailable");
}

#[test]
fn the_retry_of_the_record_that_filled_a_partition_is_acknowledged() {
    let site = Site::of(namespace(Tier::Unrestricted), hub(1).max_partition_size_in_megabytes(1));
    site.inject(Fault::lose_reply().times(1)).unwrap();
    let producer = site.cluster().create_producer(ProducerOptions::new());
    assert!(producer.send("h", Record::new(vec![0; 1 << 20])).now().is_duplicate());
}
