//! What Kafka's clients ask of a partition, other than to append and to read.

use super::Hub;
pub(crate) use super::positions::EventsAhead;
use crate::call::Call;
use crate::error::Result;
use crate::hub::model::event::ReceivedEvent;
use crate::hub::model::stamp::Stamp;
use crate::hub::partition::Allowance;

impl EventsAhead {
    /// The offset of the first record ahead, or else the partition's end.
    pub(crate) fn offset(&self) -> i64 {
        self.first.map_or(self.end, |first| first.sequence) as i64
    }
}

impl Hub {
    /// Finds the first record from a cursor on.
    pub(crate) fn look_up_record(&self, index: usize, cursor: Stamp) -> Result<EventsAhead> {
        self.backlog(index, cursor, &Call::internal(&self.services))
    }

    /// The next slice of a search through a whole partition, or nothing at its end. A search is not
    /// a read, so it is not throttled and works while reading is disabled.
    #[allow(dead_code, reason = "only the Kafka endpoint searches")]
    pub(crate) fn next_slice(
        &self,
        index: usize,
        cursor: &mut Stamp,
        call: &Call<'_>,
    ) -> Result<Vec<ReceivedEvent>> {
        /// The partition is locked for no more than this many events at a time.
        const SLICE_EVENTS: usize = 256;
        let mut allowance = Allowance { events: SLICE_EVENTS, bytes: usize::MAX, end: u64::MAX };
        let mut events = Vec::new();
        self.ask(index, call, |partition| partition.read(cursor, &mut allowance, &mut events))?;
        Ok(events)
    }
}
