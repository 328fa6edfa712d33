//! A message's named values, in the order they were given.

use std::collections::HashMap;

use super::value::PropertyValue;

/// Up to here a scan beats a hash lookup, and needs no second allocation.
const SCANNED: usize = 32;

#[derive(Clone, Debug, Default)]
pub(crate) struct Properties {
    entries: Vec<(String, PropertyValue)>,
    /// Empty until there are more than `SCANNED` entries.
    positions: HashMap<String, usize>,
}

impl Properties {
    fn position(&self, name: &str) -> Option<usize> {
        if self.positions.is_empty() {
            self.entries.iter().position(|(own, _)| own == name)
        } else {
            self.positions.get(name).copied()
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&PropertyValue> {
        self.position(name).map(|position| &self.entries[position].1)
    }

    /// The first property of that name in any case, as filters look them up.
    pub(crate) fn find(&self, name: &str) -> Option<(&str, &PropertyValue)> {
        self.iter().find(|(own, _)| same_name(own, name))
    }

    pub(crate) fn set(&mut self, name: String, value: PropertyValue) {
        if let Some(position) = self.position(&name) {
            self.entries[position].1 = value;
            return;
        }
        self.push(name, value);
    }

    /// Adds a property even if its name is there, as Kafka's headers allow. The first one counts.
    pub(crate) fn push(&mut self, name: String, value: PropertyValue) {
        self.entries.push((name, value));
        self.index_from(if self.positions.is_empty() { 0 } else { self.entries.len() - 1 });
    }

    /// Removes every property of that name in any case.
    pub(crate) fn remove(&mut self, name: &str) {
        self.entries.retain(|(own, _)| !same_name(own, name));
        self.positions.clear();
        self.index_from(0);
    }

    fn index_from(&mut self, first: usize) {
        if self.entries.len() > SCANNED {
            for (position, (name, _)) in self.entries.iter().enumerate().skip(first) {
                self.positions.entry(name.clone()).or_insert(position);
            }
        }
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &PropertyValue)> {
        self.entries.iter().map(|(name, value)| (name.as_str(), value))
    }

    pub(crate) fn size(&self) -> usize {
        self.iter().map(|(name, value)| name.len() + value.size()).sum()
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

pub(crate) fn same_name(left: &str, right: &str) -> bool {
    if left.is_ascii() && right.is_ascii() {
        left.eq_ignore_ascii_case(right)
    } else {
        folded_name(left).eq(folded_name(right))
    }
}
