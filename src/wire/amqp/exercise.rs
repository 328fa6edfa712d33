//! Feeding a connection arbitrary bytes, for the property test and the fuzzer.

use std::sync::Arc;

use bytes::BytesMut;

use super::codes::descriptor::{ATTACH, BEGIN, DECLARE, FLOW, OPEN, TRANSFER, VALUE};
use super::encoded::Encoded;
use super::frame::{self, AMQP_HEADER, FRAME_HEADER_BYTES};
use super::peer::AmqpPeer;
use super::values::{Value, described, encode, list};
use crate::wire::server::listener::EndpointState;

/// The descriptors of a link's two addresses, which only a client has to write.
const SOURCE: u64 = 0x28;
const TARGET: u64 = 0x29;
/// The target of a link to the coordinator of transactions.
const COORDINATOR: u64 = 0x30;
const COORDINATOR_HANDLE: u32 = 4;
/// In the input this stands for the id of the greeting's transaction, which is random.
const ID_STAND_IN: &[u8] = b"txn:0000000000000000";
/// The channel of the greeting's session.
const CHANNEL: u16 = 0;
/// The greeting's windows, and the credit of its links.
const PLENTY: Value = Value::U32(1000);
const ZERO: Value = Value::U32(0);

/// Greets a new peer and then feeds it `input`. Whatever that is, all that goes back must be whole
/// frames. It tells how many there were.
pub(in crate::wire) fn exercise(endpoint: Arc<EndpointState>, input: &[u8]) -> usize {
    let mut peer = AmqpPeer::new(endpoint);
    let mut output = Vec::new();
    feed(&mut peer, greeting(), &mut output);
    let input = with_transaction_id(input, &output);
    feed(&mut peer, input, &mut output);
    count_frames(&output[AMQP_HEADER.len()..])
}

fn feed(peer: &mut AmqpPeer, mut bytes: BytesMut, output: &mut Vec<u8>) {
    peer.work(&mut bytes);
    while !peer.connection.output().is_empty() {
        let count = peer.connection.output().len();
        output.extend_from_slice(peer.connection.output());
        peer.connection.wrote(count);
        peer.work(&mut bytes);
    }
}

fn with_transaction_id(input: &[u8], answers: &[u8]) -> BytesMut {
    let mut ids = answers.windows(ID_STAND_IN.len()).filter(|bytes| bytes.starts_with(b"txn:"));
    let id = ids.next().expect("the greeting declares a transaction");
    let mut replaced = BytesMut::from(input);
    for (start, bytes) in input.windows(id.len()).enumerate() {
        if bytes == ID_STAND_IN {
            replaced[start..][..id.len()].copy_from_slice(id);
        }
    }
    replaced
}

fn count_frames(mut bytes: &[u8]) -> usize {
    let mut count = 0;
    while let Some(size) = bytes.first_chunk() {
        let (frame, later_frames) = bytes.split_at(u32::from_be_bytes(*size) as usize);
        assert!(Encoded::take(&mut &frame[FRAME_HEADER_BYTES..]).is_ok(), "a frame is malformed");
        bytes = later_frames;
        count += 1;
    }
    count
}

/// Opens a session, and attaches a sender and a receiver to a queue and to its node. The links with
/// even handles are the senders. Then it declares a transaction.
fn greeting() -> BytesMut {
    let mut bytes = BytesMut::from(AMQP_HEADER);
    let mut put = |performative: Value| frame::put(&mut bytes, CHANNEL, &performative);
    put(described(OPEN, list(["fuzz".into()])));
    put(described(BEGIN, list([Value::Null, ZERO, PLENTY, PLENTY])));
    for (handle, address) in (0..).zip(["q", "q", "q/$management", "q/$management"]) {
        put(attach(handle, address));
        put(described(FLOW, list([ZERO, PLENTY, ZERO, PLENTY, handle.into(), ZERO, PLENTY])));
    }
    let [settle_mode, source] = [const { Value::Null }; 2];
    let target = described(COORDINATOR, list([]));
    let handle = Value::from(COORDINATOR_HANDLE);
    let fields = [
        "coordinator".into(),
        handle.clone(),
        false.into(),
        settle_mode.clone(),
        settle_mode,
        source,
        target,
    ];
    put(described(ATTACH, list(fields)));
    let transfer = encode(&described(TRANSFER, list([handle, ZERO])));
    let declare = encode(&described(VALUE, described(DECLARE, list([]))));
    frame::put_with_payload(&mut bytes, CHANNEL, &transfer, &declare[..]);
    bytes
}

