//! The broker's side of the requests of a Kafka client that is in another process.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures_util::future::{Either, select};

pub(crate) use super::cluster::topic_options;
use super::cluster::{Cluster, as_invalid_config, grown};
use super::producer::delivery::produce;
use super::record::{ConsumerRecord, Record, TimestampType};
use crate::call::{Call, Look, Place, Request, WaitKey, Watch};
use crate::error::{KafkaError, Result, ensure};
use crate::faults::Operation;
use crate::hub::kafka::waiting::wait_for;
pub(crate) use crate::hub::kafka_group::{Caller, Group, Join, Joined};
use crate::hub::model::config::Config;
use crate::hub::model::options::HubOptions;
use crate::hub::model::stamp::Stamp;
use crate::hub::partition::{Allowance, Claim, ProducerId};
use crate::hub::shell::{Hub, Read, Target};
use crate::message::{Message, Uuid};
use crate::tier::Tier;
use crate::time::{Time, hours};

/// An idempotent producer's id and epoch, and the number of a batch's first record.
pub(crate) type Numbering = (i64, i16, u32);

/// What a fetch wants of one partition, and what it has so far.
pub(crate) struct Wanted {
    pub(crate) hub: Arc<Hub>,
    pub(crate) partition: usize,
    pub(crate) offset: i64,
    pub(crate) bytes_left: usize,
    pub(crate) records: Result<Vec<ConsumerRecord>>,
    /// The offsets at the partition's end that compaction has emptied, if it has come to those.
    pub(crate) gap: Option<Range<i64>>,
}

pub(crate) struct Round {
    pub(crate) joined: Joined,
    pub(crate) leader: String,
    /// The caller is a static leader that has taken over its assignment, and must make no new ones.
    pub(crate) is_resumed: bool,
}

impl Cluster {
    /// The size of a batch once it is inflated, and whether it may be compressed with gzip.
    pub(crate) fn batch_limits(&self) -> (usize, bool) {
        (self.hubs().limits.batch_bytes, self.hubs().limits.is_above_standard())
    }

    pub(crate) fn new_producer_id(&self) -> i64 {
        (self.hubs().services.draw() >> 1) as i64
    }

    /// Gives the offset of the first record, and its time if that is the hub's.
    pub(crate) async fn append(
        &self,
        (hub, partition): (&Hub, usize),
        records: Vec<Record>,
        numbering: Option<Numbering>,
        timeout: Duration,
    ) -> Result<(i64, Option<Time>)> {
        let claim = numbering.map(|(id, epoch, first)| Claim {
            id: ProducerId::Kafka(id),
            epoch: (epoch.into(), 0),
            first,
        });
        let (keeps_times, deadline) =
            (hub.config().options.has_producer_timestamps, hub.services.clock.time().plus(timeout));
        let events: Vec<Message> =
            records.into_iter().map(|own| own.into_message(TimestampType::of(hub))).collect();
        let appended = produce(hub, &events, Target::Kafka(partition, claim), deadline).await?;
        let offset = appended.receipt(0).sequence_number().unwrap_or(-1);
        let stored = first_from(hub, partition, offset).ok().and_then(|(first, _)| first);
        Ok((offset, stored.filter(|_| !keeps_times).map(|own| own.time)))
    }

    /// Reads until it has the least of `bytes`, a partition fails, or `patience` ends. As in Kafka,
    /// only the answer's first record may pass the most, or its partition's limit.
    pub(crate) async fn fetch(
        &self,
        wanted: &mut [Wanted],
        bytes: Range<usize>,
        patience: impl Future<Output = ()>,
    ) {
        let mut patience = pin!(patience);
        let hubs: Vec<Arc<Hub>> = wanted.iter().map(|partition| partition.hub.clone()).collect();
        let mut requests = BTreeMap::new();
        for hub in &hubs {
            if !requests.contains_key(&*hub.name) {
                let begin = pin!(Request::begin(&**hub, Operation::Receive));
                let Either::Left((request, _)) = select(begin, &mut patience).await else { return };
                requests.insert(&*hub.name, (&**hub, request));
            }
        }
        let mut watch = FetchWatch { cluster: self, wanted, requests, bytes, total: 0 };
        // The first look is made however little patience the client has.
        if let Ok(Look::Nothing { .. }) = watch.look().await {
            select(patience, pin!(wait_for(&mut watch, &self.hubs().services.clock))).await;
        }
    }

    /// With `is_dry`, it only says whether it could.
    pub(crate) fn create_topic_with(
        &self,
        topic: &str,
        mut options: HubOptions,
        is_dry: bool,
    ) -> Result<()> {
        // Azure keeps whole hours and rounds up. Kafka Streams asks for any number of milliseconds.
        if self.hubs().limits.tier != Tier::Unrestricted && options.retention != Duration::MAX {
            options.retention = hours(options.retention.as_millis().div_ceil(3_600_000) as u64);
        }
        let created = match is_dry {
            true => Config::new(topic, options, self.hubs().limits)
                .and_then(|own| self.hubs().check_new(&own)),
            false => self.0.create_hub(topic, options).map(drop),
        };
        created.map_err(|error| as_invalid_config(error, topic))
    }

