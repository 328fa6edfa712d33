//! Bodies and typed properties, between the wire and the library.

use std::time::{Duration, UNIX_EPOCH};

use serde_amqp::primitives::Timestamp;

use crate::client::*;
use crate::list;

/// Each value as the wire has it, and as the library does.
fn values() -> Vec<(Value, PropertyValue)> {
    use PropertyValue as P;
    let as_it_is = |value: Value| (value.clone(), P::Amqp(encode(&[value]).into()));
    let decimal = (6174_u128 << 113 | 1 << 127 | 1999).to_be_bytes();
    let span = serde_amqp::described::Described {
        descriptor: serde_amqp::descriptor::Descriptor::Name("com.microsoft:timespan".into()),
        value: Value::Long(15),
    };
    vec![
        (Null, P::Null),
        (true.into(), true.into()),
        ((-1_i8).into(), P::I8(-1)),
        ((-300_i16).into(), P::I16(-300)),
        ((-3).into(), P::I32(-3)),
        (i32::MIN.into(), P::I32(i32::MIN)),
        ((-4_i64).into(), P::I64(-4)),
        (200_u8.into(), P::U8(200)),
        (2_u16.into(), P::U16(2)),
        (0_u32.into(), P::U32(0)),
        (u64::MAX.into(), P::U64(u64::MAX)),
        (0.5_f32.into(), P::F32(0.5)),
        ((-0.25).into(), P::F64(-0.25)),
        ('é'.into(), P::Char('é')),
        ("ü".repeat(200).into(), "ü".repeat(200).into()),
        (binary([0, 255]), vec![0, 255].into()),
        (Value::Uuid(7_u128.to_be_bytes().into()), Uuid::from_u128(7).into()),
        (Timestamp::from(-1).into(), (UNIX_EPOCH - Duration::from_millis(1)).into()),
        (Value::Decimal128(decimal.into()), Decimal::new(-1999, 2).unwrap().into()),
        (span.into(), Duration::from_nanos(1500).into()),
        as_it_is(symbol("name")),
    ]
}

#[test]
fn typed_properties_cross_both_ways_unchanged() {
    let (shop, _endpoint, mut client) = connected();
    let (on_wire, in_library): (Vec<_>, Vec<_>) = values().into_iter().unzip();
    let sender = client.sender("q");
    let properties = map(on_wire.into_iter().enumerate().map(|(n, value)| (n.to_string(), value)));
    client
        .send(sender, &[described(APPLICATION_PROPERTIES, properties.clone()), data("a")])
        .unwrap();
    let snapshot = shop.inspect("q").unwrap();
    assert!(snapshot.available()[0].properties().map(|(_, value)| value).eq(&in_library));
    client.receiver("q", 1);
    assert_eq!(client.receive().section(APPLICATION_PROPERTIES), properties);
}

#[test]
fn every_form_of_body_crosses_both_ways_unchanged() {
    let (shop, _endpoint, mut client) = connected();
    let sender = client.sender("q");
    let value = map([("qty", 2.into())]);
    let bodies = [
        (DATA, vec![binary("")], BodyKind::Data, Vec::new()),
        (DATA, vec![binary("ab"), binary(""), binary("c")], BodyKind::Data, b"abc".to_vec()),
        (SEQUENCE, vec![list![1], list![]], BodyKind::Sequence, encode(&[list![1], list![]])),
        (VALUE, vec![value.clone()], BodyKind::Value, encode(&[value])),
        (VALUE, vec![Null], BodyKind::Null, Vec::new()),
    ];
    client.receiver("q", 9);
    for (code, parts, kind, bytes) in bodies {
        let sections: Vec<_> = parts.iter().map(|part| described(code, part.clone())).collect();
        client.send(sender, &sections).unwrap();
        assert_eq!(client.receive().sections(code), parts);
        let stored = shop.inspect("q").unwrap().locked().last().unwrap().clone();
        assert_eq!((stored.body_kind(), stored.body().to_vec()), (kind, bytes));
    }
    assert_eq!(
        client.send(sender, &[data("a"), described(VALUE, 1.into())]).unwrap_err(),
        "amqp:decode-error"
    );
}

#[test]
fn what_the_library_wrongly_calls_amqp_goes_as_bytes() {
    let (shop, _endpoint, mut client) = connected();
    let message = Message::new("{}")
        .with_body_kind(BodyKind::Value)
        .with_property("p", PropertyValue::Amqp("{}".into()));
    shop.create_sender("q").unwrap().send_message(message).now();
    client.receiver("q", 1);
    let received = client.receive();
    assert_eq!(
        (received.section(DATA), received.section(APPLICATION_PROPERTIES).get("p")),
        (binary("{}"), &binary("{}"))
    );
}

