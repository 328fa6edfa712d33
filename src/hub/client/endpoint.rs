//! All that the AMQP endpoint may use of hubs beyond what is public.

use std::time::Duration;

use super::batch_keys::share_a_key;
use super::embedded_producer::{EmbeddedProducer, Placer};
use super::idempotent::IdempotentProducer;
use super::producer::Producer;
use super::reader::Reader;
use super::reader_options::ReaderOptions;
use crate::call::Request;
use crate::error::{Result, excerpt};
use crate::faults::Operation;
use crate::hub::model::description::PartitionProperties;
pub(crate) use crate::hub::model::setting_table::{
    CLEANUP_POLICIES, HUB_SETTINGS, HubSetting, HubValue, policy_name, timestamp_type_name,
};
use crate::hub::shell::Destination;
use crate::message::{Message, check_id_length};
use crate::tier::READ_AHEAD_BYTES;

const SERVED: &str = "serving an endpoint";

impl Producer {
    /// Sends a batch whose envelope may have a key. Buffered producers hash keys themselves and mix
    /// them in a batch. So the link's partition decides where the batch goes, or else the
    /// envelope's key, and each event keeps the key that it has.
    pub(crate) async fn send_in_envelope(
        &self,
        mut events: Vec<Message>,
        key: Option<&str>,
    ) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        let producer = self.embedded(SERVED)?;
        let target = if let Placer::Partition(index) = producer.placer {
            Destination::Partition(index)
        } else if let Some(key) = key.filter(|key| !key.is_empty()) {
            check_id_length("PartitionKey", key)?;
            for event in &mut events {
                if event.event_key().is_none() {
                    event.set_partition_key(Some(key));
                }
            }
            Destination::Envelope(Some(key.as_bytes()))
        } else if share_a_key(&events) {
            Destination::Hub
        } else {
            Destination::Envelope(None)
        };
        producer.send_to(target, events).await
    }

    /// Fails once the hub is gone, or takes no sends.
    pub(crate) fn check_link(&self) -> Result<()> {
        self.embedded(SERVED)?.check_link()
    }
}

impl EmbeddedProducer {
    /// Sends to `target`, without the checks of keys that go with choosing one.
    async fn send_to(&self, target: Destination<'_>, events: Vec<Message>) -> Result<()> {
        let hub = self.hub();
        Request::run_with(hub, Operation::Send, events, |events, call| {
            self.link.check()?;
            hub.send(events, target, call)?;
            Ok(())
        })
        .await
    }

    fn check_link(&self) -> Result<()> {
        self.hub().check_exists()?;
        self.hub().config().check_send()
    }
}

impl IdempotentProducer {
    /// Sends for a client that numbers its events itself, and knows which it has yet to hear of.
    pub(crate) async fn send_numbered(&self, first: u32, events: Vec<Message>) -> Result<()> {
        self.producer.send_to(self.target(first), events).await
    }

    /// Fails once the hub is gone, or takes no sends.
    pub(crate) fn check_link(&self) -> Result<()> {
        self.producer.check_link()
    }
}

impl ReaderOptions {
    /// The options of a link's reader, which reads ahead only so far and leaves retries to its
    /// client. A reader that finds no room is told the others' identifiers.
    pub(crate) fn for_link(
        self,
        identifier: Option<&str>,
        discovery_time: Duration,
    ) -> ReaderOptions {
        ReaderOptions {
            identifier: identifier.map(excerpt),
            discovery_time: Some(discovery_time),
            max_bytes: READ_AHEAD_BYTES,
            reports_damage: false,
            ..self.without_retry()
        }
    }
}

impl Reader {
    /// Fails once the hub or group is gone or disabled, or another reader has taken over.
    pub(crate) fn check_link(&self) -> Result<()> {
        let reader = self.side.embedded(SERVED)?;
        let hub = reader.hub();
        reader.group.check_exists(&hub.name)?;
        hub.config().check_read()?;
        let read = *reader.read.lock();
        hub.check_attached(&read)
    }

    /// Tells its group where it has got to.
    pub(crate) fn note_position(&self) {
        if let Ok(reader) = self.side.embedded(SERVED) {
            let read = *reader.read.lock();
            reader.group.link_cursors.lock().insert(read.partition, read.cursor);
        }
    }

    /// The partition's properties, of which only those about its end hold. It never needs the disk.
    pub(crate) fn partition_end(&self) -> Result<PartitionProperties> {
        let hub = self.side.embedded(SERVED)?.hub();
        Ok(PartitionProperties { first: None, last: hub.last_event(self.partition())? })
    }
}
