//! Deleting what has been idle for too long.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::task::Wake;

use super::entity::Entity;
use super::queue::QueueShell;
use crate::bus::fragment::CatchUp;
use crate::call::Call;
use crate::time::Time;

/// The timer at which a queue, topic or subscription may have been idle for its whole interval.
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
    #[inline]
    pub(super) fn record_activity(&self, queue: &QueueShell, now: Time) {
        queue.record_activity(now);
        if self.fixed_config.is_topic() {
            self.top_level.record_activity(now);
        }
    }

    /// Starts what a new configuration needs to happen with nobody calling.
    pub(super) fn start_timers(&self, queue: &QueueShell) {
        let interval = queue.config().settings.auto_delete_on_idle;
        if interval.is_some() || queue.forwards() {
            self.clock().keep_time();
        }
        queue.is_deleted_when_idle.store(interval.is_some(), Ordering::Relaxed);
        let now = self.clock().time();
        self.record_activity(queue, now);
        self.check_idleness_at(queue, interval.map_or(Time::NEVER, |interval| now.plus(interval)));
    }

    pub(super) fn stop_timers(&self) {
        self.fragments.stop_alarm();
        self.id_alarm.stop(self.clock());
        for queue in self.queues() {
            self.check_idleness_at(&queue, Time::NEVER);
        }
    }

    /// Replaces the queue's idle timer. `Time::NEVER` leaves it without one.
    pub(super) fn check_idleness_at(&self, queue: &QueueShell, at: Time) {
        let new_timer = (at != Time::NEVER).then(|| {
            let check = IdleCheck { entity: self.weak_self.clone(), slot: queue.config().slot };
            self.clock().set_timer(at, Arc::new(check).into())
        });
        if let Some(old_timer) = std::mem::replace(&mut *queue.idle_timer.lock(), new_timer) {
            self.clock().cancel_timer(old_timer);
        }
    }

    /// Whether the queue has been idle for its whole interval. If not, it is checked again when it
    /// could have been.
    pub(crate) fn is_idle(&self, queue: &QueueShell, call: &mut Call<'_>) -> bool {
        // The setting may have been taken away since the timer fired.
        let Some(interval) = queue.config().settings.auto_delete_on_idle else { return false };
        let idle_at = self.active_until(queue, call).plus(interval);
        if idle_at <= call.now {
            return true;
        }
        // This keeps the stored time within an interval of the clock, which reopening relies on.
        call.services.store.save_time();
        // What keeps it busy can end at any time, but not in the middle of a jump of the clock.
        let soonest = call.now.plus(interval).max(self.clock().horizon());
        self.check_idleness_at(queue, idle_at.min(soonest));
        false
    }

    /// The last instant of the queue's activity. A scheduled message puts it in the future, and it
    /// is `Time::NEVER` while the queue is busy.
    fn active_until(&self, queue: &QueueShell, call: &mut Call<'_>) -> Time {
        let mut last = if queue.is_busy() { Time::NEVER } else { queue.last_active() };
        let is_subscription = queue.config().slot > 0;
        if is_subscription {
            return last;
        }
        if self.queues().iter().any(|queue| queue.is_busy()) {
            last = Time::NEVER;
        }
        for index in self.fragments.indexes() {
            let scheduled = self
                .fragments
                .with(index, CatchUp::All, call, |fragment| fragment.last_scheduled());
            last = last.max(scheduled);
        }
        last
    }
}
