//! Where a partition's events begin and end, and how far behind its consumers are.

use std::ops::Range;

use super::{Hub, ReadPosition};
use crate::call::Call;
use crate::error::Result;
use crate::hub::model::description::PartitionProperties;
use crate::hub::model::stamp::Stamp;
use crate::hub::partition::Partition;
use crate::wait::Wait;

/// What lies ahead of a cursor, as of one instant.
pub(crate) struct EventsAhead {
    /// The first event that a reader at the cursor would get.
    pub(crate) first: Option<Stamp>,
    /// The sequence number that the partition's next event will get.
    pub(crate) end: u64,
}

impl Hub {
    pub(crate) async fn partition_properties(&self, index: usize) -> Result<PartitionProperties> {
        self.ask(index, &Call::internal(&self.services), |partition| partition.properties()).await
    }

    /// The newest event, even if it is gone. Unlike the properties, this never needs the disk.
    pub(crate) fn last_event(&self, index: usize) -> Result<Option<Stamp>> {
        self.with_partition(
            index,
            &Call::internal(&self.services),
            |partition| Ok(partition.last()),
        )
    }

    /// False if the hub has ended.
    pub(crate) fn has_events(&self, index: usize, call: &Call<'_>) -> bool {
        self.with_partition(index, call, |partition| Ok(partition.has_events())).unwrap_or(false)
    }

    /// The lowest offset that a Kafka consumer may ask for, and the one that the next record gets.
    pub(crate) async fn offsets(&self, index: usize) -> Result<Range<i64>> {
        let offsets =
            |partition: &mut Partition| Ok(partition.start()? as i64..partition.end() as i64);
        self.ask(index, &Call::internal(&self.services), offsets).await
    }

    pub(crate) async fn backlog(
        &self,
        index: usize,
        cursor: Stamp,
        call: &Call<'_>,
    ) -> Result<EventsAhead> {
        self.ask(index, call, |partition| {
            Ok(EventsAhead { first: partition.first_from(cursor)?, end: partition.end() })
        })
        .await
    }

    /// For each partition, how many sequence numbers a consumer has yet to pass. `next_sequence`
    /// tells where the consumer would resume in a partition, if it has begun there. It blocks.
    pub(crate) fn lag(&self, next_sequence: impl Fn(usize) -> Option<i64>) -> Result<Vec<u64>> {
        self.lag_behind(|index| Stamp::at(next_sequence(index).unwrap_or(0).max(0) as u64))
    }

    pub(crate) fn lag_behind(&self, cursor_in: impl Fn(usize) -> Stamp) -> Result<Vec<u64>> {
        let call = Call::internal(&self.services);
        let mut lags = Vec::new();
        for index in 0..self.partition_count() {
            let backlog = self.backlog(index, cursor_in(index), &call).wait()?;
            lags.push(backlog.first.map_or(0, |first| backlog.end - first.sequence));
        }
        Ok(lags)
    }

    /// The sequence number of the last event that a partition still has from before the growth at
    /// which `read` stops. It is also `None` if the hub has ended, which a read reports.
    pub(crate) async fn last_before_growth(
        &self,
        read: &ReadPosition,
        call: &Call<'_>,
    ) -> Option<u64> {
        let growth = self.growth(read.stops_at_growth?)?;
        let end = growth.end_of(read.partition)?;
        let last = self.ask(read.partition, call, |partition| partition.last_before(end)).await;
        last.ok()?.map(|stamp| stamp.sequence)
    }
}
