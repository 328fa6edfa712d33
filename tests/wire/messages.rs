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
    let (sender, properties) = (
        client.sender("q"),
        map(on_wire.into_iter().enumerate().map(|(n, own)| (n.to_string(), own))),
    );
    client.send(sender, &[described(0x74, properties.clone()), data("a")]).unwrap();
    assert!(
        shop.inspect("q").unwrap().available()[0].properties().map(|(_, own)| own).eq(&in_library)
    );
    client.receiver("q", 1);
    assert_eq!(client.receive().section(0x74), properties);
}

#[test]
fn every_form_of_body_crosses_both_ways_unchanged() {
    let (shop, _endpoint, mut client) = connected();
    let (sender, value) = (client.sender("q"), map([("qty", 2.into())]));
    let bodies = [
        (0x75, vec![binary("")], BodyKind::Data, Vec::new()),
        (0x75, vec![binary("ab"), binary(""), binary("c")], BodyKind::Data, b"abc".to_vec()),
        (0x76, vec![list![1], list![]], BodyKind::Sequence, encode(&[list![1], list![]])),
        (0x77, vec![value.clone()], BodyKind::Value, encode(&[value])),
        (0x77, vec![Null], BodyKind::Null, Vec::new()),
    ];
    client.receiver("q", 9);
    for (code, parts, kind, bytes) in bodies {
        client
            .send(sender, &parts.iter().map(|own| described(code, own.clone())).collect::<Vec<_>>())
            .unwrap();
        assert_eq!(client.receive().sections(code), parts);
        let stored = shop.inspect("q").unwrap().locked().last().unwrap().clone();
        assert_eq!((stored.body_kind(), stored.body().to_vec()), (kind, bytes));
    }
    assert_eq!(
        client.send(sender, &[data("a"), described(0x77, 1.into())]).unwrap_err(),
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
        (received.section(0x75), received.section(0x74).get("p")),
        (binary("{}"), &binary("{}"))
    );
}

#[test]
fn ids_keep_their_types_and_old_stamps_are_replaced() {
    let (_, _endpoint, mut client) = connected();
    let sender = client.sender("q");
    client.receiver("q", 9);
    for (number, id) in (1_i64..).zip([
        17_u64.into(),
        Value::Uuid([3; 16].into()),
        binary([0, 10]),
        Value::from("17"),
    ]) {
        let stale = map([(symbol("x-opt-sequence-number"), 99.into()), (symbol("own"), 1.into())]);
        let properties = list![id.clone(), Null, Null, Null, Null, id.clone()];
        client
            .send(sender, &[described(0x72, stale), described(0x73, properties), data("a")])
            .unwrap();
        let received = client.receive();
        assert_eq!([0, 5].map(|at| received.section(0x73).at(at).clone()), [id.clone(), id]);
        let annotations = received.section(0x72);
        assert_eq!(
            (annotations.get("x-opt-sequence-number"), annotations.get("own")),
            (&number.into(), &1.into())
        );
    }
}

#[test]
fn a_time_to_live_beyond_the_headers_range_is_kept() {
    let (shop, _endpoint, mut client) = connected();
    let (sender, year) = (client.sender("q"), 365 * 86_400_000);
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
            &[described(0x70, list![Null, Null, u32::MAX]), described(0x73, times), data("a")],
        )
        .unwrap();
    assert_eq!(shop.inspect("q").unwrap().available()[0].time_to_live(), Some(secs(365 * 86_400)));
    client.receiver("q", 1);
    assert_eq!(
        *client.receive().section(0x73).at(8),
        Timestamp::from(1_893_456_000_000 + year).into()
    );
}

#[test]
fn an_application_property_must_be_of_a_simple_type() {
    let (shop, _endpoint, mut client) = connected();
    let sender = client.sender("q");
    let array = Value::Array(vec![Value::from(1)].into());
    for value in [list![1], list![], map([("a", Null)]), array, described(7, list![1])] {
        let sent = client.send(sender, &[described(0x74, map([("p", value)])), data("a")]);
        assert_eq!(sent.unwrap_err(), "amqp:not-allowed");
    }
    assert_eq!(shop.counts("q").unwrap().total(), 0);
}

#[test]
fn an_annotation_may_have_a_number_for_its_key() {
    let (_shop, _endpoint, mut client) = connected();
    let sender = client.sender("q");
    client.send(sender, &[described(0x72, map([(7_u64, "seven".into())])), data("a")]).unwrap();
    client.receiver("q", 1);
    let Value::Map(annotations) = client.receive().section(0x72) else { panic!() };
    assert_eq!(annotations.get(&Value::Ulong(7)), Some(&"seven".into()));
}

#[test]
fn a_message_always_has_its_enqueued_sequence_number() {
    let (shop, _endpoint, mut client) = connected();
    fill(&shop, 1, 1);
    client.receiver("q", 1);
    assert_eq!(*client.receive().section(0x72).get("x-opt-enqueue-sequence-number"), 1_i64.into());
}

#[test]
fn a_message_that_never_expires_says_so_in_its_header_and_its_expiry() {
    let (shop, _endpoint, mut client) = connected();
    fill(&shop, 1, 1);
    client.receiver("q", 1);
    let delivery = client.receive();
    assert_eq!(*delivery.section(0x70).at(2), u32::MAX.into());
    assert_eq!(*delivery.section(0x73).at(8), Value::Timestamp(253_402_300_799_000.into()));
}

#[test]
fn the_keys_of_a_footer_go_out_as_symbols() {
    let (_shop, _endpoint, mut client) = connected();
    let sender = client.sender("q");
    client.send(sender, &[data("a"), described(0x78, map([("sum", 2.into())]))]).unwrap();
    client.receiver("q", 1);
    assert_eq!(client.receive().section(0x78), map([(symbol("sum"), 2.into())]));
}

#[test]
fn python_is_told_no_endless_life_and_no_unchanged_number() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    let mut python = Client::introduced(&endpoint, "product", "azsdk-python-servicebus");
    fill(&shop, 1, 1);
    python.receiver("q", 1);
    let delivery = python.receive();
    assert_eq!(*delivery.section(0x70).at(2), Null);
    assert_eq!(*delivery.section(0x72).get("x-opt-enqueue-sequence-number"), Null);
}
