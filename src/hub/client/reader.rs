//! Reading one partition directly.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::embedded_reader::EmbeddedReader;
use super::reader_options::ReaderOptions;
use crate::call::side::Side;
use crate::error::Result;
use crate::hub::model::event::ReceivedEvent;
use crate::hub::remote::{ReaderRequest, RemoteHub, RemoteReader};
use crate::hub::shell::Hub;

/// Reads one partition in order. Clones share one position, and dropping the last detaches it.
///
/// Reading removes nothing, and a read that is dropped before it returns has not moved on. Every
/// call fails with `ConsumerDisconnected` once a reader with an owner level has taken its place,
/// and with `ResourceNotFound` if the hub or group is gone. An event that is damaged on disk fails
/// one receive with `Storage`, and the next goes on after it.
#[derive(Clone)]
pub struct Reader {
    pub(super) side: Side<Arc<EmbeddedReader>, Arc<dyn RemoteReader>>,
}

impl Reader {
    pub(crate) fn open(hub: Arc<Hub>, partition: usize, options: ReaderOptions) -> Result<Reader> {
        let reader = EmbeddedReader::open(hub, partition, options)?;
        Ok(Reader { side: Side::Embedded(Arc::new(reader)) })
    }

    pub(crate) async fn connect(
        hub: &dyn RemoteHub,
        partition: usize,
        options: ReaderOptions,
    ) -> Result<Reader> {
        let reader = hub.reader(ReaderRequest {
            consumer_group: options.consumer_group,
            partition,
            start: options.start,
            owner_level: options.owner_level,
            retries: options.retries,
            lingers: true,
        });
        reader.attached().await?;
        Ok(Reader { side: Side::Connected(reader) })
    }

    /// The partition that it reads.
    pub fn partition(&self) -> usize {
        match &self.side {
            Side::Embedded(reader) => reader.partition(),
            Side::Connected(reader) => reader.partition(),
        }
    }

    /// How often growth has made it reopen its link. A connected reader counts every cause.
    pub fn reopen_count(&self) -> u64 {
        match &self.side {
            Side::Embedded(reader) => reader.link.reopen_count(),
            Side::Connected(reader) => reader.reopen_count(),
        }
    }

    /// Waits for an event, however long it takes.
    pub async fn receive_event(&self) -> Result<ReceivedEvent> {
        loop {
            if let Some(event) = self.receive_events(1).await?.pop() {
                return Ok(event);
            }
        }
    }

    /// The next event, if there is one now.
    pub async fn try_receive_event(&self) -> Result<Option<ReceivedEvent>> {
        Ok(self.try_receive_events(1).await?.pop())
    }

    /// Waits for an event, and returns it with those that are there by then, up to `max`.
    pub async fn receive_events(&self, max: usize) -> Result<Vec<ReceivedEvent>> {
        self.receive_events_with_max_wait_time(max, Duration::MAX).await
    }

    /// Up to `max` of the events that are there now.
    pub async fn try_receive_events(&self, max: usize) -> Result<Vec<ReceivedEvent>> {
        self.receive_events_with_max_wait_time(max, Duration::ZERO).await
    }

    /// Like [`receive_events`](Reader::receive_events), but empty after `max_wait` of the
    /// namespace's clock. A manual clock ends the wait only when it is advanced.
    pub async fn receive_events_with_max_wait_time(
        &self,
        max: usize,
        max_wait: Duration,
    ) -> Result<Vec<ReceivedEvent>> {
        match &self.side {
            Side::Embedded(reader) => reader.receive(max, max_wait).await,
            Side::Connected(reader) => reader.read(max, max_wait).await,
        }
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hub: &str = match &self.side {
            Side::Embedded(reader) => &reader.hub().name,
            Side::Connected(reader) => reader.path(),
        };
        f.debug_tuple("Reader").field(&hub).field(&self.partition()).finish()
    }
}
