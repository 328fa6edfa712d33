//! A client's bytes as a set of facts, such as `attach sender plain: rcv-settle-mode = Ubyte(0)`.
//!
//! A fact gives a field's type and value. Names and ids that differ on every run keep only their type.

use std::collections::{BTreeMap, BTreeSet};

use serde_amqp::Value;
use serde_amqp::descriptor::Descriptor;

const OPEN: u64 = 0x10;
const ATTACH: u64 = 0x12;
const FLOW: u64 = 0x13;
const TRANSFER: u64 = 0x14;
const DISPOSITION: u64 = 0x15;
const SASL_INIT: u64 = 0x41;
const APPLICATION_PROPERTIES: u64 = 0x74;
const DATA: u64 = 0x75;
const BATCH_FORMAT: u32 = 0x8001_3700;

/// The name of each described type, and then those of its fields. A `-` is a field that only counts.
const TYPES: [(u64, &str); 23] = [
    (
        OPEN,
        "open container-id hostname max-frame-size channel-max idle-time-out - - - capabilities -",
    ),
    (
        ATTACH,
        "attach name - - snd-settle-mode rcv-settle-mode source target unsettled - - max-message-size - capabilities properties",
    ),
    (FLOW, "flow - - - - - - credit - drain echo"),
    (TRANSFER, "transfer - - tag format settled more rcv-settle-mode state"),
    (DISPOSITION, "disposition role - - settled state"),
    (SASL_INIT, "login mechanism response hostname"),
    (0x1D, "error condition description info"),
    (0x24, "accepted"),
    (0x25, "rejected error"),
    (0x26, "released"),
    (0x27, "modified delivery-failed undeliverable-here annotations"),
    (0x28, "source address durable expiry-policy timeout dynamic - distribution-mode filter"),
    (0x29, "target address durable expiry-policy timeout dynamic"),
    (0x70, "header durable priority ttl first-acquirer delivery-count"),
    (0x71, "delivery-annotations"),
    (0x72, "annotations"),
    (
        0x73,
        "properties message-id user-id to subject reply-to correlation-id content-type content-encoding expiry creation group-id group-sequence reply-to-group-id",
    ),
    (APPLICATION_PROPERTIES, "application-properties"),
    (DATA, "data"),
    (0x77, "value"),
    (0x78, "footer"),
    (0x13_7000_000C, "session-filter"),
    (0x468C_0000_0004, "selector-filter"),
];

/// The ends of the paths whose values differ on every run.
const VARYING: [&str; 12] = [
    "open.container-id",
    "attach.name",
    ".tag",
    "associated-link-name",
    "security_token",
    "expiration",
    "server-timeout",
    "tracking-id",
    "receiver-name",
    "com.microsoft:timeout",
    "lock-tokens[]",
    "put-token: value",
];

pub fn facts_of(mut stream: &[u8], port: u16) -> BTreeSet<String> {
    let mut facts = Facts::default();
    let mut links = BTreeMap::new();
    while !stream.is_empty() {
        if stream.starts_with(b"AMQP") {
            stream = &stream[8..];
            continue;
        }
        let size = u32::from_be_bytes(stream[..4].try_into().unwrap()) as usize;
        let channel = [stream[6], stream[7]];
        let mut body = &stream[usize::from(stream[4]) * 4..size];
        stream = &stream[size..];
        if body.is_empty() {
            continue;
        }
        let frame: Value = serde_amqp::from_reader(&mut body).unwrap();
        let link_of = |links: &BTreeMap<_, String>, handle: &Value| {
            links[&(channel, format!("{handle:?}"))].clone()
        };
        match code_of(&frame) {
            SASL_INIT | OPEN | DISPOSITION => facts.add("", &frame),
            ATTACH => {
                let is_receiver = field(&frame, 2) == &Value::Bool(true);
                let (role, terminus) = if is_receiver { ("from", 5) } else { ("to", 6) };
                let link = format!("link {role} {}", text(field(field(&frame, terminus), 0)));
                facts.add(&format!("{link}: "), &frame);
                links.insert((channel, format!("{:?}", field(&frame, 1))), link);
            }
            FLOW if field(&frame, 4) != &Value::Null => {
                facts.add(&format!("{}: ", link_of(&links, field(&frame, 4))), &frame)
            }
            TRANSFER => facts.add_transfer(&link_of(&links, field(&frame, 0)), &frame, body),
            _ => {}
        }
    }
    facts.0.into_iter().map(|fact| fact.replace(&port.to_string(), "PORT")).collect()
}

