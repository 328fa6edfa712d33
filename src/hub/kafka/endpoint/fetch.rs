//! A fetch: reading many partitions at once, and waiting until there is enough.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::pin::pin;
use std::sync::Arc;

use futures_util::future::{Either, select};

use super::KafkaTopic;
use crate::call::services::Services;
use crate::call::{Look, Place, Request, Watch, wait_for};
use crate::error::{Error, Result, ensure, error};
use crate::faults::Operation;
use crate::hub::kafka::Cluster;
use crate::hub::kafka::record::{ConsumerRecord, TimestampType};
use crate::hub::model::stamp::Stamp;
use crate::hub::shell::{Changed, Hub, NewsCursor, ReadPosition};
use crate::tier::MIB;
use crate::time::Time;
use crate::wait_key::WaitKey;

/// The limit on the events in one answer, whatever the client allows.
const MAX_ANSWER_BYTES: usize = 4 * MIB;

/// How much a client wants from all of its partitions together.
#[derive(Clone, Copy)]
pub(crate) struct FetchLimits {
    /// The fetch waits until it has this much.
    pub(crate) min_bytes: usize,
    /// As in Kafka, only the answer's first record may pass this, or its partition's limit.
    pub(crate) max_bytes: usize,
}

/// What a fetch wants of one partition, and what it has so far.
pub(crate) struct PartitionFetch {
    topic: KafkaTopic,
    partition: usize,
    next_offset: i64,
    bytes_left: usize,
    records: Vec<ConsumerRecord>,
    gap: Option<Range<i64>>,
    has_news: bool,
}

/// One partition's part of the answer.
pub(crate) struct Fetched {
    pub(crate) content: FetchedContent,
    /// From the partition's lowest offset up to the one that its next record gets.
    pub(crate) offsets: Range<i64>,
    pub(crate) timestamp_type: TimestampType,
}

pub(crate) enum FetchedContent {
    Records(Vec<ConsumerRecord>),
    /// The fetch began in these offsets at the partition's end, which compaction has emptied.
    Gap(Range<i64>),
}

impl Cluster {
    /// Reads until it has enough, a partition fails or is full, or `patience` ends. A partition
    /// that fails is replaced by its error.
    pub(crate) async fn fetch(
        &self,
        partitions: &mut [Result<PartitionFetch>],
        limits: FetchLimits,
        patience: impl Future<Output = ()>,
    ) {
        let mut patience = pin!(patience);
        refuse_repeated_partitions(partitions);
        let hubs = distinct_hubs(partitions);
        let mut requests = BTreeMap::new();
        for hub in &hubs {
            // A fault may delay the request for longer than the client waits.
            let begin = pin!(Request::begin(&**hub, Operation::Receive));
            let Either::Left((request, _)) = select(begin, &mut patience).await else { return };
            requests.insert(hub.name.clone(), request);
        }
        let services = &*self.hubs().services;
        let max_bytes = limits.max_bytes.min(MAX_ANSWER_BYTES);
        let limits = FetchLimits { min_bytes: limits.min_bytes.min(max_bytes), max_bytes };
        let news = vec![NewsCursor::default(); hubs.len()];
        let mut watch =
            FetchWatch { services, hubs: &hubs, news, requests, partitions, limits, bytes: 0 };
        // The first look may wait for the disk, and is made however little patience there is.
        if let Ok(Look::Nothing { .. }) = watch.look().await {
            select(patience, pin!(wait_for(&mut watch, &services.clock))).await;
        }
    }
}

fn refuse_repeated_partitions(partitions: &mut [Result<PartitionFetch>]) {
    let mut seen = BTreeSet::new();
    for slot in partitions {
        if let Ok(fetch) = slot
            && !seen.insert((fetch.topic.hub.identity, fetch.partition))
        {
            *slot = Err(error!(Argument, "a partition is named twice"));
        }
    }
}

