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
    let handle =
        client.attach("h/ConsumerGroups/$Default/Partitions/0", true, 0, filter, properties);
    client.attached().map(|_| client.flow(handle, 0, 1, false)).map(|()| handle)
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
        assert_eq!(client.receive().section(0x75), binary(first), "{selector}");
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
    let (sender, key) =
        (client.sender("h"), described(0x72, map([(symbol("x-opt-partition-key"), "eu".into())])));
    client.transfer(
        sender,
        0x8001_3700,
        &encode(&[key, data(encode(&[data("a")])), data(encode(&[data("b")]))]),
    );
    client.outcome().unwrap();
    let reader = shop.create_reader(
        "h",
        routing::Placement::Service.partition("eu", 2),
        StartPosition::Earliest,
    );
    assert!(
        reader
            .unwrap()
            .try_receive_events(9)
            .now()
            .iter()
            .map(|own| own.partition_key())
            .eq([Some("eu"); 2])
    );
}

#[test]
fn an_owner_level_evicts_and_growth_forces_links_to_reopen() {
    let (shop, _endpoint, mut client) = with_hub();
    read(&mut client, "offset > '@latest'", Null).unwrap();
    read(&mut client, "offset > '@latest'", map([(symbol("com.microsoft:epoch"), 1_i64.into())]))
        .unwrap();
    assert_eq!(client.detached(), "amqp:link:stolen");
    let sender = client.sender("h");
    shop.grow_hub("h", 3).unwrap();
    assert_eq!(client.detached(), "amqp:link:detach-forced");
    assert_eq!(client.send(sender, &[data("a")]).unwrap_err(), client.detached());
    let sender = client.sender("h/Partitions/2");
    client.send(sender, &[data("a")]).unwrap();
    assert_eq!(shop.consumer_lag("h", "$Default").unwrap(), [0, 0, 1]);
    assert_eq!(
        client.try_link("h/Partitions/3", false).unwrap_err(),
        "com.microsoft:argument-out-of-range"
    );
}

#[test]
fn an_idempotent_link_stores_a_retry_once() {
    let (shop, _endpoint, mut client) = with_hub();
    let desired = Value::Array(vec![symbol("com.microsoft:idempotent-producer")].into());
    let (source, target) = (described(0x28, list![]), described(0x29, list!["h/Partitions/1"]));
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
        client.send(9, &[described(0x72, annotations), data("a")])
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
    let (to_queue, to_hub) = (client.sender("q"), client.sender("h"));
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
