//! The part of the fixture that only a client on the wire can write or read.

use serde_amqp::primitives::Timestamp;

use crate::client::*;
use crate::list;

const QUEUE: &str = "<EnableExpress>true</EnableExpress><AuthorizationRules><AuthorizationRule>\
    <Rights><AccessRights>Send</AccessRights></Rights><KeyName>own</KeyName>\
    <PrimaryKey>one</PrimaryKey><SecondaryKey>two</SecondaryKey></AuthorizationRule></AuthorizationRules>";
const RULE: &str = "<Filter i:type='SqlFilter'><SqlExpression>at = @at</SqlExpression><Parameters><Pair>\
    <Key>@at</Key><Value i:type='x:dateTime'>2020-07-05T11:12:13</Value></Pair></Parameters></Filter>";

fn sections(property: Value, time_to_live: Value) -> [(u64, Value); 6] {
    let expiry = Timestamp::from(9);
    let creation = Timestamp::from(8);
    let properties = list![
        "id",
        binary("user"),
        Null,
        Null,
        Null,
        Null,
        Null,
        symbol("gzip"),
        expiry,
        creation,
        Null,
        3_u32,
        Null
    ];
    [
        (HEADER, list![true, 7_u8, time_to_live, true, 0_u32]),
        (DELIVERY_ANNOTATIONS, map([(symbol("hop"), 1.into())])),
        (PROPERTIES, properties),
        (APPLICATION_PROPERTIES, map([("list", property)])),
        (DATA, binary("first")),
        (FOOTER, map([(symbol("sum"), 2.into())])),
    ]
}

pub fn fill(shop: &Namespace) {
    let endpoint = Endpoint::amqp(shop, EndpointOptions::new()).unwrap();
    let puts = [
        ("wire", entry("Queue", QUEUE)),
        ("dated", entry("Topic", "")),
        ("dated/Subscriptions/s", entry("Subscription", "")),
        ("dated/Subscriptions/s/Rules/r", entry("Rule", RULE)),
    ];
    for (path, body) in puts {
        assert_eq!(http_status(&endpoint, &format!("PUT /{path}"), LOCAL, &body), 201);
    }
    let mut client = Client::new(&endpoint);
    let sender = client.sender("wire");
    let sections = sections(symbol("kept"), Null).map(|(code, section)| described(code, section));
    client.send(sender, &[&sections[..], &[data("second")]].concat()).unwrap();
}

pub fn check(shop: &Namespace, fixture: &str) {
    let endpoint = Endpoint::amqp(shop, EndpointOptions::new()).unwrap();
    let get = |path| http(&endpoint, &format!("GET /{path}"), LOCAL, "").1;
    for text in
        ["<EnableExpress>true<", "<AccessRights>Send<", "<PrimaryKey>one<", "<SecondaryKey>two<"]
    {
        assert!(get("wire").contains(text), "{text}");
    }
    assert!(get("dated/Subscriptions/s/Rules/r").contains(">2020-07-05T11:12:13<"));
    let mut client = Client::new(&endpoint);
    let receiver = client.attach("wire", Role::Receiver, SETTLED, Null, Null);
    client.flow(receiver, 0, 1);
    let received = client.receive();
    // A sender could once set a list as a property.
    let property = if fixture == "format-1" { list![1] } else { symbol("kept") };
    let for_ever = u32::MAX.into();
    for (code, sent) in sections(property, for_ever) {
        assert_eq!(received.sections(code)[0], sent);
    }
    assert_eq!(received.section(DATA), binary("second"));
}
