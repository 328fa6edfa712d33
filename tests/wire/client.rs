//! A client that sends exactly the frames that a test asks for.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::net::TcpStream;

pub use hearthbus::ErrorKind::*;
pub use hearthbus::*;
pub use serde_amqp::Value;
pub use serde_amqp::Value::Null;
use serde_amqp::described::Described;
use serde_amqp::descriptor::Descriptor;

pub use crate::support::*;

pub const OPEN: u64 = 0x10;
pub const BEGIN: u64 = 0x11;
pub const ATTACH: u64 = 0x12;
pub const FLOW: u64 = 0x13;
pub const TRANSFER: u64 = 0x14;
pub const DISPOSITION: u64 = 0x15;
pub const DETACH: u64 = 0x16;
pub const CLOSE: u64 = 0x18;
pub const ACCEPTED: u64 = 0x24;
pub const RELEASED: u64 = 0x26;

#[macro_export]
macro_rules! list {
    ($($item:expr),* $(,)?) => { Value::List(vec![$(Value::from($item)),*]) };
}

pub fn described(code: u64, value: Value) -> Value {
    Value::Described(Box::new(Described { descriptor: Descriptor::Code(code), value }))
}

pub fn symbol(text: &str) -> Value {
    Value::Symbol(text.into())
}

pub fn binary(bytes: impl Into<Vec<u8>>) -> Value {
    Value::Binary(bytes.into().into())
}

