//! A tree of JSON, as a file has it or as a template's expressions make it.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::remarks::{Mistake, printable};

/// What each value adds to the size of a tree, beside its text.
const BYTES_PER_VALUE: usize = 16;

/// A value and its line. A clone shares its parts, so passing a large one around costs nothing.
#[derive(Clone, Debug)]
pub(super) struct Json {
    /// A value that was worked out, or that came from another file, has no line.
    pub(super) line: Option<usize>,
    pub(super) value: Value,
}

#[derive(Clone, Debug)]
pub(super) enum Value {
    Null,
    Flag(bool),
    /// A number as it was written.
    Number(Arc<str>),
    Text(Arc<str>),
    List(Arc<List>),
    Object(Arc<Object>),
    /// It stands for an expression that failed. That is a mistake only if something reads it.
    Unknown(Arc<Mistake>),
}

#[derive(Debug)]
pub(super) struct List {
    pub(super) items: Vec<Json>,
    extent: Extent,
}

#[derive(Debug)]
pub(super) struct Object {
    pub(super) entries: Vec<(Arc<str>, Json)>,
    extent: Extent,
    /// The position of each key, by its lower case. It is made at the first lookup.
    positions: OnceLock<HashMap<String, usize>>,
}

/// How large a tree would be if it shared nothing.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub(super) bytes: usize,
    pub(super) depth: usize,
}

impl Extent {
    fn of_leaf(text: &str) -> Extent {
        Extent { bytes: BYTES_PER_VALUE + text.len(), depth: 0 }
    }

    fn around(parts: impl Iterator<Item = Extent>) -> Extent {
        let mut whole = Extent::of_leaf("");
        for part in parts {
            whole.bytes = whole.bytes.saturating_add(part.bytes);
            whole.depth = whole.depth.max(part.depth + 1);
        }
        whole
    }
}

impl Object {
    /// The entry of a key in any case. Of two such entries, the last counts.
    pub(super) fn entry(&self, key: &str) -> Option<&(Arc<str>, Json)> {
        let positions = self.positions.get_or_init(|| {
            self.entries.iter().map(|(key, _)| key.to_lowercase()).zip(0..).collect()
        });
        Some(&self.entries[*positions.get(&key.to_lowercase())?])
    }

    pub(super) fn get(&self, key: &str) -> Option<&Json> {
        self.entry(key).map(|(_, value)| value)
    }
}

impl Json {
    pub(super) const NULL: Json = Json::new(Value::Null);

    pub(super) const fn new(value: Value) -> Json {
        Json { line: None, value }
    }

    pub(super) fn list(items: Vec<Json>) -> Json {
        let extent = Extent::around(items.iter().map(Json::extent));
        Json::new(Value::List(Arc::new(List { items, extent })))
    }

    pub(super) fn object<K: Into<Arc<str>>>(entries: impl IntoIterator<Item = (K, Json)>) -> Json {
        let entries: Vec<(Arc<str>, Json)> =
            entries.into_iter().map(|(key, value)| (key.into(), value)).collect();
        let parts = entries.iter().flat_map(|(key, value)| [Extent::of_leaf(key), value.extent()]);
        let extent = Extent::around(parts);
        Json::new(Value::Object(Arc::new(Object { entries, extent, positions: OnceLock::new() })))
    }

    pub(super) fn unknown(mistake: Mistake) -> Json {
        Json::new(Value::Unknown(Arc::new(mistake)))
    }

    pub(super) fn on_line(self, line: Option<usize>) -> Json {
        Json { line, ..self }
    }

    pub(super) fn without_lines(&self) -> Json {
        match &self.value {
            Value::List(list) => Json::list(list.items.iter().map(Json::without_lines).collect()),
            Value::Object(object) => {
                let entries = object.entries.iter();
                Json::object(entries.map(|(key, value)| (key.clone(), value.without_lines())))
            }
            value => Json::new(value.clone()),
        }
    }

    pub(super) fn extent(&self) -> Extent {
        match &self.value {
            Value::List(list) => list.extent,
            Value::Object(object) => object.extent,
            Value::Unknown(mistake) => Extent { bytes: mistake.size(), depth: 0 },
            _ => Extent::of_leaf(self.scalar().unwrap_or_default()),
        }
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    /// A string, number or boolean as text. People write each of them in quotes and without.
    pub(super) fn scalar(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) | Value::Number(text) => Some(text),
            Value::Flag(flag) => Some(if *flag { "true" } else { "false" }),
            _ => None,
        }
    }

    /// What a message calls it.
    pub(super) fn describe(&self) -> String {
        match self.value {
            Value::Object(_) => "an object".to_owned(),
            Value::List(_) => "a list".to_owned(),
            _ => format!("'{}'", printable(self.scalar().unwrap_or("null"))),
        }
    }
}

impl From<bool> for Json {
    fn from(flag: bool) -> Json {
        Json::new(Value::Flag(flag))
    }
}

impl From<i64> for Json {
    fn from(number: i64) -> Json {
        Json::new(Value::Number(number.to_string().into()))
    }
}

impl From<usize> for Json {
    fn from(count: usize) -> Json {
        Json::new(Value::Number(count.to_string().into()))
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Json {
        Json::new(Value::Text(text.into()))
    }
}

impl From<String> for Json {
    fn from(text: String) -> Json {
        Json::new(Value::Text(text.into()))
    }
}
