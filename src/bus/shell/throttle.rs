//! The credits that a Basic or Standard namespace may spend each second.

use crate::error::{Result, ensure};
use crate::time::Time;

const CREDITS_PER_SECOND: usize = 1000;
pub(crate) const MANAGEMENT_CREDITS: usize = 10;

#[derive(Debug, Default)]
pub(crate) struct Throttle {
    second: u64,
    spent: usize,
}

impl Throttle {
    /// The credits that are left, up to `most`, if there are `least`. A call that costs more than a
    /// whole second passes when that second is untouched, or it never could.
    pub(crate) fn afford(&mut self, now: Time, least: usize, most: usize) -> Result<usize> {
        self.refill(now);
        let left = CREDITS_PER_SECOND.saturating_sub(self.spent);
        ensure!(
            least <= left || self.spent == 0,
            ServiceBusy,
            "The request was terminated because the entity is being throttled. Error code: 50009. \
             Please wait 2 seconds and try again"
        );
        Ok(most.min(left).max(least))
    }

    pub(crate) fn charge(&mut self, now: Time, credits: usize) {
        self.refill(now);
        self.spent += credits;
    }

    fn refill(&mut self, now: Time) {
        let second = now.second();
        if second > self.second {
            *self = Throttle { second, spent: 0 };
        }
    }
}
