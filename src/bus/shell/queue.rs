//! The shell's side of a queue, topic or subscription: its settings, its waiting receivers and when
//! it was last used. Its messages are in the fragments.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::doorbell::Doorbell;
use crate::bus::model::address::{Requester, SubQueueId, SubQueueKind};
use crate::bus::model::config::Config;
use crate::bus::model::received::ReceiveMode;
use crate::call::Call;
use crate::clock::TimerId;
use crate::random::derive;
use crate::time::Time;

/// Where the time of the last activity is only shown, it may lag by a millisecond.
const ACTIVITY_LAG_NANOS: u64 = 1_000_000;

pub(crate) struct QueueShell {
    config: Mutex<Arc<Config>>,
    /// One for each kind of subqueue.
    doorbells: [Doorbell; 4],
    /// Activity must be recorded exactly while this is set.
    pub(super) is_deleted_when_idle: AtomicBool,
    pub(super) last_active: AtomicU64,
    pub(super) idle_timer: Mutex<Option<TimerId>>,
    /// How many of its sessions have state.
    pub(super) session_states: AtomicUsize,
}

impl QueueShell {
    pub(super) fn new(config: Arc<Config>, fragments: usize) -> QueueShell {
        QueueShell {
            config: Mutex::new(config),
            doorbells: SubQueueKind::ALL.map(|_| Doorbell::new(fragments)),
            is_deleted_when_idle: AtomicBool::new(false),
            last_active: AtomicU64::new(0),
            idle_timer: Mutex::default(),
            session_states: AtomicUsize::new(0),
        }
    }

    pub(crate) fn config(&self) -> Arc<Config> {
        self.config.lock().clone()
    }

    pub(super) fn set_config(&self, config: Arc<Config>) {
        *self.config.lock() = config;
    }

    pub(crate) fn doorbell(&self, kind: SubQueueKind) -> &Doorbell {
        &self.doorbells[kind as usize]
    }

    /// `nonce` is the broker's.
    pub(super) fn requester(&self, kind: SubQueueKind, mode: ReceiveMode, nonce: u64) -> Requester {
        let config = self.config();
        let token_seed = derive(config.identity, kind as u64);
        Requester {
            subqueue: SubQueueId { slot: config.slot, kind },
            path: config.path.clone(),
            identity: config.identity,
            origin: token_seed ^ nonce,
            token_seed,
            mode,
            session: None,
        }
    }

    /// Names this queue in a question that takes no message.
    pub(super) fn inspector(&self) -> Requester {
        self.requester(SubQueueKind::Main, ReceiveMode::PeekLock, 0)
    }

    #[inline]
    pub(super) fn record_activity(&self, now: Time) {
        // Allowing a lag spares most calls the write.
        let is_stale = now.0 >= self.last_active().0 + ACTIVITY_LAG_NANOS;
        if is_stale || self.is_deleted_when_idle.load(Ordering::Relaxed) {
            self.last_active.fetch_max(now.0, Ordering::Relaxed);
        }
    }

    #[inline]
    pub(crate) fn last_active(&self) -> Time {
        Time(self.last_active.load(Ordering::Relaxed))
    }

    /// Whether a receiver waits on it or it forwards. Either counts as activity for as long as it
    /// lasts.
    pub(super) fn is_busy(&self) -> bool {
        self.doorbells.iter().any(|doorbell| !doorbell.waiters.is_empty()) || self.forwards()
    }

    pub(super) fn forwards(&self) -> bool {
        self.config().targets().next().is_some()
    }

    /// Sends every receiver to a fragment, to learn there what has changed. Hold its lock.
    pub(super) fn alert(&self, index: usize, call: &mut Call<'_>) {
        for doorbell in &self.doorbells {
            doorbell.ring(index);
            call.wake_all(&doorbell.waiters);
        }
    }
}
