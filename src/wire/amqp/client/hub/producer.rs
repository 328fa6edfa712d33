//! Sending to a remote hub, or to its partitions.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;

use super::AmqpHub;
use crate::error::{Error, Reason, Result};
use crate::hub::remote::{RemoteBatch, RemoteProducer};
use crate::message::{Message, MessageBatch};
use crate::wait::Reply;
use crate::wire::amqp::client::broker::{Link, RemoteBroker, Repeat, is_break};
use crate::wire::amqp::client::slot::Slot;
use crate::wire::amqp::client::{attaches, batches};
use crate::wire::amqp::message::sending::{Parcel, pack};

pub(super) struct AmqpProducer {
    links: Links,
    empty_batch: MessageBatch,
    reopen_count: AtomicU64,
}

struct Links {
    /// By partition. The hub's own link has none.
    slots: Mutex<BTreeMap<Option<usize>, Arc<Slot<ProducerLink>>>>,
    hub: AmqpHub,
}

struct ProducerLink {
    link: Link,
    /// The hub's count from just before the link was attached.
    partition_count: usize,
    is_known_broken_by_growth: AtomicBool,
}

impl Links {
    async fn link_to(&self, partition: Option<usize>) -> Result<Arc<ProducerLink>> {
        let new_slot = || Arc::new(Slot::new(|opened: &ProducerLink| opened.link.is_alive()));
        let slot = self.slots.lock().entry(partition).or_insert_with(new_slot).clone();
        let open = |broker: Arc<RemoteBroker>| {
            let hub = self.hub.clone();
            async move {
                let partition_count = hub.read_partition_count().await?;
                let address = match partition {
                    Some(partition) => format!("{}/Partitions/{partition}", hub.name),
                    None => hub.name.to_string(),
                };
                let link = broker
                    .open_link(vec![hub.claim_on(&address)], attaches::for_sender(&address))
                    .await?;
                Ok(ProducerLink {
                    link,
                    partition_count,
                    is_known_broken_by_growth: AtomicBool::new(false),
                })
            }
        };
        self.hub.broker.reopen(&slot, open).result().await
    }
}

impl AmqpProducer {
    pub(super) async fn open(hub: AmqpHub) -> Result<AmqpProducer> {
        let links = Links { slots: Mutex::default(), hub };
        let opened = links.hub.broker.call(Repeat::Always, || links.link_to(None)).await?;
        let empty_batch = opened.link.look(|state| batches::for_events(state.terms()));
        Ok(AmqpProducer { links, empty_batch, reopen_count: AtomicU64::new(0) })
    }

    async fn send_once(
        &self,
        parcel: Parcel,
        partition: Option<usize>,
        retries: bool,
    ) -> Result<()> {
        let opened = self.links.link_to(partition).await?;
        let Err(error) = opened.link.send(parcel, None).await else { return Ok(()) };
        let is_by_growth = is_break(&error) && self.is_broken_by_growth(&opened).await;
        // A send that growth has refused is not stored. One that the break left unanswered may be.
        if !is_by_growth || error.reason() != Some(Reason::AnsweredByBreak) {
            return Err(error);
        }
        let unsent = Error::new(error.kind(), "the link was closed because partitions were added");
        Err(if retries { unsent } else { error })
    }

    /// The broker's error does not say, so the hub's count is compared.
    async fn is_broken_by_growth(&self, opened: &ProducerLink) -> bool {
        if !opened.link.has_live_connection() {
            return false;
        }
        let count = self.links.hub.read_partition_count().await;
        let has_grown = count.is_ok_and(|count| count > opened.partition_count);
        if has_grown && !opened.is_known_broken_by_growth.swap(true, Ordering::Relaxed) {
            self.reopen_count.fetch_add(1, Ordering::Relaxed);
        }
        has_grown
    }
}

impl RemoteProducer for AmqpProducer {
    fn empty_batch(&self) -> MessageBatch {
        self.empty_batch.clone()
    }

    fn send(&self, RemoteBatch { events, partition, retries }: RemoteBatch) -> Reply<'_, ()> {
        let hub = &self.links.hub;
        hub.reply(async move {
            events.iter().try_for_each(Message::validate_event)?;
            let parcel = pack(&events);
            hub.broker
                .call(Repeat::IfUnsent, || self.send_once(parcel.clone(), partition, retries))
                .await
        })
    }

    fn reopen_count(&self) -> u64 {
        self.reopen_count.load(Ordering::Relaxed)
    }
}
