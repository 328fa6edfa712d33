//! The shell of an event hub: it locks its partitions, times them and wakes their readers.
//!
//! Locks are taken in this order: the layout, one partition, then anything else.

mod admin;
pub(crate) mod consumer_group;
pub(crate) mod coordinator;
mod read;
pub(crate) mod registry;
mod send;
mod stored;
pub(crate) mod throttle;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use consumer_group::ConsumerGroup;
use parking_lot::{Mutex, RwLock};
pub(crate) use read::Read;
pub(crate) use send::Target;
use throttle::Meter;

use super::model::config::Config;
use super::partition::{Cold, Partition};
use crate::call::Waiters;
use crate::call::services::Services;
use crate::call::{Addressee, Call};
use crate::clock::Alarm;
use crate::error::{Error, Reason, Result, ensure};
use crate::faults::{Injected, Operation};
use crate::name::{DEFAULT, fold};
use crate::time::{Dates, Time};

/// The ingress and egress that all the hubs of a throttled namespace share.
pub(crate) type Meters = [Mutex<Meter>; 2];

pub(crate) struct Hub {
    pub(crate) services: Arc<Services>,
    pub(crate) name: Arc<str>,
    /// No other hub of the namespace ever has the same.
    pub(crate) identity: u64,
    meters: Option<Arc<Meters>>,
    /// Every call holds it for reading, so that growth falls between calls and never inside one.
    layout: RwLock<Layout>,
    /// The number of growths, readable without that lock.
    version: AtomicUsize,
    /// The turn of the next keyless send.
    rotation: AtomicUsize,
    /// Their topics are partitions.
    pub(crate) waiters: Waiters,
    alarm: Alarm,
}

struct Layout {
    config: Arc<Config>,
    cells: Vec<Cell>,
    growths: Vec<Growth>,
    /// By folded name.
    groups: BTreeMap<String, Arc<ConsumerGroup>>,
    /// The answer to every call once the hub is deleted or the namespace closed.
    end: Option<Error>,
}

/// Aligned, so that threads on different partitions share no cache line.
#[repr(align(64))]
struct Cell(Mutex<Partition>);

/// One addition of partitions.
#[derive(Clone, Debug)]
pub(crate) struct Growth {
    pub(crate) time: Time,
    /// For each partition that there was, the number of its first event after the growth.
    pub(crate) ends: Arc<[u64]>,
}

impl Hub {
    pub(crate) fn new(
        services: Arc<Services>,
        meters: Option<Arc<Meters>>,
        config: Config,
    ) -> Arc<Hub> {
        let identity = services.draw();
        let dates =
            if config.key.is_some() { config.dates } else { Dates::new(services.clock.time()) };
        let config = Arc::new(Config { key: config.key.or(Some(identity)), dates, ..config });
        let default = Arc::new(ConsumerGroup::new(DEFAULT, services.draw()));
        let layout = Layout {
            cells: (0..config.options.partitions)
                .map(|index| Cell::new(index, &config, &services))
                .collect(),
            config: config.clone(),
            growths: Vec::new(),
            groups: [(fold(DEFAULT).into_owned(), default)].into(),
            end: None,
        };
        Arc::new_cyclic(|me: &Weak<Hub>| Hub {
            identity,
            services,
            name: config.name.clone(),
            meters,
            layout: RwLock::new(layout),
            version: AtomicUsize::new(0),
            rotation: AtomicUsize::new(0),
            waiters: Waiters::default(),
            alarm: Alarm::new(me.clone(), Hub::free_expired),
        })
    }

    pub(crate) async fn enter(&self, operation: Operation) -> Result<Injected> {
        self.services.enter(operation, || [&*self.name]).await
    }

    pub(crate) fn config(&self) -> Arc<Config> {
        self.layout.read().config.clone()
    }

    pub(crate) fn version(&self) -> usize {
        self.version.load(Ordering::SeqCst)
    }

    pub(crate) fn check_exists(&self) -> Result<()> {
        self.layout.read().check_exists()
    }

