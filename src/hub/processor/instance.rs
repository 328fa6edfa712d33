//! The part of a processor that outlives any one receive: who it is, its store and its checkpoints.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;

use super::options::ProcessorOptions;
use crate::call::side::Side;
use crate::clock::Clock;
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::hub::model::checkpoint::{Checkpoint, CheckpointScope, CheckpointStore};
use crate::hub::model::event::ReceivedEvent;
use crate::hub::shell::Hub;
use crate::hub::shell::consumer_group::ConsumerGroup;
use crate::message::Uuid;
use crate::random::Random;
use crate::shield::{self, report};

/// The sequence number of each partition's checkpoint.
pub(super) type Checkpoints = BTreeMap<usize, i64>;

/// A processor shares this with its checkpointers, and with the cycle that is under way.
pub(super) struct Instance {
    pub(super) site: Side<EmbeddedSite, ConnectedSite>,
    pub(super) options: ProcessorOptions,
    pub(super) store: Arc<dyn CheckpointStore>,
    pub(super) scope: CheckpointScope,
    pub(super) owner_id: String,
    /// The partitions that the processor is reading.
    tracked: Mutex<BTreeMap<usize, TrackedPartition>>,
    tenures_begun: AtomicU64,
    /// The partitions whose marked event could not be checkpointed, and must be delivered again.
    failed_marks: Mutex<BTreeSet<usize>>,
}

pub(super) struct EmbeddedSite {
    pub(super) hub: Arc<Hub>,
    pub(super) group: Arc<ConsumerGroup>,
}

pub(super) struct ConnectedSite {
    clock: Clock,
    /// The receive that must hear when a partition is resumed.
    waiting_receive: Mutex<Option<Waker>>,
}

impl ConnectedSite {
    pub(super) fn new(clock: Clock) -> ConnectedSite {
        ConnectedSite { clock, waiting_receive: Mutex::new(None) }
    }
}

/// One spell of reading a partition. One that is lost and regained has a new tenure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Tenure {
    pub(super) partition: usize,
    serial: u64,
}

struct TrackedPartition {
    tenure: Tenure,
    /// The furthest checkpoint that the processor has known.
    furthest: i64,
    /// It is not read for now, because a handler has yet to finish its events.
    is_paused: bool,
}

impl Instance {
    pub(super) fn new(
        site: Side<EmbeddedSite, ConnectedSite>,
        scope: CheckpointScope,
        options: ProcessorOptions,
        store: Arc<dyn CheckpointStore>,
        random: &mut Random,
    ) -> Instance {
        // An id is drawn even if one is given, so that naming an instance changes no later draw.
        let generated_id = Uuid::from_u128(random.next_u128()).to_string();
        Instance {
            site,
            scope,
            owner_id: options.owner_id.clone().unwrap_or(generated_id),
            options,
            store,
            tracked: Mutex::default(),
            tenures_begun: AtomicU64::new(0),
            failed_marks: Mutex::default(),
        }
    }

    pub(super) fn clock(&self) -> &Clock {
        match &self.site {
            Side::Embedded(site) => &site.hub.services.clock,
            Side::Connected(site) => &site.clock,
        }
    }

    /// Call it before using the store, because the store goes by names, and a later hub or group
    /// may have taken these.
    pub(super) fn check_exists(&self) -> Result<()> {
        let Side::Embedded(EmbeddedSite { hub, group }) = &self.site else { return Ok(()) };
        hub.check_exists()?;
        group.check_exists(&hub.name)
    }

    pub(super) async fn checkpoint(&self, event: &ReceivedEvent) -> Result<()> {
        self.check_exists()?;
        ensure!(
            !event.is_made_up,
            InvalidOperation,
            "the event was made or changed for a test, so no partition holds it; to checkpoint at \
             an event, send it and receive it"
        );
        let partition = event.partition();
        if let Err(error) = self.store.update_checkpoint(&self.scope, event.into()).await {
            if event.is_last_before_growth {
                self.failed_marks.lock().insert(partition);
            }
            return Err(error);
        }
        // The partition may have changed hands since the event was delivered.
        if let Some(TrackedPartition { furthest, .. }) = self.tracked.lock().get_mut(&partition) {
            *furthest = event.sequence_number().max(*furthest);
        }
        if let Side::Embedded(EmbeddedSite { hub, group }) = &self.site
            && (event.is_last_before_growth || hub.grew_just_after(partition, event.stamp.sequence))
        {
            hub.announce_awaited_checkpoint(group);
        }
        Ok(())
    }

