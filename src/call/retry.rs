//! Trying a request again after a transient error.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::clock::Clock;
use crate::error::{Error, Result, ensure};
use crate::random::derive;
use crate::shield::report;
use crate::tier::check_range;
use crate::time::{days, nanos};

const MAX_RETRIES: u32 = 100;

/// Delays that double from the first to the longest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BackOff {
    pub(crate) first: Duration,
    pub(crate) longest: Duration,
}

impl BackOff {
    /// The delay after this many failures in a row, counted from 1.
    pub(crate) fn after(self, failures: u32) -> Duration {
        let factor = 2_u32.saturating_pow(failures.saturating_sub(1));
        self.first.saturating_mul(factor).min(self.longest)
    }

    /// The delay, shortened by up to half. Callers that failed together should not all come back
    /// together.
    pub(crate) fn jittered(self, failures: u32, draw: u64) -> Duration {
        let delay = self.after(failures);
        delay - Duration::from_nanos(draw % (nanos(delay) / 2 + 1))
    }

    pub(crate) fn validate(self) -> Result<()> {
        ensure!(!self.first.is_zero(), Argument, "the first delay must be above zero");
        check_range("the longest delay", self.longest, self.first, days(1))
    }
}

/// How a sender or producer tries again after a [transient](Error::is_transient) error.
///
/// A send whose reply was lost has happened. Its retry is stored a second time, unless the entity
/// detects duplicates or the producer is idempotent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct RetryPolicy {
    max_retries: u32,
    back_off: BackOff,
}

impl RetryPolicy {
    /// The defaults that each method names, which are those of Azure's .NET client.
    pub fn new() -> RetryPolicy {
        let back_off =
            BackOff { first: Duration::from_millis(800), longest: Duration::from_secs(60) };
        RetryPolicy { max_retries: 3, back_off }
    }

    /// How many tries may follow the first: 3 by default, and 100 at most.
    pub fn max_retries(self, max_retries: u32) -> RetryPolicy {
        RetryPolicy { max_retries, ..self }
    }

    /// The delay starts at `first` and doubles up to `longest`, which is a day at most: 0.8 and 60
    /// seconds by default. Each is shortened by up to half, at random from the namespace's seed.
    pub fn back_off(self, first: Duration, longest: Duration) -> RetryPolicy {
        RetryPolicy { back_off: BackOff { first, longest }, ..self }
    }
}

impl Default for RetryPolicy {
    fn default() -> RetryPolicy {
        RetryPolicy::new()
    }
}

/// A valid policy, as one handle and its clones apply it.
pub(crate) struct Retrier {
    policy: RetryPolicy,
    clock: Clock,
    seed: u64,
    draws: AtomicU64,
}

impl Retrier {
    /// `draw_seed` is called only for a valid policy, so that a refusal changes no later draw.
    pub(crate) fn new(
        policy: RetryPolicy,
        clock: &Clock,
        draw_seed: impl FnOnce() -> u64,
    ) -> Result<Retrier> {
        check_range("the number of retries", policy.max_retries, 0, MAX_RETRIES)?;
        policy.back_off.validate()?;
        Ok(Retrier { policy, clock: clock.clone(), seed: draw_seed(), draws: AtomicU64::new(0) })
    }

    /// Makes attempts until one succeeds, fails for good, or is the last.
    pub(crate) async fn run<T, F>(&self, mut attempt: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let mut failures = 0;
        loop {
            let error = match attempt().await {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            failures += 1;
            self.wait_to_retry(error, failures).await?;
        }
    }

    /// Waits for the next try, or gives the error back if there is to be none.
    pub(crate) async fn wait_to_retry(&self, error: Error, failures: u32) -> Result<()> {
        if !error.is_transient() || failures > self.policy.max_retries {
            return Err(error);
        }
        let draw = derive(self.seed, self.draws.fetch_add(1, Ordering::Relaxed));
        let delay = self.policy.back_off.jittered(failures, draw);
        report!(debug, target: "hearthbus", %error, ?delay, "a send will be tried again");
        self.clock.sleep(delay).await;
        Ok(())
    }
}
