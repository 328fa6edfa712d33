//! One fragment of a queue or topic, as a pure state machine.
//!
//! A fragment holds a duplicate index and its share of the queue, or of every subscription. It has
//! no lock, clock or I/O. The shell tells it the time with [`Fragment::begin`], calls one of its
//! methods, and then collects its [effects] and its next deadline.
//!
//! There are three levels. A [`Fragment`] decides whether a request can be served and finds the
//! queue. A [`queue::QueueState`] has the rules of a message's life, such as the delivery limit and
//! the session lock. A [`subqueue::SubQueue`] stores the messages and keeps their indexes true.
//!
//! | Job | Files |
//! |---|---|
//! | Sending | `admission`, then `intake` with `duplicates` and `explaining`, then for a topic `fanout` |
//! | Receiving and settling | `requests`, `session_requests` |
//! | Returning dead letters | `resubmitting` |
//! | What happens by itself | `deadlines`, `forwarding` |
//! | Administration | `admin`, `clearing` |
//! | Questions | `inspection`, `forecast`, `invariants` |
//! | Disk | `journal`, `records`, `saving`, `restoring`, `bodies` |

mod admin;
mod admission;
mod bodies;
mod charge;
mod clearing;
mod context;
mod deadlines;
mod duplicates;
mod effects;
#[cfg(feature = "amqp")]
mod endpoint;
mod explaining;
mod fanout;
mod forecast;
mod forwarding;
mod inspection;
mod intake;
mod invariants;
mod journal;
mod queue;
mod queues;
mod records;
mod requests;
#[cfg(feature = "durable")]
mod restoring;
mod resubmitting;
mod saving;
mod session_requests;
mod subqueue;

use std::sync::Arc;

pub(crate) use bodies::read_cost;
pub(crate) use charge::Charge;
use context::{Context, FragmentPosition};
pub(crate) use deadlines::CatchUp;
pub(crate) use duplicates::{DuplicateMemory, Duplicates, EntityWideMemory};
pub(crate) use effects::Signal;
use journal::Journal;
pub(crate) use queue::{Forward, ForwardProgress, LockEnd, MAX_HOPS, lock_lost, not_found};
use queues::Queues;
pub(crate) use records::queue_key;
pub(crate) use resubmitting::DEAD_LETTERS_PER_SLICE;
pub(crate) use subqueue::Provenance;
#[cfg(feature = "durable")]
pub(crate) use {
    records::{AcceptedIdsV1, ids_key},
    restoring::{EntryUpgrader, Restoration},
};

use super::model::config::Config;
use crate::error::{Error, Result, ensure};
use crate::filter::RuleIndex;
use crate::time::Time;

pub(crate) struct Fragment {
    queues: Queues,
    /// The rules of all of a topic's subscriptions.
    rules: RuleIndex,
    /// `None` if the entity detects no duplicates, or detects them across its fragments.
    duplicates: Option<Duplicates>,
    /// When to free the duplicate index's expired ids.
    trim_ids_at: Time,
    /// When expired ids were last deleted from the disk.
    ids_purged_at: Time,
    /// The number for the next message that a transaction sends through this entity to another.
    next_transfer: u64,
    /// The transfers with lower numbers were there before the fragment was last cleared.
    transfers_cleared_below: u64,
    /// An outage that lasts until it is lifted.
    is_down: bool,
    /// An outage that only the present operation sees.
    seems_down: bool,
    /// The answer to every call once the entity is deleted or the namespace closed.
    final_error: Option<Error>,
    /// The latest time that any operation has brought.
    latest: Time,
    context: Context,
}

impl Fragment {
    pub(crate) fn new(config: Arc<Config>, index: usize, seed: u64, is_durable: bool) -> Fragment {
        let position = config.fragments.map(|count| FragmentPosition { index, count });
        let journal = if is_durable { Journal::on() } else { Journal::off() };
        let context = Context::new(position, seed, journal);
        let duplicates = if config.settings.has_entity_wide_duplicates {
            None
        } else {
            Duplicates::new(&config)
        };
        Fragment {
            queues: Queues::new(config, &context),
            rules: RuleIndex::default(),
            duplicates,
            trim_ids_at: Time::NEVER,
            ids_purged_at: Time(0),
            next_transfer: context.first_sequence_number(),
            transfers_cleared_below: 0,
            is_down: false,
            seems_down: false,
            final_error: None,
            latest: Time(0),
            context,
        }
    }

    /// Sets the scene for one operation. Time never goes back, whichever caller locks first.
    pub(crate) fn begin(&mut self, now: Time, is_recording: bool, seems_down: bool) {
        self.latest = self.latest.max(now);
        self.context.now = self.latest;
        self.context.is_recording = is_recording;
        self.seems_down = seems_down;
    }

    /// The charge of every stored message and session state.
    pub(crate) fn charge(&self) -> Charge {
        self.context.charge
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.charge().bytes
    }

    pub(crate) fn is_up(&self) -> bool {
        !self.is_down && !self.seems_down
    }

    /// The settings of the queue or topic itself.
    fn config(&self) -> &Config {
        &self.queues.top_level.config
    }

    fn check_exists(&self) -> Result<()> {
        match &self.final_error {
            None => Ok(()),
            Some(error) => Err(error.clone()),
        }
    }

    fn check_up(&self) -> Result<()> {
        ensure!(
            self.is_up(),
            ServiceBusy,
            "fragment {} is unavailable; try again later. Messages without a key go to the others",
            self.context.fragment_index().unwrap_or(0)
        );
        Ok(())
    }
}
