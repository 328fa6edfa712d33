//! Copying a partition's events without reading them: no seat is taken, nothing is throttled, and
//! neither a status nor an outage prevents it. These calls block while a segment is loaded.

use super::Hub;
use crate::call::Call;
use crate::error::Result;
use crate::hub::model::event::ReceivedEvent;
use crate::hub::model::stamp::Stamp;
use crate::hub::partition::{Allowance, Reading};
use crate::wait::Wait;

/// The partition is locked for no more than this many events at a time.
const SLICE_EVENTS: usize = 256;

impl Hub {
    /// Up to `max` events, from the sequence number `from` upwards.
    pub(crate) fn inspect_events(
        &self,
        index: usize,
        from: u64,
        max: usize,
    ) -> Result<Vec<ReceivedEvent>> {
        let call = Call::internal(&self.services);
        let mut cursor = Stamp::at(from);
        let mut page = Vec::new();
        while page.len() < max {
            let slice = self.copy_slice(index, &mut cursor, max - page.len(), &call)?;
            if slice.is_empty() {
                break;
            }
            page.extend(slice);
        }
        Ok(page)
    }

    /// The next slice of a search through a whole partition, or nothing at its end.
    #[allow(dead_code, reason = "only the Kafka endpoint searches")]
    pub(crate) fn next_slice(
        &self,
        index: usize,
        cursor: &mut Stamp,
        call: &Call<'_>,
    ) -> Result<Vec<ReceivedEvent>> {
        self.copy_slice(index, cursor, usize::MAX, call)
    }

    fn copy_slice(
        &self,
        index: usize,
        cursor: &mut Stamp,
        max: usize,
        call: &Call<'_>,
    ) -> Result<Vec<ReceivedEvent>> {
        let allowance = Allowance { events: max.min(SLICE_EVENTS), ..Allowance::UNLIMITED };
        let mut reading = Reading::new(*cursor, allowance);
        self.ask(index, call, |partition| partition.read(&mut reading)).wait()?;
        *cursor = reading.cursor;
        Ok(reading.events)
    }
}
