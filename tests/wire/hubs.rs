//! Event hubs on the wire.

use crate::client::*;
use crate::list;

fn with_hub() -> (Namespace, Endpoint, Client) {
    let (shop, endpoint, client) = connected();
    shop.create_hub("h", HubOptions::new().partitions(2)).unwrap();
    (shop, endpoint, client)
}

fn read(client: &mut Client, selector: &str, properties: Value) -> Result<u32, String> {
    let selector = described(0x468C_0000_0004, format!("amqp.annotation.x-opt-{selector}").into());
    let filter = map([(symbol("apache.org:selector-filter:string"), selector)]);
    let handle = client.attach(
        "h/ConsumerGroups/$Default/Partitions/0",
        Role::Receiver,
        UNSETTLED,
        filter,
        properties,
    );
    client.attached()?;
    client.flow(handle, 0, 1);
    Ok(handle)
}

#[test]
fn selectors_choose_the_first_event() {
    let (shop, endpoint, mut client) = with_hub();
    let sender = client.sender("h/Partitions/0");
    for body in ["a", "b"] {
        client.send(sender, &[data(body)]).unwrap();
        shop.clock().advance(secs(1));
    }
    let cases = [
        ("offset > '-1'", "a"),
        ("offset >'0'", "b"),
        ("sequence-number >= '0'", "a"),
        ("sequence-number > '0'", "b"),
        ("enqueued-time >= '1893456000000'", "a"),
        ("enqueued-time > '1893456000000'", "b"),
    ];
    for (selector, first) in cases {
        let handle = read(&mut client, selector, Null).unwrap();
        assert_eq!(client.receive().section(DATA), binary(first), "{selector}");
        client.put(DETACH, list![handle, true]);
        client.take(DETACH);
    }
    for selector in ["sequence-number > '2'", "offset < '1'"] {
        assert_eq!(
            read(&mut Client::new(&endpoint), selector, Null).unwrap_err(),
            "com.microsoft:argument-error"
        );
    }
}

#[test]
fn a_batch_takes_its_envelopes_key() {
    let (shop, _endpoint, mut client) = with_hub();
    let sender = client.sender("h");
    let key = described(ANNOTATIONS, map([(symbol("x-opt-partition-key"), "eu".into())]));
    client.transfer(
        sender,
        BATCH_FORMAT,
        &encode(&[key, data(encode(&[data("a")])), data(encode(&[data("b")]))]),
    );
    client.outcome().unwrap();
    let partition = routing::Placement::Service.partition("eu", 2);
    assert_eq!(keys_in(&shop, partition), vec![Some("eu".to_owned()); 2]);
}

fn epoch(level: i64) -> Value {
    map([(symbol("com.microsoft:epoch"), level.into())])
}

#[test]
fn an_owner_level_evicts_a_plain_reader() {
    let (_shop, _endpoint, mut client) = with_hub();
    read(&mut client, "offset > '@latest'", Null).unwrap();
    read(&mut client, "offset > '@latest'", epoch(1)).unwrap();
    assert_eq!(client.detached(), "amqp:link:stolen");
}

#[test]
fn growth_forces_links_to_reopen() {
    let (shop, _endpoint, mut client) = with_hub();
    read(&mut client, "offset > '@latest'", epoch(1)).unwrap();
    let sender = client.sender("h");
    shop.grow_hub("h", 3).unwrap();
    assert_eq!(client.detached(), "amqp:link:detach-forced");
    assert_eq!(client.send(sender, &[data("a")]).unwrap_err(), client.detached());
    let sender = client.sender("h/Partitions/2");
    client.send(sender, &[data("a")]).unwrap();
    assert_eq!(shop.consumer_lag("h", "$Default").unwrap(), [0, 0, 1]);
    assert_eq!(
        client.try_link("h/Partitions/3", Role::Sender).unwrap_err(),
        "com.microsoft:argument-out-of-range"
    );
}

