//! Where an event is in its partition.

use crate::time::Time;

/// An event's sequence number, offset and time of enqueueing.
///
/// All three rise along a log, so a stamp also serves as a cursor: it stands for the first event
/// that reaches it in all three. The default cursor stands for the oldest event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) sequence: u64,
    pub(crate) offset: u64,
    pub(crate) time: Time,
}

impl Stamp {
    /// A cursor at the first event with this sequence number or a later one.
    pub(crate) fn at(sequence: u64) -> Stamp {
        Stamp { sequence, ..Stamp::default() }
    }

    /// Whether a reader at `cursor` would skip the event with this stamp.
    pub(crate) fn is_short_of(&self, cursor: &Stamp) -> bool {
        self.sequence < cursor.sequence || self.offset < cursor.offset || self.time < cursor.time
    }
}
