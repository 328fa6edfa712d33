//! A producer's side of a send to a hub in another process.

use std::sync::Arc;

use parking_lot::Mutex;

use super::batch_keys::{check_has_no_key, shared_key};
use super::link::BUFFERED_REFRESH;
use crate::error::Result;
use crate::hub::model::event::EventReceipt;
use crate::hub::remote::{RemoteBatch, RemoteHub, RemoteProducer};
use crate::message::Message;
use crate::routing::Placement;
use crate::time::Time;

#[derive(Clone)]
pub(super) struct ConnectedProducer {
    pub(super) hub: Arc<dyn RemoteHub>,
    pub(super) remote: Arc<dyn RemoteProducer>,
    placer: ConnectedPlacer,
    retries: bool,
}

#[derive(Clone)]
enum ConnectedPlacer {
    Hub,
    Partition(usize),
    Buffered(Arc<Mutex<FetchedCount>>),
}

#[derive(Clone, Copy, Default)]
struct FetchedCount {
    partitions: usize,
    stale_at: Time,
}

impl ConnectedProducer {
    pub(super) async fn open(hub: Arc<dyn RemoteHub>) -> Result<ConnectedProducer> {
        let remote = hub.open_producer().await?;
        Ok(ConnectedProducer { hub, remote, placer: ConnectedPlacer::Hub, retries: true })
    }

    /// Only the hub knows whether it has that partition, so the first send finds out.
    pub(super) fn to_partition(&self, partition: usize) -> ConnectedProducer {
        ConnectedProducer { placer: ConnectedPlacer::Partition(partition), ..self.clone() }
    }

    pub(super) fn with_buffered_placement(&self) -> ConnectedProducer {
        ConnectedProducer { placer: ConnectedPlacer::Buffered(Arc::default()), ..self.clone() }
    }

    pub(super) fn without_retry(&self) -> ConnectedProducer {
        ConnectedProducer { retries: false, ..self.clone() }
    }

    /// Gives the receipt that each of the events gets.
    pub(super) async fn send(&self, events: Vec<Message>) -> Result<EventReceipt> {
        let placed = self.place(&events).await;
        let partition = placed.map_err(|error| error.on(self.hub.path()))?;
        self.remote.send(RemoteBatch { events, partition, retries: self.retries }).await?;
        Ok(EventReceipt::unknown(partition))
    }

    /// Checks a batch's keys, and gives its partition unless the hub is to choose.
    async fn place(&self, events: &[Message]) -> Result<Option<usize>> {
        let key = shared_key(events)?;
        match &self.placer {
            ConnectedPlacer::Hub => Ok(None),
            ConnectedPlacer::Partition(index) => {
                check_has_no_key(key)?;
                Ok(Some(*index))
            }
            ConnectedPlacer::Buffered(fetched) => {
                let Some(key) = key else { return Ok(None) };
                let partitions = self.recent_partition_count(fetched).await?;
                Ok(Some(Placement::BufferedProducer.partition(key, partitions)))
            }
        }
    }

    async fn recent_partition_count(&self, fetched: &Mutex<FetchedCount>) -> Result<usize> {
        let now = self.hub.clock().time();
        let known = *fetched.lock();
        if now < known.stale_at {
            return Ok(known.partitions);
        }
        let partitions = self.hub.partition_count().await?;
        *fetched.lock() = FetchedCount { partitions, stale_at: now.plus(BUFFERED_REFRESH) };
        Ok(partitions)
    }
}
