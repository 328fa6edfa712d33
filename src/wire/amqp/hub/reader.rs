//! Links on which the client reads one partition of a hub.

use bytes::Bytes;
use fe2o3_amqp_types::performatives::Attach;
use futures_util::FutureExt;

use super::{parse_partition, partition_end};
use crate::clock::Clock;
use crate::error::{Result, error};
use crate::hub::{Reader, ReaderOptions, StartPosition};
use crate::time::from_unix_millis;
use crate::wire::amqp::address::{CONSUMER_GROUPS, PARTITIONS};
use crate::wire::amqp::attach::{desires_capability, filter_value, number_property, text_property};
use crate::wire::amqp::codes::name::{OWNER_LEVEL, SELECTOR_FILTER};
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::machine::{LinkId, LinkTerms, OutgoingDelivery};
use crate::wire::amqp::message::{Annotation, encode_event};
use crate::wire::amqp::peer::{AmqpPeer, Fetch, FetchJob, LinkKind};

const READER_NAME: &str = "com.microsoft:receiver-name";
/// The capability by which a client asks to hear with each event where the partition ends.
const END_REPORTS: &str = "com.microsoft:enable-receiver-runtime-metric";

#[derive(Clone)]
pub(crate) struct HubReader {
    reader: Reader,
    end_reporter: Option<EndReporter>,
}

/// Finds out where a partition ends, for a client that wants to hear that with each event.
#[derive(Clone)]
struct EndReporter {
    clock: Clock,
}

/// `<hub>/ConsumerGroups/<group>/Partitions/<id>`.
struct ReaderAddress<'a> {
    hub: &'a str,
    group: &'a str,
    partition: usize,
}

impl ReaderAddress<'_> {
    fn parse(path: &str) -> Result<ReaderAddress<'_>> {
        match path.split('/').collect::<Vec<_>>()[..] {
            [hub, groups_word, group, partitions_word, id]
                if groups_word.eq_ignore_ascii_case(CONSUMER_GROUPS)
                    && partitions_word.eq_ignore_ascii_case(PARTITIONS) =>
            {
                Ok(ReaderAddress { hub, group, partition: parse_partition(id)? })
            }
            _ => Err(error!(
                InvalidOperation,
                "an event hub is read at '<hub>/ConsumerGroups/<group>/Partitions/<id>'"
            )),
        }
    }
}

impl AmqpPeer {
    pub(crate) fn open_hub_reader(
        &mut self,
        id: LinkId,
        path: &str,
        attach: &Attach,
    ) -> Result<(), AmqpError> {
        let address = ReaderAddress::parse(path)?;
        let mut options =
            ReaderOptions::new(start_position(attach)?).consumer_group(address.group).for_link(
                text_property(attach, READER_NAME),
                self.connection.dialect().discovery_time(),
            );
        if let Some(owner_level) = number_property(attach, OWNER_LEVEL) {
            options = options.owner_level(owner_level);
        }
        let namespace = self.namespace();
        let reader = namespace.create_reader(address.hub, address.partition, options)?;
        reader.note_position();
        let end_reporter = desires_capability(attach, END_REPORTS)
            .then(|| EndReporter { clock: namespace.clock().clone() });
        let kind = LinkKind::HubReader(HubReader { reader, end_reporter });
        self.accept(id, kind, LinkTerms::for_receiver());
        Ok(())
    }
}

impl HubReader {
    pub(crate) fn check_link(&self) -> Result<()> {
        self.reader.check_link()
    }

    pub(crate) fn fetch(&self, fetch: Fetch) -> FetchJob {
        let HubReader { reader, end_reporter } = self.clone();
        async move {
            let events =
                reader.receive_events_with_max_wait_time(fetch.max_count, fetch.max_wait()).await?;
            reader.note_position();
            let end_report = match &end_reporter {
                Some(reporter) => reporter.report(&reader),
                None => Vec::new(),
            };
            let deliver = |event| OutgoingDelivery {
                tag: Bytes::new(),
                payload: encode_event(event, &end_report, fetch.dialect),
                messages: None,
                is_final: true,
            };
            Ok(events.iter().map(deliver).collect())
        }
        .boxed()
    }
}

impl EndReporter {
    /// The report is empty if the partition cannot be asked. The events go without it then.
    fn report(&self, reader: &Reader) -> Vec<Annotation> {
        let now = self.clock.now();
        let Ok(properties) = reader.partition_end() else {
            return Vec::new();
        };
        let end = partition_end(&properties).map(|(name, value)| Annotation::new(name, value));
        end.into_iter().chain([Annotation::new("runtime_info_retrieval_time_utc", now)]).collect()
    }
}

fn start_position(attach: &Attach) -> Result<StartPosition> {
    let position = match filter_value(attach, SELECTOR_FILTER) {
        None => Some(StartPosition::Earliest),
        Some(serde_amqp::Value::String(selector)) => parse_selector(selector),
        Some(_) => None,
    };
    position.ok_or_else(|| {
        error!(
            Argument,
            "the selector must compare the offset, sequence number or enqueued time by > or >="
        )
    })
}

/// Reads `amqp.annotation.x-opt-offset > '17'` and its kin.
fn parse_selector(selector: &str) -> Option<StartPosition> {
    let comparison = selector.trim().strip_prefix("amqp.annotation.x-opt-")?;
    let (field, after_operator) = comparison.split_once('>')?;
    let is_inclusive = after_operator.starts_with('=');
    let operand = after_operator.trim_start_matches('=').trim().trim_matches('\'');
    let number = || operand.parse::<i64>().ok();
    let time = || from_unix_millis(number()?.max(0));
    Some(match field.trim() {
        "offset" if operand == "@latest" => StartPosition::Latest,
        "offset" if is_inclusive => StartPosition::AtOffset(number()?),
        "offset" => StartPosition::AfterOffset(number()?),
        "sequence-number" if is_inclusive => StartPosition::AtSequenceNumber(number()?),
        "sequence-number" => StartPosition::AfterSequenceNumber(number()?),
        "enqueued-time" if is_inclusive => StartPosition::AtTime(time()?),
        "enqueued-time" => StartPosition::AfterTime(time()?),
        _ => return None,
    })
}
