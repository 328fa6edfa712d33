//! The shell's side of a queue, topic or subscription: where to look, and who is waiting.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;

use crate::bus::model::address::{Requester, SubQueueId, SubQueueKind};
use crate::bus::model::config::Config;
use crate::bus::model::received::ReceiveMode;
use crate::call::Call;
use crate::call::WaitKey;
use crate::call::Waiters;
use crate::clock::TimerId;
use crate::error::rarely;
use crate::random::derive;
use crate::time::Time;

/// Flags that a receiver reads in one go.
const BLOCK: usize = u16::BITS as usize;

/// Which fragments of one subqueue may have something, so that a receiver does not lock them all.
pub(crate) struct Doorbell {
    /// A circle of flags, in a power of two of blocks. A flag changes only under its fragment's
    /// lock and is an atomic of its own, so a plain store sets it. A set flag holds its bit.
    rung: Box<[[AtomicU16; BLOCK]]>,
    /// Where the next receiver starts, so that no fragment starves the others.
    next: AtomicUsize,
    pub(crate) waiters: Waiters,
}

impl Doorbell {
    fn new(fragments: usize) -> Doorbell {
        let blocks = fragments.div_ceil(BLOCK).next_power_of_two();
        let rung = (0..blocks).map(|_| Default::default()).collect();
        let doorbell = Doorbell { rung, next: AtomicUsize::new(0), waiters: Waiters::default() };
        // The first starts rung, so that a receiver of an entity created disabled is told so.
        doorbell.ring(0);
        doorbell
    }

    /// Tells receivers that `count` things became available in a fragment. Hold its lock.
    pub(super) fn announce(&self, index: usize, key: WaitKey, count: usize, call: &mut Call<'_>) {
        if key == WaitKey::Anyone {
            self.ring(index);
        }
        call.wake(&self.waiters, key, count);
    }

    fn ring(&self, index: usize) {
        self.rung.as_flattened()[index].store(1 << (index % BLOCK), Ordering::Release);
    }

    pub(super) fn silence(&self, index: usize) {
        self.rung.as_flattened()[index].store(0, Ordering::Release);
    }

    /// A block's worth of the circle from `from` on, as bits.
    fn window(&self, from: usize) -> u16 {
        let bits = |block: &[AtomicU16; BLOCK]| {
            block.iter().fold(0, |bits, flag| bits | flag.load(Ordering::Acquire))
        };
        if let [only] = &*self.rung {
            return bits(only).rotate_right(from as u32);
        }
        rarely(move || {
            let block = |at: usize| u32::from(bits(&self.rung[at & (self.rung.len() - 1)]));
            ((block(from / BLOCK) | block(from / BLOCK + 1) << BLOCK) >> (from % BLOCK)) as u16
        })
    }

    /// Each rung fragment once, starting after the one that was served last.
    pub(super) fn round(&self) -> impl Iterator<Item = usize> {
        let (start, circle) = (self.next.load(Ordering::Relaxed), BLOCK * self.rung.len());
        let (mut from, mut bits) = (start, self.window(start));
        std::iter::from_fn(move || {
            while bits == 0 {
                from = Some(from + BLOCK).filter(|from| *from < start + circle)?;
                bits = self.window(from);
            }
            let index = (from + bits.trailing_zeros() as usize) & (circle - 1);
            bits &= bits - 1;
            Some(index)
        })
    }

    pub(super) fn served(&self, index: usize) {
        self.next.store(index + 1, Ordering::Relaxed);
    }
}

pub(crate) struct QueueShell {
    config: Mutex<Arc<Config>>,
    doorbells: [Doorbell; 4],
    /// Whether activity must be recorded exactly, because something here is deleted when idle.
    pub(super) minds_idleness: AtomicBool,
    pub(super) last_active: AtomicU64,
    pub(super) idle_timer: Mutex<Option<TimerId>>,
    pub(super) session_states: AtomicUsize,
}

impl QueueShell {
    pub(super) fn new(config: Arc<Config>, fragments: usize) -> QueueShell {
        QueueShell {
            config: Mutex::new(config),
            doorbells: SubQueueKind::ALL.map(|_| Doorbell::new(fragments)),
            minds_idleness: AtomicBool::new(false),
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

    pub(crate) fn requester(&self, kind: SubQueueKind, mode: ReceiveMode, nonce: u64) -> Requester {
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

    pub(super) fn touch(&self, now: Time) {
        // Where it is only shown, a millisecond is exact enough, and spares most calls the write.
        const MILLISECOND: u64 = 1_000_000;
        let is_stale = now.0 >= self.last_active.load(Ordering::Relaxed) + MILLISECOND;
        if is_stale || self.minds_idleness.load(Ordering::Relaxed) {
            self.last_active.fetch_max(now.0, Ordering::Relaxed);
        }
    }

    pub(crate) fn last_active(&self) -> Time {
        Time(self.last_active.load(Ordering::Relaxed))
    }

    pub(crate) fn waiting(&self) -> usize {
        self.doorbells.iter().map(|doorbell| doorbell.waiters.len()).sum()
    }

    /// Sends every receiver to a fragment, to learn there what has changed. Hold its lock.
    pub(super) fn alert(&self, index: usize, call: &mut Call<'_>) {
        for doorbell in &self.doorbells {
            doorbell.ring(index);
            call.wake_all(&doorbell.waiters);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_round_visits_each_rung_fragment_once_in_turn() {
        for fragments in [1, 16, 17, 64, 65, 150, 256] {
            let doorbell = Doorbell::new(fragments);
            let rung = (0..fragments).filter(|index| index % 3 != 1);
            rung.clone().for_each(|index| doorbell.ring(index));
            for last in 0..fragments {
                doorbell.served(last);
                let after = rung.clone().filter(|index| *index > last);
                assert!(doorbell.round().eq(after.chain(rung.clone().filter(|own| *own <= last))));
            }
        }
    }
}
