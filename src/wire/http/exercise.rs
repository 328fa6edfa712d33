//! Feeding an HTTP connection arbitrary bytes, for the property test and the fuzzer.

use std::sync::Arc;

use futures_util::future::join;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Handle;
use tokio::time::Instant;

use crate::tier::MIB;
use crate::wire::server::listener::{Client, EndpointState};

const COMMON_HEADERS: &str = "Host: localhost\r\nAuthorization: any\r\n";
const HANDSHAKE: &str = "GET /$servicebus/websocket HTTP/1.1\r\nHost: localhost\r\n\
    Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
    Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Protocol: amqp\r\n\r\n";
/// A frame always follows the handshake, since a client that hangs up at once gets no answer.
const PING: &[u8] = b"\x89\x80\0\0\0\0";

/// Sends `input` as a batch, as a message's headers and as a WebSocket's frames, and then receives.
/// Each must be answered. It gives the status of each answer.
pub(in crate::wire) fn exercise(endpoint: Arc<EndpointState>, input: &[u8]) -> [u16; 5] {
    let batch_type: &[u8] = b"Content-Type: application/vnd.microsoft.servicebus.json\r\n";
    let line: Vec<u8> = input.iter().copied().filter(|byte| !b"\r\n".contains(byte)).collect();
    let headers = [b"BrokerProperties: ", &line[..], b"\r\nCustom: ", &line, b"\r\n"].concat();
    let conversations = [
        (request("POST /q/messages", batch_type, input), false),
        (request("POST /h/messages", batch_type, input), false),
        (request("POST /q/messages", &headers, b""), false),
        (request("POST /q/messages/head?timeout=0", b"", b""), false),
        ([HANDSHAKE.as_bytes(), PING, input].concat(), true),
    ];
    conversations.map(|(bytes, hangs_up)| {
        let answer = Handle::current().block_on(converse(endpoint.clone(), &bytes, hangs_up));
        let status = &answer["HTTP/1.1 ".len()..][..3];
        String::from_utf8_lossy(status).parse().expect("an answer begins with its status")
    })
}

fn request(line: &str, headers: &[u8], body: &[u8]) -> Vec<u8> {
    let length = body.len();
    let start = format!(
        "{line} HTTP/1.1\r\n{COMMON_HEADERS}Connection: close\r\nContent-Length: {length}\r\n"
    );
    [start.as_bytes(), headers, b"\r\n", body].concat()
}

async fn converse(endpoint: Arc<EndpointState>, input: &[u8], hangs_up: bool) -> Vec<u8> {
    let (mut near, far) = tokio::io::duplex(MIB + input.len());
    let handshake_ends = Instant::now() + endpoint.options.handshake_timeout;
    let client =
        Client { stream: Box::new(far), first_byte: input[0], has_tls: false, handshake_ends };
    near.write_all(input).await.expect("the pipe has room");
    if hangs_up {
        near.shutdown().await.expect("the pipe is open");
    }
    let mut answer = Vec::new();
    let _ = join(super::serve(endpoint, client), near.read_to_end(&mut answer)).await;
    answer
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::wire::exercise::with_endpoint;

    const BATCH: &[u8] =
        br#"[{"Body":"a","BrokerProperties":{"TimeToLive":1e9},"UserProperties":{"n":1}}]"#;
    const PROPERTIES: &[u8] = br#"{"Label":"a","TimeToLiveTimeSpan":"1.02:03:04","To":null}"#;
    /// A binary frame with a mask of zeros, which holds AMQP's header.
    const FRAME: &[u8] = b"\x82\x88\0\0\0\0AMQP\0\x01\0\0";

    fn statuses(input: &[u8]) -> [u16; 5] {
        with_endpoint(|endpoint| exercise(endpoint, input))
    }

    #[test]
    fn sound_input_reaches_the_entities() {
        assert_eq!(statuses(BATCH), [201, 201, 400, 201, 101]);
        assert_eq!(statuses(b""), [400, 400, 400, 204, 101]);
        assert_eq!(statuses(PROPERTIES), [400, 400, 201, 201, 101]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn damaged_input_is_no_fault_of_the_servers(index: Index, byte: u8) {
            for sound in [BATCH, PROPERTIES, FRAME] {
                let mut input = sound.to_vec();
                *index.get_mut(&mut input) = byte;
                prop_assert!(statuses(&input).iter().all(|status| *status < 500));
            }
        }
    }
}
