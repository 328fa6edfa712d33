//! Finding an offset by its place or its time. Times are those that a fetch shows.

use std::ops::ControlFlow;

use super::KafkaTopic;
use crate::call::Call;
use crate::error::{Result, error};
use crate::hub::kafka::cluster::first_enqueued_from;
use crate::hub::kafka::record::{ConsumerRecord, TimestampType};
use crate::hub::model::stamp::Stamp;
use crate::time::{from_unix_millis, to_unix_millis};

#[derive(Clone, Copy)]
pub(crate) enum OffsetQuery {
    /// The lowest offset that a consumer may ask for.
    Earliest,
    /// The offset that the next record will get.
    Latest,
    /// The record with the highest time.
    NewestRecord,
    /// The first record from this time on. After the last record it finds the end, as on Azure.
    FirstFrom { unix_millis: i64 },
}

pub(crate) struct FoundOffset {
    pub(crate) offset: i64,
    /// The time that goes with the offset, if the query was about times.
    pub(crate) unix_millis: Option<i64>,
}

impl FoundOffset {
    fn untimed(offset: i64) -> FoundOffset {
        FoundOffset { offset, unix_millis: None }
    }

    fn timed(offset: i64, unix_millis: i64) -> FoundOffset {
        FoundOffset { offset, unix_millis: Some(unix_millis) }
    }
}

impl KafkaTopic {
    /// Whether the answer may take reading a whole partition. Producers' times are in no order.
    /// Such a query blocks, so it needs a thread of its own.
    pub(crate) fn must_search_for(&self, query: OffsetQuery) -> bool {
        matches!(query, OffsetQuery::NewestRecord | OffsetQuery::FirstFrom { .. })
            && TimestampType::of(&self.hub) == TimestampType::CreateTime
    }

    /// It answers `None` if it is asked for the newest record, and there is no record.
    pub(crate) async fn find_offset(
        &self,
        partition: usize,
        query: OffsetQuery,
    ) -> Result<Option<FoundOffset>> {
        use TimestampType::{CreateTime, LogAppendTime};
        Ok(match (query, TimestampType::of(&self.hub)) {
            (OffsetQuery::Earliest, _) => {
                Some(FoundOffset::untimed(self.offsets(partition).await?.start))
            }
            (OffsetQuery::Latest, _) => {
                Some(FoundOffset::untimed(self.offsets(partition).await?.end))
            }
            (OffsetQuery::NewestRecord, LogAppendTime) => self.last_enqueued(partition).await?,
            (OffsetQuery::NewestRecord, CreateTime) => self.newest_created(partition)?,
            (OffsetQuery::FirstFrom { unix_millis }, LogAppendTime) => {
                Some(self.first_enqueued_from(partition, unix_millis).await?)
            }
            (OffsetQuery::FirstFrom { unix_millis }, CreateTime) => {
                Some(self.first_created_from(partition, unix_millis).await?)
            }
        })
    }

    async fn last_enqueued(&self, partition: usize) -> Result<Option<FoundOffset>> {
        let properties = self.hub.partition_properties(partition).await?;
        if properties.is_empty() {
            return Ok(None);
        }
        let offset = properties.last_enqueued_sequence_number();
        let time = properties.last_enqueued_time();
        Ok(time.map(|time| FoundOffset::timed(offset, to_unix_millis(time))))
    }

    async fn first_enqueued_from(&self, partition: usize, unix_millis: i64) -> Result<FoundOffset> {
        let time = from_unix_millis(unix_millis)
            .ok_or_else(|| error!(Argument, "there is no time {unix_millis}"))?;
        let lookup = first_enqueued_from(&self.hub, partition, time).await?;
        let found_millis = match lookup.first {
            Some(record) => to_unix_millis(record.time.into()),
            // The end has no record, but Java throws on an offset that comes without a time.
            None => unix_millis,
        };
        Ok(FoundOffset::timed(lookup.offset(), found_millis))
    }

    /// Of records with equal times, the first wins. A time before 1970 counts as none.
    fn newest_created(&self, partition: usize) -> Result<Option<FoundOffset>> {
        let mut newest = None;
        let mut newest_millis = -1;
        self.visit_create_times(partition, |offset, created_millis| {
            if created_millis > newest_millis {
                newest = Some(FoundOffset::timed(offset, created_millis));
                newest_millis = created_millis;
            }
            ControlFlow::Continue(())
        })?;
        Ok(newest)
    }

    async fn first_created_from(&self, partition: usize, unix_millis: i64) -> Result<FoundOffset> {
        let mut found = FoundOffset::timed(self.offsets(partition).await?.end, unix_millis);
        self.visit_create_times(partition, |offset, created_millis| {
            if created_millis < unix_millis {
                return ControlFlow::Continue(());
            }
            found = FoundOffset::timed(offset, created_millis);
            ControlFlow::Break(())
        })?;
        Ok(found)
    }

    /// Shows `visit` each record's offset and the time that its producer gave it, until it breaks.
    fn visit_create_times(
        &self,
        partition: usize,
        mut visit: impl FnMut(i64, i64) -> ControlFlow<()>,
    ) -> Result<()> {
        let call = Call::internal(&self.hub.services);
        let mut cursor = Stamp::default();
        loop {
            let events = self.hub.next_slice(partition, &mut cursor, &call)?;
            if events.is_empty() {
                return Ok(());
            }
            for event in &events {
                let record = ConsumerRecord::of(event, &self.hub.name, TimestampType::CreateTime);
                if visit(record.offset(), to_unix_millis(record.timestamp())).is_break() {
                    return Ok(());
                }
            }
        }
    }
}
