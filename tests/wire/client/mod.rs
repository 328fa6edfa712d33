//! A client that sends exactly the frames that a test asks for.

mod serving;
mod transacting;
mod values;

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::net::TcpStream;

pub use hearthbus::ErrorKind::*;
pub use hearthbus::*;
use serde_amqp::descriptor::Descriptor;

pub use self::serving::*;
pub use self::values::*;
use crate::list;
pub use crate::support::*;

/// The client's end of a link.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Sender,
    Receiver,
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
        self.socket.write_all(header).unwrap();
        self.socket.read_exact(&mut answer).unwrap();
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
        let mut unread = &body[..];
        let (code, fields) = if unread.is_empty() { (0, Null) } else { decode(&mut unread) };
        if code == TRANSFER {
            self.frames_taken += 1;
        }
        Frame { code, fields, payload: unread.to_vec() }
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
        self.attach("$cbs", Role::Sender, UNSETTLED, Null, Null);
        self.take(ATTACH);
        self.passed(code)
    }

    pub fn passed(&self, code: u64) -> usize {
        self.passed.iter().filter(|frame| frame.code == code).count()
    }

    pub fn attach(
        &mut self,
        address: &str,
        role: Role,
        settle_mode: u8,
        filter: Value,
        properties: Value,
    ) -> u32 {
        let source = described(SOURCE, list![address, Null, Null, Null, Null, Null, Null, filter]);
        let target = described(TARGET, list![address]);
        let handle = self.handles;
        self.handles += 1;
        let name = handle.to_string();
        self.put(
            ATTACH,
            list![
                name,
                handle,
                role == Role::Receiver,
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
        let source = described(SOURCE, list![address]);
        let target = described(TARGET, list![]);
        let handle = self.handles;
        self.handles += 1;
        let fields = list![
            "limited", handle, true, SETTLED, Null, source, target, Null, Null, Null, max_bytes
        ];
        self.put(ATTACH, fields);
        self.attached().unwrap();
        self.flow(handle, 0, 9);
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

    pub fn try_link(&mut self, address: &str, role: Role) -> Result<u32, String> {
        let handle = self.attach(address, role, UNSETTLED, Null, Null);
        self.attached()?;
        if role == Role::Sender {
            self.take(FLOW);
        }
        Ok(handle)
    }

    pub fn sender(&mut self, address: &str) -> u32 {
        self.try_link(address, Role::Sender).unwrap()
    }

    pub fn receiver(&mut self, address: &str, credit: u32) -> u32 {
        let handle = self.try_link(address, Role::Receiver).unwrap();
        self.flow(handle, 0, credit);
        handle
    }

    pub fn flow(&mut self, handle: u32, delivered: u32, credit: u32) {
        self.put_flow(handle, delivered, credit, false);
    }

    /// Gives credit that the server must use up at once.
    pub fn drain(&mut self, handle: u32, delivered: u32, credit: u32) {
        self.put_flow(handle, delivered, credit, true);
    }

    fn put_flow(&mut self, handle: u32, delivered: u32, credit: u32, drain: bool) {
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
        self.transfer_with_state(handle, format, Null, payload);
    }

    fn transfer_with_state(&mut self, handle: u32, format: u32, state: Value, payload: &[u8]) {
        let parts = payload.chunks(60_000);
        for (left, part) in (0..parts.len()).rev().zip(parts) {
            let transfer = list![
                handle,
                self.deliveries,
                binary([1]),
                format,
                false,
                left > 0,
                Null,
                state.clone()
            ];
            self.put_bytes(&[&encode(&[described(TRANSFER, transfer)]), part].concat());
        }
        self.deliveries += 1;
    }

    /// The condition of the next outcome, if that is a rejection with one.
    pub fn outcome(&mut self) -> Result<(), String> {
        match self.take(DISPOSITION).fields.at(4) {
            Value::Described(state)
                if state.descriptor == Descriptor::Code(REJECTED) && *state.value.at(0) != Null =>
            {
                Err(condition(state.value.at(0)))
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
        self.request_with_state(node, Null, properties, body)
    }

    fn request_with_state(
        &mut self,
        node: &str,
        state: Value,
        properties: Value,
        body: Value,
    ) -> (i32, Value) {
        let sender = self.sender(node);
        let receiver = self.receiver(node, 1);
        let sections = [
            described(PROPERTIES, list![7_u64]),
            described(APPLICATION_PROPERTIES, properties),
            described(VALUE, body),
        ];
        self.transfer_with_state(sender, 0, state, &encode(&sections));
        self.outcome().unwrap();
        let reply = self.receive();
        assert_eq!(*reply.section(PROPERTIES).at(5), Value::Ulong(7));
        for handle in [sender, receiver] {
            self.put(DETACH, list![handle, true]);
            self.take(DETACH);
        }
        let properties = reply.section(APPLICATION_PROPERTIES);
        match (properties.get("statusCode"), properties.get("status-code")) {
            (Value::Int(status), Null) | (Null, Value::Int(status)) => {
                (*status, reply.section(VALUE))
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
