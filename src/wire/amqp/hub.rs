//! Links to event hubs.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use fe2o3_amqp_types::performatives::Attach;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::address::is_word;
use super::attach::{desires, filter_in, number_in, text_in};
use super::bus::Unsettled;
use super::dialect::Dialect;
use super::machine::{Arrival, Delivery, LinkId};
use super::message::{ANNOTATIONS, PARTITION_KEY, text};
use super::peer::{LinkKind, Peer};
use super::refusal::{DETACH_FORCED, Refusal};
use super::stamping::encode_event;
use super::values::Value;
use crate::error::{Reason, Result, error, excerpt};
use crate::hub::{
    Hub, IdempotentOptions, IdempotentProducer, PartitionProperties, Producer, Reader,
    ReaderOptions, StartPosition,
};
use crate::name;

const OWNER_LEVEL: &str = "com.microsoft:epoch";
const READER_NAME: &str = "com.microsoft:receiver-name";
const IDEMPOTENCE: &str = "com.microsoft:idempotent-producer";
const PRODUCER_ID: &str = "com.microsoft:producer-id";
const PRODUCER_EPOCH: &str = "com.microsoft:producer-epoch";
const PRODUCER_NUMBER: &str = "com.microsoft:producer-sequence-number";

/// A sender's end of a hub.
pub(super) enum Publisher {
    Plain(Producer),
    Idempotent(Arc<IdempotentProducer>),
}

/// A receiver's end of a partition.
#[derive(Clone)]
pub(super) struct HubReader {
    reader: Reader,
    /// If the client wants to hear with each event where the partition ends.
    reports_on: Option<Arc<Hub>>,
}

impl Publisher {
    pub(super) fn check_link(&self) -> Result<()> {
        match self {
            Publisher::Plain(producer) => producer.check_link(),
            Publisher::Idempotent(producer) => producer.check_link(),
        }
    }

    pub(super) fn send(
        &self,
        arrival: &Arrival,
    ) -> Result<BoxFuture<'static, Result<()>>, Refusal> {
        // A hub's link takes no more than a batch anyway.
        let (envelope, events) = arrival.unpack(|_, _| Ok(()))?;
        let annotations = envelope.get(ANNOTATIONS);
        let key = text(annotations.get(PARTITION_KEY))?.map(str::to_owned);
        Ok(match self {
            Publisher::Plain(producer) => {
                // Growth fails one send, whose answer may wait for the disk. None may pass it meanwhile.
                if producer.reopen_count() > 0 {
                    return Err(Refusal::new(
                        DETACH_FORCED,
                        503,
                        "partitions were added; try again",
                    ));
                }
                let producer = producer.clone();
                async move { producer.send_in_envelope(events, key.as_deref()).await }.boxed()
            }
            Publisher::Idempotent(producer) => {
                let own =
                    events.first().and_then(|first| first.annotation(PRODUCER_NUMBER)?.as_i64());
                let first = own
                    .or(annotations.get(PRODUCER_NUMBER).number())
                    .and_then(|own| own.try_into().ok());
                let first = first.ok_or_else(|| {
                    error!(Argument, "an idempotent producer must number its events")
                })?;
                let producer = producer.clone();
                async move { producer.send_numbered(first, events).await }.boxed()
            }
        })
    }
}

impl HubReader {
    pub(super) fn check_link(&self) -> Result<()> {
        self.reader.check_link()
    }

    pub(super) fn fetch(
        &self,
        max: usize,
        waits: bool,
        dialect: Dialect,
    ) -> BoxFuture<'static, Result<Vec<Delivery<Unsettled>>>> {
        let HubReader { reader, reports_on } = self.clone();
        let max_wait = if waits { Duration::MAX } else { Duration::ZERO };
        async move {
            let events = reader.receive_events_with_max_wait_time(max, max_wait).await?;
            let report = reports_on.and_then(|hub| {
                let now = ("runtime_info_retrieval_time_utc", hub.services.clock.now().into());
                let end = end_of(&hub.partition_properties(reader.partition()).ok()?);
                Some(
                    end.into_iter()
                        .chain([now])
                        .map(|(name, own)| (name, Some(own)))
                        .collect::<Vec<_>>(),
                )
            });
            let deliver = |event| Delivery {
                tag: Bytes::new(),
                payload: encode_event(event, report.clone().unwrap_or_default(), dialect),
                held: None,
                is_final: true,
            };
            Ok(events.iter().map(deliver).collect())
        }
        .boxed()
    }
}

