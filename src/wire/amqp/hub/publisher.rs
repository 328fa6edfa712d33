//! Links on which the client sends to a hub, or to one of its partitions.

use std::sync::Arc;

use fe2o3_amqp_types::performatives::Attach;
use futures_util::FutureExt;

use super::parse_partition;
use crate::error::{Result, error};
use crate::hub::{IdempotentOptions, IdempotentProducer, Producer};
use crate::message::Message;
use crate::name;
use crate::wire::amqp::address::PARTITIONS;
use crate::wire::amqp::attach::{desires_capability, number_property};
use crate::wire::amqp::codes::ErrorCondition;
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::machine::{IncomingDelivery, LinkId, LinkTerms};
use crate::wire::amqp::message::annotation::PARTITION_KEY;
use crate::wire::amqp::message::unpack;
use crate::wire::amqp::peer::{AmqpPeer, LinkKind, SendJob};
use crate::wire::server::listener::blocking;

const IDEMPOTENCE: &str = "com.microsoft:idempotent-producer";
const PRODUCER_GROUP_ID: &str = "com.microsoft:producer-id";
const PRODUCER_OWNER_LEVEL: &str = "com.microsoft:producer-epoch";
/// On a link it is the number of the last event that was sent, and on an event it is its own.
const PRODUCER_NUMBER: &str = "com.microsoft:producer-sequence-number";

pub(crate) enum HubPublisher {
    Plain(Producer),
    Idempotent(Arc<IdempotentProducer>),
}

/// `<hub>`, or `<hub>/Partitions/<id>`.
struct PublisherAddress<'a> {
    hub: &'a str,
    partition: Option<usize>,
}

impl PublisherAddress<'_> {
    fn parse(path: &str) -> Result<PublisherAddress<'_>> {
        match path.split('/').collect::<Vec<_>>()[..] {
            [hub] => Ok(PublisherAddress { hub, partition: None }),
            [hub, word, id] if word.eq_ignore_ascii_case(PARTITIONS) => {
                Ok(PublisherAddress { hub, partition: Some(parse_partition(id)?) })
            }
            _ => Err(name::not_found(path)),
        }
    }
}

impl AmqpPeer {
    pub(crate) fn open_hub_publisher(
        &mut self,
        id: LinkId,
        path: &str,
        attach: &Attach,
    ) -> Result<(), AmqpError> {
        let address = PublisherAddress::parse(path)?;
        // The client must see growth break its link, as it does on Azure.
        let producer = self.namespace().create_producer(address.hub)?.without_retry();
        producer.check_link()?;
        let terms = LinkTerms::for_sender(producer.create_batch().max_size());
        let producer = match address.partition {
            Some(partition) if desires_capability(attach, IDEMPOTENCE) => {
                self.open_idempotent_publisher(id, attach, producer, partition, terms);
                return Ok(());
            }
            Some(partition) => producer.to_partition(partition)?,
            // .NET also asks for idempotence on the hub's own link, where there is nothing to number.
            None => producer,
        };
        self.accept(id, LinkKind::HubPublisher(HubPublisher::Plain(producer)), terms);
        Ok(())
    }

    /// Claims the partition for the client's producer group, and then accepts the link.
    fn open_idempotent_publisher(
        &mut self,
        id: LinkId,
        attach: &Attach,
        producer: Producer,
        partition: usize,
        terms: LinkTerms,
    ) {
        let owner_level = number_property(attach, PRODUCER_OWNER_LEVEL).unwrap_or(0) as i16;
        let claimed_number = number_property(attach, PRODUCER_NUMBER).map(|number| number as i32);
        let mut options = IdempotentOptions::new().owner_level(owner_level.into());
        if let Some(group_id) = number_property(attach, PRODUCER_GROUP_ID) {
            options = options.producer_group_id(group_id);
        }
        let job = blocking(move || producer.idempotent(partition, options));
        self.spawn_for_link(id, job, move |peer, producer: IdempotentProducer| {
            let last_number = claimed_number.unwrap_or(producer.next_number() - 1);
            let terms = terms
                .with_capability(IDEMPOTENCE)
                .with_property(PRODUCER_GROUP_ID, producer.producer_group_id())
                .with_property(PRODUCER_OWNER_LEVEL, owner_level)
                .with_property(PRODUCER_NUMBER, last_number);
            let publisher = HubPublisher::Idempotent(Arc::new(producer));
            peer.accept(id, LinkKind::HubPublisher(publisher), terms);
        });
    }
}

impl HubPublisher {
    pub(crate) fn check_link(&self) -> Result<()> {
        match self {
            HubPublisher::Plain(producer) => producer.check_link(),
            HubPublisher::Idempotent(producer) => producer.check_link(),
        }
    }

    pub(crate) fn send(&self, delivery: &IncomingDelivery) -> Result<SendJob, AmqpError> {
        // A hub's link takes no more than a batch anyway, so there is no size to check.
        let unpacked = unpack(delivery.format, &delivery.payload, |_| Ok(()))?;
        let events = unpacked.messages;
        let annotations = unpacked.envelope.message_annotations;
        let key = annotations.get(PARTITION_KEY).optional_text()?.map(str::to_owned);
        match self {
            HubPublisher::Plain(producer) => {
                check_not_grown(producer)?;
                let producer = producer.clone();
                Ok(async move { producer.send_in_envelope(events, key.as_deref()).await }.boxed())
            }
            HubPublisher::Idempotent(producer) => {
                let first_number = first_number(&events, annotations)?;
                let producer = producer.clone();
                Ok(async move { producer.send_numbered(first_number, events).await }.boxed())
            }
        }
    }
}

/// Growth fails one send, whose answer may wait for the disk. No later send may pass it meanwhile.
fn check_not_grown(producer: &Producer) -> Result<(), AmqpError> {
    if producer.reopen_count() > 0 {
        let description = "partitions were added; try again";
        return Err(AmqpError::new(ErrorCondition::DetachForced, description));
    }
    Ok(())
}

/// The number of a batch's first event. It is on that event, or else on the batch's envelope.
fn first_number(events: &[Message], envelope_annotations: Encoded<'_>) -> Result<u32> {
    let on_event = events.first().and_then(|first| first.annotation(PRODUCER_NUMBER)?.as_i64());
    on_event
        .or_else(|| envelope_annotations.get(PRODUCER_NUMBER).number())
        .and_then(|number| number.try_into().ok())
        .ok_or_else(|| error!(Argument, "an idempotent producer must number its events"))
}
