//! One timer for the earliest deadline among an entity's fragments.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};

use parking_lot::Mutex;

use super::Entity;
use crate::bus::call::Call;
use crate::bus::fragment::Need;
use crate::clock::{Clock, TimerId};
use crate::time::Time;

pub(super) struct Alarm {
    /// No later than any fragment's deadline. It changes only under `timer`'s lock.
    due: AtomicU64,
    timer: Mutex<Option<TimerId>>,
    waker: Waker,
}

impl Alarm {
    pub(super) fn new(entity: Weak<Entity>) -> Alarm {
        let (due, waker) = (AtomicU64::new(Time::NEVER.0), Arc::new(Ring(entity)).into());
        Alarm { due, timer: Mutex::default(), waker }
    }

    /// Rings by `due`. An alarm that rings early sets itself again, so this is rarely called.
    pub(super) fn expect(&self, due: Time, clock: &Clock) {
        let mut timer = self.timer.lock();
        if due.0 < self.due.load(Ordering::SeqCst) {
            self.set(&mut timer, due, clock);
        }
    }

    pub(super) fn stop(&self, clock: &Clock) {
        self.set(&mut self.timer.lock(), Time::NEVER, clock);
    }

    fn set(&self, timer: &mut Option<TimerId>, due: Time, clock: &Clock) {
        self.due.store(due.0, Ordering::SeqCst);
        let new = (due != Time::NEVER).then(|| clock.set_timer(due, self.waker.clone()));
        if let Some(old) = std::mem::replace(timer, new) {
            clock.cancel_timer(old);
        }
    }
}

struct Ring(Weak<Entity>);

impl Wake for Ring {
    fn wake(self: Arc<Self>) {
        if let Some(entity) = self.0.upgrade() {
            entity.play_deadlines(&mut Call::plain(&entity.broker));
        }
    }
}

impl Entity {
    /// For a call that looks at only some fragments, and must not miss what is due in the others.
    #[inline(always)]
    pub(super) fn play_overdue(&self, call: &mut Call<'_>) {
        if self.alarm.due.load(Ordering::SeqCst) <= call.now.0 {
            self.play_deadlines(call);
        }
    }

    #[cold]
    fn play_deadlines(&self, call: &mut Call<'_>) {
        let due = |index: usize| Time(self.cells[index].due.load(Ordering::SeqCst));
        for index in 0..self.cells.len() {
            if due(index) <= call.now {
                self.with(index, Need::All, call, |_| ());
            }
        }
        let mut timer = self.alarm.timer.lock();
        let next = (0..self.cells.len()).map(due).min().unwrap_or(Time::NEVER);
        self.alarm.set(&mut timer, next, &self.broker.services.clock);
    }
}
