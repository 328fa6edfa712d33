//! A request's arguments. Each error names its field.

use std::time::{Duration, SystemTime};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use crate::error::{Error, Result, error, excerpt};
use crate::time::parse_instant;
use crate::wire::http::rest::parse_json;

/// A hundred years.
const MAX_SECONDS: f64 = 3_155_760_000.0;

pub(super) struct Fields {
    /// Those that have yet to be taken.
    given: Map<String, Value>,
    /// The names that have been asked for.
    known: Vec<&'static str>,
}

/// What a field can hold. A query has only text, so numbers and booleans may be given as text too.
pub(super) trait Field: Sized {
    /// What the field must be, for an error.
    fn expected() -> String;

    fn read(value: Value) -> Option<Self>;
}

impl Fields {
    pub(super) fn of_body(body: &[u8]) -> Result<Fields> {
        let given = if body.trim_ascii().is_empty() {
            Map::new()
        } else {
            let not_an_object = || error!(Argument, "the body must be a JSON object");
            Map::read(parse_json("the body", body)?).ok_or_else(not_an_object)?
        };
        Ok(Fields::of(given))
    }

    pub(super) fn of_query(query: &str) -> Fields {
        let decode = |text: &str| {
            percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned()
        };
        let pairs = query.split('&').filter(|pair| !pair.is_empty());
        let pairs = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        Fields::of(pairs.map(|(name, value)| (decode(name), decode(value).into())).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.given.is_empty()
    }

    fn of(given: Map<String, Value>) -> Fields {
        Fields { given, known: Vec::new() }
    }

    /// A null counts as missing.
    pub(super) fn optional<T: Field>(&mut self, name: &'static str) -> Result<Option<T>> {
        self.known.push(name);
        match self.given.remove(name) {
            None | Some(Value::Null) => Ok(None),
            Some(value) => T::read(value).map(Some).ok_or_else(|| must_be(name, &T::expected())),
        }
    }

    pub(super) fn required<T: Field>(&mut self, name: &'static str) -> Result<T> {
        let value = self.optional(name)?;
        present(name, value)
    }

    /// The length of a page, from 1 to `most`.
    pub(super) fn max(&mut self, default: usize, most: usize) -> Result<usize> {
        match self.optional("max")?.unwrap_or(default) {
            max if (1..=most).contains(&max) => Ok(max),
            0 => Err(must_be("max", "at least 1")),
            _ => Err(must_be("max", &format!("at most {most}"))),
        }
    }

    /// Refuses the fields that nobody has asked for. It must be called before anything is changed.
    pub(super) fn finish(self) -> Result<()> {
        let Some(unknown) = self.given.keys().next() else { return Ok(()) };
        let known = if self.known.is_empty() { "none".to_owned() } else { self.known.join(", ") };
        Err(error!(Argument, "there is no field '{}'. The fields are: {known}", excerpt(unknown)))
    }
}

/// For a field that was read as optional, and turns out to be needed.
pub(super) fn present<T: Field>(name: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| error!(Argument, "'{name}' is missing. It must be {}", T::expected()))
}

pub(super) fn must_be(name: &str, expected: &str) -> Error {
    error!(Argument, "'{name}' must be {expected}")
}

/// A field that holds one of a few names.
pub(super) trait Choice: Copy + 'static {
    const NAMED: &'static [(&'static str, Self)];
}

impl<T: Choice> Field for T {
    fn expected() -> String {
        let names: Vec<&str> = T::NAMED.iter().map(|(name, _)| *name).collect();
        format!("one of {}", names.join(", "))
    }

    fn read(value: Value) -> Option<T> {
        T::NAMED.iter().find(|(name, _)| value == *name).map(|(_, choice)| *choice)
    }
}

/// Implements [`Field`] for types that JSON has, and that can also be parsed from text.
macro_rules! parsed_fields {
    ($($type:ty: $expected:literal),+) => {$(
        impl Field for $type {
            fn expected() -> String {
                $expected.to_owned()
            }

            fn read(value: Value) -> Option<$type> {
                match value {
                    // Python writes a boolean in a query with a capital.
                    Value::String(text) => text.to_ascii_lowercase().parse().ok(),
                    other => serde_json::from_value(other).ok(),
                }
            }
        }
    )+};
}

parsed_fields!(
    bool: "true or false",
    f64: "a number",
    u64: "a whole number, 0 or more",
    usize: "a whole number, 0 or more"
);

impl Field for String {
    fn expected() -> String {
        "a string".to_owned()
    }

    fn read(value: Value) -> Option<String> {
        serde_json::from_value(value).ok()
    }
}

impl Field for Map<String, Value> {
    fn expected() -> String {
        "an object".to_owned()
    }

    fn read(value: Value) -> Option<Map<String, Value>> {
        if let Value::Object(entries) = value { Some(entries) } else { None }
    }
}

impl Field for Duration {
    fn expected() -> String {
        "a number of seconds, from 0 to a hundred years".to_owned()
    }

    fn read(value: Value) -> Option<Duration> {
        let seconds = f64::read(value).filter(|seconds| (0.0..=MAX_SECONDS).contains(seconds));
        seconds.map(Duration::from_secs_f64)
    }
}

impl Field for SystemTime {
    fn expected() -> String {
        "a time in UTC, such as 2030-01-01T08:00:00Z".to_owned()
    }

    fn read(value: Value) -> Option<SystemTime> {
        parse_instant(value.as_str()?.trim_end_matches("+00:00"))
    }
}
