//! The credits that a Basic or Standard namespace may spend each second.

use parking_lot::{Mutex, MutexGuard};

use crate::call::services::Services;
use crate::clock::Clock;
use crate::error::{Reason, Result, ensure};

const CREDITS_PER_SECOND: usize = 1000;
pub(crate) const MANAGEMENT_CREDITS: usize = 10;

pub(crate) struct Throttle {
    /// `None` unless the namespace is throttled.
    account: Option<Account>,
}

impl Throttle {
    pub(super) fn of(services: &Services) -> Throttle {
        let open = || Account { clock: services.clock.clone(), spending: Mutex::default() };
        Throttle { account: services.is_throttled.then(open) }
    }

    /// Pays for a call whose cost is known before it runs.
    #[inline]
    pub(crate) fn spend(&self, credits: usize) -> Result<()> {
        match &self.account {
            Some(account) => account.spend(credits),
            None => Ok(()),
        }
    }

    /// How many messages a receive or a peek may take. Nothing is set aside for it, since that
    /// would throttle others for messages that it may not find. It is charged for what it got.
    #[inline]
    pub(super) fn afford(&self, least: usize, most: usize) -> Result<usize> {
        match &self.account {
            Some(account) => account.this_second().afford(least, most),
            None => Ok(most),
        }
    }

    #[inline]
    pub(super) fn charge(&self, credits: usize) {
        if let Some(account) = &self.account {
            account.this_second().credits += credits;
        }
    }
}

struct Account {
    clock: Clock,
    spending: Mutex<Spending>,
}

impl Account {
    fn spend(&self, credits: usize) -> Result<()> {
        let mut spending = self.this_second();
        spending.afford(credits, credits)?;
        spending.credits += credits;
        Ok(())
    }

    #[cold]
    fn this_second(&self) -> MutexGuard<'_, Spending> {
        let second = self.clock.time().unix_seconds();
        let mut spending = self.spending.lock();
        if second > spending.second {
            *spending = Spending { second, credits: 0 };
        }
        spending
    }
}

/// The credits that have been spent in one second.
#[derive(Default)]
struct Spending {
    second: u64,
    credits: usize,
}

impl Spending {
    /// The credits that are left, up to `most`, if there are `least`. A call that costs more than a
    /// whole second's credits passes when that second is untouched, or it never could.
    fn afford(&self, least: usize, most: usize) -> Result<usize> {
        let left = CREDITS_PER_SECOND.saturating_sub(self.credits);
        ensure!(
            least <= left || self.credits == 0,
            ServiceBusy,
            reason = Reason::Throttled,
            "The request was terminated because the entity is being throttled. Error code: 50009. \
             Please wait 2 seconds and try again"
        );
        Ok(most.min(left).max(least))
    }
}
