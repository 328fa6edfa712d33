//! Changing a live entity. The namespace makes these calls one at a time.

use std::sync::Arc;

use super::entity::Entity;
use super::queue::QueueShell;
use crate::bus::model::config::Config;
use crate::bus::model::description::Availability;
use crate::call::Call;
use crate::error::{Error, Result, ensure};

impl Entity {
    pub(crate) fn availability(&self) -> Availability {
        if self.fragments.are_all_up() { Availability::Available } else { Availability::Limited }
    }

    #[cfg(feature = "amqp")]
    pub(crate) fn is_available(&self, index: usize) -> bool {
        index < self.fragments.len() && self.fragments.is_up(index)
    }

    pub(crate) fn check_available(&self) -> Result<()> {
        ensure!(
            self.fragments.are_all_up(),
            ServiceBusy,
            "a fragment of '{}' is unavailable, so it cannot be changed; try again later",
            self.path()
        );
        Ok(())
    }

    /// Gives the entity or one of its subscriptions new, valid settings.
    pub(crate) fn reconfigure(&self, queue: &QueueShell, mut config: Config, call: &mut Call<'_>) {
        config.dates.updated = call.now;
        call.doubt(&config.path, config.settings.doubt());
        let config = Arc::new(config);
        let _no_forwarding = self.broker.forwarder.pause();
        self.save_new_settings(&queue.config(), &config, call.now);
        if let Some(shards) = &self.shards
            && let Some(window) = config.settings.duplicate_window
        {
            shards.set_window(window, call.now);
        }
        self.fragments.change_each(call, |index, guarded, call| {
            guarded.fragment.configure(config.clone());
            queue.alert(index, call);
        });
        queue.set_config(config);
        self.start_timers(queue);
        self.fragments.play_overdue(call);
        self.broker.retry_stalled_forwards(call);
    }

    pub(crate) fn set_available(
        &self,
        index: usize,
        is_available: bool,
        call: &mut Call<'_>,
    ) -> Result<()> {
        let last = self.fragments.len() - 1;
        ensure!(index <= last, Argument, "there is no fragment {index}; they are 0 to {last}");
        let is_down = !is_available;
        self.fragments.set_down(index, is_down, &self.queues(), call);
        self.broker.retry_stalled_forwards(call);
        Ok(())
    }

    /// Frees the messages, and answers every waiting and later call with `error`.
    pub(crate) fn end(&self, error: &Error, call: &mut Call<'_>) {
        let queues = self.queues();
        let _no_forwarding = self.broker.forwarder.pause();
        self.fragments.change_each(call, |index, guarded, call| {
            for queue in &queues {
                queue.alert(index, call);
            }
            guarded.fragment.end(error.clone())
        });
        self.stop_timers();
        self.broker.retry_stalled_forwards(call);
    }
}
