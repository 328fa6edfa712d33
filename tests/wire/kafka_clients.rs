//! What Kafka's own broker answers, and its clients have come to need.

use std::time::{Duration, UNIX_EPOCH};

use bytes::Buf;
use hearthbus::kafka::{ProducerOptions, Record};
use hearthbus::*;

use crate::kafka_socket::{Client, *};
use crate::support::*;

const LIST_OFFSETS: Api = Api(2, 1);
const OFFSET_COMMIT: Api = Api(8, 2);
const JOIN_GROUP: Api = Api(11, 1);
const DESCRIBE_GROUPS: Api = Api(15, 0);
const CREATE_TOPICS: Api = Api(19, 2);
const DESCRIBE_CONFIGS: Api = Api(32, 0);
const DELETE_GROUPS: Api = Api(42, 0);
const DESCRIBE_CLUSTER: Api = Api(60, 0);

const ONE: [u8; 4] = 1_u32.to_be_bytes();

fn take_text(answer: &mut Bytes) -> String {
    let len = answer.get_i16().max(0) as usize;
    String::from_utf8(answer.split_to(len).into()).unwrap()
}

fn holds(answer: &[u8], part: &[u8]) -> bool {
    answer.windows(part.len()).any(|window| window == part)
}

impl Client {
    /// The error's code.
    fn create_topic(&mut self, name: &str, partitions: i32, configs: &[(&str, &str)]) -> i16 {
        let mut body =
            [&ONE[..], &text(name), &partitions.to_be_bytes(), &[0, 1], &[0; 4]].concat();
        body.extend((configs.len() as u32).to_be_bytes());
        body.extend(configs.iter().flat_map(|(name, value)| [text(name), text(value)].concat()));
        body.extend([0; 5]);
        self.ask(CREATE_TOPICS, &body).unwrap().slice(10 + name.len()..).get_i16()
    }

    /// The offset and the time.
    fn offset_for(&mut self, millis: i64) -> (i64, i64) {
        let body = [&[0xFF; 4][..], &ONLY, &millis.to_be_bytes()].concat();
        let mut answer = self.ask(LIST_OFFSETS, &body).unwrap().slice(ONLY.len()..);
        assert_eq!(answer.get_i16(), NO_ERROR);
        let time = answer.get_i64();
        (answer.get_i64(), time)
    }

    /// The error's code.
    fn join(&mut self, protocol_type: &str, rebalance_millis: i32) -> i16 {
        let timeouts = [30_000, rebalance_millis].map(i32::to_be_bytes).concat();
        let protocols = [&ONE[..], &text("p"), &blob(b"")].concat();
        let body = [text("g"), timeouts, text(""), text(protocol_type), protocols].concat();
        self.ask(JOIN_GROUP, &body).unwrap().get_i16()
    }

    /// The error's code.
    fn commit(&mut self, generation: i32, member: &str) -> i16 {
        let caller = [&text("g")[..], &generation.to_be_bytes(), &text(member)].concat();
        let body = [&caller[..], &[0xFF; 8], &ONLY, &7_i64.to_be_bytes(), &text("")].concat();
        self.ask(OFFSET_COMMIT, &body).unwrap().slice(ONLY.len()..).get_i16()
    }

    /// The state and the protocol type.
    fn describe_group(&mut self) -> (String, String) {
        let mut answer = self.ask(DESCRIBE_GROUPS, &[&ONE[..], &text("g")].concat()).unwrap();
        answer.advance(9);
        (take_text(&mut answer), take_text(&mut answer))
    }

    /// How many records a fetch gives under that limit on the partition.
    fn fetch_count(&mut self, offset: i64, max_bytes: u32) -> u32 {
        let limits = [u32::MAX, 0, 1, 1 << 20].map(u32::to_be_bytes).concat();
        let partition = [&ONLY[..], &offset.to_be_bytes(), &max_bytes.to_be_bytes()].concat();
        self.put(FETCH, &[limits, vec![0], partition].concat());
        self.fetched().unwrap().slice(57..).get_u32()
    }
}

#[test]
fn a_time_after_the_last_record_gives_the_end_with_a_time() {
    let (shop, _endpoint, mut client) = open();
    assert_eq!(client.offset_for(5), (0, 5));
    shop.create_producer("h").unwrap().send_event(Message::new("a")).now();
    assert_eq!(client.offset_for(2_000_000_000_000), (1, 2_000_000_000_000));
}

