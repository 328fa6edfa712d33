//! Values as bytes on disk. `docs/format.md` describes the format, and no encoding may ever change.
//!
//! `primitives` encodes numbers, texts and lists. Everything else is a frozen record, whose name
//! ends in its format's number, in a file named `records.rs`. A live type is converted to its
//! record, so it can gain, lose or reorder fields without changing what is stored.
//!
//! Whoever reads a stored value ignores any bytes after the fields that it knows. So the record that
//! ends a value can gain an [`Added`] field without a new format.

mod primitives;
mod records;

#[cfg(feature = "durable")]
pub(crate) use primitives::get_bytes;
pub(crate) use primitives::{get_text, put_bytes, put_length, put_list};

/// A value that can be written to disk and read back.
pub(crate) trait Codec: Sized {
    /// Appends the value's bytes.
    fn put(&self, out: &mut Vec<u8>);

    /// Takes one value off the front of `input`. Returns `None` if the bytes are not such a value.
    fn get(input: &mut &[u8]) -> Option<Self>;
}

/// A field that was added to the end of a record. A value from before then reads as the default.
pub(crate) struct Added<T>(pub(crate) T);

impl<T: Codec + Default> Codec for Added<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
    }

    fn get(input: &mut &[u8]) -> Option<Added<T>> {
        let value = if input.is_empty() { T::default() } else { T::get(input)? };
        Some(Added(value))
    }
}

/// Encodes a record as its fields, in the order given: `fields!(DatesV1 { created, updated })`.
macro_rules! fields {
    ($record:ident $(<$lifetime:lifetime>)? { $($field:ident),+ }) => {
        impl $crate::codec::Codec for $record $(<$lifetime>)? {
            fn put(&self, out: &mut Vec<u8>) {
                $($crate::codec::Codec::put(&self.$field, out);)+
            }

            fn get(input: &mut &[u8]) -> Option<Self> {
                Some($record { $($field: $crate::codec::Codec::get(input)?),+ })
            }
        }
    };
}

/// Encodes an enum as one byte for its variant, followed by the variant's value if it has one:
/// `variants!(FilterV1 { 0 => True, 2 => Sql(source) })`.
macro_rules! variants {
    (
        $record:ident $(<$lifetime:lifetime>)?
        { $($tag:literal => $variant:ident $(($value:ident))?),+ }
    ) => {
        impl $crate::codec::Codec for $record $(<$lifetime>)? {
            fn put(&self, out: &mut Vec<u8>) {
                match self {
                    $($record::$variant $(($value))? => {
                        out.push($tag);
                        $($crate::codec::Codec::put($value, out);)?
                    })+
                }
            }

            fn get(input: &mut &[u8]) -> Option<Self> {
                match <u8 as $crate::codec::Codec>::get(input)? {
                    $($tag => {
                        $(let $value = $crate::codec::Codec::get(input)?;)?
                        Some($record::$variant $(($value))?)
                    })+
                    _ => None,
                }
            }
        }
    };
}

/// Encodes a live type as a stored one. The first closure converts for writing. The second
/// converts back, and returns `None` for a stored value that the live type cannot have.
macro_rules! encoded_as {
    ($live:ty, $stored:ty, $to_stored:expr, $to_live:expr) => {
        impl $crate::codec::Codec for $live {
            fn put(&self, out: &mut Vec<u8>) {
                let to_stored: fn(&$live) -> $stored = $to_stored;
                $crate::codec::Codec::put(&to_stored(self), out);
            }

            fn get(input: &mut &[u8]) -> Option<Self> {
                let to_live: fn($stored) -> Option<$live> = $to_live;
                to_live($crate::codec::Codec::get(input)?)
            }
        }
    };
}

/// Converts both ways between a record and a live enum that have the same variants, none of which
/// holds a value. If the live enum gains a variant this stops compiling, as it needs a new record.
macro_rules! same_variants {
    ($record:ident, $live:ident { $($variant:ident),+ }) => {
        impl From<$live> for $record {
            fn from(live: $live) -> $record {
                match live {
                    $($live::$variant => $record::$variant,)+
                }
            }
        }

        impl From<$record> for $live {
            fn from(record: $record) -> $live {
                match record {
                    $($record::$variant => $live::$variant,)+
                }
            }
        }
    };
}

pub(crate) use {encoded_as, fields, same_variants, variants};
