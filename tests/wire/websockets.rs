//! AMQP over WebSockets. The SDKs use it in `tests/interop`.

use std::io::{Read, Write};
use std::net::TcpStream;

use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{self, Error, WebSocket};

use crate::client::*;

const HEADER: &[u8] = b"AMQP\0\x01\0\0";

/// Gives the status of a handshake that is refused.
fn open(
    endpoint: &Endpoint,
    headers: &[(&'static str, &str)],
) -> Result<WebSocket<TcpStream>, u16> {
    let url = format!("ws://{}/$servicebus/websocket", endpoint.address());
    let mut request = url.into_client_request().unwrap();
    for (name, value) in [("Sec-WebSocket-Protocol", "AMQPWSB10")].iter().chain(headers) {
        request.headers_mut().insert(*name, value.parse().unwrap());
    }
    match tungstenite::client(request, Client::raw(endpoint).socket) {
        Ok((socket, _)) => Ok(socket),
        Err(tungstenite::HandshakeError::Failure(Error::Http(refusal))) => {
            Err(refusal.status().into())
        }
        Err(other) => panic!("{other}"),
    }
}

/// All that comes before the close, and the close's code.
fn until_closed(socket: &mut WebSocket<TcpStream>) -> (Vec<u8>, u16) {
    let mut bytes = Vec::new();
    loop {
        match socket.read().unwrap() {
            tungstenite::Message::Close(close) => return (bytes, close.unwrap().code.into()),
            message => bytes.extend(message.into_data()),
        }
    }
}

#[test]
fn bytes_may_be_cut_into_messages_anywhere() {
    let (_, endpoint) = serve(EndpointOptions::new());
    let mut socket = open(&endpoint, &[("Sec-WebSocket-Protocol", "mqtt, amqp")]).unwrap();
    for part in HEADER.chunks(3) {
        socket.send(part.into()).unwrap();
    }
    assert_eq!(socket.read().unwrap().into_data(), HEADER);
}

#[test]
fn without_keys_a_page_from_another_origin_is_refused() {
    let (_, endpoint) = serve(EndpointOptions::new());
    for origin in ["https://example.com", "http://127.0.0.1:1", "null"] {
        assert_eq!(open(&endpoint, &[("Origin", origin)]).err(), Some(403), "{origin}");
    }
    let rebound = [("Origin", "http://example.com"), ("Host", "example.com")];
    assert_eq!(open(&endpoint, &rebound).err(), Some(403));
    open(&endpoint, &[("Origin", &format!("http://{}", endpoint.address()))]).unwrap();

    let (_, guarded) = serve(EndpointOptions::new().key(AccessKey::new("root", "secret")));
    open(&guarded, &[("Origin", "https://example.com")]).unwrap();
}

#[test]
fn a_wrong_handshake_is_explained() {
    let (_, endpoint) = serve(EndpointOptions::new());
    assert_eq!(open(&endpoint, &[("Sec-WebSocket-Protocol", "mqtt")]).err(), Some(400));
    let (status, text) = http(&endpoint, "GET /$servicebus/websocket", LOCAL, "");
    assert!(status == 400 && text.contains("only WebSockets"), "{text}");
}

#[test]
fn a_bad_message_gets_its_close_code() {
    let (_, endpoint) = serve(EndpointOptions::new());
    let text: &[u8] = b"\x81\x81\0\0\0\0a";
    let unmasked = b"\x82\x01a";
    let start_of_a_gigabyte = b"\x82\xff\0\0\0\0\x40\0\0\0\0\0\0\0";
    for (frame, code) in [(text, 1003), (unmasked, 1002), (start_of_a_gigabyte, 1009)] {
        let mut socket = open(&endpoint, &[]).unwrap();
        socket.get_mut().write_all(frame).unwrap();
        assert_eq!(until_closed(&mut socket).1, code);
    }
}

#[test]
fn the_last_bytes_of_amqp_come_before_the_close() {
    let (_, endpoint) = serve(EndpointOptions::new());
    let mut socket = open(&endpoint, &[]).unwrap();
    socket.send([HEADER, &[0xff; 8]].concat().into()).unwrap();
    assert_eq!(until_closed(&mut socket), (HEADER.to_vec(), 1000));
}

#[test]
fn it_has_the_limits_of_any_connection() {
    let key = AccessKey::new("root", "secret");
    let options = EndpointOptions::new().key(key).max_connections(1).handshake_timeout(secs(1));
    let (_, endpoint) = serve(options);
    let mut socket = open(&endpoint, &[]).unwrap();
    assert_eq!(Client::raw(&endpoint).socket.read(&mut [0]).unwrap(), 0);
    assert_eq!(until_closed(&mut socket).1, 1000);
}