/// Where a partition ends, under the names that both deliveries and `$management` use.
pub(super) fn end_of(partition: &PartitionProperties) -> [(&'static str, Value); 3] {
    let year_one = || UNIX_EPOCH.checked_sub(Duration::from_secs(62_135_596_800));
    [
        ("last_enqueued_sequence_number", partition.last_enqueued_sequence_number().into()),
        ("last_enqueued_offset", partition.last_enqueued_offset().to_string().into()),
        (
            "last_enqueued_time_utc",
            partition.last_enqueued_time().or_else(year_one).unwrap_or(UNIX_EPOCH).into(),
        ),
    ]
}

pub(super) fn partition_of(id: &str) -> Result<usize> {
    id.parse().map_err(|_| {
        error!(Argument, "The specified partition is invalid: '{}' is not a number", excerpt(id))
            .because(Reason::NoSuchPartition)
    })
}

/// Reads `amqp.annotation.x-opt-offset > '17'` and its kin.
fn position_of(selector: &str) -> Option<StartPosition> {
    use StartPosition::*;
    let (field, rest) = selector.trim().strip_prefix("amqp.annotation.x-opt-")?.split_once('>')?;
    let (is_inclusive, value) =
        (rest.starts_with('='), rest.trim_start_matches('=').trim().trim_matches('\''));
    let number = || value.parse::<i64>().ok();
    let time = || -> Option<SystemTime> {
        UNIX_EPOCH.checked_add(Duration::from_millis(number()?.max(0) as u64))
    };
    Some(match (field.trim(), is_inclusive) {
        ("offset", _) if value == "@latest" => Latest,
        ("offset", true) => AtOffset(number()?),
        ("offset", false) => AfterOffset(number()?),
        ("sequence-number", true) => AtSequenceNumber(number()?),
        ("sequence-number", false) => AfterSequenceNumber(number()?),
        ("enqueued-time", true) => AtTime(time()?),
        ("enqueued-time", false) => AfterTime(time()?),
        _ => return None,
    })
}

impl Peer {
    pub(super) fn open_publisher(
        &mut self,
        id: LinkId,
        path: &str,
        attach: &Attach,
    ) -> Result<(), Refusal> {
        let (name, partition) = match path.split('/').collect::<Vec<_>>()[..] {
            [hub] => (hub, None),
            [hub, partitions, index] if is_word(partitions, "Partitions") => {
                (hub, Some(partition_of(index)?))
            }
            _ => return Err(name::not_found(path).into()),
        };
        // The client must see growth break its link, as it does on Azure.
        let producer = self.endpoint.namespace.create_producer(name)?.without_retry();
        producer.check_link()?;
        let max_bytes = Some(producer.create_batch().max_size());
        // .NET also asks for idempotence on the hub's own link, where there is nothing to number.
        let (Some(partition), true) = (partition, desires(attach, IDEMPOTENCE)) else {
            let producer =
                partition.map_or(Ok(producer.clone()), |index| producer.to_partition(index))?;
            self.accept(id, LinkKind::Publisher(Publisher::Plain(producer)), max_bytes, [], |_| ());
            return Ok(());
        };
        let owner_level = number_in(attach, PRODUCER_EPOCH).unwrap_or(0) as i16;
        let options = IdempotentOptions::new().owner_level(owner_level.into());
        let options = number_in(attach, PRODUCER_ID)
            .into_iter()
            .fold(options, IdempotentOptions::producer_group_id);
        let last = number_in(attach, PRODUCER_NUMBER).map(|number| number as i32);
        let job = crate::wire::server::listener::blocking(move || {
            producer.idempotent(partition, options)
        });
        self.spawn_for(id, job, move |peer, producer: IdempotentProducer| {
            let properties = [
                (PRODUCER_ID, producer.producer_group_id().into()),
                (PRODUCER_EPOCH, owner_level.into()),
                (PRODUCER_NUMBER, last.unwrap_or(producer.next_number() - 1).into()),
            ];
            let end = LinkKind::Publisher(Publisher::Idempotent(producer.into()));
            peer.accept(id, end, max_bytes, properties, |answer| {
                answer.offered_capabilities = Some(vec![IDEMPOTENCE.into()].into());
            });
        });
        Ok(())
    }

    pub(super) fn open_tap(
        &mut self,
        id: LinkId,
        path: &str,
        attach: &Attach,
    ) -> Result<(), Refusal> {
        let (name, group, partition) = match path.split('/').collect::<Vec<_>>()[..] {
            [hub, groups, group, partitions, index]
                if is_word(groups, "ConsumerGroups") && is_word(partitions, "Partitions") =>
            {
                (hub, group, partition_of(index)?)
            }
            _ => {
                let text = "an event hub is read at '<hub>/ConsumerGroups/<group>/Partitions/<id>'";
                return Err(error!(InvalidOperation, "{text}").into());
            }
        };
        let start = match filter_in(attach, "apache.org:selector-filter:string") {
            None => Some(StartPosition::Earliest),
            Some(serde_amqp::Value::String(selector)) => position_of(selector),
            Some(_) => None,
        };
        let start = start.ok_or_else(|| {
            error!(
                Argument,
                "the selector must compare the offset, sequence number or enqueued time by > or >="
            )
        })?;
        let options =
            ReaderOptions::new(start).consumer_group(group).for_link(text_in(attach, READER_NAME));
        let options =
            number_in(attach, OWNER_LEVEL).into_iter().fold(options, ReaderOptions::owner_level);
        let (namespace, reports) = (
            &self.endpoint.namespace,
            desires(attach, "com.microsoft:enable-receiver-runtime-metric"),
        );
        let (hub, reader) =
            (namespace.hub(name)?, namespace.create_reader(name, partition, options)?);
        self.accept(
            id,
            LinkKind::HubReader(HubReader { reader, reports_on: reports.then_some(hub) }),
            None,
            [],
            |_| (),
        );
        Ok(())
    }
}
