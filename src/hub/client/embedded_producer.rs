//! A producer's side of a send to a hub of this process.

use std::sync::Arc;

use parking_lot::Mutex;

use super::batch_keys::{check_has_no_key, shared_key};
use super::link::{BUFFERED_REFRESH, HubLink, KnownPartitionCount};
use crate::call::{Call, Manifest, Request};
use crate::error::{Error, Result};
use crate::explain::Forecast;
use crate::faults::Operation;
use crate::hub::model::event::Appended;
use crate::hub::shell::{Destination, EventBatch, Hub};
use crate::message::{BoundFor, Message, MessageBatch};
use crate::routing::{Placement, key_of_event};
use crate::time::Time;

#[derive(Clone)]
pub(super) struct EmbeddedProducer {
    pub(super) link: Arc<HubLink>,
    pub(super) placer: Placer,
}

/// How a producer's batches get their partitions.
#[derive(Clone)]
pub(super) enum Placer {
    /// The hub places them.
    Hub,
    /// They all go to this partition.
    Partition(usize),
    /// The producer places those with a key, by the partition count that it last fetched.
    Buffered(Arc<Mutex<KnownPartitionCount>>),
}

impl EmbeddedProducer {
    pub(super) fn new(hub: Arc<Hub>) -> EmbeddedProducer {
        EmbeddedProducer { link: Arc::new(HubLink::open(hub)), placer: Placer::Hub }
    }

    pub(super) fn hub(&self) -> &Hub {
        &self.link.hub
    }

    /// A producer like this one, but with a link of its own.
    pub(super) fn reopened(&self) -> EmbeddedProducer {
        EmbeddedProducer { link: Arc::new(self.link.open_another()), placer: self.placer.clone() }
    }

    pub(super) fn to_partition(&self, partition: usize) -> Result<EmbeddedProducer> {
        self.hub().check_partition(partition)?;
        Ok(EmbeddedProducer { placer: Placer::Partition(partition), ..self.reopened() })
    }

    pub(super) fn with_buffered_placement(&self) -> EmbeddedProducer {
        let metadata = Arc::new(Mutex::new(KnownPartitionCount::fetch(self.hub())));
        EmbeddedProducer { placer: Placer::Buffered(metadata), ..self.reopened() }
    }

    pub(super) fn without_retry(&self) -> EmbeddedProducer {
        let link = self.link.open_another().with_retries(false);
        EmbeddedProducer { link: Arc::new(link), placer: self.placer.clone() }
    }

    pub(super) fn empty_batch(&self) -> MessageBatch {
        let limits = self.hub().config().limits;
        MessageBatch::new(limits.batch_bytes, limits.batch_events, BoundFor::Hub)
    }

    /// Gives the size of an event that could be sent alone, and refuses any other.
    pub(super) fn check_alone(&self, event: &Message) -> Result<usize> {
        let hub = self.hub();
        let checked = hub.config().check_batch(std::slice::from_ref(event), Message::event_size);
        checked.inspect_err(|error| Manifest::of(hub, Operation::Send, event).explain(error))
    }

    pub(super) fn dry_run(&self, events: &[Message]) -> Result<Vec<Forecast>> {
        let Some(first) = events.first() else { return Ok(Vec::new()) };
        let hub = self.hub();
        let call = Call::internal(&hub.services);
        let name_the_hub = |error: Error| error.on(&hub.name);
        let target = self.target(events, call.now).map_err(name_the_hub)?;
        let partition = hub.forecast(events, target, &call).map_err(name_the_hub)?;
        Ok(vec![Forecast::placed(key_of_event(first), Some(partition)); events.len()])
    }

    pub(super) async fn send(&self, batch: impl EventBatch) -> Result<Appended> {
        let hub = self.hub();
        Request::run_with(hub, Operation::Send, batch, |batch, call| {
            let target = self.target(batch.as_ref(), call.now)?;
            self.link.check()?;
            hub.send(batch, target, call)
        })
        .await
    }

    /// Checks a batch's keys, and decides who chooses its partition.
    pub(super) fn target(&self, events: &[Message], now: Time) -> Result<Destination<'static>> {
        let key = shared_key(events)?;
        match &self.placer {
            Placer::Hub => Ok(Destination::Hub),
            Placer::Partition(index) => {
                check_has_no_key(key)?;
                Ok(Destination::Partition(*index))
            }
            Placer::Buffered(metadata) => {
                let Some(key) = key else { return Ok(Destination::Hub) };
                let mut metadata = metadata.lock();
                metadata.refresh(self.hub(), now, BUFFERED_REFRESH);
                let index = Placement::BufferedProducer.partition(key, metadata.partitions);
                Ok(Destination::Partition(index))
            }
        }
    }
}