    pub(crate) fn check_new_partitions(&self, topic: &str, total: usize) -> Result<()> {
        let config = self.hubs().find(topic)?.config();
        config.updated(grown(config.options.clone(), total)?)?;
        self.hubs().check_room(0, total - config.options.partitions)
    }

    /// Runs one request that needs no waiting.
    pub(crate) fn group<T>(
        &self,
        id: &str,
        request: impl FnOnce(&mut Group) -> Result<T>,
    ) -> Result<T> {
        self.hubs().check_open()?;
        self.hubs().coordinator.with(id, request)
    }

    /// Asks again each time that the group changes, until there is an answer.
    async fn await_group<T: Send>(
        &self,
        id: &str,
        request: impl FnMut(&mut Group) -> Result<Option<T>> + Send,
    ) -> Result<T> {
        let mut watch = GroupWatch { cluster: self, id, request };
        let answer = wait_for(&mut watch, &self.hubs().services.clock).await?;
        Ok(answer.expect("a wait without a deadline ends only with an answer"))
    }

    /// A new member's id. It starts with the client's, as Kafka's do.
    pub(crate) fn new_member_id(&self, client_id: &str) -> String {
        let draw = || u128::from(self.hubs().services.draw());
        let start: String = client_id.chars().take(200).collect();
        format!("{start}-{}", Uuid::from_u128(draw() << 64 | draw()))
    }

    /// Waits for the round to end.
    pub(crate) async fn join(
        &self,
        id: &str,
        member_id: &str,
        is_new: bool,
        join: Join,
    ) -> Result<Round> {
        self.group(id, |group| group.join(member_id, is_new, join.clone()))?;
        let mut newcomer = Newcomer(self, id, is_new.then_some(member_id));
        let round = self.await_group(id, |group| {
            let ask = |group: &mut Group| group.joined(member_id, join.instance_id.as_deref());
            let joined = match ask(group) {
                // Another round began before this one's answer was taken. A new member that was
                // told so would come back under another id, and hold up the group.
                Err(error) if error.kafka_error() == Some(KafkaError::RebalanceInProgress) => {
                    group.join(member_id, false, join.clone()).and_then(|()| ask(group))?
                }
                other => other?,
            };
            Ok(joined.map(|joined| {
                let leader = group.leader().unwrap_or_default().to_owned();
                let is_resumed = leader == member_id && joined.members.is_empty();
                let roster = || {
                    group
                        .roster()
                        .into_iter()
                        .map(|(id, instance_id, subscription, _)| (id, instance_id, subscription))
                        .collect()
                };
                Round {
                    joined: if is_resumed {
                        Joined { members: roster(), ..joined }
                    } else {
                        joined
                    },
                    leader,
                    is_resumed,
                }
            }))
        });
        round.await.inspect(|_| newcomer.2 = None)
    }

    /// Waits for the member's assignment.
    pub(crate) async fn sync(
        &self,
        id: &str,
        caller: Caller<'_>,
        mut assignments: BTreeMap<String, Bytes>,
    ) -> Result<Bytes> {
        self.await_group(id, |group| group.sync(caller, std::mem::take(&mut assignments))).await
    }
}

/// Shows `visit` each record's offset and the time that its producer gave it, until it breaks.
/// Such times are in no order, so a search has to read them all.
pub(crate) fn visit_producer_times(
    hub: &Hub,
    partition: usize,
    mut visit: impl FnMut(i64, SystemTime) -> ControlFlow<()>,
) -> Result<()> {
    /// The partition is unlocked between slices.
    const SLICE: Allowance = Allowance { events: 256, bytes: usize::MAX, end: u64::MAX };
    let call = Call::internal(&hub.services);
    let mut cursor = Stamp::default();
    loop {
        let (mut allowance, mut events) = (SLICE, Vec::new());
        hub.ask(partition, &call, |log| log.read(&mut cursor, &mut allowance, &mut events))?;
        let mut records = events
            .iter()
            .map(|event| ConsumerRecord::of(event, &hub.name, TimestampType::CreateTime));
        let flow = records.try_for_each(|record| visit(record.offset(), record.timestamp()));
        if flow.is_break() || events.is_empty() {
            return Ok(());
        }
    }
}

/// The first record from an offset on, and the partition's end.
fn first_from(hub: &Hub, partition: usize, offset: i64) -> Result<(Option<Stamp>, i64)> {
    hub.ask(partition, &Call::internal(&hub.services), |own| {
        Ok((own.first_from(Stamp::at(offset as u64))?, own.end() as i64))
    })
}

/// Takes a new member out again unless it has been told its id, without which it cannot leave.
struct Newcomer<'a>(&'a Cluster, &'a str, Option<&'a str>);