#[test]
fn a_lookup_goes_by_the_producers_times_where_a_fetch_shows_those() {
    let (shop, _endpoint, mut client) = open();
    shop.delete_hub("h").unwrap();
    assert_eq!(client.create_topic("h", 1, &[("message.timestamp.type", "CreateTime")]), NO_ERROR);
    let producer = shop.kafka().unwrap().create_producer(ProducerOptions::new());
    for millis in [1000, 3000, 2000] {
        let record = Record::new("v").with_timestamp(UNIX_EPOCH + Duration::from_millis(millis));
        producer.send("h", record).now();
    }
    let found = [500, 1500, 2500, 3001].map(|millis| client.offset_for(millis));
    assert_eq!(found, [(0, 1000), (1, 3000), (1, 3000), (3, 3001)]);
}

#[test]
fn a_topic_can_be_created_as_kafka_streams_does() {
    let (shop, _endpoint, mut client) = open();
    let configs = [
        ("segment.bytes", "52428800"),
        ("min.insync.replicas", "2"),
        ("cleanup.policy", "compact, delete"),
        ("retention.ms", "86460000"),
    ];
    assert_eq!(client.create_topic("changelog", 1, &configs), NO_ERROR);
    assert_eq!(shop.get_hub("changelog").unwrap().retention(), secs(25 * 3600));
    assert_eq!(client.create_topic("other", 1, &[("segment.bites", "1")]), INVALID_CONFIG);
}

#[test]
fn a_topic_that_cannot_be_gets_kafkas_code() {
    let (_shop, _endpoint, mut client) = open();
    assert_eq!(client.create_topic("a b", 1, &[]), INVALID_TOPIC);
    assert_eq!(client.create_topic("none", 0, &[]), INVALID_PARTITIONS);
    let metadata = client.ask(METADATA, &[&ONE[..], &text("a b")].concat()).unwrap();
    assert!(holds(&metadata, &[&INVALID_TOPIC.to_be_bytes()[..], &text("a b")].concat()));
}

#[test]
fn only_an_answers_first_record_passes_the_partitions_limit() {
    let (shop, _endpoint, mut client) = open();
    let events = [10, 50_000, 50].map(|size| Message::new(vec![0; size]));
    shop.create_producer("h").unwrap().send_events(events).now();
    assert_eq!([0, 1, 2].map(|offset| client.fetch_count(offset, 4000)), [1, 1, 1]);
    assert_eq!(client.fetch_count(0, 60_000), 3);
}

#[test]
fn a_member_may_join_without_a_rebalance_timeout() {
    let (_shop, _endpoint, mut client) = open();
    assert_eq!(client.join("consumer", 0), NO_ERROR);
}

#[test]
fn a_group_has_the_protocol_type_of_its_members() {
    let (_shop, _endpoint, mut client) = open();
    assert_eq!(client.describe_group(), ("Dead".into(), String::new()));
    assert_eq!(client.join("connect", 30_000), NO_ERROR);
    assert_eq!(client.describe_group().1, "connect");
    assert_eq!(client.join("consumer", 30_000), INCONSISTENT_GROUP_PROTOCOL);
}

#[test]
fn a_commit_in_no_generation_is_taken_only_while_the_group_has_no_members() {
    let (_shop, _endpoint, mut client) = open();
    assert_eq!(client.commit(-1, "a member that has left"), NO_ERROR);
    assert_eq!(client.join("consumer", 30_000), NO_ERROR);
    assert_eq!(client.commit(-1, "a member that has left"), UNKNOWN_MEMBER_ID);
}

#[test]
fn deleting_an_unknown_group_says_so() {
    let (_shop, _endpoint, mut client) = open();
    let answer = client.ask(DELETE_GROUPS, &[&ONE[..], &text("g")].concat()).unwrap();
    assert_eq!(answer.slice(11..).get_i16(), GROUP_ID_NOT_FOUND);
}

#[test]
fn the_cluster_can_be_described() {
    let (_shop, _endpoint, mut client) = open();
    let answer = client.ask(DESCRIBE_CLUSTER, &[0; 3]).expect("the connection was closed");
    assert!(holds(&answer, b"shop") && holds(&answer, b"127.0.0.1"));
}

#[test]
fn configs_can_be_described_in_the_first_version() {
    let (_shop, _endpoint, mut client) = open();
    let body = [&ONE[..], &[2], &text("h"), &ONE, &text("cleanup.policy")].concat();
    let answer = client.ask(DESCRIBE_CONFIGS, &body).expect("the connection was closed");
    let config = [&ONE[..], &text("cleanup.policy"), &text("delete"), &[0; 3]].concat();
    assert_eq!(answer, [&[0; 4][..], &ONE, &[0, 0, 0xFF, 0xFF, 2], &text("h"), &config].concat());
}
