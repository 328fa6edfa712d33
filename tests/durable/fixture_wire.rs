//! The part of the fixture that only a client on the wire can write or read.

use serde_amqp::primitives::Timestamp;

use crate::client::*;
use crate::list;

const QUEUE: &str = "<EnableExpress>true</EnableExpress><AuthorizationRules><AuthorizationRule>\
    <Rights><AccessRights>Send</AccessRights></Rights><KeyName>own</KeyName>\
    <PrimaryKey>one</PrimaryKey><SecondaryKey>two</SecondaryKey></AuthorizationRule></AuthorizationRules>";
const RULE: &str = "<Filter i:type='SqlFilter'><SqlExpression>at = @at</SqlExpression><Parameters><Pair>\
    <Key>@at</Key><Value i:type='x:dateTime'>2020-07-05T11:12:13</Value></Pair></Parameters></Filter>";

fn sections(property: Value) -> [(u64, Value); 6] {
    let (expiry, creation) = (Timestamp::from(9), Timestamp::from(8));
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
        (0x70, list![true, 7_u8, u32::MAX, true, 0_u32]),
        (0x71, map([(symbol("hop"), 1.into())])),
        (0x73, properties),
        (0x74, map([("list", property)])),
        (0x75, binary("first")),
        (0x78, map([(symbol("sum"), 2.into())])),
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
        assert_eq!(http(&endpoint, &format!("PUT /{path}"), LOCAL, &body).0, 201);
    }
    let mut client = Client::new(&endpoint);
    let (sender, sections) =
        (client.sender("wire"), sections(symbol("kept")).map(|(code, own)| described(code, own)));
    client.send(sender, &[&sections[..], &[data("second")]].concat()).unwrap();
}

/// The stored directory has a list for its property, which a sender can no longer set.
pub fn check(shop: &Namespace) {
    let endpoint = Endpoint::amqp(shop, EndpointOptions::new()).unwrap();
    let get = |path| http(&endpoint, &format!("GET /{path}"), LOCAL, "").1;
    for text in
        ["<EnableExpress>true<", "<AccessRights>Send<", "<PrimaryKey>one<", "<SecondaryKey>two<"]
    {
        assert!(get("wire").contains(text), "{text}");
    }
    assert!(get("dated/Subscriptions/s/Rules/r").contains(">2020-07-05T11:12:13<"));
    let mut client = Client::new(&endpoint);
    let receiver = client.attach("wire", true, 1, Null, Null);
    client.flow(receiver, 0, 1, false);
    let received = client.receive();
    for (code, sent) in sections(list![1]) {
        assert_eq!(received.sections(code)[0], sent);
    }
    assert_eq!(received.section(0x75), binary("second"));
}
