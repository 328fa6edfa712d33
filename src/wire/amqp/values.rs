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
    let mut out = Vec::with_capacity(USUAL_BYTES);
    put_list(&mut out, |list| items.into_iter().for_each(|item| list.push(&item)));
    Value::Amqp(out.into())
}

pub(super) fn map<K: Into<Value>>(entries: impl IntoIterator<Item = (K, Value)>) -> Value {
    let mut out = Vec::with_capacity(USUAL_BYTES);
    put_map(&mut out, |map| {
        for (key, value) in entries {
            map.push(&key.into());
            map.push(&value);
        }
    });
    Value::Amqp(out.into())
}

/// `element_code` is the type code of every element. It must have a fixed width or a 32-bit length.
pub(super) fn array(element_code: u8, elements: impl IntoIterator<Item = Value>) -> Value {
    let mut elements = elements.into_iter().peekable();
    // Python and JavaScript disagree on how an empty array is written, so that becomes a list.
    if elements.peek().is_none() {
        return list([]);
    }
    let mut out = Vec::with_capacity(USUAL_BYTES);
    put_compound(type_code::ARRAY_32, &mut out, |array| {
        array.out.push(element_code);
        elements.for_each(|element| array.push_without_code(&element));
    });
    Value::Amqp(out.into())
}

/// Appends a list of what `fill` pushes. Unlike `list`, it needs no buffer of its own.
pub(super) fn put_list(out: &mut Vec<u8>, fill: impl FnOnce(&mut Items<'_>)) {
    put_compound(type_code::LIST_32, out, fill);
}

/// Appends a map. `fill` pushes each key and then its value.
pub(super) fn put_map(out: &mut Vec<u8>, fill: impl FnOnce(&mut Items<'_>)) {
    put_compound(type_code::MAP_32, out, fill);
}

/// The size and the count come before the items, and are filled in at the end.
fn put_compound(code: u8, out: &mut Vec<u8>, fill: impl FnOnce(&mut Items<'_>)) {
    out.push(code);
    let size_at = out.len();
    let count_at = size_at + size_of::<u32>();
    let items_at = count_at + size_of::<u32>();
    out.resize(items_at, 0);
    let mut items = Items { out, count: 0 };
    fill(&mut items);
    let count = items.count;
    let size = (out.len() - count_at) as u32;
    out[size_at..count_at].copy_from_slice(&size.to_be_bytes());
    out[count_at..items_at].copy_from_slice(&count.to_be_bytes());
}

/// The items of a list, map or array that is being written.
pub(super) struct Items<'a> {
    out: &'a mut Vec<u8>,
    count: u32,
}

impl Items<'_> {
    pub(super) fn push(&mut self, item: &Value) {
        item.put_amqp(self.out);
        self.count += 1;
    }

    pub(super) fn push_string(&mut self, text: Option<&str>) {
        self.push_text(type_code::STRING_8, text);
    }

    pub(super) fn push_symbol(&mut self, text: Option<&str>) {
        self.push_text(type_code::SYMBOL_8, text);
    }

    /// A text that is missing becomes a null.
    fn push_text(&mut self, code: u8, text: Option<&str>) {
        match text {
            Some(text) => put_sized(code, text.as_bytes(), self.out),
            None => self.out.push(type_code::NULL),
        }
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
}
