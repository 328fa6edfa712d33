//! Endpoints for a test to talk to, and requests to their admin API.

use std::io::{Read, Write};

use super::*;

/// A namespace with the queue `q`, and an endpoint for it.
pub fn serve(options: EndpointOptions) -> (Namespace, Endpoint) {
    let shop = namespace(Tier::Premium);
    shop.create_queue("q", QueueOptions::new()).unwrap();
    let endpoint = Endpoint::amqp(&shop, options).unwrap();
    (shop, endpoint)
}

pub fn connected() -> (Namespace, Endpoint, Client) {
    let (shop, endpoint) = serve(EndpointOptions::new());
    let client = Client::new(&endpoint);
    (shop, endpoint, client)
}

pub fn fill(shop: &Namespace, count: usize, size: usize) {
    let sender = shop.create_sender("q").unwrap();
    for n in 0..count {
        sender.send_message(Message::new(vec![n as u8; size])).now();
    }
}

/// The status and the body of the answer to one request.
pub fn http(endpoint: &Endpoint, line: &str, headers: &str, body: &str) -> (u16, String) {
    let (status, _head, body) = http_with_head(endpoint, line, headers, body);
    (status, body)
}

pub fn http_with_head(
    endpoint: &Endpoint,
    line: &str,
    headers: &str,
    body: &str,
) -> (u16, String, String) {
    let mut socket = Client::raw(endpoint).socket;
    let request = format!(
        "{line} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut answer = String::new();
    // A server that has refused a request may not wait for the rest of it.
    let _ = socket.write_all(request.as_bytes());
    let _ = socket.read_to_string(&mut answer);
    let status = answer["HTTP/1.1 ".len()..][..3].parse().unwrap();
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    (status, head.to_owned(), body.to_owned())
}

pub fn http_status(endpoint: &Endpoint, line: &str, headers: &str, body: &str) -> u16 {
    http(endpoint, line, headers, body).0
}

pub const LOCAL: &str = "Host: localhost\r\nAuthorization: any\r\n";

pub fn entry(kind: &str, settings: &str) -> String {
    format!("<entry><content><{kind}Description>{settings}</{kind}Description></content></entry>")
}
