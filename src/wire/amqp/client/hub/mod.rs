//! Event hubs of a remote broker: their properties here, and their producers and readers beside.

mod producer;
mod reader;

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use producer::AmqpProducer;
use reader::AmqpReader;

use super::attaches;
use super::broker::{Claim, Link, RemoteBroker, Repeat};
use super::credential::Service;
use super::node::{NodeReply, NodeRequest};
use super::slot::Slot;
use crate::call::side::RemoteEntity;
use crate::clock::Clock;
use crate::error::{Error, ErrorKind, Result};
use crate::hub::PartitionProperties;
use crate::hub::remote::{ReaderRequest, RemoteHub, RemoteProducer, RemoteReader, RemoteStamp};
use crate::name::fold;
use crate::tier::MAX_PARTITIONS;
use crate::wait::Reply;
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::message::delivered::read_offset;
use crate::wire::amqp::values::Value;

const MANAGEMENT_NODE: &str = "$management";
/// Azure raises its usual limit on request, but a count far beyond that is nonsense.
const MOST_PARTITIONS: usize = 16 * MAX_PARTITIONS;

#[derive(Clone)]
pub(super) struct AmqpHub {
    broker: Arc<RemoteBroker>,
    name: Arc<str>,
    node: Arc<Slot<Link>>,
}

impl AmqpHub {
    pub(super) fn new(broker: &Arc<RemoteBroker>, name: &str) -> Result<AmqpHub> {
        broker.check_path(name).map_err(as_hub_error)?;
        Ok(AmqpHub {
            broker: broker.clone(),
            name: fold(name).into(),
            node: Arc::new(Link::slot()),
        })
    }

    fn claim_on(&self, address: &str) -> Claim {
        Claim { address: address.to_owned(), service: Service::Hubs }
    }

    /// Boxes a handle's call, and makes its error one of this hub.
    fn reply<'a, T>(&'a self, call: impl Future<Output = Result<T>> + Send + 'a) -> Reply<'a, T> {
        Reply::new(async move { call.await.map_err(|error| as_hub_error(error).on(&self.name)) })
    }

    /// Asks once. The request brings a token of its own, beside the one for the node's links.
    async fn read(&self, request: NodeRequest) -> Result<NodeReply> {
        let token = self.broker.fetch_token(&self.claim_on(&self.name)).await?;
        let request =
            request.with("name", &*self.name).with("security_token", token.secret.as_str());
        let open = |broker: Arc<RemoteBroker>| {
            let claim = self.claim_on(&format!("{}/{MANAGEMENT_NODE}", self.name));
            async move { broker.open_link(vec![claim], attaches::for_node(MANAGEMENT_NODE)).await }
        };
        let node = self.broker.reopen(&self.node, open).result().await?;
        request.ask(&node).await.map_err(|error| token.hide_in(error))
    }

    async fn read_partition_count(&self) -> Result<usize> {
        let request = NodeRequest::new("READ", Value::Null).with("type", "com.microsoft:eventhub");
        let is_plausible = |count: &usize| (1..=MOST_PARTITIONS).contains(count);
        self.read(request)
            .await?
            .required("partition_ids", |ids| Some(ids.items().len()).filter(is_plausible))
    }

    async fn read_partition(&self, partition: usize) -> Result<PartitionProperties> {
        let request = NodeRequest::new("READ", Value::Null)
            .with("type", "com.microsoft:partition")
            .with("partition", partition.to_string());
        let reply = self.read(request).await?;
        let last = RemoteStamp {
            sequence_number: reply.required("last_enqueued_sequence_number", Encoded::number)?,
            offset: read_offset(reply.get("last_enqueued_offset")),
            enqueued_time: reply.get("last_enqueued_time_utc").time().unwrap_or(UNIX_EPOCH),
        };
        let first = reply.required("begin_sequence_number", Encoded::number)?;
        let is_empty = reply.get("is_partition_empty").is_true();
        Ok(last.as_end_of_partition(if is_empty { None } else { Some(first) }))
    }
}

/// Event Hubs' clients have one kind of error for all that is missing or disabled.
fn as_hub_error(error: Error) -> Error {
    match error.kind() {
        ErrorKind::MessagingEntityNotFound | ErrorKind::MessagingEntityDisabled => {
            Error::new(ErrorKind::ResourceNotFound, error.text())
        }
        _ => error,
    }
}

impl RemoteEntity for AmqpHub {
    fn path(&self) -> &str {
        &self.name
    }

    fn clock(&self) -> &Clock {
        &self.broker.clock
    }
}

impl RemoteHub for AmqpHub {
    fn host(&self) -> &str {
        &self.broker.access.server.host
    }

    fn partition_count(&self) -> Reply<'_, usize> {
        self.reply(self.broker.call(Repeat::Always, || self.read_partition_count()))
    }

    fn partition_properties(&self, partition: usize) -> Reply<'_, PartitionProperties> {
        self.reply(self.broker.call(Repeat::Always, move || self.read_partition(partition)))
    }

    fn open_producer(&self) -> Reply<'_, Arc<dyn RemoteProducer>> {
        self.reply(async { Ok(Arc::new(AmqpProducer::open(self.clone()).await?) as _) })
    }

    fn reader(&self, request: ReaderRequest) -> Arc<dyn RemoteReader> {
        Arc::new(AmqpReader::start(self.clone(), request))
    }
}
