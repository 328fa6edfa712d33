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
    /// Takes `least` credits or none, and as many more as are left up to `most`. A call that
    /// costs more than a whole second passes when that second is untouched, or it never could.
    pub(crate) fn take(&mut self, now: Time, least: usize, most: usize) -> Result<usize> {
        let second = now.second();
        if second > self.second {
            *self = Throttle { second, spent: 0 };
        }
        let left = CREDITS_PER_SECOND.saturating_sub(self.spent);
        ensure!(
            least <= left || self.spent == 0,
            ServiceBusy,
            "The request was terminated because the entity is being throttled. Error code: 50009. \
             Please wait 2 seconds and try again"
        );
        let taken = most.min(left).max(least);
        self.spent += taken;
        Ok(taken)
    }

    pub(crate) fn give_back(&mut self, credits: usize) {
        self.spent = self.spent.saturating_sub(credits);
    }
}
