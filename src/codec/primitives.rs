//! The encodings from which records are built: the table "Values" of `docs/format.md`.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use bytes::Bytes;

use super::{Codec, encoded_as};
use crate::time::{Time, from_signed_nanos, signed_nanos};

/// Numbers are big-endian, so that keys sort as their unsigned numbers do.
macro_rules! numbers {
    ($($number:ty),+) => { $(
        impl Codec for $number {
            fn put(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_be_bytes());
            }

            fn get(input: &mut &[u8]) -> Option<Self> {
                let (bytes, after) = input.split_first_chunk()?;
                *input = after;
                Some(<$number>::from_be_bytes(*bytes))
            }
        }
    )+ };
}

numbers!(u8, u16, u32, u64, u128, i8, i16, i32, i64, i128, f32, f64);

/// A tuple is its parts in order.
macro_rules! tuple {
    ($($index:tt: $part:ident),+) => {
        impl<$($part: Codec),+> Codec for ($($part,)+) {
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$index.put(out);)+
            }

            fn get(input: &mut &[u8]) -> Option<Self> {
                Some(($($part::get(input)?,)+))
            }
        }
    };
}

tuple!(0: A, 1: B);
tuple!(0: A, 1: B, 2: C);
tuple!(0: A, 1: B, 2: C, 3: D);

encoded_as!(usize, u64, |count| *count as u64, |count| count.try_into().ok());
encoded_as!(char, u32, |character| u32::from(*character), char::from_u32);
encoded_as!(Time, u64, |time| time.0, |nanos| Some(Time(nanos)));
encoded_as!(SystemTime, i128, |time| signed_nanos(*time), from_signed_nanos);

impl Codec for bool {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }

    fn get(input: &mut &[u8]) -> Option<bool> {
        match u8::get(input)? {
            0 => Some(false),
            1 => Some(true),
            _ => None,
        }
    }
}

impl Codec for Duration {
    fn put(&self, out: &mut Vec<u8>) {
        self.as_secs().put(out);
        self.subsec_nanos().put(out);
    }

    fn get(input: &mut &[u8]) -> Option<Duration> {
        let seconds = Duration::from_secs(u64::get(input)?);
        let nanos = Duration::from_nanos(u32::get(input)?.into());
        seconds.checked_add(nanos)
    }
}

/// Writes the four bytes that come before a text, a run of bytes or a list.
pub(crate) fn put_length(length: usize, out: &mut Vec<u8>) {
    (length as u32).put(out);
}

pub(crate) fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    put_length(bytes.len(), out);
    out.extend_from_slice(bytes);
}

/// Reads what `put_bytes` wrote, without copying it.
pub(crate) fn get_bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u32::get(input)? as usize;
    input.split_off(..length)
}

/// Reads what a `String` wrote, without copying it.
pub(crate) fn get_text<'a>(input: &mut &'a [u8]) -> Option<&'a str> {
    str::from_utf8(get_bytes(input)?).ok()
}

impl Codec for Bytes {
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(self, out);
    }

    fn get(input: &mut &[u8]) -> Option<Bytes> {
        get_bytes(input).map(Bytes::copy_from_slice)
    }
}

impl Codec for String {
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(self.as_bytes(), out);
    }

    fn get(input: &mut &[u8]) -> Option<String> {
        get_text(input).map(str::to_owned)
    }
}

/// The same as `Bytes`, for a record that borrows what it writes.
impl Codec for Cow<'_, [u8]> {
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(self, out);
    }

    fn get(input: &mut &[u8]) -> Option<Self> {
        Some(Cow::Owned(get_bytes(input)?.to_vec()))
    }
}

/// The same as `String`, for a record that borrows what it writes.
impl Codec for Cow<'_, str> {
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(self.as_bytes(), out);
    }

    fn get(input: &mut &[u8]) -> Option<Self> {
        String::get(input).map(Cow::Owned)
    }
}

impl<T: Codec> Codec for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        if let Some(value) = self {
            value.put(out);
        }
    }

    fn get(input: &mut &[u8]) -> Option<Option<T>> {
        let is_present = bool::get(input)?;
        let value = if is_present { Some(T::get(input)?) } else { None };
        Some(value)
    }
}

impl<T: Codec> Codec for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        put_length(self.len(), out);
        for item in self {
            item.put(out);
        }
    }

    fn get(input: &mut &[u8]) -> Option<Vec<T>> {
        let length = u32::get(input)?;
        (0..length).map(|_| T::get(input)).collect()
    }
}

/// Writes what a `Vec` of the items would, without collecting them.
pub(crate) fn put_list<T: Codec>(items: impl Iterator<Item = T>, out: &mut Vec<u8>) {
    // The length comes first but is known last, so it is filled in afterwards.
    let length_at = out.len();
    let mut length = 0_u32;
    length.put(out);
    for item in items {
        item.put(out);
        length += 1;
    }
    out[length_at..length_at + size_of::<u32>()].copy_from_slice(&length.to_be_bytes());
}
