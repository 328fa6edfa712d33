//! Reading one partition directly.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::link::HubLink;
use crate::call::Call;
use crate::error::Result;
use crate::faults::{Injected, Operation};
use crate::hub::model::event::ReceivedEvent;
use crate::hub::model::position::StartPosition;
use crate::hub::shell::consumer_group::ConsumerGroup;
use crate::hub::shell::{Hub, Read};
use crate::name::DEFAULT;

/// Where and as whom a reader reads. A [`StartPosition`] converts to one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ReaderOptions {
    start: StartPosition,
    consumer_group: String,
    owner_level: Option<i64>,
    retries: bool,
    identifier: Option<String>,
    /// One read stops once it has this much.
    max_bytes: usize,
}

impl ReaderOptions {
    /// From that position, in the consumer group `$Default`, with no owner level.
    pub fn new(start: StartPosition) -> ReaderOptions {
        ReaderOptions {
            start,
            consumer_group: DEFAULT.to_owned(),
            owner_level: None,
            retries: true,
            identifier: None,
            max_bytes: usize::MAX,
        }
    }

    /// The consumer group, which must exist.
    pub fn consumer_group(self, name: impl Into<String>) -> ReaderOptions {
        ReaderOptions { consumer_group: name.into(), ..self }
    }

    /// Makes the reader the only one of its partition and group. It disconnects those with no
    /// level, a lower one or an equal one, and while it is open it keeps out those below it.
    pub fn owner_level(self, level: i64) -> ReaderOptions {
        ReaderOptions { owner_level: Some(level), ..self }
    }

    /// The first read after the hub has grown fails with the transient
    /// `ServiceCommunicationProblem` that an SDK would absorb.
    pub fn without_retry(self) -> ReaderOptions {
        ReaderOptions { retries: false, ..self }
    }

    /// For an endpoint's link. A reader that finds no room is told the others' identifiers.
    #[cfg(feature = "amqp")]
    pub(crate) fn for_link(self, identifier: Option<&str>) -> ReaderOptions {
        ReaderOptions {
            identifier: identifier.map(crate::error::excerpt),
            max_bytes: crate::tier::READ_AHEAD_BYTES,
            ..self.without_retry()
        }
    }
}

impl From<StartPosition> for ReaderOptions {
    fn from(start: StartPosition) -> ReaderOptions {
        ReaderOptions::new(start)
    }
}

/// Reads one partition in order. Clones share one position, and dropping the last detaches it.
///
/// Reading removes nothing, and a read that is dropped before it returns has not moved on. Every
/// call fails with `ConsumerDisconnected` once a reader with an owner level has taken its place,
/// and with `ResourceNotFound` if the hub or group is gone.
#[derive(Clone)]
pub struct Reader(Arc<Inner>);

struct Inner {
    link: HubLink,
    group: Arc<ConsumerGroup>,
    partition: usize,
    read: Mutex<Read>,
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.link.hub.detach(self.read.get_mut());
    }
}

impl Reader {
    pub(crate) fn open(hub: Arc<Hub>, partition: usize, options: ReaderOptions) -> Result<Reader> {
        let group = hub.group(&options.consumer_group)?;
        let read =
            hub.attach(&group, partition, options.start, options.owner_level, options.identifier)?;
        let read = Mutex::new(Read { max_bytes: options.max_bytes, ..read });
        Ok(Reader(Arc::new(Inner {
            link: HubLink::open(hub, options.retries),
            group,
            partition,
            read,
        })))
    }

    /// Fails once its hub or group is gone or disabled, or another reader has taken its place.
    #[cfg(feature = "amqp")]
    pub(crate) fn check_link(&self) -> Result<()> {
        let Inner { link: HubLink { hub, .. }, group, partition, read } = &*self.0;
        group.check_exists(&hub.name)?;
        hub.config().check_read()?;
        let seat = read.lock().seat;
        hub.with(*partition, &Call::internal(&hub.services), |partition| {
            seat.map_or(Ok(()), |seat| partition.readers.check(seat))
        })
    }

    /// The partition that it reads.
    pub fn partition(&self) -> usize {
        self.0.partition
    }

    /// How often growth has made it reopen its link.
    pub fn reopen_count(&self) -> u64 {
        self.0.link.reopenings()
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
        let hub = &*self.0.link.hub;
        let injected = hub.enter(Operation::Receive).await?;
        hub.services.store.commit().await?;
        let mut found = self.look(max, injected);
        if found.as_ref().is_ok_and(Vec::is_empty) && !max_wait.is_zero() {
            let look = || self.look(max, injected);
            found = Box::pin(hub.wait_for(
                crate::call::WaitKey::Partition(self.0.partition),
                max_wait,
                look,
            ))
            .await;
        }
        injected.reply(found, &hub.name)
    }

    fn look(&self, max: usize, injected: Injected) -> Result<Vec<ReceivedEvent>> {
        let Inner { link, group, read, .. } = &*self.0;
        let call = Call::new(&link.hub.services, injected);
        link.check()?;
        group.check_exists(&link.hub.name)?;
        link.hub.read(&mut read.lock(), max, &call)
    }

    /// The events as they arrive. The stream reads only while it is polled, and ends after an error
    /// that is not transient.
    #[cfg(feature = "stream")]
    pub fn stream(
        &self,
    ) -> impl futures_core::Stream<Item = Result<ReceivedEvent>> + Send + Unpin + use<> {
        crate::call::stream::repeat(
            self.clone(),
            |own| async move { (own.receive_event().await, own) },
        )
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Reader").field(&self.0.link.hub.name).field(&self.0.partition).finish()
    }
}
