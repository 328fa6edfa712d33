//! A place for a connection or link that can break, and is then opened again.
//!
//! The opening runs in the background. So all callers share one attempt, and it goes on when they are
//! dropped: a caller that never waits long still gets its link in the end.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::background::Background;
use crate::call::retry::BackOff;
use crate::error::{ErrorKind, Result, error};
use crate::random::entropy;

/// The pauses between attempts to reach a broker.
pub(super) const RECONNECT_BACK_OFF: BackOff =
    BackOff { first: Duration::from_millis(50), longest: Duration::from_secs(5) };

pub(super) struct Slot<T> {
    is_usable: fn(&T) -> bool,
    latest: Mutex<Option<Attempt<T>>>,
}

/// It holds `None` while the attempt is under way.
pub(super) struct Attempt<T>(watch::Receiver<Option<Ending<T>>>);

struct Ending<T> {
    result: Result<Arc<T>>,
    /// How many attempts in a row have not reached the broker.
    failures: u32,
    /// A failure counts as the answer until then.
    stands_until: Instant,
}

impl<T: Send + Sync + 'static> Slot<T> {
    pub(super) fn new(is_usable: fn(&T) -> bool) -> Slot<T> {
        Slot { is_usable, latest: Mutex::new(None) }
    }

    /// What it holds now, whether or not that is usable.
    pub(super) fn held(&self) -> Option<Arc<T>> {
        let latest = self.latest.lock();
        let ending = latest.as_ref()?.0.borrow();
        ending.as_ref()?.result.clone().ok()
    }

    /// The attempt that counts now. `open` is called if that has to be a new one.
    pub(super) fn attempt<F>(&self, background: &Background, open: impl FnOnce() -> F) -> Attempt<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let mut latest = self.latest.lock();
        let failures = match &*latest {
            Some(attempt) if attempt.still_counts(self.is_usable) => {
                return Attempt(attempt.0.clone());
            }
            Some(attempt) => attempt.0.borrow().as_ref().map_or(0, |ending| ending.failures),
            None => 0,
        };
        let (report, attempt) = watch::channel(None);
        let replaced = latest.replace(Attempt(attempt.clone()));
        // Dropping a link wakes its callers, which must not happen under the lock.
        drop(latest);
        drop(replaced);
        background.spawn(run_attempt(open(), failures, report));
        Attempt(attempt)
    }
}

impl<T> Attempt<T> {
    pub(super) async fn result(mut self) -> Result<Arc<T>> {
        match self.0.wait_for(Option::is_some).await.as_deref() {
            Ok(Some(ending)) => ending.result.clone(),
            _ => Err(error!(GeneralError, "the opening of a link panicked")),
        }
    }

    /// A failure to reach the broker stands until its back-off is over, however many callers ask.
    fn still_counts(&self, is_usable: fn(&T) -> bool) -> bool {
        let has_task = self.0.has_changed().is_ok();
        match &*self.0.borrow() {
            None => has_task,
            Some(Ending { result: Ok(opened), .. }) => is_usable(opened),
            Some(Ending { stands_until, .. }) => Instant::now() < *stands_until,
        }
    }
}

async fn run_attempt<T>(
    opening: impl Future<Output = Result<T>>,
    earlier_failures: u32,
    report: watch::Sender<Option<Ending<T>>>,
) {
    let result = tokio::select! {
        result = opening => result,
        // The slot is gone, and nobody waits.
        () = report.closed() => return,
    };
    let is_unreached =
        result.as_ref().is_err_and(|error| error.kind() == ErrorKind::ServiceCommunicationProblem);
    let failures = if is_unreached { earlier_failures.saturating_add(1) } else { 0 };
    let pause = if is_unreached {
        RECONNECT_BACK_OFF.jittered(failures, entropy())
    } else {
        Duration::ZERO
    };
    let stands_until = Instant::now() + pause;
    report.send_replace(Some(Ending { result: result.map(Arc::new), failures, stands_until }));
}
