//! All that happened to the messages with one id.

use std::fmt;
use std::ops::Deref;

use super::Decision;

/// All that happened to the messages and events with one id, oldest first, from
/// [`Namespace::history`](crate::Namespace::history).
///
/// It dereferences to a slice of [`Decision`]s, and prints one to a line. If it is empty, or the
/// log has forgotten entries, it prints a line that says so.
#[derive(Clone, PartialEq, Eq)]
pub struct History {
    pub(super) message_id: String,
    pub(super) entries: Vec<Decision>,
    pub(super) extent: Extent,
}

/// How much of the past the log had.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// The log is off.
    Nothing,
    Everything,
    /// The log is full, and its oldest entries have made way.
    Latest,
}

impl History {
    /// Why there may be less than the reader expects.
    pub(crate) fn remark(&self) -> Option<String> {
        let id = &self.message_id;
        match self.extent {
            Extent::Nothing => Some(format!(
                "the decision log is off, so nothing is known of {id:?}. Use Namespace::for_test, \
                 or turn on NamespaceBuilder::decision_log"
            )),
            Extent::Latest => {
                Some(format!("the log is full, so it may have forgotten earlier entries of {id:?}"))
            }
            Extent::Everything if self.is_empty() => {
                Some(format!("nothing has happened to a message with the id {id:?}"))
            }
            Extent::Everything => None,
        }
    }
}

impl Deref for History {
    type Target = [Decision];

    fn deref(&self) -> &[Decision] {
        &self.entries
    }
}

impl<'a> IntoIterator for &'a History {
    type Item = &'a Decision;
    type IntoIter = std::slice::Iter<'a, Decision>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.iter().map(Decision::to_string);
        let lines: Vec<String> = self.remark().into_iter().chain(entries).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "History of {:?}:\n{self}", self.message_id)
    }
}
