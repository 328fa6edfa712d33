//! Reading values out of the tree, knowing where each is, and warning of the keys that nobody reads.

use std::cell::RefCell;
use std::fmt;
use std::time::Duration;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;

use super::keys::{self, same_key};
use crate::duration;
use crate::error::{Error, Result, error, excerpt};
use crate::message::PropertyValue;

const MAX_WARNINGS: usize = 1000;

/// Something in a topology file that was passed over, or that will not work as written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TopologyWarning {
    place: Place,
    text: String,
}

impl TopologyWarning {
    /// The line, counted from 1.
    pub fn line(&self) -> usize {
        self.place.line
    }

    /// The JSON path, such as `$.UserConfig.Namespaces[0].Queues[2].LockDuration`.
    pub fn path(&self) -> &str {
        &self.place.path
    }
}

impl fmt::Display for TopologyWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.text)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Place {
    line: usize,
    path: String,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, {}", self.line, self.path)
    }
}

/// A user's text, short and on one line.
pub(super) fn printable(text: &str) -> String {
    excerpt(text).escape_debug().to_string()
}

pub(super) struct File {
    line_ends: Vec<usize>,
    warnings: RefCell<Vec<TopologyWarning>>,
}

impl File {
    pub(super) fn new(text: &str) -> File {
        File {
            line_ends: text.match_indices('\n').map(|(at, _)| at).collect(),
            warnings: RefCell::default(),
        }
    }

    pub(super) fn root<'a>(&'a self, value: &'a Value<'a>) -> Node<'a> {
        self.node(value, value.start(), "$".to_owned())
    }

    fn node<'a>(&'a self, value: &'a Value<'a>, start: usize, path: String) -> Node<'a> {
        let line = 1 + self.line_ends.partition_point(|end| *end < start);
        Node { file: self, value, place: Place { line, path } }
    }

    pub(super) fn warn(&self, place: &Place, text: impl FnOnce() -> String) {
        let mut warnings = self.warnings.borrow_mut();
        let text = match warnings.len() {
            MAX_WARNINGS => "there are more warnings, which are not listed".to_owned(),
            ..MAX_WARNINGS => text(),
            _ => return,
        };
        warnings.push(TopologyWarning { place: place.clone(), text });
    }

    pub(super) fn into_warnings(self) -> Vec<TopologyWarning> {
        let mut warnings = self.warnings.into_inner();
        warnings.sort_by_key(TopologyWarning::line);
        warnings
    }
}

#[derive(Clone)]
pub(super) struct Node<'a> {
    pub(super) file: &'a File,
    value: &'a Value<'a>,
    pub(super) place: Place,
}

/// An object's known keys that have a value, under their proper spelling.
pub(super) struct Fields<'a>(pub(super) Vec<(&'static str, Node<'a>)>);

impl<'a> Fields<'a> {
    pub(super) fn get(&self, key: &str) -> Option<&Node<'a>> {
        self.0.iter().find(|(own, _)| *own == key).map(|(_, node)| node)
    }

    /// Reads each item of a list that may be missing.
    pub(super) fn list<T>(
        &self,
        key: &str,
        read: impl FnMut(Node<'a>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.get(key).map_or(Ok(Vec::new()), |node| node.items()?.map(read).collect())
    }

    /// An empty text is none.
    pub(super) fn text(&self, key: &str) -> Result<Option<String>> {
        Ok(self.get(key).map(Node::text).transpose()?.filter(|text| !text.is_empty()))
    }

    pub(super) fn name(&self, of: &Node<'_>) -> Result<String> {
        let name = self.text("Name")?.map(|name| name.trim().to_owned());
        name.ok_or_else(|| of.error("it needs a Name"))
    }
}

impl<'a> Node<'a> {
    pub(super) fn error(&self, text: impl fmt::Display) -> Error {
        error!(Argument, "{}: {text}", self.place)
    }

    pub(super) fn warn(&self, text: impl FnOnce() -> String) {
        self.file.warn(&self.place, text);
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        let found = match self.value {
            Value::Object(_) => "an object".to_owned(),
            Value::Array(_) => "a list".to_owned(),
            _ => format!("'{}'", printable(self.scalar().unwrap_or("null"))),
        };
        self.error(format_args!("expected {what}, not {found}"))
    }

