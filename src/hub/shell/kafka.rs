//! What Kafka's clients ask of a partition, other than to append and to read.

use super::Hub;
pub(crate) use super::positions::EventsAhead;
use crate::call::Call;
use crate::error::Result;
use crate::hub::model::stamp::Stamp;

impl EventsAhead {
    /// The offset of the first record ahead, or else the partition's end.
    pub(crate) fn offset(&self) -> i64 {
        self.first.map_or(self.end, |first| first.sequence) as i64
    }
}

impl Hub {
    /// Finds the first record from a cursor on.
    pub(crate) async fn look_up_record(&self, index: usize, cursor: Stamp) -> Result<EventsAhead> {
        self.backlog(index, cursor, &Call::internal(&self.services)).await
    }
}
