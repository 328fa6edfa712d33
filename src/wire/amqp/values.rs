//! Building the AMQP values that the library has no type for.

use super::codes::type_code;
use crate::message::PropertyValue;
use crate::message::amqp::put_sized;

/// Any AMQP value. Those that the library has no type for are held encoded, in `Value::Amqp`.
pub(super) type Value = PropertyValue;

/// Most performatives fit in this, so their buffers need not grow.
const USUAL_BYTES: usize = 64;

pub(super) fn encode(value: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    value.put_amqp(&mut out);
    out
}

/// A value that is encoded already.
pub(super) fn raw(encoded: &[u8]) -> Value {
    Value::Amqp(encoded.to_vec().into())
}

pub(super) fn symbol(text: &str) -> Value {
    let mut out = Vec::new();
    put_sized(type_code::SYMBOL_8, text.as_bytes(), &mut out);
    Value::Amqp(out.into())
}

pub(super) fn described(descriptor: u64, value: Value) -> Value {
    let mut out = Vec::with_capacity(USUAL_BYTES);
    put_descriptor(descriptor, &mut out);
    value.put_amqp(&mut out);
    Value::Amqp(out.into())
}

/// Begins a described value. The value itself must follow.
pub(super) fn put_descriptor(descriptor: u64, out: &mut Vec<u8>) {
    out.push(type_code::DESCRIBED);
    match u8::try_from(descriptor) {
        Ok(small) => out.extend([type_code::SMALL_ULONG, small]),
        Err(_) => Value::U64(descriptor).put_amqp(out),
    }
}

/// Every item is written, null or not, because Python reads them by position.
pub(super) fn list(items: impl IntoIterator<Item = Value>) -> Value {
    let mut list = CompoundWriter::new(type_code::LIST_32);
    for item in items {
        list.push(&item);
    }
    list.finish()
}

pub(super) fn map<K: Into<Value>>(entries: impl IntoIterator<Item = (K, Value)>) -> Value {
    let mut map = CompoundWriter::new(type_code::MAP_32);
    for (key, value) in entries {
        map.push(&key.into());
        map.push(&value);
    }
    map.finish()
}

/// `element_code` is the type code of every element. It must have a fixed width or a 32-bit length.
pub(super) fn array(element_code: u8, elements: impl IntoIterator<Item = Value>) -> Value {
    let mut array = CompoundWriter::new(type_code::ARRAY_32);
    array.out.push(element_code);
    for element in elements {
        array.push_without_code(&element);
    }
    // Python and JavaScript disagree on how an empty array is written, so that becomes a list.
    if array.count == 0 { list([]) } else { array.finish() }
}

/// Writes a list, map or array. Its size and count come first, and are filled in at the end.
struct CompoundWriter {
    out: Vec<u8>,
    count: u32,
}

impl CompoundWriter {
    const SIZE_AT: usize = 1;
    const COUNT_AT: usize = 5;
    const ITEMS_AT: usize = 9;

    fn new(code: u8) -> CompoundWriter {
        let mut out = Vec::with_capacity(USUAL_BYTES);
        out.resize(Self::ITEMS_AT, 0);
        out[0] = code;
        CompoundWriter { out, count: 0 }
    }

    fn push(&mut self, item: &Value) {
        item.put_amqp(&mut self.out);
        self.count += 1;
    }

    fn push_without_code(&mut self, element: &Value) {
        match element {
            Value::String(text) => {
                self.out.extend((text.len() as u32).to_be_bytes());
                self.out.extend_from_slice(text.as_bytes());
            }
            fixed_width => self.out.extend_from_slice(&encode(fixed_width)[1..]),
        }
        self.count += 1;
    }

    fn finish(mut self) -> Value {
        let size = (self.out.len() - Self::COUNT_AT) as u32;
        self.out[Self::SIZE_AT..Self::COUNT_AT].copy_from_slice(&size.to_be_bytes());
        self.out[Self::COUNT_AT..Self::ITEMS_AT].copy_from_slice(&self.count.to_be_bytes());
        Value::Amqp(self.out.into())
    }
}
