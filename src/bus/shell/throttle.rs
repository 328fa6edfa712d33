//! The credits that a Basic or Standard namespace may spend each second.

use parking_lot::Mutex;

use crate::call::services::Services;
use crate::clock::Clock;
use crate::error::{Reason, Result, ensure};
use crate::time::Time;

const CREDITS_PER_SECOND: usize = 1000;
pub(crate) const MANAGEMENT_CREDITS: usize = 10;

pub(crate) struct Throttle {
    clock: Clock,
    /// `None` unless the namespace is throttled.
    account: Option<Mutex<Account>>,
}

impl Throttle {
    pub(super) fn of(services: &Services) -> Throttle {
        let account = services.is_throttled.then(Mutex::default);
        Throttle { clock: services.clock.clone(), account }
    }

    /// Pays for a call whose cost is known before it runs.
    pub(crate) fn spend(&self, credits: usize) -> Result<()> {
        let Some(account) = &self.account else { return Ok(()) };
        let now = self.clock.time();
        let mut account = account.lock();
        account.afford(now, credits, credits)?;
        account.charge(now, credits);
        Ok(())
    }

    /// How many messages a receive or a peek may take. Nothing is set aside for it, since that
    /// would throttle others for messages that it may not find. It is charged for what it got.
    pub(super) fn afford(&self, least: usize, most: usize) -> Result<usize> {
        let Some(account) = &self.account else { return Ok(most) };
        account.lock().afford(self.clock.time(), least, most)
    }

    pub(super) fn charge(&self, credits: usize) {
        if let Some(account) = &self.account {
            account.lock().charge(self.clock.time(), credits);
        }
    }
}

/// The credits that have been spent in the present second.
#[derive(Default)]
struct Account {
    second: u64,
    spent: usize,
}

impl Account {
    /// The credits that are left, up to `most`, if there are `least`. A call that costs more than a
    /// whole second's credits passes when that second is untouched, or it never could.
    fn afford(&mut self, now: Time, least: usize, most: usize) -> Result<usize> {
        self.refill(now);
        let left = CREDITS_PER_SECOND.saturating_sub(self.spent);
        ensure!(
            least <= left || self.spent == 0,
            ServiceBusy,
            reason = Reason::Throttled,
            "The request was terminated because the entity is being throttled. Error code: 50009. \
             Please wait 2 seconds and try again"
        );
        Ok(most.min(left).max(least))
    }

    fn charge(&mut self, now: Time, credits: usize) {
        self.refill(now);
        self.spent += credits;
    }

    fn refill(&mut self, now: Time) {
        let second = now.unix_seconds();
        if second > self.second {
            *self = Account { second, spent: 0 };
        }
    }
}
