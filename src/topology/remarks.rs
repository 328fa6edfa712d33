//! Warnings and mistakes, each with its place in the file.

use std::fmt;

use crate::error::{Error, error, excerpt};

/// A line and a JSON path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub(super) line: usize,
    pub(super) path: String,
}

impl Place {
    pub(super) fn mistake(&self, text: impl Into<String>) -> Mistake {
        Mistake { place: self.clone(), text: text.into() }
    }

    /// Whether this is the place of a key directly in `object`.
    fn is_key_of(&self, object: &Place) -> bool {
        self.path.rsplit_once('.').is_some_and(|(parent, _key)| parent == object.path)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, {}", self.line, self.path)
    }
}

/// Something in a topology file that was passed over, or that will not work as written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TopologyWarning {
    pub(super) place: Place,
    pub(super) text: String,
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

/// The result of reading a part of the file.
pub(super) type Reading<T> = Result<T, Mistake>;

/// Something that keeps a file from being read.
#[derive(Clone, Debug)]
pub(super) struct Mistake {
    place: Place,
    text: String,
}

impl Mistake {
    /// About how much memory it takes.
    pub(super) fn size(&self) -> usize {
        size_of::<Mistake>() + self.place.path.len() + self.text.len()
    }

    /// What an object lacks is often there under a wrong name, so the error quotes the first
    /// warning about one of the object's keys.
    pub(super) fn into_error(self, warnings: &[TopologyWarning]) -> Error {
        let Mistake { place, text } = self;
        match warnings.iter().find(|warning| warning.place.is_key_of(&place)) {
            Some(warning) => error!(Argument, "{place}: {text}. Note {warning}"),
            None => error!(Argument, "{place}: {text}"),
        }
    }
}

/// A user's text, short and on one line.
pub(super) fn printable(text: &str) -> String {
    excerpt(text).escape_debug().to_string()
}
