//! AMQP values, the codes of the described types, and ways to look into a frame.

pub use serde_amqp::Value;
pub use serde_amqp::Value::Null;
use serde_amqp::described::Described;
use serde_amqp::descriptor::Descriptor;

// The performatives.
pub const OPEN: u64 = 0x10;
pub const BEGIN: u64 = 0x11;
pub const ATTACH: u64 = 0x12;
pub const FLOW: u64 = 0x13;
pub const TRANSFER: u64 = 0x14;
pub const DISPOSITION: u64 = 0x15;
pub const DETACH: u64 = 0x16;
pub const CLOSE: u64 = 0x18;
pub const SASL_INIT: u64 = 0x41;
pub const SASL_OUTCOME: u64 = 0x44;

// The outcomes of a delivery, and what they hold.
pub const ACCEPTED: u64 = 0x24;
pub const REJECTED: u64 = 0x25;
pub const RELEASED: u64 = 0x26;
pub const MODIFIED: u64 = 0x27;
pub const ERROR: u64 = 0x1D;

// The ends of a link.
pub const SOURCE: u64 = 0x28;
pub const TARGET: u64 = 0x29;
pub const COORDINATOR: u64 = 0x30;

// Transactions.
pub const DECLARE: u64 = 0x31;
pub const DISCHARGE: u64 = 0x32;
pub const TRANSACTIONAL_STATE: u64 = 0x34;

// How a link's sender settles its deliveries.
pub const UNSETTLED: u8 = 0;
pub const SETTLED: u8 = 1;

// The sections of a message.
pub const HEADER: u64 = 0x70;
pub const DELIVERY_ANNOTATIONS: u64 = 0x71;
pub const ANNOTATIONS: u64 = 0x72;
pub const PROPERTIES: u64 = 0x73;
pub const APPLICATION_PROPERTIES: u64 = 0x74;
pub const DATA: u64 = 0x75;
pub const SEQUENCE: u64 = 0x76;
pub const VALUE: u64 = 0x77;
pub const FOOTER: u64 = 0x78;

/// The message format of a batch, whose data sections are whole messages.
pub const BATCH_FORMAT: u32 = 0x8001_3700;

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

pub fn data(body: impl Into<Vec<u8>>) -> Value {
    described(DATA, binary(body))
}

pub fn encode(values: &[Value]) -> Vec<u8> {
    values.iter().flat_map(|value| serde_amqp::to_vec(value).unwrap()).collect()
}

pub fn decode(input: &mut &[u8]) -> (u64, Value) {
    match serde_amqp::from_reader(input).unwrap() {
        Value::Described(described) => match described.descriptor {
            Descriptor::Code(code) => (code, described.value),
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
            Value::Described(described) => described.value.at(index),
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
        let mut unread = &self.payload[..];
        let mut sections = Vec::new();
        while !unread.is_empty() {
            let (found, section) = decode(&mut unread);
            if found == code {
                sections.push(section);
            }
        }
        sections
    }

    pub fn section(&self, code: u64) -> Value {
        self.sections(code).pop().unwrap()
    }
}
