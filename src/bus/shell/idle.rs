//! Deleting what has been idle for too long.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::task::Wake;

use super::{Entity, QueueShell};
use crate::bus::fragment::CatchUp;
use crate::call::Call;
use crate::time::Time;

struct IdleCheck {
    entity: Weak<Entity>,
    slot: u32,
}

impl Wake for IdleCheck {
    fn wake(self: Arc<Self>) {
        if let Some(entity) = self.entity.upgrade()
            && let Some(directory) = entity.broker.directory.upgrade()
        {
            directory.delete_if_idle(&entity, self.slot);
        }
    }
}

impl Entity {
    /// Records activity on a queue or subscription, which is also activity on its topic.
    pub(crate) fn touch(&self, queue: &QueueShell, now: Time) {
        queue.touch(now);
        self.top_level.touch(now);
    }

    /// Starts what a new configuration needs to happen with nobody calling.
    pub(super) fn start_timers(&self, queue: &QueueShell) {
        let (config, clock) = (queue.config(), &self.broker.services.clock);
        let interval = config.settings.auto_delete_on_idle;
        if interval.is_some() || config.targets().next().is_some() {
            clock.keep_time();
        }
        queue.minds_idleness.store(interval.is_some(), Ordering::Relaxed);
        let now = clock.time();
        self.touch(queue, now);
        self.check_idleness_at(queue, interval.map_or(Time::NEVER, |span| now.plus(span)));
    }

    pub(super) fn stop_timers(&self) {
        self.alarm.stop(&self.broker.services.clock);
        self.id_alarm.stop(&self.broker.services.clock);
        self.queues().iter().for_each(|queue| self.check_idleness_at(queue, Time::NEVER));
    }

    pub(super) fn check_idleness_at(&self, queue: &QueueShell, at: Time) {
        let clock = &self.broker.services.clock;
        let check = || Arc::new(IdleCheck { entity: self.me.clone(), slot: queue.config().slot });
        let new = (at != Time::NEVER).then(|| clock.set_timer(at, check().into()));
        if let Some(old) = std::mem::replace(&mut *queue.idle_timer.lock(), new) {
            clock.cancel_timer(old);
        }
    }

    /// Whether it has been idle for its whole interval. If not, it is checked again when it could be.
    pub(crate) fn is_idle(&self, queue: &QueueShell, call: &mut Call<'_>) -> bool {
        let config = queue.config();
        let Some(interval) = config.settings.auto_delete_on_idle else { return false };
        let is_busy =
            |queue: &QueueShell| queue.waiting() > 0 || queue.config().targets().next().is_some();
        let mut last = queue.last_active();
        if is_busy(queue) || (config.slot == 0 && self.queues().iter().any(|own| is_busy(own))) {
            last = Time::NEVER;
        }
        for index in (0..self.cells.len()).filter(|_| config.slot == 0) {
            last = last.max(self.with(index, CatchUp::All, call, |own| own.last_scheduled()));
        }
        let is_idle = last.plus(interval) <= call.now;
        if !is_idle {
            self.save_time();
            // What keeps it busy can end at any time, but not in the middle of a jump of the clock.
            let soonest = call.now.plus(interval).max(self.broker.services.clock.horizon());
            self.check_idleness_at(queue, last.plus(interval).min(soonest));
        }
        is_idle
    }
}