#[test]
fn an_idempotent_link_stores_a_retry_once() {
    let (shop, _endpoint, mut client) = with_hub();
    let desired = Value::Array(vec![symbol("com.microsoft:idempotent-producer")].into());
    let source = described(SOURCE, list![]);
    let target = described(TARGET, list!["h/Partitions/1"]);
    client.put(
        ATTACH,
        list![
            "i", 9_u32, false, Null, Null, source, target, Null, Null, 0_u32, Null, Null, desired
        ],
    );
    assert_eq!(
        *client.attached().unwrap().at(13).get("com.microsoft:producer-sequence-number"),
        (-1).into()
    );
    let mut send = |number: i32| {
        let annotations = map([(symbol("com.microsoft:producer-sequence-number"), number.into())]);
        client.send(9, &[described(ANNOTATIONS, annotations), data("a")])
    };
    assert_eq!(
        [0, 0, 1, 5].map(&mut send),
        [Ok(()), Ok(()), Ok(()), Err("com.microsoft:out-of-order-sequence".into())]
    );
    assert_eq!(shop.consumer_lag("h", "$Default").unwrap(), [0, 2]);
}

#[test]
#[cfg(feature = "durable")]
fn no_send_passes_the_one_that_growth_failed() {
    let folder = tempfile::tempdir().unwrap();
    let shop = builder(Tier::Premium).directory(folder.path()).build().unwrap();
    shop.create_hub("h", HubOptions::new().partitions(1)).unwrap();
    shop.create_queue("q", QueueOptions::new()).unwrap();
    let endpoint = Endpoint::amqp(&shop, EndpointOptions::new()).unwrap();
    let mut client = Client::new(&endpoint);
    let to_queue = client.sender("q");
    let to_hub = client.sender("h");
    shop.grow_hub("h", 2).unwrap();
    // In one write, so that the disk is busy with the first while the others are read.
    let frames = (0_u32..).zip([to_queue, to_hub, to_hub]).flat_map(|(id, handle)| {
        let body = encode(&[described(TRANSFER, list![handle, id]), data("a")]);
        [&(body.len() as u32 + 8).to_be_bytes()[..], &[2, 0, 0, 0], &body].concat()
    });
    std::io::Write::write_all(&mut client.socket, &frames.collect::<Vec<u8>>()).unwrap();
    assert_eq!(client.detached(), "amqp:link:detach-forced");
    assert_eq!(shop.consumer_lag("h", "$Default").unwrap(), [0, 0]);
}

fn keyed_event(key: Option<&str>) -> Value {
    let annotations = key.map(|key| (symbol("x-opt-partition-key"), key.into()));
    data(encode(&[described(ANNOTATIONS, map(annotations)), data("a")]))
}

fn keys_in(shop: &Namespace, partition: usize) -> Vec<Option<String>> {
    let reader = shop.create_reader("h", partition, StartPosition::Earliest).unwrap();
    let events = reader.try_receive_events(99).now();
    events.iter().map(|event| event.partition_key().map(str::to_owned)).collect()
}

#[test]
fn a_partitions_link_takes_a_batch_of_mixed_keys() {
    let (shop, _endpoint, mut client) = with_hub();
    let sender = client.sender("h/Partitions/1");
    // Java copies the first event's key to the envelope.
    let envelope = described(ANNOTATIONS, map([(symbol("x-opt-partition-key"), "eu".into())]));
    let keys = [Some("eu"), Some("us"), None];
    let [first, second, third] = keys.map(keyed_event);
    client.transfer(sender, BATCH_FORMAT, &encode(&[envelope, first, second, third]));
    client.outcome().unwrap();
    assert_eq!(keys_in(&shop, 1), keys.map(|key| key.map(str::to_owned)));
}

