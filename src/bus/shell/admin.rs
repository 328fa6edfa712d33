//! Changing a live entity. The namespace makes these calls one at a time.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Entity, Guarded, QueueShell};
use crate::bus::fragment::CatchUp;
use crate::bus::model::config::Config;
use crate::bus::model::description::Availability;
use crate::call::Call;
use crate::error::{Error, Result, ensure};

impl Entity {
    /// Changes each fragment in turn. What `change` returns is dropped outside the lock.
    pub(super) fn change_fragments<T>(
        &self,
        call: &mut Call<'_>,
        mut change: impl FnMut(usize, &mut Guarded, &mut Call<'_>) -> T,
    ) {
        for index in 0..self.cells.len() {
            let mut guarded = self.lock(index, CatchUp::All, call);
            let _removed = change(index, &mut guarded, call);
            self.publish(index, &mut guarded, call);
            drop(guarded);
        }
    }

    pub(crate) fn availability(&self) -> Availability {
        let is_limited = self.cells.iter().any(|cell| cell.is_down.load(Ordering::SeqCst));
        if is_limited { Availability::Limited } else { Availability::Available }
    }

    pub(crate) fn check_available(&self) -> Result<()> {
        ensure!(
            self.availability() == Availability::Available,
            ServiceBusy,
            "a fragment of '{}' is unavailable, so it cannot be changed; try again later",
            self.path()
        );
        Ok(())
    }

    pub(crate) fn reconfigure(&self, queue: &QueueShell, mut config: Config, call: &mut Call<'_>) {
        config.dates.updated = call.now;
        call.doubt(&config.path, config.settings.doubt());
        let config = Arc::new(config);
        let _still = self.broker.forwarder.pause();
        self.save(&config, Some((&queue.config(), call.now)));
        if let (Some(shards), Some(window)) = (&self.shards, config.settings.duplicate_window) {
            shards.set_window(window, call.now);
        }
        self.change_fragments(call, |index, guarded, call| {
            guarded.fragment.configure(config.clone());
            queue.alert(index, call);
        });
        queue.set_config(config);
        self.start_timers(queue);
        self.play_overdue(call);
        self.broker.retry_stalled_forwards(call);
    }

    pub(crate) fn set_available(
        &self,
        index: usize,
        is_available: bool,
        call: &mut Call<'_>,
    ) -> Result<()> {
        let count = self.cells.len();
        ensure!(
            index < count,
            Argument,
            "there is no fragment {index}; they are 0 to {}",
            count - 1
        );
        let queues = self.queues();
        let mut guarded = self.lock(index, CatchUp::All, call);
        self.cells[index].is_down.store(!is_available, Ordering::SeqCst);
        guarded.fragment.set_down(!is_available);
        queues.iter().for_each(|queue| queue.alert(index, call));
        self.publish(index, &mut guarded, call);
        self.broker.retry_stalled_forwards(call);
        Ok(())
    }

    /// Frees the messages, and answers every waiting and later call with `error`.
    pub(crate) fn end(&self, error: &Error, call: &mut Call<'_>) {
        let queues = self.queues();
        let _still = self.broker.forwarder.pause();
        self.change_fragments(call, |index, guarded, call| {
            queues.iter().for_each(|queue| queue.alert(index, call));
            guarded.fragment.end(error.clone())
        });
        self.stop_timers();
        self.broker.retry_stalled_forwards(call);
    }
}
