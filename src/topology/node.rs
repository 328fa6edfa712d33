//! Reading values out of the tree, knowing where each is, and warning of the keys that nobody reads.

use std::cell::RefCell;
use std::collections::HashSet;
use std::str::FromStr;
use std::time::Duration;

use super::json::{Json, Value};
use super::keys::{self, same_key};
use super::remarks::{Mistake, Place, Reading, TopologyWarning, printable};
use crate::duration;
use crate::message::PropertyValue;

const MAX_WARNINGS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    ConfigJson,
    /// A template of Resource Manager, or a request to it.
    Arm,
}

/// A file that is being read, and its warnings so far.
pub(super) struct Document {
    pub(super) format: Format,
    warnings: RefCell<Vec<TopologyWarning>>,
    /// A template's loop passes one place many times, and one warning is enough for it.
    warned_places: RefCell<HashSet<Place>>,
}

impl Document {
    pub(super) fn new(format: Format) -> Document {
        Document { format, warnings: RefCell::default(), warned_places: RefCell::default() }
    }

    pub(super) fn root<'a>(&'a self, json: &'a Json) -> Node<'a> {
        self.node(json, Place { line: json.line.unwrap_or(1), path: "$".to_owned() })
    }

    pub(super) fn node<'a>(&'a self, json: &'a Json, place: Place) -> Node<'a> {
        Node { document: self, json, place }
    }

    /// The text is made only if it is listed, since advice on a key is slow to work out.
    pub(super) fn warn(&self, place: &Place, text: impl FnOnce() -> String) {
        let mut warnings = self.warnings.borrow_mut();
        if warnings.len() > MAX_WARNINGS || !self.warned_places.borrow_mut().insert(place.clone()) {
            return;
        }
        let text = match warnings.len() {
            MAX_WARNINGS => "there are more warnings, which are not listed".to_owned(),
            _ => text(),
        };
        warnings.push(TopologyWarning { place: place.clone(), text });
    }

    /// What was read, with the warnings by line.
    pub(super) fn finish<T>(self, read: Reading<T>) -> crate::Result<(T, Vec<TopologyWarning>)> {
        let mut warnings = self.warnings.into_inner();
        warnings.sort_by_key(TopologyWarning::line);
        match read {
            Ok(value) => Ok((value, warnings)),
            Err(mistake) => Err(mistake.into_error(&warnings)),
        }
    }
}

/// A JSON value and its place.
#[derive(Clone)]
pub(super) struct Node<'a> {
    pub(super) document: &'a Document,
    pub(super) json: &'a Json,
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

    pub(super) fn expected(&self, what: &str) -> Mistake {
        match &self.json.value {
            Value::Unknown(mistake) => Mistake::clone(mistake),
            _ => self.mistake(format!("expected {what}, not {}", self.json.describe())),
        }
    }

    fn part(&self, json: &'a Json, path: String) -> Node<'a> {
        self.document.node(json, Place { line: json.line.unwrap_or(self.place.line), path })
    }

    fn entry(&self, key: &str, json: &'a Json) -> Node<'a> {
        self.part(json, format!("{}.{}", self.place.path, printable(key)))
    }

    /// Every key and value of an object, as written.
    pub(super) fn entries(&self) -> Reading<impl Iterator<Item = (&'a str, Node<'a>)>> {
        let Value::Object(object) = &self.json.value else {
            return Err(self.expected("an object"));
        };
        Ok(object.entries.iter().map(|(key, json)| (&**key, self.entry(key, json))))
    }

    /// The value of one key of an object, in any case. A null counts as missing.
    pub(super) fn get(&self, key: &str) -> Reading<Option<Node<'a>>> {
        let Value::Object(object) = &self.json.value else {
            return Err(self.expected("an object"));
        };
        let entry = object.entry(key).filter(|(_, json)| !json.is_null());
        Ok(entry.map(|(key, json)| self.entry(key, json)))
    }

    /// Like `get`, through several objects.
    pub(super) fn dig(&self, keys: &[&str]) -> Reading<Option<Node<'a>>> {
        let mut node = self.clone();
        for key in keys {
            let Some(inner) = node.get(key)? else { return Ok(None) };
            node = inner;
        }
        Ok(Some(node))
    }

    pub(super) fn need(&self, key: &str) -> Reading<Node<'a>> {
        self.get(key)?.ok_or_else(|| self.mistake(format!("it needs the key '{key}'")))
    }

    /// The object's values for `known`. A null counts as missing, and any other key is a warning.
    pub(super) fn fields(&self, known: &[&'static str]) -> Reading<Fields<'a>> {
        self.fields_beside(known, &["$schema"])
    }

    /// Like `fields`, with some keys that are passed over in silence.
    pub(super) fn fields_beside(
        &self,
        known: &[&'static str],
        unread: &[&str],
    ) -> Reading<Fields<'a>> {
        let mut fields = Fields::default();
        for (written, value) in self.entries()? {
            let Some(&key) = known.iter().find(|key| same_key(key, written)) else {
                if !unread.iter().any(|key| key.eq_ignore_ascii_case(written)) {
                    value.warn(|| keys::advice(written, known, self.document.format));
                }
                continue;
            };
            if value.json.is_null() {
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

    pub(super) fn items(&self) -> Reading<impl Iterator<Item = Node<'a>>> {
        let items = match &self.json.value {
            Value::List(list) => &list.items[..],
            // PowerShell writes a list of one object as that object alone.
            Value::Object(_) => std::slice::from_ref(self.json),
            _ => return Err(self.expected("a list")),
        };
        let numbered = items.iter().enumerate();
        Ok(numbered.map(|(index, item)| self.part(item, format!("{}[{index}]", self.place.path))))
    }

    fn scalar(&self) -> Option<&'a str> {
        self.json.scalar()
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
        match &self.json.value {
            Value::Null => Ok(PropertyValue::Null),
            Value::Flag(flag) => Ok((*flag).into()),
            Value::Number(text) => number_property(text).ok_or_else(|| self.expected("a number")),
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