#[test]
fn an_envelopes_key_places_events_that_have_keys_of_their_own() {
    let (shop, _endpoint, mut client) = with_hub();
    let place = |key: &str| routing::Placement::Service.partition(key, 2);
    let elsewhere = (0..).map(|n| format!("k{n}")).find(|key| place(key) != place("eu")).unwrap();
    let sender = client.sender("h");
    let envelope = described(ANNOTATIONS, map([(symbol("x-opt-partition-key"), "eu".into())]));
    client.transfer(sender, BATCH_FORMAT, &encode(&[envelope, keyed_event(Some(&elsewhere))]));
    client.outcome().unwrap();
    assert_eq!(keys_in(&shop, place("eu")), [Some(elsewhere)]);
}

#[test]
fn the_hubs_own_link_attaches_when_it_asks_for_idempotence() {
    let (_shop, _endpoint, mut client) = with_hub();
    let desired = Value::Array(vec![symbol("com.microsoft:idempotent-producer")].into());
    let source = described(SOURCE, list![]);
    let target = described(TARGET, list!["h"]);
    let fields = list![
        "i", 9_u32, false, Null, Null, source, target, Null, Null, 0_u32, Null, Null, desired
    ];
    client.put(ATTACH, fields);
    client.attached().unwrap();
    client.send(9, &[data("a")]).unwrap();
}

#[test]
fn events_are_settled_as_their_link_agreed() {
    let (shop, _endpoint, mut client) = with_hub();
    shop.create_producer("h").unwrap().to_partition(0).unwrap().send_event(Message::new("a")).now();
    let mut deliver = |settle_mode| {
        let handle = client.attach(
            "h/ConsumerGroups/$Default/Partitions/0",
            Role::Receiver,
            settle_mode,
            Null,
            Null,
        );
        client.attached().unwrap();
        client.flow(handle, 0, 1);
        client.receive()
    };
    let settled = deliver(SETTLED);
    let unsettled = deliver(UNSETTLED);
    assert_eq!((settled.fields.at(4), unsettled.fields.at(4)), (&true.into(), &false.into()));
    client.settle(&unsettled, ACCEPTED, list![]).unwrap();
}

#[test]
fn a_refused_reader_is_told_who_is_in_its_way() {
    let (_shop, _endpoint, mut client) = with_hub();
    let mut attach = |name: &str, value: Value| {
        let address = "h/ConsumerGroups/$Default/Partitions/0";
        client.attach(address, Role::Receiver, UNSETTLED, Null, map([(symbol(name), value)]));
        let is_refused = *client.take(ATTACH).fields.at(5) == Null;
        is_refused.then(|| format!("{:?}", client.take(DETACH).fields.at(2)))
    };
    let mut attach_named = |name: &str| attach("com.microsoft:receiver-name", name.into());
    assert_eq!(["a", "b", "c", "d", "e"].map(&mut attach_named), [None, None, None, None, None]);
    assert!(attach_named("f").unwrap().contains("connected receivers - a, b, c, d, e."));
}

#[test]
fn a_stalled_reader_reads_little_ahead() {
    let (shop, _endpoint, mut client) = with_hub();
    let producer = shop.create_producer("h").unwrap().to_partition(0).unwrap();
    let bodies: Vec<Bytes> = (0..20).map(|_| vec![0; 500_000].into()).collect();
    for body in &bodies {
        producer.send_event(Message::new(body.clone())).now();
    }
    // With room for one frame, the first delivery never finishes.
    client.window = 1;
    client.receiver("h/ConsumerGroups/$Default/Partitions/0", 20);
    client.take(TRANSFER);
    // Once the events have expired, only the link can be holding their bodies.
    shop.clock().advance(secs(100 * 24 * 3600));
    assert_eq!(bodies.iter().filter(|body| !body.is_unique()).count(), 1);
}

#[test]
fn a_hubs_properties_say_that_it_is_in_one_region() {
    let (_shop, _endpoint, mut client) = with_hub();
    let read = map([
        ("operation", "READ".into()),
        ("name", "h".into()),
        ("type", "com.microsoft:eventhub".into()),
    ]);
    let (status, hub) = client.request("$management", read, Null);
    assert_eq!((status, hub.get("georeplication_factor")), (200, &1.into()));
}
