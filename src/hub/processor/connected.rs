//! A processor's reading of a hub in another process. It has a reader for each partition that it owns.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use super::claiming::Holdings;
use super::cycles::{Cycles, OWNER_LEVEL};
use super::instance::{ConnectedSite, Instance, warn_of_higher_owner};
use super::options::ProcessorOptions;
use crate::call::side::{LEAST_REMOTE_WAIT, Side, needs_embedded};
use crate::clock::Sleep;
use crate::error::{ErrorKind, Result, error};
use crate::handling::{First, first_of};
use crate::hub::model::checkpoint::{CheckpointScope, CheckpointStore};
use crate::hub::model::event::{ReceivedEvent, check_asks_for_any};
use crate::hub::remote::{ReaderRequest, RemoteHub, RemoteReader};
use crate::random::{Random, entropy};
use crate::time::Time;
use crate::wait::Reply;

pub(super) struct ConnectedProcessor {
    hub: Arc<dyn RemoteHub>,
    pub(super) instance: Arc<Instance>,
    first_partition_count: usize,
    cycles: Cycles,
    readers: BTreeMap<usize, Arc<dyn RemoteReader>>,
    /// The partition to try first, so that none starves the others.
    turn: usize,
    /// How often the readers that it no longer has were reopened.
    past_reopen_count: u64,
}

/// What one partition's reader has come to.
struct Read {
    partition: usize,
    events: Result<Vec<ReceivedEvent>>,
}

impl ConnectedProcessor {
    pub(super) async fn open(
        hub: Arc<dyn RemoteHub>,
        options: ProcessorOptions,
    ) -> Result<ConnectedProcessor> {
        let store = checked_store(&options).map_err(|error| error.on(hub.path()))?;
        let first_partition_count = hub.partition_count().await?;
        let scope = CheckpointScope::new(hub.host(), hub.path(), &options.consumer_group);
        let site = Side::Connected(ConnectedSite::new(hub.clock().clone()));
        let mut random = Random::new(entropy());
        Ok(ConnectedProcessor {
            hub,
            instance: Arc::new(Instance::new(site, scope, options, store, &mut random)),
            first_partition_count,
            cycles: Cycles::new(random),
            readers: BTreeMap::new(),
            turn: 0,
            past_reopen_count: 0,
        })
    }

    pub(super) fn owned_partitions(&self) -> Vec<usize> {
        self.readers.keys().copied().collect()
    }

    pub(super) fn reopen_count(&self) -> u64 {
        let present: u64 = self.readers.values().map(|reader| reader.reopen_count()).sum();
        self.past_reopen_count + present
    }

    pub(super) fn stop(&mut self) {
        for partition in self.owned_partitions() {
            self.stop_reading(partition);
        }
        self.cycles.cancel();
    }

