//! One partition of an event hub, as a pure state machine: an append-only log, its readers and its
//! idempotent producers. It is told the time, and names when it next has memory to free.

mod append;
mod compaction;
mod invariants;
mod loading;
mod log;
mod producers;
mod read;
mod readers;
mod records;
#[cfg(feature = "durable")]
mod restoring;
mod saving;
mod segment;

use std::sync::Arc;

use compaction::Compactions;
pub(crate) use compaction::{Compaction, Urgency};
use log::EventLog;
use producers::Producers;
pub(crate) use producers::{Claim, Epoch, ProducerId, ProducerLink, number_after};
pub(crate) use read::{Allowance, Reading};
use readers::Readers;
pub(crate) use readers::{Applicant, Seat};
#[cfg(feature = "durable")]
pub(crate) use restoring::EventUpgrader;
use saving::PartitionJournal;
pub(crate) use segment::{Answer, SEGMENT_BYTES};

use super::model::config::Config;
use crate::error::{Result, ensure};
use crate::time::Time;

/// The `visible_end` of a partition in memory, where readers see each event at once.
const ALL_VISIBLE: u64 = u64::MAX;

pub(crate) struct Partition {
    index: usize,
    config: Arc<Config>,
    log: EventLog,
    readers: Readers,
    producers: Producers,
    compactions: Compactions,
    /// Where the log ended when it was last cleared.
    cleared_end: u64,
    /// An outage that lasts until a test ends it.
    pub(crate) is_down: bool,
    /// An injected outage, which only the present operation sees.
    seems_down: bool,
    /// The latest time that any operation has brought.
    now: Time,
    /// Readers get no event from this sequence number on, because those are not yet on disk.
    visible_end: u64,
    /// `None` in memory.
    journal: Option<PartitionJournal>,
}

impl Partition {
    pub(crate) fn in_memory(index: usize, config: Arc<Config>) -> Partition {
        Partition {
            index,
            config,
            log: EventLog::default(),
            readers: Readers::default(),
            producers: Producers::default(),
            compactions: Compactions::default(),
            cleared_end: 0,
            is_down: false,
            seems_down: false,
            now: Time(0),
            visible_end: ALL_VISIBLE,
            journal: None,
        }
    }

    /// A partition that keeps track of its changes, so that they can be saved.
    pub(crate) fn durable(index: usize, config: Arc<Config>) -> Partition {
        Partition {
            producers: Producers::tracking_changes(),
            visible_end: 0,
            journal: Some(PartitionJournal::new(&config, index)),
            ..Partition::in_memory(index, config)
        }
    }

    /// Sets the scene for one operation. Events expire here at once, and are freed by `tidy`.
    pub(crate) fn begin(&mut self, now: Time, seems_down: bool) {
        self.now = self.now.max(now);
        self.seems_down = seems_down;
        if let Some(last_expired) = self.now.checked_minus(self.config.lifetime()) {
            self.log.expire_through(last_expired);
        }
    }

    /// Takes new settings. Events that had expired stay so, even under a longer retention.
    pub(crate) fn configure(&mut self, config: Arc<Config>) {
        self.config = config;
        if let Some(journal) = &mut self.journal {
            journal.note_reconfigured();
        }
    }

    pub(crate) fn set_available(&mut self, is_available: bool) {
        self.is_down = !is_available;
    }

    /// Forgets the events, the producers and any outage, and keeps the readers. It returns the
    /// events, for the caller to free outside its lock.
    pub(crate) fn clear(&mut self) -> impl Send + Sync + use<> {
        self.is_down = false;
        self.compactions = Compactions::default();
        self.producers.forget_all();
        self.cleared_end = self.log.end();
        self.log.clear()
    }

    /// Where the log ended when it was last cleared. It is zero if it never was.
    pub(crate) fn cleared_end(&self) -> u64 {
        self.cleared_end
    }

    pub(crate) fn check_available(&self) -> Result<()> {
        ensure!(
            !self.is_down && !self.seems_down,
            ServiceBusy,
            "partition {} is unavailable; try again later. Events without a key go to the others",
            self.index
        );
        Ok(())
    }

    /// Frees a bounded amount of what has expired, and tells whether it freed any.
    pub(crate) fn tidy(&mut self) -> bool {
        self.log.free_expired_segment()
    }

    /// When `tidy` next has something to do.
    pub(crate) fn tidy_due(&self) -> Time {
        match self.log.oldest_segment_time() {
            Some(time) if self.log.has_expired(time) => self.now,
            Some(time) => time.plus(self.config.lifetime()),
            None => Time::NEVER,
        }
    }

    /// What its events are charged, including those that have expired and are not yet freed.
    pub(crate) fn bytes(&self) -> u64 {
        self.log.bytes
    }
}
