//! One partition of an event hub, as a pure state machine: an append-only log, its readers and its
//! idempotent producers. It is told the time, and names when it next has memory to free.

mod compaction;
mod invariants;
mod log;
mod producers;
mod readers;
mod stored;

use std::sync::Arc;

pub(crate) use compaction::Compaction;
pub(crate) use log::Cold;
use log::{Log, Stored};
use producers::Producers;
pub(crate) use producers::{Claim, Epoch, ProducerId, number_after};
use readers::Readers;
pub(crate) use readers::Seat;
pub(crate) use stored::Loaded;

use super::model::config::Config;
use super::model::description::PartitionProperties;
use super::model::event::{Appended, ReceivedEvent};
use super::model::stamp::Stamp;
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
    /// The start of the run that it pays for.
    fn take<'a>(&mut self, run: &'a [Stored]) -> &'a [Stored] {
        let mut count = run.len().min(self.events);
        if self.bytes != usize::MAX {
            let pays = |own: &&Stored| {
                let left = self.bytes.saturating_sub(own.message.event_size());
                std::mem::replace(&mut self.bytes, left) > 0
            };
            count = run[..count].iter().take_while(pays).count();
        }
        self.events -= count;
        &run[..count]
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
    /// Readers get nothing from here on, because it is not yet on disk.
    visible_end: u64,
    journal: Option<stored::Journal>,
}

impl Partition {
    pub(crate) fn new(index: usize, config: Arc<Config>, is_durable: bool) -> Partition {
        Partition {
            index,
            log: Log::default(),
            readers: Readers::default(),
            producers: Producers::new(is_durable),
            compacted: (0, Time(0)),
            is_down: false,
            seems_down: false,
            now: Time(0),
            visible_end: if is_durable { 0 } else { u64::MAX },
            journal: is_durable.then(|| stored::Journal::new(&config, index)),
            config,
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

    /// Reads from the cursor, and moves it past what was read. After `Cold`, a second call goes on.
    pub(crate) fn read(
        &self,
        cursor: &mut Stamp,
        allowance: &mut Allowance,
        events: &mut Vec<ReceivedEvent>,
    ) -> Result<(), Cold> {
        let end = self.log.end().min(allowance.end).min(self.visible_end);
        let mut runs = self.log.runs_from(*cursor);
        while cursor.sequence < end && allowance.events > 0 && allowance.bytes > 0 {
            let Some(run) = runs.next().transpose()? else { break };
            let within = run.partition_point(|own| own.stamp.sequence < end);
            let taken = allowance.take(&run[..within]);
            events.extend(taken.iter().map(|Stored { message, stamp }| ReceivedEvent {
                message: message.clone(),
                stamp: *stamp,
                partition: self.index as u32,
                is_last_before_growth: false,
            }));
            *cursor = taken.last().map_or(*cursor, |last| Stamp::at(last.stamp.sequence + 1));
            if within < run.len() {
                break;
            }
        }
        Ok(())
    }

    /// The first event that a reader at the cursor would get.
    pub(crate) fn first_from(&self, cursor: Stamp) -> Result<Option<Stamp>, Cold> {
        let mut firsts =
            self.log.runs_from(cursor).map(|run| Ok(run?.first().map(|own| own.stamp)));
        firsts.find_map(Result::transpose).transpose()
    }

    pub(crate) fn last_before(&self, end: u64) -> Result<Option<Stamp>, Cold> {
        self.log.last_before(end)
    }

    pub(crate) fn last(&self) -> Option<Stamp> {
        self.log.last
    }

    /// The lowest offset that a Kafka consumer may ask for.
    pub(crate) fn start(&self) -> Result<u64, Cold> {
        self.log.start()
    }

    /// The number that the next event will get.
    pub(crate) fn end(&self) -> u64 {
        self.log.end()
    }

    pub(crate) fn properties(&self) -> Result<PartitionProperties, Cold> {
        Ok(PartitionProperties { first: self.first_from(Stamp::default())?, last: self.log.last })
    }
}
