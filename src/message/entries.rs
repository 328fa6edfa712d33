//! A message's text fields, application properties and annotations.
//!
//! The fields' texts and the others' names share one buffer. The fields come first, in their own
//! order. The names follow in the order they were given, and their values are in a list beside them.

use std::collections::HashMap;

use smallvec::SmallVec;

use super::packed::{Packed, PackedTexts};
use super::{Field, PropertyValue};

/// Up to this many names a scan beats a hash lookup, and needs no second allocation.
const MAX_SCANNED: usize = 32;
/// About what a name takes in the hash map, with the spare room there.
const INDEX_BYTES_PER_NAME: usize = 56;

/// What a named value is. Its number is its name's label, which is above every field's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Named {
    Property = Field::ALL.len() as isize,
    Annotation,
}

#[derive(Clone, Default)]
pub(crate) struct Entries {
    texts: PackedTexts,
    values: SmallVec<[PropertyValue; 1]>,
    /// What the texts and values count for in a message's size. A send asks for it several times.
    size: usize,
    /// It is made once there are more than `MAX_SCANNED` values.
    positions: Option<Box<Positions>>,
}

/// Where the value of each name's first occurrence is.
#[derive(Clone, Default)]
struct Positions {
    properties: HashMap<Box<str>, usize>,
    annotations: HashMap<Box<str>, usize>,
}

impl Positions {
    #[cold]
    fn get(&self, kind: Named, name: &str) -> Option<usize> {
        let names = if kind == Named::Property { &self.properties } else { &self.annotations };
        names.get(name).copied()
    }

    #[cold]
    fn add(&mut self, label: u8, name: &str, position: usize) {
        let is_property = label == Named::Property as u8;
        let names = if is_property { &mut self.properties } else { &mut self.annotations };
        names.entry(name.into()).or_insert(position);
    }
}

fn is_field(text: &Packed<'_>) -> bool {
    text.label < Named::Property as u8
}

/// Fields.
impl Entries {
    #[inline]
    pub(super) fn field(&self, wanted: Field) -> Option<&str> {
        // Every send asks several times for the session id, which would come first.
        if self.texts.first_label()? > wanted as u8 {
            return None;
        }
        self.find_field(wanted)
    }

    fn find_field(&self, wanted: Field) -> Option<&str> {
        let text = self.texts.iter().find(|text| text.label >= wanted as u8)?;
        (text.label == wanted as u8).then(|| text.text())
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = (Field, &str)> {
        let texts = self.texts.iter().take_while(is_field);
        texts.map(|text| (Field::ALL[usize::from(text.label)], text.text()))
    }

    /// Sets a field, replacing an earlier text.
    #[inline]
    pub(super) fn set_field(&mut self, field: Field, text: &str) {
        let label = field as u8;
        self.size += text.len();
        let Some(next) = self.texts.iter().find(|text| text.label >= label) else {
            return self.texts.push(label, text);
        };
        let span = next.span();
        if next.label == label {
            self.size -= next.text().len();
            self.texts.replace(span, label, text);
        } else {
            self.texts.replace(span.start..span.start, label, text);
        }
    }
}

/// Properties and annotations.
impl Entries {
    /// The first value of exactly that name.
    pub(crate) fn get(&self, kind: Named, name: &str) -> Option<&PropertyValue> {
        Some(&self.values[self.position(kind, name)?])
    }

    /// The first property of that name in any case, as filters look them up.
    pub(super) fn find_property(&self, wanted: &str) -> Option<(&str, &PropertyValue)> {
        self.iter(Named::Property).find(|(name, _)| same_name(name, wanted))
    }

    pub(crate) fn iter(&self, kind: Named) -> impl Iterator<Item = (&str, &PropertyValue)> + Clone {
        let of_kind =
            self.names().zip(&self.values).filter(move |(name, _)| name.label == kind as u8);
        of_kind.map(|(name, value)| (name.text(), value))
    }

    /// Replaces the first value of exactly that name, or adds one.
    #[inline(always)]
    pub(crate) fn set(&mut self, kind: Named, name: &str, value: PropertyValue) {
        let Some(position) = self.position(kind, name) else { return self.push(kind, name, value) };
        self.size = self.size - self.values[position].size() + value.size();
        self.values[position] = value;
    }

    /// Adds a value even if its name is there, as Kafka's headers allow. Lookups find the first.
    #[inline(always)]
    pub(super) fn push(&mut self, kind: Named, name: &str, value: PropertyValue) {
        self.size += name.len() + value.size();
        self.texts.push(kind as u8, name);
        self.values.push(value);
        match &mut self.positions {
            Some(positions) => positions.add(kind as u8, name, self.values.len() - 1),
            None if self.values.len() > MAX_SCANNED => self.index_names(),
            None => {}
        }
    }

    pub(super) fn remove_properties(&mut self, is_unwanted: impl Fn(&str) -> bool) {
        let Entries { texts, values, .. } = std::mem::take(self);
        let mut values = values.into_iter();
        for text in texts.iter() {
            if is_field(&text) {
                self.set_field(Field::ALL[usize::from(text.label)], text.text());
                continue;
            }
            let value = values.next().expect("each name has a value");
            if text.label == Named::Annotation as u8 {
                self.push(Named::Annotation, text.text(), value);
            } else if !is_unwanted(text.text()) {
                self.push(Named::Property, text.text(), value);
            }
        }
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    pub(super) fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// About how much memory it points to. It follows from the contents alone, so a copy has the same.
    pub(super) fn memory(&self) -> usize {
        let count = self.values.len();
        let list =
            if count > 1 { count.next_power_of_two() * size_of::<PropertyValue>() } else { 0 };
        let index = if count > MAX_SCANNED { count * INDEX_BYTES_PER_NAME } else { 0 };
        self.size + list + index
    }

    fn names(&self) -> impl Iterator<Item = Packed<'_>> + Clone {
        self.texts.iter().filter(|text| !is_field(text))
    }

    #[inline(always)]
    fn position(&self, kind: Named, wanted: &str) -> Option<usize> {
        let is_wanted = |name: Packed<'_>| name.label == kind as u8 && name.is(wanted);
        match &self.positions {
            Some(positions) => positions.get(kind, wanted),
            None if self.values.is_empty() => None,
            None => self.names().position(is_wanted),
        }
    }

    #[cold]
    fn index_names(&mut self) {
        let mut positions = Positions::default();
        for (position, name) in self.names().enumerate() {
            positions.add(name.label, name.text(), position);
        }
        self.positions = Some(Box::new(positions));
    }
}

/// It does not matter whether a property was set before or after an annotation.
impl PartialEq for Entries {
    fn eq(&self, other: &Entries) -> bool {
        self.size == other.size
            && self.fields().eq(other.fields())
            && self.iter(Named::Property).eq(other.iter(Named::Property))
            && self.iter(Named::Annotation).eq(other.iter(Named::Annotation))
    }
}

/// The characters of a property name, as they are compared when case is ignored.
pub(crate) fn folded_name(name: &str) -> impl Iterator<Item = char> {
    name.chars().flat_map(char::to_lowercase)
}

/// Whether two property names are equal when case is ignored.
pub(crate) fn same_name(left: &str, right: &str) -> bool {
    if left.is_ascii() && right.is_ascii() {
        left.eq_ignore_ascii_case(right)
    } else {
        folded_name(left).eq(folded_name(right))
    }
}
