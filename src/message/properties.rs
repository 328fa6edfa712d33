//! A message's named values, in the order they were given.

use std::collections::HashMap;

use super::value::PropertyValue;

/// Up to this many properties a scan beats a hash lookup, and needs no second allocation.
const MAX_SCANNED: usize = 32;

/// A message's application properties, or its annotations.
#[derive(Clone, Default)]
pub(crate) struct Properties {
    /// Each property's name and value.
    entries: Vec<(String, PropertyValue)>,
    /// Where each name first occurs in `entries`. The map stays empty until there are more than
    /// `MAX_SCANNED` entries.
    positions: HashMap<String, usize>,
}

impl Properties {
    /// The first property of exactly that name.
    pub(crate) fn get(&self, name: &str) -> Option<&PropertyValue> {
        let (_, value) = &self.entries[self.position(name)?];
        Some(value)
    }

    /// The first property of that name in any case, as filters look them up.
    pub(crate) fn find(&self, wanted: &str) -> Option<(&str, &PropertyValue)> {
        self.iter().find(|(name, _)| same_name(name, wanted))
    }

    /// Replaces the value of the first property of exactly that name, or adds the property.
    pub(crate) fn set(&mut self, name: String, value: PropertyValue) {
        match self.position(&name) {
            Some(position) => self.entries[position] = (name, value),
            None => self.push(name, value),
        }
    }

    /// Adds a property even if its name is there, as Kafka's headers allow. Lookups find the first.
    pub(crate) fn push(&mut self, name: String, value: PropertyValue) {
        let first_unindexed = if self.positions.is_empty() { 0 } else { self.entries.len() };
        self.entries.push((name, value));
        self.index_from(first_unindexed);
    }

    /// Removes every property of that name in any case.
    pub(crate) fn remove(&mut self, unwanted: &str) {
        self.retain(|name| !same_name(name, unwanted));
    }

    /// Removes every property of exactly that name.
    pub(super) fn remove_exactly(&mut self, unwanted: &str) {
        self.retain(|name| name != unwanted);
    }

    fn retain(&mut self, keeps: impl Fn(&str) -> bool) {
        self.entries.retain(|(name, _)| keeps(name));
        self.positions.clear();
        self.index_from(0);
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &PropertyValue)> + Clone {
        self.entries.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// The bytes that the names and values count for in a message's size.
    pub(crate) fn size(&self) -> usize {
        self.iter().map(|(name, value)| name.len() + value.size()).sum()
    }

    fn position(&self, wanted: &str) -> Option<usize> {
        if self.positions.is_empty() {
            self.entries.iter().position(|(name, _)| name == wanted)
        } else {
            self.positions.get(wanted).copied()
        }
    }

    /// Enters the entries from `first` on in `positions`, unless there are few enough to scan.
    fn index_from(&mut self, first: usize) {
        if self.entries.len() > MAX_SCANNED {
            for (position, (name, _)) in self.entries.iter().enumerate().skip(first) {
                self.positions.entry(name.clone()).or_insert(position);
            }
        }
    }
}

impl PartialEq for Properties {
    fn eq(&self, other: &Properties) -> bool {
        self.entries == other.entries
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