impl Drop for Newcomer<'_> {
    fn drop(&mut self) {
        let Newcomer(cluster, id, Some(member_id)) = *self else { return };
        let _ = cluster.group(id, |group| group.leave(member_id, None));
    }
}

/// The inverse of `new_member_id`. A member in this process has no client id.
pub(crate) fn client_of(member_id: &str) -> &str {
    member_id.rsplitn(6, '-').nth(5).unwrap_or_default()
}

impl Wanted {
    /// Tells how many bytes it added.
    fn read(&mut self, most: usize, is_first: bool, request: &Request<'_, Hub>) -> Result<usize> {
        let Wanted { hub, partition, offset, bytes_left, records, gap } = self;
        let (start, _) = hub.offsets(*partition)?;
        let records = records.as_mut().map_err(|error| error.clone())?;
        if *offset < start && !records.is_empty() {
            return Ok(0);
        }
        ensure!(
            *offset >= start,
            Argument / OffsetOutOfRange,
            "the partition starts at offset {start}"
        );
        let max_bytes = most.min(*bytes_left);
        let mut read = Read { max_bytes, ..Read::at(*partition, *offset as u64) };
        // A fault that shortens batches limits the whole answer, however many looks fill it.
        let room = request.injected().cap(usize::MAX) - records.len();
        if room == 0 {
            return Ok(0);
        }
        let mut events = request.reply(hub.read(&mut read, room, &request.call()))?;
        let mut bytes: usize = events.iter().map(|event| event.event_size()).sum();
        *offset = read.cursor.sequence as i64;
        *bytes_left = bytes_left.saturating_sub(bytes);
        // A read stops after the event that takes it past its limit.
        let may_pass_limit = is_first && events.len() == 1;
        if let Some(excess) = events.pop_if(|_| bytes > max_bytes && !may_pass_limit) {
            bytes -= excess.event_size();
            (*offset, *bytes_left) = (excess.sequence_number(), 0);
        }
        let timestamp_type = TimestampType::of(hub);
        records.extend(events.iter().map(|own| ConsumerRecord::of(own, &hub.name, timestamp_type)));
        if records.is_empty()
            && let (None, end) = first_from(hub, *partition, *offset)?
        {
            *gap = Some(*offset..end).filter(|gap| !gap.is_empty());
        }
        Ok(bytes)
    }
}

struct GroupWatch<'w, F> {
    cluster: &'w Cluster,
    id: &'w str,
    request: F,
}

impl<'w, T: Send, F: FnMut(&mut Group) -> Result<Option<T>> + Send> Watch<'w>
    for GroupWatch<'w, F>
{
    type Found = T;

    async fn look(&mut self) -> Result<Look<T>> {
        self.cluster.group(self.id, |group| match (self.request)(group)? {
            Some(answer) => Ok(Look::Found(answer)),
            None => Ok(Look::Nothing { retry_at: group.due() }),
        })
    }

    fn deadline(&self) -> Time {
        Time::NEVER
    }

    fn join(&mut self) -> Result<Vec<Place<'w>>> {
        Ok(vec![self.cluster.coordinator().watch(self.id)])
    }
}

struct FetchWatch<'w> {
    cluster: &'w Cluster,
    wanted: &'w mut [Wanted],
    requests: BTreeMap<&'w str, (&'w Hub, Result<Request<'w, Hub>>)>,
    bytes: Range<usize>,
    total: usize,
}

impl<'w> Watch<'w> for FetchWatch<'w> {
    type Found = ();

    async fn look(&mut self) -> Result<Look<()>> {
        let services = &self.cluster.hubs().services;
        let committed = services.store.commit().await;
        let now = services.clock.time();
        for wanted in self.wanted.iter_mut() {
            let (_, request) = &self.requests[&*wanted.hub.name];
            let request = committed.clone().and(request.as_ref().map_err(Clone::clone));
            let most = self.bytes.end.saturating_sub(self.total);
            match request.and_then(|request| wanted.read(most, self.total == 0, request)) {
                Ok(added) => self.total += added,
                Err(error) => wanted.records = Err(error),
            }
        }
        let has_ended = |wanted: &Wanted| {
            wanted.records.is_err() || wanted.bytes_left == 0 || wanted.gap.is_some()
        };
        if self.total >= self.bytes.start.min(self.bytes.end) || self.wanted.iter().any(has_ended) {
            return Ok(Look::Found(()));
        }
        let retries = self.requests.values().map(|(hub, _)| hub.retry_at(now));
        Ok(Look::Nothing { retry_at: retries.min().unwrap_or(Time::NEVER) })
    }

    fn deadline(&self) -> Time {
        Time::NEVER
    }

    fn join(&mut self) -> Result<Vec<Place<'w>>> {
        Ok(self.requests.values().map(|&(hub, _)| hub.waiters.join(WaitKey::Anyone)).collect())
    }
}
