//! Feeding a connection arbitrary bytes, for the property test and the fuzzer.

use std::sync::Arc;

use bytes::BytesMut;

use super::encoded::Encoded;
use super::frame::{self, ATTACH, BEGIN, FLOW, OPEN};
use super::peer::Peer;
use super::values::{Value, described, list};
use crate::wire::server::listener::EndpointState;

/// Opens a session, and attaches a sender and a receiver to a queue and to its node.
fn greeting() -> BytesMut {
    let mut bytes = BytesMut::from(&b"AMQP\0\x01\0\0"[..]);
    let mut put =
        |code, fields: Vec<Value>| frame::put(&mut bytes, 0, &described(code, list(fields)));
    let (null, many) = (Value::Null, Value::U32(1000));
    put(OPEN, vec!["fuzz".into()]);
    put(BEGIN, vec![null.clone(), 0_u32.into(), many.clone(), many.clone()]);
    for (handle, address) in (0_u32..).zip(["q", "q", "q/$management", "q/$management"]) {
        let [source, target] = [0x28, 0x29].map(|code| described(code, list([address.into()])));
        let role = (handle % 2 == 1).into();
        put(
            ATTACH,
            vec![
                handle.to_string().into(),
                handle.into(),
                role,
                null.clone(),
                null.clone(),
                source,
                target,
            ],
        );
        put(
            FLOW,
            vec![
                0_u32.into(),
                many.clone(),
                0_u32.into(),
                many.clone(),
                handle.into(),
                0_u32.into(),
                many.clone(),
            ],
        );
    }
    bytes
}

/// Whatever `input` is, all that goes back must be whole frames. Tells how many there were.
pub(in crate::wire) fn exercise(endpoint: Arc<EndpointState>, input: &[u8]) -> usize {
    let (mut peer, mut output) = (Peer::new(endpoint), Vec::new());
    for mut bytes in [greeting(), input.into()] {
        peer.work(&mut bytes);
        while let count @ 1.. = peer.connection.output().len() {
            output.extend_from_slice(peer.connection.output());
            peer.connection.wrote(count);
            peer.work(&mut bytes);
        }
    }
    let (mut rest, mut frames) = (&output[8..], 0);
    while let Some(size) = rest.first_chunk().map(|size| u32::from_be_bytes(*size) as usize) {
        assert!(Encoded::take(&mut &rest[8..size]).is_ok(), "a frame is malformed");
        (rest, frames) = (&rest[size..], frames + 1);
    }
    frames
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::wire::amqp::values::{encode, map};
    use crate::wire::exercise::with_door;

    fn value() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            (0..5_u32).prop_map(Value::from),
            any::<u32>().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            "q|h|.{0,4}".prop_map(Value::from),
            prop::collection::vec(any::<u8>(), 0..6).prop_map(|bytes| Value::Amqp(bytes.into())),
        ];
        leaf.prop_recursive(3, 24, 8, |inner| {
            let items = prop::collection::vec(inner.clone(), 0..8);
            prop_oneof![
                (0x1D..0x79_u64, items).prop_map(|(code, items)| described(code, list(items))),
                prop::collection::vec((inner.clone(), inner), 0..3).prop_map(map),
            ]
        })
    }

    /// A transfer on the queue's sender, whose message has this value as a property.
    fn sending(value: Value) -> BytesMut {
        let transfer = described(frame::TRANSFER, list([0_u32.into(), 0_u32.into()]));
        let (mut bytes, message) = (BytesMut::new(), encode(&described(0x74, map([("p", value)]))));
        frame::put_with(&mut bytes, 0, &encode(&transfer), &message[..]);
        bytes
    }

    #[test]
    fn the_greeting_reaches_the_queue() {
        let frames = |input: &[u8]| with_door(|endpoint| exercise(endpoint, input));
        // An outcome for the sender, and a delivery for the receiver.
        assert_eq!(frames(&sending(1.into())), frames(&[]) + 2);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_bytes_get_whole_frames_back(
            noise in any::<Vec<u8>>(),
            (code, fields) in (OPEN..=frame::CLOSE, prop::collection::vec(value(), 0..12)),
            (property, damage) in (value(), any::<Option<(prop::sample::Index, u8)>>()),
        ) {
            let (mut performative, mut framed) = (BytesMut::new(), BytesMut::new());
            frame::put(&mut performative, 0, &described(code, list(fields)));
            frame::put_with(&mut framed, 0, &[], &noise[..]);
            let mut message = sending(property);
            damage.into_iter().for_each(|(index, byte)| *index.get_mut(&mut message) = byte);
            for input in [&noise[..], &framed, &performative, &message] {
                prop_assert!(with_door(|endpoint| exercise(endpoint, input)) >= 6);
            }
        }
    }
}
