//! One partition of an event hub, as a pure state machine: an append-only log, its readers and its
//! idempotent producers. It is told the time, and names when it next has memory to free.

mod compaction;
mod log;
mod producers;
mod readers;

use std::sync::Arc;

pub(crate) use compaction::Compaction;
use log::Log;
pub(crate) use log::Stamp;
use producers::Producers;
pub(crate) use producers::{Claim, Epoch, ProducerId, number_after};
use readers::Readers;
pub(crate) use readers::Seat;

use super::config::Config;
use super::description::PartitionProperties;
use super::event::{Appended, ReceivedEvent};
use crate::error::{Result, ensure};
use crate::message::Message;
use crate::time::Time;

/// How much one read may return. It returns at least one event, whatever its size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance {
    pub(crate) events: usize,
    pub(crate) bytes: usize,
    /// No event with this sequence number or a later one.
    pub(crate) end: u64,
}

impl Allowance {
    pub(crate) fn events(events: usize) -> Allowance {
        Allowance { events, bytes: usize::MAX, end: u64::MAX }
    }
}

pub(crate) struct Partition {
    index: usize,
    config: Arc<Config>,
    log: Log,
    pub(crate) readers: Readers,
    pub(crate) producers: Producers,
    /// Where the log ended at the last compaction, and when that was.
    compacted: (u64, Time),
    pub(crate) is_down: bool,
    /// An outage that only the present operation sees.
    seems_down: bool,
    now: Time,
}

impl Partition {
    pub(crate) fn new(index: usize, config: Arc<Config>) -> Partition {
        Partition {
            index,
            config,
            log: Log::default(),
            readers: Readers::default(),
            producers: Producers::default(),
            compacted: (0, Time(0)),
            is_down: false,
            seems_down: false,
            now: Time(0),
        }
    }

    /// Sets the scene for one operation. Events expire here at once, and are freed by `tidy`.
    pub(crate) fn begin(&mut self, now: Time, seems_down: bool) {
        (self.now, self.seems_down) = (self.now.max(now), seems_down);
        if let Some(expired) = self.now.back(self.config.lifetime()) {
            self.log.floor = self.log.floor.max(Time(expired.0 + 1));
        }
    }

    /// Events that had expired stay so.
    pub(crate) fn configure(&mut self, config: Arc<Config>) {
        self.config = config;
    }

    /// Frees a bounded amount of what has expired, and tells whether it freed any.
    pub(crate) fn tidy(&mut self) -> bool {
        self.log.free_one()
    }

    /// When `tidy` next has something to do.
    pub(crate) fn due(&self) -> Time {
        match self.log.oldest_segment_time() {
            Some(time) if time < self.log.floor => self.now,
            Some(time) => time.plus(self.config.lifetime()),
            None => Time::NEVER,
        }
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.log.bytes
    }

    fn is_full(&self) -> bool {
        self.log.bytes >= self.config.partition_megabytes() << 20
    }

    pub(crate) fn check_up(&self) -> Result<()> {
        ensure!(
            !self.is_down && !self.seems_down,
            ServiceBusy,
            "partition {} is unavailable; try again later. Events without a key go to the others",
            self.index
        );
        Ok(())
    }

    /// Whether a batch may be appended.
    pub(crate) fn admit(&mut self) -> Result<()> {
        self.check_up()?;
        // Each append frees more than it adds, so a busy log needs no timer.
        while self.tidy() && self.is_full() {}
        ensure!(
            !self.is_full(),
            QuotaExceeded / PolicyViolation,
            "partition {} holds its limit of {} MiB. Wait for events to expire or be compacted, \
             or raise the limit",
            self.index,
            self.config.partition_megabytes()
        );
        Ok(())
    }

    /// Appends a batch, less the events that its producer has stored before.
    pub(crate) fn append(
        &mut self,
        events: impl ExactSizeIterator<Item = Message>,
        claim: Option<Claim>,
    ) -> Result<Appended> {
        self.check_up()?;
        let (len, first_new) = (events.len(), self.log.end());
        let (repeats, first_repeat) = match claim {
            Some(claim) => self.producers.admit(claim, len, self.now)?,
            None => (0, None),
        };
        if repeats < len {
            self.admit()?;
            claim.inspect(|claim| {
                self.producers.record(*claim, len, len - repeats, first_new, self.now)
            });
        }
        let time = self.now.in_millis();
        events.skip(repeats).for_each(|event| self.log.push(event, time));
        Ok(Appended { partition: self.index, len, repeats, first_repeat, first_new })
    }

    /// Reads from the cursor, and moves it past what was read.
    pub(crate) fn read(
        &self,
        cursor: &mut Stamp,
        allowance: Allowance,
    ) -> Result<Vec<ReceivedEvent>> {
        self.check_up()?;
        let unread = self.log.end().min(allowance.end).saturating_sub(cursor.sequence);
        let (mut events, mut bytes) = (Vec::new(), 0);
        for stored in self.log.iter_from(*cursor).take(allowance.events) {
            if stored.stamp.sequence >= allowance.end || bytes >= allowance.bytes {
                break;
            }
            if events.is_empty() {
                events.reserve_exact(allowance.events.min(unread.min(4096) as usize));
            }
            if allowance.bytes != usize::MAX {
                bytes += stored.message.event_size();
            }
            events.push(ReceivedEvent {
                message: stored.message.clone(),
                stamp: stored.stamp,
                partition: self.index as u32,
                is_last_before_growth: false,
            });
        }
        if let Some(last) = events.last() {
            *cursor = Stamp::at(last.stamp.sequence + 1);
        }
        Ok(events)
    }

    /// The first event that a reader at the cursor would get.
    pub(crate) fn first_from(&self, cursor: Stamp) -> Option<Stamp> {
        self.log.iter_from(cursor).next().map(|stored| stored.stamp)
    }

    pub(crate) fn last_before(&self, end: u64) -> Option<Stamp> {
        self.log.last_before(end)
    }

    pub(crate) fn last(&self) -> Option<Stamp> {
        self.log.last
    }

    /// The lowest offset that a Kafka consumer may ask for.
    pub(crate) fn start(&self) -> u64 {
        self.log.start()
    }

    /// The number that the next event will get.
    pub(crate) fn end(&self) -> u64 {
        self.log.end()
    }

    pub(crate) fn properties(&self) -> PartitionProperties {
        PartitionProperties { first: self.first_from(Stamp::default()), last: self.log.last }
    }
}