    /// It is boxed, so that an embedded receive has a small future.
    pub(super) fn receive(
        &mut self,
        max: usize,
        max_wait: Duration,
    ) -> Reply<'_, Vec<ReceivedEvent>> {
        Reply::new(self.receive_in_turn(max, max_wait))
    }

    async fn receive_in_turn(
        &mut self,
        max: usize,
        max_wait: Duration,
    ) -> Result<Vec<ReceivedEvent>> {
        check_asks_for_any(max)?;
        let clock = self.hub.clock().clone();
        let mut deadline = clock.time().plus(max_wait);
        let mut is_first_read = true;
        loop {
            if self.cycles.is_due(clock.time()) {
                self.run_cycle().await.inspect_err(|_| {
                    self.cycles.note_failure(!self.readers.is_empty());
                })?;
            }
            if std::mem::take(&mut is_first_read) {
                deadline = deadline.max(clock.time().plus(LEAST_REMOTE_WAIT));
            }
            match self.read_any(max, deadline.min(self.cycles.next)).await {
                // Another instance has taken the partition.
                Some(Read { partition, events: Err(error) })
                    if error.kind() == ErrorKind::ConsumerDisconnected =>
                {
                    self.stop_reading(partition);
                }
                Some(Read { partition, events }) => {
                    self.turn = partition + 1;
                    return events;
                }
                None if clock.time() >= deadline => return Ok(Vec::new()),
                None => {}
            }
        }
    }

    /// Waits on all of its readers. It gives `None` at the deadline, or once a partition is resumed.
    async fn read_any(&self, max: usize, deadline: Time) -> Option<Read> {
        let mut reads = Vec::new();
        let mut paused = Vec::new();
        let in_turn = self.readers.range(self.turn..).chain(self.readers.range(..self.turn));
        for (&partition, reader) in in_turn {
            if self.instance.is_paused(partition) {
                // Its handler must stop as soon as another instance has taken it.
                let watch = async { reader.keep_watch().await.map(|()| Vec::new()) };
                reads.push((partition, Reply::new(watch)));
                paused.push(partition);
            } else {
                reads.push((partition, reader.read(max, Duration::MAX)));
            }
        }
        let first_read = poll_fn(|context| {
            for (partition, read) in &mut reads {
                if let Poll::Ready(events) = Pin::new(read).poll(context) {
                    return Poll::Ready(Some(Read { partition: *partition, events }));
                }
            }
            self.instance.poll_resumed(&paused, context).map(|()| None)
        });
        match first_of(pin!(first_read), pin!(Sleep::until(self.hub.clock(), deadline))).await {
            First::Left(read) => read,
            First::Right(()) => None,
        }
    }

    async fn run_cycle(&mut self) -> Result<()> {
        if !self.cycles.is_under_way() {
            let hub = self.hub.clone();
            let discovers = self.instance.options.discovers_partitions;
            let first_count = self.first_partition_count;
            let partition_count = async move {
                // It always asks, so that an instance that is cut off says so and renews nothing.
                let count = hub.partition_count().await?;
                Ok(if discovers { count } else { first_count })
            };
            self.cycles.begin(self.instance.clone(), self.hub.clock().time(), partition_count);
        }
        let holdings = self.cycles.finish().await?;
        self.take_up(holdings).await
    }

    /// Stops reading the partitions that it has lost, and starts on those that it has gained. An
    /// error keeps no other partition from being opened, and the first is reported at the end.
    async fn take_up(&mut self, holdings: Holdings) -> Result<()> {
        let change = holdings.change_from(&self.owned_partitions());
        for partition in change.lost {
            self.stop_reading(partition);
        }
        for &partition in &change.gained {
            self.start_reading(partition, holdings.checkpoints.get(&partition).copied());
        }
        let mut result = Ok(());
        for partition in change.gained {
            match self.readers[&partition].attached().await {
                Ok(()) => {}
                // The reader tries again when it is read. The others would take as long to fail.
                Err(error) if error.is_transient() => return result.and(Err(error)),
                Err(error) => {
                    self.stop_reading(partition);
                    result = result.and(warn_of_higher_owner(error, partition));
                }
            }
        }
        result
    }

    fn start_reading(&mut self, partition: usize, checkpoint: Option<i64>) {
        let options = &self.instance.options;
        let reader = self.hub.reader(ReaderRequest {
            consumer_group: options.consumer_group.clone(),
            partition,
            start: options.start_after(checkpoint),
            owner_level: Some(OWNER_LEVEL),
            retries: options.retries,
            lingers: false,
        });
        self.readers.insert(partition, reader);
        self.instance.start_tracking(partition, checkpoint);
    }

    fn stop_reading(&mut self, partition: usize) {
        self.instance.stop_tracking(partition);
        let reader = self.readers.remove(&partition).expect("only an owned partition is stopped");
        self.past_reopen_count += reader.reopen_count();
    }
}

/// Refuses the options that need an embedded namespace.
fn checked_store(options: &ProcessorOptions) -> Result<Arc<dyn CheckpointStore>> {
    options.validate()?;
    if options.orders_growth {
        // Azure does not say where each partition ended when the hub grew.
        return Err(needs_embedded("ordered growth"));
    }
    options.store.clone().ok_or_else(|| {
        error!(
            InvalidOperation,
            "Azure keeps no checkpoints, so a connected processor needs a store of your own; give \
             it one with ProcessorOptions::checkpoint_store"
        )
    })
}