pub fn map<K: Into<Value>>(entries: impl IntoIterator<Item = (K, Value)>) -> Value {
    Value::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

pub fn encode(values: &[Value]) -> Vec<u8> {
    values.iter().flat_map(|value| serde_amqp::to_vec(value).unwrap()).collect()
}

fn decode(input: &mut &[u8]) -> (u64, Value) {
    match serde_amqp::from_reader(input).unwrap() {
        Value::Described(own) => match own.descriptor {
            Descriptor::Code(code) => (code, own.value),
            other => panic!("{other:?}"),
        },
        other => panic!("{other:?}"),
    }
}

pub trait Look {
    /// An item of a list, which may be described.
    fn at(&self, index: usize) -> &Value;
    fn get(&self, key: &str) -> &Value;
}

impl Look for Value {
    #[track_caller]
    fn at(&self, index: usize) -> &Value {
        match self {
            Value::List(items) => &items[index],
            Value::Described(own) => own.value.at(index),
            other => panic!("{other:?} is no list"),
        }
    }

    #[track_caller]
    fn get(&self, key: &str) -> &Value {
        let Value::Map(entries) = self else { panic!("{self:?} is no map") };
        entries.get(&Value::from(key)).or(entries.get(&symbol(key))).unwrap_or(&Null)
    }
}

#[derive(Debug)]
pub struct Frame {
    pub code: u64,
    pub fields: Value,
    pub payload: Vec<u8>,
}

impl Frame {
    pub fn sections(&self, code: u64) -> Vec<Value> {
        let mut rest = &self.payload[..];
        let all = std::iter::from_fn(|| (!rest.is_empty()).then(|| decode(&mut rest)));
        all.filter(|(own, _)| *own == code).map(|(_, value)| value).collect()
    }

    pub fn section(&self, code: u64) -> Value {
        self.sections(code).pop().unwrap()
    }
}

pub struct Client {
    pub socket: TcpStream,
    passed: VecDeque<Frame>,
    handles: u32,
    deliveries: u32,
    pub frames_taken: u32,
    pub window: u32,
}

impl Client {
    pub fn raw(endpoint: &Endpoint) -> Client {
        let socket = TcpStream::connect(endpoint.address()).unwrap();
        socket.set_read_timeout(Some(secs(30))).unwrap();
        socket.set_nodelay(true).unwrap();
        Client {
            socket,
            passed: VecDeque::new(),
            handles: 0,
            deliveries: 0,
            frames_taken: 0,
            window: 100_000,
        }
    }

    pub fn new(endpoint: &Endpoint) -> Client {
        Client::raw(endpoint).open(list!["test"])
    }

    /// A client whose open has the property by which an SDK is known.
    pub fn introduced(endpoint: &Endpoint, name: &str, value: &str) -> Client {
        let properties = map([(symbol(name), value.into())]);
        let open = list!["test", Null, Null, Null, Null, Null, Null, Null, Null, properties];
        Client::raw(endpoint).open(open)
    }

    pub fn header(&mut self, header: &[u8; 8]) {
        let mut answer = [0; 8];
        self.socket.write_all(header).and_then(|()| self.socket.read_exact(&mut answer)).unwrap();
        assert_eq!(&answer, header);
    }

    pub fn open(mut self, open: Value) -> Client {
        self.header(b"AMQP\0\x01\0\0");
        self.put(OPEN, open);
        self.put(BEGIN, list![Null, 0_u32, self.window, 1000_u32]);
        self.take(OPEN);
        self.take(BEGIN);
        self
    }

    pub fn put(&mut self, code: u64, fields: Value) {
        self.put_bytes(&encode(&[described(code, fields)]));
    }

    pub fn put_bytes(&mut self, body: &[u8]) {
        let size = (body.len() as u32 + 8).to_be_bytes();
        self.socket.write_all(&[&size[..], &[2, 0, 0, 0], body].concat()).unwrap();
    }

    /// A heartbeat has the code 0.
    pub fn next_frame(&mut self) -> Frame {
        let mut header = [0; 8];
        self.socket.read_exact(&mut header).unwrap();
        let mut body = vec![0; u32::from_be_bytes(*header.first_chunk().unwrap()) as usize - 8];
        self.socket.read_exact(&mut body).unwrap();
        let mut rest = &body[..];
        let (code, fields) = if rest.is_empty() { (0, Null) } else { decode(&mut rest) };
        self.frames_taken += u32::from(code == TRANSFER);
        Frame { code, fields, payload: rest.to_vec() }
    }

    pub fn take(&mut self, code: u64) -> Frame {
        loop {
            if let Some(at) = self.passed.iter().position(|frame| frame.code == code) {
                return self.passed.remove(at).unwrap();
            }
            let frame = self.next_frame();
            assert!(frame.code != CLOSE || code == CLOSE, "{frame:?}");
            self.passed.push_back(frame);
        }
    }

    /// How many frames of that kind are untaken once the server has caught up with this client.
    pub fn untaken(&mut self, code: u64) -> usize {
        self.attach("$cbs", false, 0, Null, Null);
        self.take(ATTACH);
        self.passed(code)
    }

    pub fn passed(&self, code: u64) -> usize {
        self.passed.iter().filter(|frame| frame.code == code).count()
    }

    pub fn attach(
        &mut self,
        address: &str,
        receives: bool,
        settle_mode: u8,
        filter: Value,
        properties: Value,
    ) -> u32 {
        let source = described(0x28, list![address, Null, Null, Null, Null, Null, Null, filter]);
        let (target, handle) = (described(0x29, list![address]), self.handles);
        self.handles += 1;
        let name = handle.to_string();
        self.put(
            ATTACH,
            list![
                name,
                handle,
                receives,
                settle_mode,
                Null,
                source,
                target,
                Null,
                Null,
                0_u32,
                Null,
                Null,
                Null,
                properties
            ],
        );
        handle
    }

    /// A receiver in receive-and-delete mode, which announces the largest message that it takes.
    pub fn limited_receiver(&mut self, address: &str, max_bytes: u64) -> u32 {
        let (source, target) = (described(0x28, list![address]), described(0x29, list![]));
        let handle = self.handles;
        self.handles += 1;
        let fields =
            list!["limited", handle, true, 1_u8, Null, source, target, Null, Null, Null, max_bytes];
        self.put(ATTACH, fields);
        self.attached().unwrap();
        self.flow(handle, 0, 9, false);
        handle
    }

    /// The answer to an attach, or the condition that refused it.
    pub fn attached(&mut self) -> Result<Value, String> {
        let answer = self.take(ATTACH).fields;
        if *answer.at(5) == Null { Err(self.detached()) } else { Ok(answer) }
    }

    pub fn detached(&mut self) -> String {
        condition(self.take(DETACH).fields.at(2))
    }

    pub fn closed(&mut self) -> String {
        condition(self.take(CLOSE).fields.at(0))
    }

    pub fn try_link(&mut self, address: &str, receives: bool) -> Result<u32, String> {
        let handle = self.attach(address, receives, 0, Null, Null);
        self.attached()?;
        if !receives {
            self.take(FLOW);
        }
        Ok(handle)
    }

    pub fn sender(&mut self, address: &str) -> u32 {
        self.try_link(address, false).unwrap()
    }

    pub fn receiver(&mut self, address: &str, credit: u32) -> u32 {
        let handle = self.try_link(address, true).unwrap();
        self.flow(handle, 0, credit, false);
        handle
    }

    pub fn flow(&mut self, handle: u32, delivered: u32, credit: u32, drain: bool) {
        self.put(
            FLOW,
            list![
                self.frames_taken,
                self.window,
                0_u32,
                1000_u32,
                handle,
                delivered,
                credit,
                Null,
                drain
            ],
        );
    }

    pub fn transfer(&mut self, handle: u32, format: u32, payload: &[u8]) {
        let parts = payload.chunks(60_000);
        for (left, part) in (0..parts.len()).rev().zip(parts) {
            let transfer = list![handle, self.deliveries, binary([1]), format, false, left > 0];
            self.put_bytes(&[&encode(&[described(TRANSFER, transfer)]), part].concat());
        }
        self.deliveries += 1;
    }

    /// The condition of the next outcome, if that is a rejection with one.
    pub fn outcome(&mut self) -> Result<(), String> {
        match self.take(DISPOSITION).fields.at(4) {
            Value::Described(own)
                if own.descriptor == Descriptor::Code(0x25) && *own.value.at(0) != Null =>
            {
                Err(condition(own.value.at(0)))
            }
            _ => Ok(()),
        }
    }

    pub fn send(&mut self, handle: u32, sections: &[Value]) -> Result<(), String> {
        self.transfer(handle, 0, &encode(sections));
        self.outcome()
    }

    /// A delivery, with all of its frames joined.
    pub fn receive(&mut self) -> Frame {
        let mut frame = self.take(TRANSFER);
        while *frame.fields.at(5) == Value::Bool(true) {
            let next = self.take(TRANSFER);
            frame = Frame { payload: [frame.payload, next.payload].concat(), ..next };
        }
        frame
    }

    pub fn settle(&mut self, delivery: &Frame, code: u64, outcome: Value) -> Result<(), String> {
        self.put(
            DISPOSITION,
            list![true, delivery.fields.at(1).clone(), Null, false, described(code, outcome)],
        );
        self.outcome()
    }

    /// The status and the body of a node's reply.
    pub fn request(&mut self, node: &str, properties: Value, body: Value) -> (i32, Value) {
        let (sender, receiver) = (self.sender(node), self.receiver(node, 1));
        self.send(
            sender,
            &[described(0x73, list![7_u64]), described(0x74, properties), described(0x77, body)],
        )
        .unwrap();
        let reply = self.receive();
        assert_eq!(*reply.section(0x73).at(5), Value::Ulong(7));
        for handle in [sender, receiver] {
            self.put(DETACH, list![handle, true]);
            self.take(DETACH);
        }
        let properties = reply.section(0x74);
        match (properties.get("statusCode"), properties.get("status-code")) {
            (Value::Int(status), Null) | (Null, Value::Int(status)) => {
                (*status, reply.section(0x77))
            }
            _ => panic!("{properties:?}"),
        }
    }

    pub fn manage<const N: usize>(
        &mut self,
        entity: &str,
        operation: &str,
        body: [(&str, Value); N],
    ) -> (i32, Value) {
        let operation = map([("operation", format!("com.microsoft:{operation}").into())]);
        self.request(&format!("{entity}/$management"), operation, map(body))
    }

    pub fn put_token(&mut self, path: &str, token: &str) -> i32 {
        let properties =
            map([("operation", "put-token".into()), ("name", format!("sb://host/{path}").into())]);
        self.request("$cbs", properties, token.into()).0
    }
}

fn condition(error: &Value) -> String {
    let Value::Symbol(condition) = error.at(0) else { panic!("{error:?}") };
    condition.to_string()
}

pub fn data(body: impl Into<Vec<u8>>) -> Value {
    described(0x75, binary(body))
}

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
    let mut socket = Client::raw(endpoint).socket;
    let request = format!(
        "{line} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut answer = String::new();
    // A server that has refused a request may not wait for the rest of it.
    let _ = (socket.write_all(request.as_bytes()), socket.read_to_string(&mut answer));
    (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
}

pub const LOCAL: &str = "Host: localhost\r\nAuthorization: any\r\n";

pub fn entry(kind: &str, settings: &str) -> String {
    format!("<entry><content><{kind}Description>{settings}</{kind}Description></content></entry>")
}