/// The hubs in the order in which the client first named them.
fn distinct_hubs(partitions: &[Result<PartitionFetch>]) -> Vec<Arc<Hub>> {
    let mut seen = BTreeSet::new();
    let hubs = partitions.iter().flatten().map(|fetch| &fetch.topic.hub);
    hubs.filter(|hub| seen.insert(&hub.name)).cloned().collect()
}

/// Fills the partitions of a fetch. A look never fails: each partition keeps its own error.
struct FetchWatch<'w> {
    services: &'w Services,
    hubs: &'w [Arc<Hub>],
    /// How much of each hub's news it has had.
    news: Vec<NewsCursor>,
    /// The request to each hub, by the hub's name, or the fault that refused it.
    requests: BTreeMap<Arc<str>, Result<Request<'w, Hub>>>,
    partitions: &'w mut [Result<PartitionFetch>],
    limits: FetchLimits,
    /// How much it has read from all the partitions.
    bytes: usize,
}

impl FetchWatch<'_> {
    /// Marks the partitions that have changed since the last look. At the first, that is all.
    fn take_news(&mut self) {
        // By each hub's identity, the partitions that have changed, or `None` if any may have.
        let mut changes: BTreeMap<u64, Option<BTreeSet<usize>>> = BTreeMap::new();
        for (hub, cursor) in self.hubs.iter().zip(&mut self.news) {
            let changed = match hub.changes_since(cursor) {
                Changed::Only(changed) => Some(changed.into_iter().collect()),
                Changed::All => None,
            };
            changes.insert(hub.identity, changed);
        }
        for fetch in self.partitions.iter_mut().flatten() {
            let changed = changes.get(&fetch.topic.hub.identity).and_then(Option::as_ref);
            fetch.has_news |= changed.is_none_or(|changed| changed.contains(&fetch.partition));
        }
    }

    async fn read_changed_partitions(&mut self) {
        for slot in &mut *self.partitions {
            let Ok(fetch) = slot else { continue };
            if !std::mem::take(&mut fetch.has_news) {
                continue;
            }
            let room = AnswerRoom {
                bytes: self.limits.max_bytes.saturating_sub(self.bytes),
                is_answer_empty: self.bytes == 0,
            };
            let read = match &self.requests[fetch.topic.name()] {
                Ok(request) => fetch.read(room, request).await,
                Err(refusal) => Err(refusal.clone()),
            };
            match read {
                Ok(added_bytes) => self.bytes += added_bytes,
                Err(error) => *slot = Err(error),
            }
        }
    }

    fn fail_every_partition(&mut self, error: &Error) {
        for slot in self.partitions.iter_mut().filter(|slot| slot.is_ok()) {
            *slot = Err(error.clone());
        }
    }

    fn is_ready(&self) -> bool {
        let has_ended = |slot: &Result<PartitionFetch>| match slot {
            Ok(fetch) => fetch.bytes_left == 0 || fetch.gap.is_some(),
            Err(_) => true,
        };
        self.bytes >= self.limits.min_bytes || self.partitions.iter().any(has_ended)
    }
}

impl<'w> Watch<'w> for FetchWatch<'w> {
    type Found = ();

    async fn look(&mut self) -> Result<Look<()>> {
        self.take_news();
        // Consumers see only what is on disk.
        if let Err(error) = self.services.store.commit().await {
            self.fail_every_partition(&error);
        }
        let now = self.services.clock.time();
        self.read_changed_partitions().await;
        if self.is_ready() {
            return Ok(Look::Found(()));
        }
        let retry_at = self.hubs.iter().map(|hub| hub.retry_at(now)).min();
        Ok(Look::Nothing { retry_at: retry_at.unwrap_or(Time::NEVER) })
    }

    /// The client's patience runs on real time, and not on the namespace's clock.
    fn deadline(&self) -> Time {
        Time::NEVER
    }

    fn join(&mut self) -> Result<Vec<Place<'w>>> {
        Ok(self.hubs.iter().map(|hub| hub.waiters.join(WaitKey::Anyone)).collect())
    }
}

