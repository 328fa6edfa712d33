//! Kafka's protocol, where a real client would not go: bad input, faults and the clock.

use std::io::{Read, Write};
use std::net::TcpStream;

use bytes::Buf;
use hearthbus::kafka::{ConsumerOptions, OffsetReset, Record};
use hearthbus::*;

use crate::support::*;

const PRODUCE: (i16, i16) = (0, 3);
const FETCH: (i16, i16) = (1, 4);
const METADATA: (i16, i16) = (3, 1);

pub struct Client(TcpStream);

fn serve(tier: Tier, options: EndpointOptions) -> (Namespace, Endpoint, Client) {
    let shop = builder(tier).decision_log(9).build().unwrap();
    shop.create_hub("h", HubOptions::new().partitions(1)).unwrap();
    let endpoint = Endpoint::kafka(&shop, options).unwrap();
    let client = Client::new(&endpoint);
    (shop, endpoint, client)
}

pub fn open() -> (Namespace, Endpoint, Client) {
    serve(Tier::Premium, EndpointOptions::new())
}

pub fn text(text: &str) -> Vec<u8> {
    [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat()
}

pub fn blob(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// The topic `h` and its partition 0, each as the only one of an array.
pub const ONLY: [u8; 15] = [0, 0, 0, 1, 0, 1, b'h', 0, 0, 0, 1, 0, 0, 0, 0];
/// A null key, the value `v`, and the header `a` twice: once with a value and once null.
const RECORD: [u8; 15] = [28, 0, 0, 0, 1, 2, b'v', 4, 2, b'a', 2, b'1', 2, b'a', 1];

/// One record, from the producer 7 if it has a number.
pub fn batch(attributes: u8, number: Option<u32>, records: &[u8]) -> Vec<u8> {
    let producer = number.map_or(vec![0xFF; 14], |own| {
        [&7_u64.to_be_bytes()[..], &[0, 0], &own.to_be_bytes()].concat()
    });
    let summed = [&[0, attributes][..], &[0; 20], &producer, &[0, 0, 0, 1], records].concat();
    let rest = [&[0, 0, 0, 0, 2][..], &crc32c::crc32c(&summed).to_be_bytes(), &summed].concat();
    [&[0; 8], &blob(&rest)[..]].concat()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

impl Client {
    fn new(endpoint: &Endpoint) -> Client {
        let socket = TcpStream::connect(endpoint.address()).unwrap();
        socket.set_read_timeout(Some(secs(30))).unwrap();
        Client(socket)
    }

    pub fn put(&mut self, (key, version): (i16, i16), body: &[u8]) {
        let header = [key.to_be_bytes(), version.to_be_bytes(), [0; 2], [0, 9], [0; 2]].concat();
        self.0.write_all(&blob(&[&header, body].concat())).unwrap();
    }

    /// `None` if the server closed the connection.
    pub fn take(&mut self) -> Option<Bytes> {
        let mut size = [0; 4];
        if let Err(error) = self.0.read_exact(&mut size) {
            assert_ne!(error.kind(), std::io::ErrorKind::WouldBlock);
            return None;
        }
        let mut answer = vec![0; u32::from_be_bytes(size) as usize];
        self.0.read_exact(&mut answer).unwrap();
        assert_eq!(answer[..4], [0, 0, 0, 9]);
        Some(Bytes::from(answer).slice(4..))
    }

    pub fn ask(&mut self, request: (i16, i16), body: &[u8]) -> Option<Bytes> {
        self.put(request, body);
        self.take()
    }

    /// The offset, or the error's code.
    pub fn produce(&mut self, batch: &[u8]) -> Result<i64, i16> {
        let body = [&[0xFF, 0xFF, 0, 1, 0, 0, 0, 0][..], &ONLY, &blob(batch)].concat();
        let mut answer = self.ask(PRODUCE, &body).unwrap().slice(ONLY.len()..);
        match answer.get_i16() {
            0 => Ok(answer.get_i64()),
            code => Err(code),
        }
    }

    fn start_fetch(&mut self, offset: i64, max_wait: u32) {
        let limits = [u32::MAX, max_wait, 1, 1 << 20].map(u32::to_be_bytes).concat();
        self.put(FETCH, &[&limits, &[0][..], &ONLY, &offset.to_be_bytes(), &[0, 1, 0, 0]].concat());
    }

    /// The batches, or the error's code.
    pub fn fetched(&mut self) -> Result<Bytes, i16> {
        let mut answer = self.take().unwrap().slice(4 + ONLY.len()..);
        match answer.get_i16() {
            0 => Ok(answer.slice(24..)),
            code => Err(code),
        }
    }

    fn log_in(&mut self, user: &str, password: &str) -> i16 {
        self.ask((17, 1), &text("PLAIN")).unwrap();
        self.ask((36, 0), &blob(format!("\0{user}\0{password}").as_bytes())).unwrap().get_i16()
    }
}

#[test]
fn a_record_crosses_to_the_library_and_back_byte_for_byte() {
    let (shop, _endpoint, mut client) = open();
    assert_eq!(client.produce(&batch(0, None, &RECORD)), Ok(0));
    let event = shop.create_reader("h", 0, StartPosition::Earliest).unwrap().receive_event().now();
    assert!(event.properties().eq([("a", &Bytes::from("1").into()), ("a", &PropertyValue::Null)]));
    assert_eq!(shop.decisions()[0].kind(), DecisionKind::Routed);
    client.start_fetch(0, 0);
    assert!(client.fetched().unwrap().ends_with(&RECORD));
}

#[test]
fn a_bad_batch_costs_only_its_request() {
    let (shop, _endpoint, mut client) = open();
    let mut flipped = batch(0, None, &RECORD);
    *flipped.last_mut().unwrap() ^= 1;
    let mut old = batch(0, None, &RECORD);
    old[16] = 1;
    // One record of 1,000,008 bytes, with 500,000 empty headers.
    let many_headers =
        [&[0x90, 0x89, 0x7A, 0, 0, 0, 1, 1, 0xC0, 0x84, 0x3D][..], &[0; 1_000_000]].concat();
    let cases = [
        (flipped, 2),
        (batch(0, None, &RECORD[..14]), 2),
        (batch(1, None, &RECORD), 2),
        (vec![0; 9], 2),
        (old, 43),
        (batch(2, None, &RECORD), 43),
        (batch(1, None, &gzip(&vec![0; 8 << 20])), 10),
        (batch(0, None, &vec![0; 2 << 20]), 10),
        (batch(16, Some(0), &RECORD), 53),
        (batch(0, None, &many_headers), 10),
    ];
    for (batch, code) in cases {
        assert_eq!(client.produce(&batch), Err(code));
    }
    assert_eq!(client.produce(&batch(1, None, &gzip(&RECORD))), Ok(0));
    assert_eq!(shop.consumer_lag("h", "$Default").unwrap(), [1]);
}

#[test]
fn the_tier_decides_on_kafka_and_on_gzip() {
    let both = |tier| {
        let (_, _endpoint, mut client) = serve(tier, EndpointOptions::new());
        [batch(0, None, &RECORD), batch(1, None, &gzip(&RECORD))].map(|own| client.produce(&own))
    };
    assert_eq!(
        [Tier::Basic, Tier::Standard, Tier::Dedicated].map(both),
        [[Err(29); 2], [Ok(0), Err(43)], [Ok(0), Ok(1)]]
    );
}

#[test]
fn a_bad_request_costs_only_its_connection() {
    let (_, endpoint, mut bystander) = open();
    let many = [&100_001_u32.to_be_bytes()[..], &[0; 200_002]].concat();
    for (request, body) in [
        (METADATA, &[0x7F, 0xFF, 0xFF, 0xFF][..]),
        (METADATA, &many),
        (METADATA, &[]),
        ((0, 2), &[]),
        ((26, 0), &[]),
    ] {
        assert_eq!(Client::new(&endpoint).ask(request, body), None, "{request:?}");
    }
    let mut client = Client::new(&endpoint);
    client.0.write_all(b"POST").unwrap();
    assert_eq!(client.take(), None);
    assert_eq!(bystander.ask((18, 99), &[]).unwrap().get_i16(), 35);
    assert_eq!(bystander.produce(&batch(0, None, &RECORD)), Ok(0));
}

#[test]
fn a_retry_after_a_lost_reply_is_stored_once_if_it_is_numbered() {
    let (shop, _endpoint, mut client) = open();
    shop.inject(Fault::lose_reply().times(1)).unwrap();
    let sent = [0, 0, 1, 5].map(|number| client.produce(&batch(0, Some(number), &RECORD)));
    assert_eq!(sent, [Err(6), Ok(0), Ok(1), Err(45)]);
    let options = ConsumerOptions::new("g").offset_reset(OffsetReset::Earliest);
    assert_eq!(
        shop.kafka().unwrap().create_consumer(["h"], options).unwrap().poll(9).now().len(),
        2
    );
}

#[test]
fn a_fetch_waits_on_real_time_and_records_expire_on_the_namespaces() {
    let (shop, _endpoint, mut client) = open();
    client.start_fetch(5, 20);
    assert_eq!(client.fetched(), Ok(Bytes::new()));
    client.start_fetch(0, 600_000);
    shop.wait_for_receivers("h", 1).wait().unwrap();
    shop.create_producer("h").unwrap().send_event(Message::new("woken")).now();
    assert!(client.fetched().unwrap().ends_with(b"woken\0"));
    shop.clock().advance(secs(3600));
    client.start_fetch(0, 600_000);
    assert_eq!(client.fetched(), Err(1));
}

#[test]
fn with_keys_a_client_must_log_in_and_have_the_right() {
    let key = AccessKey::new("reader", "s3cret").with_rights([Right::Listen]).with_entity("h");
    let (_, endpoint, mut client) = serve(Tier::Premium, EndpointOptions::new().key(key.clone()));
    assert_eq!(client.ask(METADATA, &[0; 4]), None);
    for wrong in ["any", &endpoint.connection_string().replace("s3cret", "guess")] {
        let mut client = Client::new(&endpoint);
        assert_eq!((client.log_in("$ConnectionString", wrong), client.take()), (58, None));
    }
    let token = key.shared_access_signature("sb://host/", std::time::SystemTime::now() + secs(600));
    let logins = [
        ("$ConnectionString", endpoint.connection_string()),
        ("$ConnectionString", format!("Endpoint=sb://host;SharedAccessSignature={token}")),
        ("reader", "s3cret".into()),
    ];
    for (user, password) in logins {
        let mut client = Client::new(&endpoint);
        assert_eq!(
            (client.log_in(user, &password), client.produce(&batch(0, None, &RECORD))),
            (0, Err(29))
        );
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
    client.put(PRODUCE, &body(0, &batch(0, None, &RECORD)));
    assert_eq!(
        client
            .ask(PRODUCE, &body(7, &batch(0, None, &RECORD)))
            .unwrap()
            .slice(ONLY.len()..)
            .get_i16(),
        21
    );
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
    let timeouts = [60_000_u32; 2].map(u32::to_be_bytes).concat();
    [
        &text("g")[..],
        &timeouts,
        &text(""),
        &[0xFF; 2],
        &text("consumer"),
        &[0, 0, 0, 1],
        &text("range"),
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
        assert!((0..3000).inspect(|_| std::thread::sleep(secs(1) / 100)).any(|_| has_them()));
    };
    first.ask((11, 5), &join()).unwrap();
    let mut second = Client::new(&endpoint);
    second.put((11, 5), &join());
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
    let answer = client.ask((11, 9), join).unwrap();
    let group = cluster.describe_group("g").unwrap();
    let leader_and_skip = [group.members()[0].as_bytes(), &[1]].concat();
    assert!(answer.windows(leader_and_skip.len()).any(|own| own == leader_and_skip), "{answer:?}");
    assert_eq!((group.state(), group.generation()), (kafka::GroupState::Stable, 1));
}
