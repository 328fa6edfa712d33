//! Reading a partition of a hub of this process.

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

/// What the clones of a reader share. Dropping it gives the reader's seat back.
pub(super) struct EmbeddedReader {
    pub(super) link: HubLink,
    pub(super) group: Arc<ConsumerGroup>,
    attached: AttachedReader,
    pub(super) read: Mutex<ReadPosition>,
}

impl Drop for EmbeddedReader {
    fn drop(&mut self) {
        self.link.hub.detach(self.read.get_mut());
        self.link.hub.reader_detached(&self.group, self.attached);
    }
}

impl EmbeddedReader {
    pub(super) fn open(
        hub: Arc<Hub>,
        partition: usize,
        options: ReaderOptions,
    ) -> Result<EmbeddedReader> {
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
        Ok(EmbeddedReader { link, group, attached, read: Mutex::new(read) })
    }

    pub(super) fn hub(&self) -> &Hub {
        &self.link.hub
    }

    pub(super) fn partition(&self) -> usize {
        self.attached.partition
    }

    pub(super) async fn receive(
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
        let EmbeddedReader { link, group, read, .. } = self;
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
    reader: &'a EmbeddedReader,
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
