//! What a Basic or Standard namespace's hubs may take in and give out each second.

use std::time::Duration;

use crate::tier::MIB;
use crate::time::Time;

/// Events and bytes that are left in the present second.
#[derive(Debug)]
pub(crate) struct Meter {
    rate: (usize, usize),
    second: u64,
    left: (usize, usize),
}

impl Meter {
    pub(crate) fn ingress(units: usize) -> Meter {
        Meter { rate: (1000 * units, MIB * units), second: 0, left: (0, 0) }
    }

    pub(crate) fn egress(units: usize) -> Meter {
        Meter { rate: (4096 * units, 2 * MIB * units), second: 0, left: (0, 0) }
    }

    pub(crate) fn left(&mut self, now: Time) -> (usize, usize) {
        let second = now.second();
        if second > self.second {
            (self.second, self.left) = (second, self.rate);
        }
        self.left
    }

    /// A batch above a whole second's rate fits when that second is untouched, or it never could.
    pub(crate) fn fits(&mut self, now: Time, events: usize, bytes: usize) -> bool {
        let left = self.left(now);
        left == self.rate || (events <= left.0 && bytes <= left.1)
    }

    pub(crate) fn spend(&mut self, events: usize, bytes: usize) {
        self.left = (self.left.0.saturating_sub(events), self.left.1.saturating_sub(bytes));
    }
}

/// When the meters are next filled.
pub(crate) fn next_second(now: Time) -> Time {
    Time(0).plus(Duration::from_secs(now.second() + 1))
}
