//! Reading values out of the tree, knowing where each is, and warning of the keys that nobody reads.

use std::cell::RefCell;
use std::str::FromStr;
use std::time::Duration;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;

use super::keys::{self, same_key};
use super::remarks::{Mistake, Place, Reading, TopologyWarning, printable};
use crate::duration;
use crate::message::PropertyValue;

const MAX_WARNINGS: usize = 1000;

/// A file that is being read: where its lines end, and its warnings so far.
pub(super) struct Document {
    line_ends: Vec<usize>,
    warnings: RefCell<Vec<TopologyWarning>>,
}

impl Document {
    pub(super) fn new(text: &str) -> Document {
        Document {
            line_ends: text.match_indices('\n').map(|(offset, _)| offset).collect(),
            warnings: RefCell::default(),
        }
    }

    pub(super) fn root<'a>(&'a self, value: &'a Value<'a>) -> Node<'a> {
        self.node(value, value.start(), "$".to_owned())
    }

    fn node<'a>(&'a self, value: &'a Value<'a>, start: usize, path: String) -> Node<'a> {
        let line = 1 + self.line_ends.partition_point(|end| *end < start);
        Node { document: self, value, place: Place { line, path } }
    }

    /// The text is made only if it is listed, since advice on a key is slow to work out.
    pub(super) fn warn(&self, place: &Place, text: impl FnOnce() -> String) {
        let mut warnings = self.warnings.borrow_mut();
        let text = match warnings.len() {
            ..MAX_WARNINGS => text(),
            MAX_WARNINGS => "there are more warnings, which are not listed".to_owned(),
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

/// A JSON value and its place.
#[derive(Clone)]
pub(super) struct Node<'a> {
    pub(super) document: &'a Document,
    value: &'a Value<'a>,
    pub(super) place: Place,
}

/// An object's known keys that have a value, under their proper spelling and in the file's order.
#[derive(Default)]
pub(super) struct Fields<'a>(Vec<(&'static str, Node<'a>)>);

impl<'a> Fields<'a> {
    pub(super) fn iter(&self) -> impl Iterator<Item = (&'static str, &Node<'a>)> {
        self.0.iter().map(|(key, value)| (*key, value))
    }

    pub(super) fn get(&self, wanted: &str) -> Option<&Node<'a>> {
        self.iter().find(|(key, _)| *key == wanted).map(|(_, value)| value)
    }

    /// Reads each item of a list that may be missing.
    pub(super) fn list<T>(
        &self,
        key: &str,
        read: impl Fn(&Node<'a>) -> Reading<T>,
    ) -> Reading<Vec<T>> {
        match self.get(key) {
            Some(list) => list.items()?.map(|item| read(&item)).collect(),
            None => Ok(Vec::new()),
        }
    }

    /// An empty text counts as missing.
    pub(super) fn text(&self, key: &str) -> Reading<Option<String>> {
        let Some(value) = self.get(key) else { return Ok(None) };
        let text = value.text()?;
        Ok(if text.is_empty() { None } else { Some(text) })
    }

    /// The `Name` that `object`, whose fields these are, must have.
    pub(super) fn name(&self, object: &Node<'_>) -> Reading<String> {
        let name = self.text("Name")?.ok_or_else(|| object.mistake("it needs a Name"))?;
        Ok(name.trim().to_owned())
    }
}

impl<'a> Node<'a> {
    pub(super) fn mistake(&self, text: impl Into<String>) -> Mistake {
        self.place.mistake(text)
    }

    pub(super) fn warn(&self, text: impl FnOnce() -> String) {
        self.document.warn(&self.place, text);
    }

    fn expected(&self, what: &str) -> Mistake {
        let found = match self.value {
            Value::Object(_) => "an object".to_owned(),
            Value::Array(_) => "a list".to_owned(),
            _ => format!("'{}'", printable(self.scalar().unwrap_or("null"))),
        };
        self.mistake(format!("expected {what}, not {found}"))
    }

    /// Every key and value of an object, as written.
    pub(super) fn entries(&self) -> Reading<impl Iterator<Item = (&'a str, Node<'a>)>> {
        let object = self.value.as_object().ok_or_else(|| self.expected("an object"))?;
        Ok(object.properties.iter().map(|property| {
            let key = property.name.as_str();
            let path = format!("{}.{}", self.place.path, printable(key));
            (key, self.document.node(&property.value, property.start(), path))
        }))
    }

    /// The object's values for `known`. A null counts as missing, and any other key is a warning.
    pub(super) fn fields(&self, known: &[&'static str]) -> Reading<Fields<'a>> {
        let mut fields = Fields::default();
        for (written, value) in self.entries()? {
            let Some(&key) = known.iter().find(|key| same_key(key, written)) else {
                if written != "$schema" {
                    value.warn(|| keys::advice(written, known));
                }
                continue;
            };
            if value.is_null() {
                continue;
            }
            match fields.get(key) {
                None => fields.0.push((key, value)),
                Some(first) if first.is_same_scalar_as(&value) => {}
                Some(first) => {
                    let line = first.place.line;
                    return Err(value.mistake(format!("{key} is also on line {line}; keep one")));
                }
            }
        }
        Ok(fields)
    }

    fn items(&self) -> Reading<impl Iterator<Item = Node<'a>>> {
        let items = match self.value {
            Value::Array(array) => &array.elements[..],
            // PowerShell writes a list of one object as that object alone.
            Value::Object(_) => std::slice::from_ref(self.value),
            _ => return Err(self.expected("a list")),
        };
        Ok(items.iter().enumerate().map(|(index, item)| {
            self.document.node(item, item.start(), format!("{}[{index}]", self.place.path))
        }))
    }

    fn is_null(&self) -> bool {
        matches!(self.value, Value::NullKeyword(_))
    }

    /// A string, number or boolean as text. People write each of them in quotes and without.
    fn scalar(&self) -> Option<&'a str> {
        match self.value {
            Value::StringLit(text) => Some(&text.value),
            Value::NumberLit(number) => Some(number.value),
            Value::BooleanLit(flag) => Some(if flag.value { "true" } else { "false" }),
            _ => None,
        }
    }

    fn is_same_scalar_as(&self, node: &Node<'_>) -> bool {
        self.scalar().is_some() && self.scalar() == node.scalar()
    }

    /// Refuses a text in which decoding the file has had to replace some bytes.
    pub(super) fn check_encoding(&self, text: &str) -> Reading<()> {
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(
                self.mistake("this text is neither UTF-8 nor UTF-16; save the file as UTF-8")
            );
        }
        Ok(())
    }

    pub(super) fn text(&self) -> Reading<String> {
        let text = self.scalar().ok_or_else(|| self.expected("text"))?;
        self.check_encoding(text)?;
        Ok(text.to_owned())
    }

    /// The value of the choice that the text names, in any case.
    pub(super) fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Reading<T> {
        for (name, value) in choices {
            if self.scalar().is_some_and(|written| same_key(name, written)) {
                return Ok(*value);
            }
        }
        let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
        Err(self.expected(&names.join(" or ")))
    }

    pub(super) fn flag(&self) -> Reading<bool> {
        self.choice(&[("true", true), ("false", false)])
    }

    pub(super) fn number<T: FromStr>(&self) -> Reading<T> {
        let text = self.scalar().unwrap_or_default().trim();
        // Only one zero may follow a point, because "1.000" is a thousand in much of the world.
        let digits = text.strip_suffix(".0").unwrap_or(text);
        digits.parse().map_err(|_| self.expected("a whole number within range"))
    }

    pub(super) fn duration(&self) -> Reading<Duration> {
        let span = self.scalar().and_then(duration::parse);
        span.ok_or_else(|| self.expected("a duration such as PT5M or 00:05:00"))
    }

    /// A property's value keeps the type that it was written in, since `"2"` does not match `2`.
    pub(super) fn property(&self) -> Reading<PropertyValue> {
        match self.value {
            Value::NullKeyword(_) => Ok(PropertyValue::Null),
            Value::BooleanLit(flag) => Ok(flag.value.into()),
            Value::NumberLit(number) => {
                number_property(number.value).ok_or_else(|| self.expected("a number"))
            }
            _ => Ok(self.text()?.into()),
        }
    }
}

/// A number as the first of `i64`, `u64` and `f64` that can hold it.
fn number_property(text: &str) -> Option<PropertyValue> {
    if let Ok(number) = text.parse::<i64>() {
        return Some(number.into());
    }
    if let Ok(number) = text.parse::<u64>() {
        return Some(number.into());
    }
    text.parse::<f64>().ok().map(PropertyValue::from)
}