    pub(crate) fn partition_count(&self) -> usize {
        self.layout.read().config.options.partitions
    }

    /// What a client that asked at that instant was told.
    pub(crate) fn partition_count_at(&self, time: Time) -> usize {
        let layout = self.layout.read();
        let later = layout.growths.iter().find(|growth| growth.time >= time);
        later.map_or(layout.config.options.partitions, |growth| growth.ends.len())
    }

    pub(crate) fn growth(&self, index: usize) -> Option<Growth> {
        self.layout.read().growths.get(index).cloned()
    }

    /// Runs one operation on one partition.
    pub(crate) fn with<T>(
        &self,
        index: usize,
        call: &Call<'_>,
        operation: impl FnOnce(&mut Partition) -> Result<T>,
    ) -> Result<T> {
        self.layout.read().with(index, call, operation).map_err(|error| error.on(&self.name))
    }

    /// Asks one partition about its events, loading from disk those that the answer needs.
    pub(crate) fn ask<T>(
        &self,
        index: usize,
        call: &Call<'_>,
        mut question: impl FnMut(&mut Partition) -> Result<T, Cold>,
    ) -> Result<T> {
        self.layout
            .read()
            .ask(index, call, |own| Ok(question(own)))
            .map_err(|error| error.on(&self.name))
    }

    pub(crate) fn check_partition(&self, index: usize) -> Result<()> {
        self.with(index, &Call::internal(&self.services), |_| Ok(()))
    }

    /// Timers only free memory: what has expired is invisible whether or not they ring.
    fn free_expired(&self) {
        let call = Call::internal(&self.services);
        self.alarm.stop(&self.services.clock);
        for index in 0..self.partition_count() {
            while matches!(self.with(index, &call, |own| Ok(own.tidy())), Ok(true)) {}
            let due = self.with(index, &call, |own| Ok(own.due()));
            self.alarm.expect(due.unwrap_or(Time::NEVER), &self.services.clock);
        }
    }
}

impl Addressee for Hub {
    fn services(&self) -> &Services {
        &self.services
    }

    fn path(&self) -> &str {
        &self.name
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        // The clock may outlive the namespace, and should not keep its timers.
        self.alarm.stop(&self.services.clock);
    }
}

impl Cell {
    fn new(index: usize, config: &Arc<Config>, services: &Services) -> Cell {
        Cell(Mutex::new(Partition::new(index, config.clone(), services.store.is_durable())))
    }
}

impl Layout {
    fn check_exists(&self) -> Result<()> {
        self.end.clone().map_or(Ok(()), Err)
    }

    fn with<T>(
        &self,
        index: usize,
        call: &Call<'_>,
        operation: impl FnOnce(&mut Partition) -> Result<T>,
    ) -> Result<T> {
        self.check_exists()?;
        ensure!(
            index < self.cells.len(),
            Argument / UnknownTopicOrPartition,
            reason = Reason::NoSuchPartition,
            "The specified partition is invalid for an EventHub partition sender or receiver. It \
             should be between 0 and {}, not {index}",
            self.cells.len() - 1
        );
        let mut partition = self.cells[index].0.lock();
        partition.begin(call.now, call.injected.is_down(index));
        let store = &call.services.store;
        if let Some(progress) = store.progress() {
            partition.reveal(progress.visible);
            let result = operation(&mut partition);
            partition.save(false, |changes| store.write(|batch| batch.extend(changes)));
            partition.cool(progress.committed);
            return result;
        }
        operation(&mut partition)
    }

    fn ask<T>(
        &self,
        index: usize,
        call: &Call<'_>,
        mut question: impl FnMut(&mut Partition) -> Result<Result<T, Cold>>,
    ) -> Result<T> {
        match self.with(index, call, &mut question)? {
            Ok(answer) => Ok(answer),
            Err(cold) => self.ask_with_disk(&call.services.store, index, cold, call, question),
        }
    }
}