/// What the whole answer can still take.
#[derive(Clone, Copy)]
struct AnswerRoom {
    bytes: usize,
    /// An empty answer takes one record of any size.
    is_answer_empty: bool,
}

impl PartitionFetch {
    pub(crate) fn new(
        topic: KafkaTopic,
        partition: usize,
        offset: i64,
        max_bytes: usize,
    ) -> PartitionFetch {
        PartitionFetch {
            topic,
            partition,
            next_offset: offset,
            bytes_left: max_bytes,
            records: Vec::new(),
            gap: None,
            has_news: false,
        }
    }

    /// Adds the records that have come since the last look, and tells how many bytes they have.
    async fn read(&mut self, room: AnswerRoom, request: &Request<'_, Hub>) -> Result<usize> {
        let Range { start, end } = self.topic.offsets(self.partition).await?;
        if self.next_offset < start {
            self.next_offset = self.topic.hub.skip_cleared(self.partition, self.next_offset)?;
        }
        if self.next_offset < start {
            // If the next records expired during the wait, the client still gets the earlier ones.
            ensure!(
                !self.records.is_empty(),
                Argument / OffsetOutOfRange,
                "the partition starts at offset {start}"
            );
            return Ok(0);
        }
        let added_bytes = self.read_records(room, request).await?;
        if self.records.is_empty() && self.next_offset < end {
            self.gap = self.find_gap().await?;
        }
        Ok(added_bytes)
    }

    async fn read_records(
        &mut self,
        room: AnswerRoom,
        request: &Request<'_, Hub>,
    ) -> Result<usize> {
        // A fault that shortens batches limits the partition's whole answer, and not each look.
        let max_events = request.injected().cap(usize::MAX) - self.records.len();
        if max_events == 0 {
            return Ok(0);
        }
        let hub = &self.topic.hub;
        let max_bytes = room.bytes.min(self.bytes_left);
        let mut read =
            ReadPosition { max_bytes, ..ReadPosition::at(self.partition, self.next_offset as u64) };
        let mut events = request.reply(hub.read(&mut read, max_events, &request.call()).await)?;
        let mut bytes: usize = events.iter().map(|event| event.event_size()).sum();
        self.next_offset = read.cursor.sequence as i64;
        self.bytes_left = self.bytes_left.saturating_sub(bytes);

        // A read stops after the event that takes it past its limit, so that event is put back.
        let may_pass_limit = room.is_answer_empty && events.len() == 1;
        if bytes > max_bytes && !may_pass_limit {
            let excess = events.pop().expect("the bytes are those of some event");
            bytes -= excess.event_size();
            self.next_offset = excess.sequence_number();
            self.bytes_left = 0;
        }
        let timestamp_type = TimestampType::of(hub);
        self.records.extend(
            events.iter().map(|event| ConsumerRecord::of(event, &hub.name, timestamp_type)),
        );
        Ok(bytes)
    }

    /// The offsets from the next one to the partition's end, if there are some and all are empty.
    async fn find_gap(&self) -> Result<Option<Range<i64>>> {
        let cursor = Stamp::at(self.next_offset as u64);
        let lookup = self.topic.hub.look_up_record(self.partition, cursor).await?;
        let is_gap = lookup.first.is_none() && self.next_offset < lookup.offset();
        Ok(is_gap.then_some(self.next_offset..lookup.offset()))
    }

    pub(crate) async fn finish(self) -> Result<Fetched> {
        Ok(Fetched {
            offsets: self.topic.offsets(self.partition).await?,
            timestamp_type: TimestampType::of(&self.topic.hub),
            content: match self.gap {
                Some(gap) => FetchedContent::Gap(gap),
                None => FetchedContent::Records(self.records),
            },
        })
    }
}
