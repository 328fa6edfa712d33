//! Values as bytes on disk. `docs/format.md` describes it, and no encoding here may ever change.

use std::time::{Duration, SystemTime};

use bytes::Bytes;

use crate::status::EntityStatus;
use crate::time::{Dates, Time, from_signed_nanos, signed_nanos};

pub(crate) trait Codec: Sized {
    fn put(&self, out: &mut Vec<u8>);
    /// `None` if the bytes are not such a value.
    fn get(input: &mut &[u8]) -> Option<Self>;
}

/// Encodes a struct as its fields, in this order.
macro_rules! fields {
    ($type:ident { $($field:ident),+ }) => {
        impl $crate::codec::Codec for $type {
            fn put(&self, out: &mut Vec<u8>) {
                $($crate::codec::Codec::put(&self.$field, out);)+
            }

            fn get(input: &mut &[u8]) -> Option<Self> {
                Some($type { $($field: $crate::codec::Codec::get(input)?),+ })
            }
        }
    };
}

/// Encodes an enum as a byte for its variant, and then the variant's value if it has one.
macro_rules! variants {
    ($type:ident { $($tag:literal => $variant:ident $(($value:ident))?),+ }) => {
        impl $crate::codec::Codec for $type {
            fn put(&self, out: &mut Vec<u8>) {
                match self {
                    $($type::$variant $(($value))? => {
                        out.push($tag);
                        $($crate::codec::Codec::put($value, out);)?
                    })+
                }
            }

            fn get(input: &mut &[u8]) -> Option<Self> {
                Some(match <u8 as $crate::codec::Codec>::get(input)? {
                    $($tag => {
                        $(let $value = $crate::codec::Codec::get(input)?;)?
                        $type::$variant $(($value))?
                    })+
                    _ => return None,
                })
            }
        }
    };
}

/// Encodes a type as another that it converts to and from.
macro_rules! encoded_as {
    ($type:ty, $other:ty, $to:expr, $from:expr) => {
        impl $crate::codec::Codec for $type {
            fn put(&self, out: &mut Vec<u8>) {
                let to: fn(&$type) -> $other = $to;
                $crate::codec::Codec::put(&to(self), out);
            }

            fn get(input: &mut &[u8]) -> Option<Self> {
                let from: fn($other) -> Option<$type> = $from;
                from($crate::codec::Codec::get(input)?)
            }
        }
    };
}

pub(crate) use {encoded_as, fields, variants};

/// Big-endian, so that keys sort as their unsigned numbers do.
macro_rules! numbers {
    ($($type:ty),+) => { $(
        impl Codec for $type {
            fn put(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_be_bytes());
            }

            fn get(input: &mut &[u8]) -> Option<Self> {
                Some(<$type>::from_be_bytes(input.split_off(..size_of::<$type>())?.try_into().ok()?))
            }
        }
    )+ };
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),+))+) => { $(
        impl<$($part: Codec),+> Codec for ($($part,)+) {
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$index.put(out);)+
            }

            fn get(input: &mut &[u8]) -> Option<Self> {
                Some(($($part::get(input)?,)+))
            }
        }
    )+ };
}

numbers!(u8, u16, u32, u64, u128, i8, i16, i32, i64, i128, f32, f64);
tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
encoded_as!(bool, u8, |own| (*own).into(), |byte| (byte < 2).then_some(byte == 1));
encoded_as!(usize, u64, |own| *own as u64, |number| number.try_into().ok());
encoded_as!(char, u32, |own| (*own).into(), char::from_u32);
encoded_as!(Time, u64, |own| own.0, |nanos| Some(Time(nanos)));
encoded_as!(SystemTime, i128, |own| signed_nanos(*own), from_signed_nanos);
encoded_as!(Duration, (u64, u32), |own| (own.as_secs(), own.subsec_nanos()), |(seconds, nanos)| {
    Duration::from_secs(seconds).checked_add(Duration::from_nanos(nanos.into()))
});
fields!(Dates { created, updated });
variants!(EntityStatus { 0 => Active, 1 => Disabled, 2 => SendDisabled, 3 => ReceiveDisabled });

pub(crate) fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    (bytes.len() as u32).put(out);
    out.extend_from_slice(bytes);
}

pub(crate) fn get_bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = u32::get(input)? as usize;
    input.split_off(..len)
}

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

impl<T: Codec> Codec for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        self.iter().for_each(|value| value.put(out));
    }

    fn get(input: &mut &[u8]) -> Option<Option<T>> {
        if bool::get(input)? { T::get(input).map(Some) } else { Some(None) }
    }
}

impl<T: Codec> Codec for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u32).put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn get(input: &mut &[u8]) -> Option<Vec<T>> {
        (0..u32::get(input)?).map(|_| T::get(input)).collect()
    }
}
