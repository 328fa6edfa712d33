//! What a connected handle asks of a hub in another process. It takes the shell's place.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::model::description::PartitionProperties;
use super::model::event::ReceivedEvent;
use super::model::position::StartPosition;
use super::model::stamp::Stamp;
use crate::call::side::RemoteEntity;
use crate::message::{Message, MessageBatch};
use crate::wait::Reply;

pub(crate) trait RemoteHub: RemoteEntity {
    /// The host that serves it, which stands for its namespace in a checkpoint store.
    fn host(&self) -> &str;

    fn partition_count(&self) -> Reply<'_, usize>;

    fn partition_properties(&self, partition: usize) -> Reply<'_, PartitionProperties>;

    fn open_producer(&self) -> Reply<'_, Arc<dyn RemoteProducer>>;

    /// A reader that has begun to attach.
    fn reader(&self, request: ReaderRequest) -> Arc<dyn RemoteReader>;
}

pub(crate) trait RemoteProducer: Send + Sync {
    fn empty_batch(&self) -> MessageBatch;

    fn send(&self, batch: RemoteBatch) -> Reply<'_, ()>;

    fn reopen_count(&self) -> u64;
}

pub(crate) struct RemoteBatch {
    pub(crate) events: Vec<Message>,
    /// `None` leaves the choice to the hub.
    pub(crate) partition: Option<usize>,
    /// Whether it is sent again if the hub's growth breaks its link.
    pub(crate) retries: bool,
}

#[derive(Clone)]
pub(crate) struct ReaderRequest {
    pub(crate) consumer_group: String,
    pub(crate) partition: usize,
    pub(crate) start: StartPosition,
    pub(crate) owner_level: Option<i64>,
    /// Whether a link that breaks is opened again without an error.
    pub(crate) retries: bool,
    /// Whether a read that has its first event waits a moment for more.
    pub(crate) lingers: bool,
}

pub(crate) trait RemoteReader: RemoteEntity {
    fn partition(&self) -> usize;

    fn reopen_count(&self) -> u64;

    /// Ends once it has a link.
    fn attached(&self) -> Reply<'_, ()>;

    fn read(&self, max: usize, max_wait: Duration) -> Reply<'_, Vec<ReceivedEvent>>;

    /// Reads nothing, and fails once another reader has taken this one's place.
    fn keep_watch(&self) -> Reply<'_, ()>;
}

/// Where a remote hub says that an event is.
#[derive(Clone, Copy)]
pub(crate) struct RemoteStamp {
    pub(crate) sequence_number: i64,
    pub(crate) offset: i64,
    pub(crate) enqueued_time: SystemTime,
}

impl From<RemoteStamp> for Stamp {
    fn from(stamp: RemoteStamp) -> Stamp {
        Stamp {
            sequence: stamp.sequence_number as u64,
            offset: stamp.offset as u64,
            time: stamp.enqueued_time.into(),
        }
    }
}

impl RemoteStamp {
    pub(crate) fn put_on(self, event: Message, partition: usize) -> ReceivedEvent {
        ReceivedEvent {
            message: event,
            stamp: self.into(),
            partition: partition as u32,
            is_last_before_growth: false,
            attempts: 1,
            is_made_up: false,
        }
    }

    /// The properties of a partition whose newest event this is. `first` is the number of the oldest
    /// that can still be read.
    pub(crate) fn as_end_of_partition(self, first: Option<i64>) -> PartitionProperties {
        PartitionProperties {
            first: first.map(|number| Stamp::at(number as u64)),
            last: (self.sequence_number >= 0).then(|| self.into()),
        }
    }
}