    /// With ordered growth, it also restores the checkpoints that a former owner has moved back.
    /// Nobody else would, and the group would wait for them for ever.
    pub(super) async fn list_checkpoints(&self) -> Result<Checkpoints> {
        let mut stored = Checkpoints::new();
        for checkpoint in self.store.list_checkpoints(&self.scope).await? {
            stored.insert(checkpoint.partition(), checkpoint.sequence_number());
        }
        if let Side::Embedded(site) = &self.site
            && self.options.orders_growth
            && site.hub.growth_count() > 0
        {
            for checkpoint in self.reconcile_with(&stored) {
                self.store.update_checkpoint(&self.scope, checkpoint.clone()).await?;
                stored.insert(checkpoint.partition(), checkpoint.sequence_number());
            }
        }
        Ok(stored)
    }

    /// Learns of the stored checkpoints that are further on than it knew. For each that has moved
    /// back, it returns the checkpoint to restore.
    fn reconcile_with(&self, stored: &Checkpoints) -> Vec<Checkpoint> {
        let mut to_restore = Vec::new();
        for (&partition, TrackedPartition { furthest, .. }) in self.tracked.lock().iter_mut() {
            let listed = stored.get(&partition).copied().unwrap_or(Checkpoint::BEFORE_FIRST);
            if listed < *furthest {
                to_restore.push(Checkpoint::new(partition, *furthest));
            } else {
                *furthest = listed;
            }
        }
        to_restore
    }

    /// Follows a partition's checkpoints from this one on, while the processor reads it.
    pub(super) fn start_tracking(&self, partition: usize, checkpoint: Option<i64>) {
        let furthest = checkpoint.unwrap_or(Checkpoint::BEFORE_FIRST);
        let tenure =
            Tenure { partition, serial: self.tenures_begun.fetch_add(1, Ordering::Relaxed) };
        let tracked = TrackedPartition { tenure, furthest, is_paused: false };
        self.tracked.lock().insert(partition, tracked);
    }

    pub(super) fn stop_tracking(&self, partition: usize) {
        self.tracked.lock().remove(&partition);
    }

    pub(super) fn is_tracking(&self, partition: usize) -> bool {
        self.tracked.lock().contains_key(&partition)
    }

    pub(super) fn is_current(&self, tenure: Tenure) -> bool {
        self.tracked.lock().get(&tenure.partition).is_some_and(|tracked| tracked.tenure == tenure)
    }

    pub(super) fn is_paused(&self, partition: usize) -> bool {
        self.tracked.lock().get(&partition).is_some_and(|tracked| tracked.is_paused)
    }

    /// Reads no more of a partition until it is resumed, or lost.
    pub(super) fn pause(&self, partition: usize) -> Tenure {
        let mut partitions = self.tracked.lock();
        let tracked = partitions.get_mut(&partition).expect("the partition has just been read");
        tracked.is_paused = true;
        tracked.tenure
    }

    pub(super) fn resume(&self, tenure: Tenure) {
        if let Some(tracked) = self.tracked.lock().get_mut(&tenure.partition)
            && tracked.tenure == tenure
        {
            tracked.is_paused = false;
        }
        match &self.site {
            Side::Embedded(site) => site.hub.wake_processors(),
            Side::Connected(site) => {
                let waker = site.waiting_receive.lock().take();
                waker.into_iter().for_each(shield::wake);
            }
        }
    }

    /// For a connected processor's receive: is ready once any of these partitions is resumed.
    pub(super) fn poll_resumed(&self, paused: &[usize], context: &Context<'_>) -> Poll<()> {
        if let Side::Connected(site) = &self.site {
            *site.waiting_receive.lock() = Some(context.waker().clone());
        }
        let are_all_paused = paused.iter().all(|partition| self.is_paused(*partition));
        if are_all_paused { Poll::Pending } else { Poll::Ready(()) }
    }

    /// Whether the processor is reading the event's partition, and knows no checkpoint that covers it.
    pub(super) fn lacks_checkpoint(&self, event: &ReceivedEvent) -> bool {
        let furthest = self.tracked.lock().get(&event.partition()).map(|tracked| tracked.furthest);
        furthest.is_some_and(|furthest| furthest < event.sequence_number())
    }

    /// Tells, once, whether a checkpoint at the partition's marked event has failed.
    pub(super) fn take_failed_mark(&self, partition: usize) -> bool {
        self.failed_marks.lock().remove(&partition)
    }
}

/// Absorbs the error by which a reader with a higher owner level keeps a processor from a partition
/// that it owns. The next cycle tries again. Any other error is given back.
pub(super) fn warn_of_higher_owner(error: Error, partition: usize) -> Result<()> {
    if error.kind() != ErrorKind::ConsumerDisconnected {
        return Err(error);
    }
    report!(warn, target: "hearthbus", partition, %error, "a processor cannot read a partition that it owns");
    Ok(())
}
