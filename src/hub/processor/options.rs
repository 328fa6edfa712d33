//! The settings of a processor.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::error::{Result, ensure};
use crate::hub::model::checkpoint::CheckpointStore;
use crate::hub::model::position::StartPosition;
use crate::name::DEFAULT;

const MAX_OWNER_ID_BYTES: usize = 256;

/// How fast a processor takes its share of the partitions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LoadBalancing {
    /// All of it in one cycle.
    #[default]
    Greedy,
    /// One partition in each cycle.
    Balanced,
}

/// The settings of a processor. The instances of one group should all have the same.
#[derive(Clone)]
#[must_use]
pub struct ProcessorOptions {
    pub(super) consumer_group: String,
    pub(super) owner_id: Option<String>,
    pub(super) strategy: LoadBalancing,
    pub(super) update_interval: Duration,
    pub(super) ownership_expiry: Duration,
    pub(super) start: StartPosition,
    pub(super) discovers_partitions: bool,
    pub(super) orders_growth: bool,
    pub(super) retries: bool,
    pub(super) store: Option<Arc<dyn CheckpointStore>>,
}

impl ProcessorOptions {
    /// The defaults that each method names.
    pub fn new() -> ProcessorOptions {
        ProcessorOptions {
            consumer_group: DEFAULT.to_owned(),
            owner_id: None,
            strategy: LoadBalancing::Greedy,
            update_interval: Duration::from_secs(30),
            ownership_expiry: Duration::from_secs(120),
            start: StartPosition::Earliest,
            discovers_partitions: false,
            orders_growth: false,
            retries: true,
            store: None,
        }
    }

    /// The consumer group, which must exist: `$Default` by default.
    pub fn consumer_group(self, name: impl Into<String>) -> ProcessorOptions {
        ProcessorOptions { consumer_group: name.into(), ..self }
    }

    /// This instance's name in ownership records, of 1 to 256 bytes: a new one by default. An
    /// instance that restarts under its old name gets its partitions back at once.
    pub fn owner_id(self, id: impl Into<String>) -> ProcessorOptions {
        ProcessorOptions { owner_id: Some(id.into()), ..self }
    }

    /// How fast it takes its share: greedily by default.
    pub fn load_balancing(self, strategy: LoadBalancing) -> ProcessorOptions {
        ProcessorOptions { strategy, ..self }
    }

    /// The time between cycles of renewing and claiming: 30 seconds by default.
    pub fn update_interval(self, update_interval: Duration) -> ProcessorOptions {
        ProcessorOptions { update_interval, ..self }
    }

    /// The age at which an ownership is void: 2 minutes by default. It must exceed the interval.
    pub fn ownership_expiry(self, ownership_expiry: Duration) -> ProcessorOptions {
        ProcessorOptions { ownership_expiry, ..self }
    }

    /// Where to start in a partition that has no checkpoint: at the earliest event by default.
    /// `Latest` skips whatever reached a partition before it was claimed.
    pub fn start_position(self, start: StartPosition) -> ProcessorOptions {
        ProcessorOptions { start, ..self }
    }

    /// Lists the hub's partitions in every cycle, as the .NET and JavaScript SDKs do. By default
    /// it lists them once, as Event Processor Host and the Rust and Python SDKs do, and so misses
    /// those that are added until it is restarted.
    pub fn discover_partitions(self) -> ProcessorOptions {
        ProcessorOptions { discovers_partitions: true, ..self }
    }

    /// Holds back the events sent after a growth until the group has checkpointed all from before
    /// it, so that each key that the hub places keeps its order. Azure has no such setting.
    ///
    /// Checkpoint every event that [`is_last_before_growth`](crate::ReceivedEvent::is_last_before_growth),
    /// or the group waits for ever. If that event had been delivered before the growth and has no
    /// checkpoint, it is delivered once more with the mark. This also turns on
    /// [`discover_partitions`](ProcessorOptions::discover_partitions).
    pub fn ordered_growth(self) -> ProcessorOptions {
        ProcessorOptions { orders_growth: true, ..self.discover_partitions() }
    }

    /// The first receive after the hub has grown fails with the transient
    /// `ServiceCommunicationProblem` that an SDK would absorb.
    pub fn without_retry(self) -> ProcessorOptions {
        ProcessorOptions { retries: false, ..self }
    }

    /// Where ownerships and checkpoints are kept: in
    /// [`Namespace::checkpoint_store`](crate::Namespace::checkpoint_store) by default. A connected
    /// processor has no default.
    pub fn checkpoint_store(self, store: Arc<dyn CheckpointStore>) -> ProcessorOptions {
        ProcessorOptions { store: Some(store), ..self }
    }

    /// Where to start in a partition that has this checkpoint, or none.
    pub(super) fn start_after(&self, checkpoint: Option<i64>) -> StartPosition {
        checkpoint.map_or(self.start, StartPosition::AfterSequenceNumber)
    }

    pub(super) fn validate(&self) -> Result<()> {
        let ProcessorOptions { update_interval, ownership_expiry, .. } = *self;
        ensure!(
            !update_interval.is_zero() && ownership_expiry > update_interval,
            Argument,
            "the update interval ({update_interval:?}) must be above zero and below the ownership \
             expiry ({ownership_expiry:?})"
        );
        ensure!(
            self.owner_id.as_ref().is_none_or(|id| (1..=MAX_OWNER_ID_BYTES).contains(&id.len())),
            Argument,
            "an owner id must have 1 to {MAX_OWNER_ID_BYTES} bytes"
        );
        ensure!(
            matches!(
                self.start,
                StartPosition::Earliest
                    | StartPosition::Latest
                    | StartPosition::AtTime(_)
                    | StartPosition::AfterTime(_)
            ),
            Argument,
            "a processor starts at Earliest, Latest or a time, since numbers and offsets belong to \
             one partition; write a checkpoint to start at one"
        );
        Ok(())
    }
}

impl Default for ProcessorOptions {
    fn default() -> ProcessorOptions {
        ProcessorOptions::new()
    }
}

impl fmt::Debug for ProcessorOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProcessorOptions")
            .field("consumer_group", &self.consumer_group)
            .field("strategy", &self.strategy)
            .field("start", &self.start)
            .finish_non_exhaustive()
    }
}