#[derive(Default)]
struct Facts(BTreeSet<String>);

impl Facts {
    fn add_transfer(&mut self, link: &str, transfer: &Value, payload: &[u8]) {
        let sections = sections_of(payload);
        let properties = sections.iter().find(|section| code_of(section) == APPLICATION_PROPERTIES);
        let operation = properties.and_then(|section| match inner(section) {
            Value::Map(entries) => entries.get(&Value::from("operation")).map(text),
            _ => None,
        });
        let subject = operation.map_or(link.to_owned(), |operation| format!("request {operation}"));
        self.add(&format!("{subject}: "), transfer);
        let is_batch = field(transfer, 3) == &Value::Uint(BATCH_FORMAT);
        for section in &sections {
            match inner(section) {
                Value::Binary(message) if is_batch => {
                    self.add_message(&format!("{subject}: "), message)
                }
                _ if is_batch => self.add(&format!("{subject}: envelope."), section),
                _ => self.add(&format!("{subject}: "), section),
            }
        }
    }

    fn add_message(&mut self, path: &str, encoded: &[u8]) {
        for section in sections_of(encoded) {
            self.add(path, &section);
        }
    }

    /// `path` ends in its separator.
    fn add(&mut self, path: &str, described: &Value) {
        let code = code_of(described);
        let (_, names) =
            TYPES.iter().find(|(known, _)| *known == code).unwrap_or_else(|| panic!("{code:#x}"));
        let mut names = names.split(' ');
        let path = format!("{path}{}", names.next().unwrap());
        match inner(described) {
            Value::List(fields) => {
                self.0.insert(path.clone());
                // A field that is null or false says what leaving it out says.
                let is_given = |value: &Value| !matches!(value, Value::Null | Value::Bool(false));
                for (name, value) in
                    names.zip(fields).filter(|(name, value)| *name != "-" && is_given(value))
                {
                    self.add_value(&format!("{path}.{name}"), value);
                }
            }
            value => self.add_value(&path, value),
        }
    }

    fn add_value(&mut self, path: &str, value: &Value) {
        match value {
            Value::Described(_) => self.add(&format!("{path}."), value),
            Value::Map(entries) => {
                for (key, value) in entries.iter() {
                    let sigil = if matches!(key, Value::Symbol(_)) { "#" } else { "" };
                    self.add_value(&format!("{path}.{sigil}{}", text(key)), value);
                }
            }
            Value::List(items) => {
                items.iter().for_each(|item| self.add_value(&format!("{path}()"), item))
            }
            Value::Array(items) => {
                items.iter().for_each(|item| self.add_value(&format!("{path}[]"), item))
            }
            Value::Binary(message) if path.ends_with(".message") => {
                self.add_message(&format!("{path}."), message)
            }
            _ => {
                let shown = format!("{value:?}");
                let type_name = shown.split('(').next().unwrap();
                self.0
                    .insert(format!("{path} = {}", if varies(path) { type_name } else { &shown }));
            }
        }
    }
}

fn varies(path: &str) -> bool {
    let is_requests_own =
        |field| path.starts_with("request") && path.ends_with(&format!(": properties.{field}"));
    let names_a_reply_link = path.starts_with("link from") && path.ends_with("target.address");
    VARYING.iter().any(|end| path.ends_with(end))
        || is_requests_own("message-id")
        || is_requests_own("reply-to")
        || names_a_reply_link
}

fn sections_of(mut encoded: &[u8]) -> Vec<Value> {
    let mut sections = Vec::new();
    while !encoded.is_empty() {
        sections.push(serde_amqp::from_reader(&mut encoded).unwrap());
    }
    sections
}

fn code_of(value: &Value) -> u64 {
    let Value::Described(described) = value else { panic!("{value:?} is not described") };
    let Descriptor::Code(code) = described.descriptor else { panic!("{value:?} has no code") };
    code
}

fn inner(value: &Value) -> &Value {
    let Value::Described(described) = value else { panic!("{value:?} is not described") };
    &described.value
}

fn field(described: &Value, index: usize) -> &Value {
    let Value::List(fields) = inner(described) else { panic!("{described:?} has no fields") };
    fields.get(index).unwrap_or(&Value::Null)
}

fn text(value: &Value) -> &str {
    match value {
        Value::String(text) => text,
        Value::Symbol(symbol) => symbol.as_str(),
        other => panic!("{other:?} is not text"),
    }
}