#[test]
fn ids_keep_their_types() {
    let (_, _endpoint, mut client) = connected();
    let sender = client.sender("q");
    client.receiver("q", 9);
    for id in [17_u64.into(), Value::Uuid([3; 16].into()), binary([0, 10]), Value::from("17")] {
        let properties = list![id.clone(), Null, Null, Null, Null, id.clone()];
        client.send(sender, &[described(PROPERTIES, properties), data("a")]).unwrap();
        let received = client.receive();
        assert_eq!([0, 5].map(|at| received.section(PROPERTIES).at(at).clone()), [id.clone(), id]);
    }
}

#[test]
fn only_the_brokers_annotations_are_replaced() {
    let (_, _endpoint, mut client) = connected();
    let sender = client.sender("q");
    client.receiver("q", 9);
    for number in 1..=4_i64 {
        let stale =
            map([(symbol("x-opt-sequence-number"), 99.into()), (symbol("custom"), 1.into())]);
        client.send(sender, &[described(ANNOTATIONS, stale), data("a")]).unwrap();
        let annotations = client.receive().section(ANNOTATIONS);
        assert_eq!(*annotations.get("x-opt-sequence-number"), number.into());
        assert_eq!(*annotations.get("custom"), 1.into());
    }
}

#[test]
fn a_time_to_live_beyond_the_headers_range_is_kept() {
    let (shop, _endpoint, mut client) = connected();
    let sender = client.sender("q");
    let year = 365 * 86_400_000;
    let times = list![
        Null,
        Null,
        Null,
        Null,
        Null,
        Null,
        Null,
        Null,
        Timestamp::from(5 + year),
        Timestamp::from(5)
    ];
    client
        .send(
            sender,
            &[
                described(HEADER, list![Null, Null, u32::MAX]),
                described(PROPERTIES, times),
                data("a"),
            ],
        )
        .unwrap();
    assert_eq!(shop.inspect("q").unwrap().available()[0].time_to_live(), Some(secs(365 * 86_400)));
    client.receiver("q", 1);
    assert_eq!(
        *client.receive().section(PROPERTIES).at(8),
        Timestamp::from(1_893_456_000_000 + year).into()
    );
}

#[test]
fn an_application_property_must_be_of_a_simple_type() {
    let (shop, _endpoint, mut client) = connected();
    let sender = client.sender("q");
    let array = Value::Array(vec![Value::from(1)].into());
    for value in [list![1], list![], map([("a", Null)]), array, described(7, list![1])] {
        let sent = client
            .send(sender, &[described(APPLICATION_PROPERTIES, map([("p", value)])), data("a")]);
        assert_eq!(sent.unwrap_err(), "amqp:not-allowed");
    }
    assert_eq!(shop.counts("q").unwrap().total(), 0);
}

#[test]
fn an_annotation_may_have_a_number_for_its_key() {
    let (_shop, _endpoint, mut client) = connected();
    let sender = client.sender("q");
    client
        .send(sender, &[described(ANNOTATIONS, map([(7_u64, "seven".into())])), data("a")])
        .unwrap();
    client.receiver("q", 1);
    let Value::Map(annotations) = client.receive().section(ANNOTATIONS) else { panic!() };
    assert_eq!(annotations.get(&Value::Ulong(7)), Some(&"seven".into()));
}

#[test]
fn a_message_always_has_its_enqueued_sequence_number() {
    let (shop, _endpoint, mut client) = connected();
    fill(&shop, 1, 1);
    client.receiver("q", 1);
    assert_eq!(
        *client.receive().section(ANNOTATIONS).get("x-opt-enqueue-sequence-number"),
        1_i64.into()
    );
}

#[test]
fn a_message_that_never_expires_has_the_longest_life_that_can_be_written() {
    let (shop, _endpoint, mut client) = connected();
    fill(&shop, 1, 1);
    client.receiver("q", 1);
    let delivery = client.receive();
    assert_eq!(*delivery.section(HEADER).at(2), u32::MAX.into());
    assert_eq!(*delivery.section(PROPERTIES).at(8), Value::Timestamp(253_402_300_799_000.into()));
}

#[test]
fn the_keys_of_a_footer_go_out_as_symbols() {
    let (_shop, _endpoint, mut client) = connected();
    let sender = client.sender("q");
    client.send(sender, &[data("a"), described(FOOTER, map([("sum", 2.into())]))]).unwrap();
    client.receiver("q", 1);
    assert_eq!(client.receive().section(FOOTER), map([(symbol("sum"), 2.into())]));
}

fn delivery_to_python() -> Frame {
    let (shop, endpoint) = serve(EndpointOptions::new());
    let mut python = Client::introduced(&endpoint, "product", "azsdk-python-servicebus");
    fill(&shop, 1, 1);
    python.receiver("q", 1);
    python.receive()
}

#[test]
fn python_is_told_no_endless_life() {
    assert_eq!(*delivery_to_python().section(HEADER).at(2), Null);
}

#[test]
fn python_is_told_no_unchanged_number() {
    assert_eq!(
        *delivery_to_python().section(ANNOTATIONS).get("x-opt-enqueue-sequence-number"),
        Null
    );
}