    /// Every key and value of an object, as written.
    pub(super) fn entries(&self) -> Result<impl Iterator<Item = (&'a str, Node<'a>)>> {
        let object = self.value.as_object().ok_or_else(|| self.expected("an object"))?;
        Ok(object.properties.iter().map(|own| {
            let path = format!("{}.{}", self.place.path, printable(own.name.as_str()));
            (own.name.as_str(), self.file.node(&own.value, own.start(), path))
        }))
    }

    /// The object's values for `known`. A null counts as missing, and any other key is a warning.
    pub(super) fn fields(&self, known: &[&'static str]) -> Result<Fields<'a>> {
        let mut fields = Fields(Vec::new());
        for (written, node) in self.entries()? {
            let Some(&key) = known.iter().find(|key| same_key(key, written)) else {
                if written != "$schema" {
                    node.warn(|| keys::advice(written, known));
                }
                continue;
            };
            match fields.get(key) {
                _ if node.is_null() => {}
                None => fields.0.push((key, node)),
                Some(first) if first.scalar().is_some() && first.scalar() == node.scalar() => {}
                Some(first) => {
                    return Err(node.error(format_args!(
                        "{key} is also on line {}; keep one",
                        first.place.line
                    )));
                }
            }
        }
        Ok(fields)
    }

    /// PowerShell writes a list of one as that one alone.
    fn items(&self) -> Result<impl Iterator<Item = Node<'a>>> {
        let items = match self.value {
            Value::Array(array) => &array.elements[..],
            Value::Object(_) => std::slice::from_ref(self.value),
            _ => return Err(self.expected("a list")),
        };
        let item = |(index, value): (usize, &'a Value<'a>)| {
            self.file.node(value, value.start(), format!("{}[{index}]", self.place.path))
        };
        Ok(items.iter().enumerate().map(item))
    }

    fn is_null(&self) -> bool {
        matches!(self.value, Value::NullKeyword(_))
    }

    fn scalar(&self) -> Option<&'a str> {
        match self.value {
            Value::StringLit(text) => Some(&text.value),
            Value::NumberLit(number) => Some(number.value),
            Value::BooleanLit(flag) => Some(if flag.value { "true" } else { "false" }),
            _ => None,
        }
    }

    pub(super) fn check_encoding(&self, text: &str) -> Result<()> {
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(self.error("this text is neither UTF-8 nor UTF-16; save the file as UTF-8"));
        }
        Ok(())
    }

    pub(super) fn text(&self) -> Result<String> {
        let text = self.scalar().ok_or_else(|| self.expected("text"))?;
        self.check_encoding(text).map(|()| text.to_owned())
    }

    /// The value of the choice that the text names, in any case.
    pub(super) fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let found =
            choices.iter().find(|(name, _)| self.scalar().is_some_and(|own| same_key(name, own)));
        found.map(|(_, value)| *value).ok_or_else(|| {
            self.expected(&choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" or "))
        })
    }

    pub(super) fn flag(&self) -> Result<bool> {
        self.choice(&[("true", true), ("false", false)])
    }

    pub(super) fn number<T: std::str::FromStr>(&self) -> Result<T> {
        let text = self.scalar().unwrap_or_default().trim();
        // Only one zero, because "1.000" is a thousand in much of the world.
        text.strip_suffix(".0")
            .unwrap_or(text)
            .parse()
            .map_err(|_| self.expected("a whole number within range"))
    }

    pub(super) fn duration(&self) -> Result<Duration> {
        self.scalar()
            .and_then(duration::parse)
            .ok_or_else(|| self.expected("a duration such as PT5M or 00:05:00"))
    }

    /// A property's value keeps the type that it was written in, since `"2"` does not match `2`.
    pub(super) fn property(&self) -> Result<PropertyValue> {
        Ok(match self.value {
            Value::NullKeyword(_) => PropertyValue::Null,
            Value::BooleanLit(flag) => flag.value.into(),
            Value::NumberLit(number) => (number.value.parse::<i64>().map(PropertyValue::from))
                .or_else(|_| number.value.parse::<u64>().map(PropertyValue::from))
                .or_else(|_| number.value.parse::<f64>().map(PropertyValue::from))
                .map_err(|_| self.expected("a number"))?,
            _ => self.text()?.into(),
        })
    }
}
