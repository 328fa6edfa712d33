//! Kafka's protocol, where a real client would not go: bad input, faults and the clock.

use std::io::Write;

use bytes::Buf;
use hearthbus::kafka::{Assignor, ConsumerOptions, GroupState, OffsetReset, Record};
use hearthbus::*;

use crate::kafka_socket::{Client, *};
use crate::support::*;

const API_VERSIONS_OF_THE_FUTURE: Api = Api(18, 99);
const JOIN_GROUP_5: Api = Api(11, 5);
const JOIN_GROUP_9: Api = Api(11, 9);

// The attributes of a batch.
const PLAIN: u8 = 0;
const GZIP: u8 = 1;
const SNAPPY: u8 = 2;
const TRANSACTIONAL: u8 = 16;

/// A null key, the value `v`, and the header `a` twice: once with a value and once null.
const RECORD: [u8; 15] = [28, 0, 0, 0, 1, 2, b'v', 4, 2, b'a', 2, b'1', 2, b'a', 1];

/// One record, from the producer 7 if it has a number.
fn batch(attributes: u8, number: Option<u32>, records: &[u8]) -> Vec<u8> {
    let producer = match number {
        Some(number) => [&7_u64.to_be_bytes()[..], &[0, 0], &number.to_be_bytes()].concat(),
        None => vec![0xFF; 14],
    };
    let summed = [&[0, attributes][..], &[0; 20], &producer, &[0, 0, 0, 1], records].concat();
    let body = [&[0, 0, 0, 0, 2][..], &crc32c::crc32c(&summed).to_be_bytes(), &summed].concat();
    [&[0; 8], &blob(&body)[..]].concat()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_produced_record_is_an_event_in_the_library() {
    let (shop, _endpoint, mut client) = open();
    assert_eq!(client.produce(&batch(PLAIN, None, &RECORD)), Ok(0));
    let event = shop.create_reader("h", 0, StartPosition::Earliest).unwrap().receive_event().now();
    assert!(event.properties().eq([("a", &Bytes::from("1").into()), ("a", &PropertyValue::Null)]));
    assert_eq!(shop.decisions()[0].kind(), DecisionKind::Routed);
}

#[test]
fn a_record_is_fetched_byte_for_byte() {
    let (_shop, _endpoint, mut client) = open();
    assert_eq!(client.produce(&batch(PLAIN, None, &RECORD)), Ok(0));
    client.start_fetch(0, 0);
    assert!(client.fetched().unwrap().ends_with(&RECORD));
}

#[test]
fn a_bad_batch_costs_only_its_request() {
    let (shop, _endpoint, mut client) = open();
    let mut flipped = batch(PLAIN, None, &RECORD);
    *flipped.last_mut().unwrap() ^= 1;
    let mut old = batch(PLAIN, None, &RECORD);
    old[16] = 1;
    // One record of 1,000,008 bytes, with 500,000 empty headers.
    let many_headers =
        [&[0x90, 0x89, 0x7A, 0, 0, 0, 1, 1, 0xC0, 0x84, 0x3D][..], &[0; 1_000_000]].concat();
    let cases = [
        (flipped, CORRUPT_MESSAGE),
        (batch(PLAIN, None, &RECORD[..14]), CORRUPT_MESSAGE),
        (batch(GZIP, None, &RECORD), CORRUPT_MESSAGE),
        (vec![0; 9], CORRUPT_MESSAGE),
        (old, UNSUPPORTED_FOR_MESSAGE_FORMAT),
        (batch(SNAPPY, None, &RECORD), UNSUPPORTED_FOR_MESSAGE_FORMAT),
        (batch(GZIP, None, &gzip(&vec![0; 8 << 20])), MESSAGE_TOO_LARGE),
        (batch(PLAIN, None, &vec![0; 2 << 20]), MESSAGE_TOO_LARGE),
        (batch(TRANSACTIONAL, Some(0), &RECORD), TRANSACTIONAL_ID_AUTHORIZATION_FAILED),
        (batch(PLAIN, None, &many_headers), MESSAGE_TOO_LARGE),
    ];
    for (batch, code) in cases {
        assert_eq!(client.produce(&batch), Err(code));
    }
    assert_eq!(client.produce(&batch(GZIP, None, &gzip(&RECORD))), Ok(0));
    assert_eq!(shop.consumer_lag("h", "$Default").unwrap(), [1]);
}

fn produce_plain_then_gzip(tier: Tier) -> [Result<i64, i16>; 2] {
    let (_, _endpoint, mut client) = serve(tier, EndpointOptions::new());
    [batch(PLAIN, None, &RECORD), batch(GZIP, None, &gzip(&RECORD))]
        .map(|batch| client.produce(&batch))
}

#[test]
fn basic_has_no_kafka() {
    assert_eq!(produce_plain_then_gzip(Tier::Basic), [Err(TOPIC_AUTHORIZATION_FAILED); 2]);
}

#[test]
fn gzip_needs_a_tier_above_standard() {
    assert_eq!(
        produce_plain_then_gzip(Tier::Standard),
        [Ok(0), Err(UNSUPPORTED_FOR_MESSAGE_FORMAT)]
    );
    assert_eq!(produce_plain_then_gzip(Tier::Dedicated), [Ok(0), Ok(1)]);
}

#[test]
fn a_bad_request_costs_only_its_connection() {
    let (_, endpoint, mut bystander) = open();
    let many = [&100_001_u32.to_be_bytes()[..], &[0; 200_002]].concat();
    let too_old_produce = Api(0, 2);
    let end_transaction = Api(26, 0);
    for (request, body) in [
        (METADATA, &[0x7F, 0xFF, 0xFF, 0xFF][..]),
        (METADATA, &many),
        (METADATA, &[]),
        (too_old_produce, &[]),
        (end_transaction, &[]),
    ] {
        assert_eq!(Client::new(&endpoint).ask(request, body), None, "{request:?}");
    }
    let mut client = Client::new(&endpoint);
    client.0.write_all(b"POST").unwrap();
    assert_eq!(client.take(), None);
    assert_eq!(
        bystander.ask(API_VERSIONS_OF_THE_FUTURE, &[]).unwrap().get_i16(),
        UNSUPPORTED_VERSION
    );
    assert_eq!(bystander.produce(&batch(PLAIN, None, &RECORD)), Ok(0));
}

#[test]
fn a_retry_after_a_lost_reply_is_stored_once_if_it_is_numbered() {
    let (shop, _endpoint, mut client) = open();
    shop.inject(Fault::lose_reply().times(1)).unwrap();
    let sent = [0, 0, 1, 5].map(|number| client.produce(&batch(PLAIN, Some(number), &RECORD)));
    assert_eq!(
        sent,
        [Err(NOT_LEADER_OR_FOLLOWER), Ok(0), Ok(1), Err(OUT_OF_ORDER_SEQUENCE_NUMBER)]
    );
    let options = ConsumerOptions::new("g").offset_reset(OffsetReset::Earliest);
    assert_eq!(
        shop.kafka().unwrap().create_consumer(["h"], options).unwrap().poll(9).now().len(),
        2
    );
}

#[test]
fn a_fetch_waits_on_real_time() {
    let (shop, _endpoint, mut client) = open();
    client.start_fetch(5, 20);
    assert_eq!(client.fetched(), Ok(Bytes::new()));
    client.start_fetch(0, 600_000);
    shop.wait_for_receivers("h", 1).wait().unwrap();
    shop.create_producer("h").unwrap().send_event(Message::new("woken")).now();
    assert!(client.fetched().unwrap().ends_with(b"woken\0"));
}

#[test]
fn records_expire_on_the_namespaces_clock() {
    let (shop, _endpoint, mut client) = open();
    shop.create_producer("h").unwrap().send_event(Message::new("a")).now();
    shop.clock().advance(secs(3600));
    client.start_fetch(0, 600_000);
    assert_eq!(client.fetched(), Err(OFFSET_OUT_OF_RANGE));
}

#[test]
fn a_fetch_from_a_cleared_offset_gets_the_next_record() {
    let (shop, _endpoint, mut client) = open();
    let producer = shop.create_producer("h").unwrap();
    producer.send_event(Message::new("before")).now();
    shop.clear().unwrap();
    producer.send_event(Message::new("after")).now();
    client.start_fetch(0, 600_000);
    assert!(client.fetched().unwrap().ends_with(b"after\0"));
}

fn reading_key() -> AccessKey {
    AccessKey::new("reader", "s3cret").with_rights([Right::Listen]).with_entity("h")
}

#[test]
fn with_keys_a_client_must_log_in() {
    let (_, endpoint, mut client) = serve(Tier::Premium, EndpointOptions::new().key(reading_key()));
    assert_eq!(client.ask(METADATA, &[0; 4]), None);
    for wrong in ["any", &endpoint.connection_string().replace("s3cret", "guess")] {
        let mut client = Client::new(&endpoint);
        assert_eq!(client.log_in("$ConnectionString", wrong), SASL_AUTHENTICATION_FAILED);
        assert_eq!(client.take(), None);
    }
}

#[test]
fn every_form_of_login_gives_only_the_keys_rights() {
    let key = reading_key();
    let (_, endpoint, _) = serve(Tier::Premium, EndpointOptions::new().key(key.clone()));
    let token = key.shared_access_signature("sb://host/", std::time::SystemTime::now() + secs(600));
    let logins = [
        ("$ConnectionString", endpoint.connection_string()),
        ("$ConnectionString", format!("Endpoint=sb://host;SharedAccessSignature={token}")),
        ("reader", "s3cret".into()),
    ];
    for (user, password) in logins {
        let mut client = Client::new(&endpoint);
        assert_eq!(client.log_in(user, &password), NO_ERROR);
        assert_eq!(client.produce(&batch(PLAIN, None, &RECORD)), Err(TOPIC_AUTHORIZATION_FAILED));
        client.start_fetch(0, 0);
        assert!(client.fetched().is_ok());
    }
}

#[test]
fn a_failure_that_has_no_answer_closes_the_connection() {
    let (shop, _endpoint, mut client) = open();
    let body = |acks: u8, batch: &[u8]| {
        [&[0xFF, 0xFF, 0, acks, 0, 0, 0, 0][..], &ONLY, &blob(batch)].concat()
    };
    client.put(PRODUCE, &body(0, &batch(PLAIN, None, &RECORD)));
    let answer = client.ask(PRODUCE, &body(7, &batch(PLAIN, None, &RECORD))).unwrap();
    assert_eq!(answer.slice(ONLY.len()..).get_i16(), INVALID_REQUIRED_ACKS);
    assert_eq!(client.ask(PRODUCE, &body(0, b"corrupt")), None);
    assert_eq!(shop.consumer_lag("h", "$Default").unwrap(), [1]);
}

#[test]
fn an_empty_batch_leads_past_a_compacted_end() {
    let (shop, _endpoint, mut client) = open();
    shop.delete_hub("h").unwrap();
    shop.create_hub("h", HubOptions::new().partitions(1).cleanup_policy(CleanupPolicy::Compact))
        .unwrap();
    let producer = shop.kafka().unwrap().create_producer(Default::default());
    for record in [
        Record::new("v").with_key("kept"),
        Record::new("v").with_key("gone"),
        Record::tombstone("gone"),
    ] {
        producer.send("h", record).now();
    }
    shop.clock().advance(secs(86_400));
    assert_eq!(shop.compact_hub("h").unwrap(), 2);
    client.start_fetch(1, 600_000);
    let batch = client.fetched().unwrap();
    assert_eq!((batch.len(), batch.clone().get_i64(), batch.slice(23..).get_i32()), (61, 1, 1));
}

/// A first join to the group `g`, in version 5, whose session and rebalance timeouts are a minute.
fn join() -> Vec<u8> {
    join_as("", "range")
}

fn join_as(member_id: &str, assignor: &str) -> Vec<u8> {
    let timeouts = [60_000_u32; 2].map(u32::to_be_bytes).concat();
    [
        &text("g")[..],
        &timeouts,
        &text(member_id),
        &[0xFF; 2],
        &text("consumer"),
        &[0, 0, 0, 1],
        &text(assignor),
        &blob(b""),
    ]
    .concat()
}

#[test]
fn a_client_that_goes_before_it_has_an_id_is_no_member() {
    let (shop, endpoint, mut first) = open();
    let wait_for = |count| {
        let has_them =
            || shop.kafka().unwrap().describe_group("g").unwrap().members().len() == count;
        let mut pauses = (0..3000).map(|_| std::thread::sleep(secs(1) / 100));
        assert!(pauses.any(|()| has_them()), "the group never had {count} members");
    };
    first.ask(JOIN_GROUP_5, &join()).unwrap();
    let mut second = Client::new(&endpoint);
    second.put(JOIN_GROUP_5, &join());
    wait_for(2);
    drop(second);
    wait_for(1);
}

#[test]
fn a_static_leader_that_returns_still_leads_but_does_not_assign() {
    let (shop, _endpoint, mut client) = open();
    let cluster = shop.kafka().unwrap();
    let options = ConsumerOptions::new("g").instance_id("i");
    cluster.create_consumer(["h"], options).unwrap().try_poll(1).now();
    let join = b"\0\x02g\0\0\xEA\x60\0\0\xEA\x60\x01\x02i\x09consumer\x02\x06range\x01\0\0\0";
    let answer = client.ask(JOIN_GROUP_9, join).unwrap();
    let group = cluster.describe_group("g").unwrap();
    let leader_and_skip = [group.members()[0].as_bytes(), &[1]].concat();
    assert!(
        answer.windows(leader_and_skip.len()).any(|window| window == leader_and_skip),
        "{answer:?}"
    );
    assert_eq!((group.state(), group.generation()), (kafka::GroupState::Stable, 1));
}

#[test]
fn a_consumer_survives_a_client_that_joins_under_its_id_with_another_assignor() {
    let (shop, _endpoint, mut client) = open();
    let cluster = shop.kafka().unwrap();
    let group = || cluster.describe_group("g").unwrap();
    let consumer_with = |assignors: &[Assignor]| {
        let options = ConsumerOptions::new("g").assignors(assignors.iter().copied());
        cluster.create_consumer(["h"], options).unwrap()
    };
    let mut leader = consumer_with(&[Assignor::Range, Assignor::RoundRobin]);
    leader.try_poll(1).now();
    let leader_id = group().members()[0].clone();
    let mut follower = consumer_with(&[Assignor::Range]);
    follower.try_poll(1).now();
    leader.try_poll(1).now();
    let follower_id = group().members().iter().find(|id| **id != leader_id).unwrap().clone();

    // The follower has yet to collect the answer to its join.
    client.put(JOIN_GROUP_5, &join_as(&follower_id, "roundrobin"));
    let mut pauses = (0..3000).map(|_| std::thread::sleep(secs(1) / 100));
    assert!(pauses.any(|()| group().state() == GroupState::PreparingRebalance));
    leader.try_poll(1).now();

    assert!(follower.try_poll(1).now().is_empty());
}
