//! Reading one partition directly.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::link::HubLink;
use super::reader_options::ReaderOptions;
use crate::call::{Call, Look, Place, Request, Watch, wait_for};
use crate::error::Result;
use crate::faults::Operation;
use crate::hub::model::event::ReceivedEvent;
use crate::hub::partition::Applicant;
use crate::hub::shell::attached::AttachedReader;
use crate::hub::shell::consumer_group::ConsumerGroup;
use crate::hub::shell::{Hub, ReadPosition, ReadSoFar};
use crate::time::Time;
use crate::wait_key::WaitKey;

/// Reads one partition in order. Clones share one position, and dropping the last detaches it.
///
/// Reading removes nothing, and a read that is dropped before it returns has not moved on. Every
/// call fails with `ConsumerDisconnected` once a reader with an owner level has taken its place,
/// and with `ResourceNotFound` if the hub or group is gone. An event that is damaged on disk fails
/// one receive with `Storage`, and the next goes on after it.
#[derive(Clone)]
pub struct Reader {
    pub(super) attachment: Arc<ReaderAttachment>,
}

/// What the clones of a reader share. Dropping it gives the reader's seat back.
pub(super) struct ReaderAttachment {
    link: HubLink,
    pub(super) group: Arc<ConsumerGroup>,
    attached: AttachedReader,
    pub(super) read: Mutex<ReadPosition>,
}

impl Drop for ReaderAttachment {
    fn drop(&mut self) {
        self.link.hub.detach(self.read.get_mut());
        self.link.hub.reader_detached(&self.group, self.attached);
    }
}

impl Reader {
    pub(crate) fn open(hub: Arc<Hub>, partition: usize, options: ReaderOptions) -> Result<Reader> {
        let group = hub.group(&options.consumer_group)?;
        let applicant =
            Applicant { owner_level: options.owner_level, identifier: options.identifier };
        let mut read = hub.attach(&group, partition, options.start, applicant)?;
        read.max_bytes = options.max_bytes;
        read.reports_damage = options.reports_damage;
        let attached = AttachedReader {
            partition,
            has_owner_level: options.owner_level.is_some(),
            discovery_time: options.discovery_time,
        };
        hub.reader_attached(&group, attached);
        let link = HubLink::open(hub).with_retries(options.retries);
        let attachment = ReaderAttachment { link, group, attached, read: Mutex::new(read) };
        Ok(Reader { attachment: Arc::new(attachment) })
    }

    pub(super) fn hub(&self) -> &Hub {
        &self.attachment.link.hub
    }

    /// The partition that it reads.
    pub fn partition(&self) -> usize {
        self.attachment.attached.partition
    }

    /// How often growth has made it reopen its link.
    pub fn reopen_count(&self) -> u64 {
        self.attachment.link.reopen_count()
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
        let hub = self.hub();
        let request = Request::begin(hub, Operation::Receive).await?;
        let mut watch = PartitionWatch { reader: self, request: &request, max, max_wait };
        let found = wait_for(&mut watch, &hub.services.clock).await;
        // A read stores nothing and sees only what is on disk, so its reply waits for no commit.
        request.reply(found.map(Option::unwrap_or_default))
    }

    async fn read(&self, max: usize, call: &Call<'_>) -> Result<Vec<ReceivedEvent>> {
        let ReaderAttachment { link, group, read, .. } = &*self.attachment;
        link.check()?;
        group.check_exists(&link.hub.name)?;
        let mut so_far = ReadSoFar::default();
        link.hub
            .until_answered(|| link.hub.try_read(&mut read.lock(), max, &mut so_far, call))
            .await
    }
}

/// One receive's wait for the next events of the reader's partition.
struct PartitionWatch<'a> {
    reader: &'a Reader,
    request: &'a Request<'a, Hub>,
    max: usize,
    max_wait: Duration,
}

impl<'a> Watch<'a> for PartitionWatch<'a> {
    type Found = Vec<ReceivedEvent>;

    async fn look(&mut self) -> Result<Look<Vec<ReceivedEvent>>> {
        let hub = self.reader.hub();
        // Readers see only what is on disk, so they wait for the disk before they look.
        hub.services.store.commit().await?;
        let call = self.request.call();
        let events = self.reader.read(self.max, &call).await?;
        if events.is_empty() {
            return Ok(Look::Nothing { retry_at: hub.retry_at(call.now) });
        }
        Ok(Look::Found(events))
    }

    fn deadline(&self) -> Time {
        self.reader.hub().services.clock.time().plus(self.max_wait)
    }

    fn join(&mut self) -> Result<Vec<Place<'a>>> {
        let key = WaitKey::Partition(self.reader.partition());
        Ok(vec![self.reader.hub().waiters.join(key)])
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Reader").field(&self.hub().name).field(&self.partition()).finish()
    }
}
