//! Building the AMQP values that the library has no type for.

use crate::message::PropertyValue;
use crate::message::amqp::{SYMBOL, put_sized};

pub(super) type Value = PropertyValue;

pub(super) const LONG: u8 = 0x81;
pub(super) const TIMESTAMP: u8 = 0x83;
pub(super) const LONG_STRING: u8 = 0xB1;

pub(super) fn encode(value: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    value.put_amqp(&mut out);
    out
}

pub(super) fn raw(encoded: &[u8]) -> Value {
    Value::Amqp(encoded.to_vec().into())
}

pub(super) fn symbol(text: &str) -> Value {
    let mut out = Vec::new();
    put_sized(SYMBOL, text.as_bytes(), &mut out);
    Value::Amqp(out.into())
}

pub(super) fn described(code: u64, value: Value) -> Value {
    let mut out = vec![0];
    match u8::try_from(code) {
        Ok(small) => out.extend([0x53, small]),
        Err(_) => Value::U64(code).put_amqp(&mut out),
    }
    value.put_amqp(&mut out);
    Value::Amqp(out.into())
}

/// Every item is written, null or not, because Python reads them by position.
pub(super) fn list(items: impl IntoIterator<Item = Value>) -> Value {
    compound(0xD0, &[], items, Value::put_amqp)
}

pub(super) fn map<K: Into<Value>>(entries: impl IntoIterator<Item = (K, Value)>) -> Value {
    compound(
        0xD1,
        &[],
        entries.into_iter().flat_map(|(key, own)| [key.into(), own]),
        Value::put_amqp,
    )
}

/// `code` is that of every item. Python and JavaScript disagree on how an empty array is written,
/// so that becomes a list.
pub(super) fn array(code: u8, items: impl IntoIterator<Item = Value>) -> Value {
    let mut items = items.into_iter().peekable();
    if items.peek().is_none() {
        return list([]);
    }
    compound(0xF0, &[code], items, |item, out| match item {
        Value::String(text) => {
            out.extend((text.len() as u32).to_be_bytes().iter().chain(text.as_bytes()))
        }
        fixed_config => out.extend(&encode(fixed_config)[1..]),
    })
}

fn compound(
    code: u8,
    constructor: &[u8],
    items: impl IntoIterator<Item = Value>,
    put: fn(&Value, &mut Vec<u8>),
) -> Value {
    let mut out = [&[code][..], &[0; 8], constructor].concat();
    let count = items.into_iter().map(|item| put(&item, &mut out)).count() as u32;
    let size = out.len() as u32 - 5;
    out[1..5].copy_from_slice(&size.to_be_bytes());
    out[5..9].copy_from_slice(&count.to_be_bytes());
    Value::Amqp(out.into())
}