fn attach(handle: u32, address: &str) -> Value {
    let name = handle.to_string();
    let is_receiver = handle % 2 == 1;
    let fields = [
        name.into(),
        handle.into(),
        is_receiver.into(),
        Value::Null, // snd-settle-mode
        Value::Null, // rcv-settle-mode
        described(SOURCE, list([address.into()])),
        described(TARGET, list([address.into()])),
    ];
    described(ATTACH, list(fields))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::wire::amqp::codes::descriptor::{
        APPLICATION_PROPERTIES, CLOSE, DISCHARGE, ERROR, FOOTER,
    };
    use crate::wire::amqp::transactional::state_within;
    use crate::wire::amqp::values::map;
    use crate::wire::exercise::with_endpoint;

    /// An open, a begin and five attaches.
    const FRAMES_THAT_ANSWER_THE_GREETING: usize = 7;

    fn any_value() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            Just(Value::Null),
            Just(Value::Binary(ID_STAND_IN.into())),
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
                (ERROR..=FOOTER, items).prop_map(|(code, items)| described(code, list(items))),
                prop::collection::vec((inner.clone(), inner), 0..3).prop_map(map),
            ]
        })
    }

    /// A transfer on the queue's sender, whose message has this value as a property.
    fn transfer_with_property(value: Value) -> BytesMut {
        let transfer = encode(&described(TRANSFER, list([ZERO, ZERO])));
        let message = encode(&described(APPLICATION_PROPERTIES, map([("p", value)])));
        frame_of(&transfer, &message)
    }

    /// A send in the greeting's transaction, and its commit.
    fn committed_send() -> BytesMut {
        let id = bytes::Bytes::from_static(ID_STAND_IN);
        let mut fields = [const { Value::Null }; 8];
        [fields[0], fields[1]] = [ZERO, ZERO];
        fields[7] = state_within(Some(&id), Value::Null);
        let message = encode(&described(VALUE, "a".into()));
        let mut bytes = frame_of(&encode(&described(TRANSFER, list(fields))), &message);
        let transfer = encode(&described(TRANSFER, list([COORDINATOR_HANDLE.into(), ZERO])));
        let commit = encode(&described(VALUE, described(DISCHARGE, list([id.into()]))));
        bytes.extend(frame_of(&transfer, &commit));
        bytes
    }

    fn frame_of(performative: &[u8], payload: &[u8]) -> BytesMut {
        let mut bytes = BytesMut::new();
        frame::put_with_payload(&mut bytes, CHANNEL, performative, payload);
        bytes
    }

    fn frames_in_answer_to(input: &[u8]) -> usize {
        with_endpoint(|endpoint| exercise(endpoint, input))
    }

    #[test]
    fn the_greeting_reaches_the_queue() {
        let with_message = frames_in_answer_to(&transfer_with_property(1.into()));
        // The sender gets an outcome, and the receiver gets a delivery.
        assert_eq!(with_message, frames_in_answer_to(&[]) + 2);
    }

    #[test]
    fn the_greetings_transaction_can_be_committed() {
        // The send and the commit get outcomes, and the receiver gets a delivery.
        assert_eq!(frames_in_answer_to(&committed_send()), frames_in_answer_to(&[]) + 3);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 1000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn any_bytes_get_whole_frames_back(
            noise in any::<Vec<u8>>(),
            descriptor in OPEN..=CLOSE,
            fields in prop::collection::vec(any_value(), 0..12),
            property in any_value(),
            damage in any::<Option<(Index, u8)>>(),
        ) {
            let framed_noise = frame_of(&[], &noise);
            let performative = frame_of(&encode(&described(descriptor, list(fields))), &[]);
            let mut transfer = transfer_with_property(property);
            let mut transaction = committed_send();
            if let Some((index, byte)) = damage {
                *index.get_mut(&mut transaction) = byte;
                *index.get_mut(&mut transfer) = byte;
            }
            for input in [&noise[..], &framed_noise, &performative, &transfer, &transaction] {
                prop_assert!(frames_in_answer_to(input) >= FRAMES_THAT_ANSWER_THE_GREETING);
            }
        }
    }
}
