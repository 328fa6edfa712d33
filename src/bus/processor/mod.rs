//! Running a handler for each message of a receiver, or of its sessions.
//!
//! A processor has one *worker* for each handler that may run at once. A worker receives a message,
//! has it [handled](handle) while a [`LockKeeper`](lock::LockKeeper) renews the lock, settles it,
//! and receives the next. A worker whose message must back off ends, and leaves a task that holds
//! the lock meanwhile. Everything here goes through the handles that users have.

mod delivery;
mod handle;
mod lock;
mod workers;

use std::time::Duration;

pub use delivery::Delivery;
use workers::Ending;

use super::client::receiver::Receiver;
use super::client::session::Sessions;
use super::model::received::ReceiveMode;
use crate::call::retry::BackOff;
use crate::error::{Result, error};
use crate::handling::{Control, Handled, HandlerOptions, HandlerResult, Supervisor, Task};

/// No delivery limit ends the retries of a dead letter, so a failing handler would otherwise spin.
const DEAD_LETTER_BACK_OFF: BackOff =
    BackOff { first: Duration::from_secs(10), longest: Duration::from_secs(10) };

impl Receiver {
    /// Runs `handler` for each message, until `shutdown` ends. It works only while it is polled.
    ///
    /// `Ok` completes the message, and an error or a panic abandons it, unless the handler has
    /// settled it through its [`Delivery`]. Locks are renewed meanwhile. Handlers run concurrently
    /// inside this one future, so one that blocks holds up the others and their renewals.
    ///
    /// At shutdown nothing more is received, running handlers get the grace period, and what is left
    /// is abandoned. If the future is dropped instead, its messages return when their locks end.
    ///
    /// # Errors
    /// The first permanent error, after a shutdown like any other. A transient error is reported,
    /// and its call is tried again. `InvalidOperation` unless this receiver locks what it receives
    /// and has no session, and `Argument` for options out of range.
    pub fn process_messages<S, H, F>(
        &self,
        mut options: HandlerOptions,
        shutdown: S,
        handler: H,
    ) -> impl Future<Output = Result<()>> + Send + use<S, H, F>
    where
        S: Future + Send,
        H: Fn(Delivery) -> F + Send + Sync,
        F: Future<Output = HandlerResult> + Send,
    {
        let receiver = self.clone();
        async move {
            let path = receiver.entity_path();
            check_locks(receiver.receive_mode(), path)?;
            if receiver.has_session() {
                let advice = "use Sessions::process_sessions, which renews the session's lock";
                return Err(
                    error!(InvalidOperation, "this is a session's receiver; {advice}").on(path)
                );
            }
            if receiver.is_for_dead_letters() {
                options.back_off.get_or_insert(DEAD_LETTER_BACK_OFF);
            }
            let control = Control::new(options, Handled::Messages, path, receiver.clock())?;
            let new_worker = || -> Task<'_, _> {
                Box::pin(workers::work_on_messages(&control, &receiver, &handler))
            };
            supervise(&control, shutdown, new_worker).await
        }
    }
}

impl Sessions {
    /// Like [`Receiver::process_messages`], for several sessions at once and each in its order.
    ///
    /// A session is kept until it has had no message for the idle timeout. While one of its messages
    /// backs off, the later ones wait. [`Delivery::session`] leads to its state.
    ///
    /// # Errors
    /// As for [`Receiver::process_messages`].
    pub fn process_sessions<S, H, F>(
        &self,
        options: HandlerOptions,
        shutdown: S,
        handler: H,
    ) -> impl Future<Output = Result<()>> + Send + use<S, H, F>
    where
        S: Future + Send,
        H: Fn(Delivery) -> F + Send + Sync,
        F: Future<Output = HandlerResult> + Send,
    {
        let sessions = self.clone();
        async move {
            let path = sessions.entity_path();
            check_locks(sessions.receive_mode(), path)?;
            let control = Control::new(options, Handled::Sessions, path, sessions.clock())?;
            let new_worker = || -> Task<'_, _> {
                Box::pin(workers::work_on_sessions(&control, &sessions, &handler))
            };
            supervise(&control, shutdown, new_worker).await
        }
    }
}

fn check_locks(mode: ReceiveMode, path: &str) -> Result<()> {
    if mode == ReceiveMode::PeekLock {
        return Ok(());
    }
    let reason = "a failed handler would lose its message";
    Err(error!(InvalidOperation, "a processor needs the mode PeekLock, or {reason}").on(path))
}

async fn supervise<'a>(
    control: &'a Control,
    shutdown: impl Future + Send + 'a,
    new_worker: impl Fn() -> Task<'a, Result<Ending<'a>>>,
) -> Result<()> {
    let mut supervisor = Supervisor::new(control, shutdown);
    let result = keep_workers_going(control, &mut supervisor, new_worker).await;
    let wound_down = supervisor.wind_down().await;
    result.and(wound_down)
}

/// Replaces each worker that backs off, as far as the limits allow, until the shutdown signal.
async fn keep_workers_going<'a>(
    control: &Control,
    supervisor: &mut Supervisor<'a, Ending<'a>>,
    new_worker: impl Fn() -> Task<'a, Result<Ending<'a>>>,
) -> Result<()> {
    let max_tasks = control.max_concurrency + control.options.backing_off_limit();
    let mut working = 0;
    let mut backing_off = 0;
    loop {
        while working < control.max_concurrency && working + backing_off < max_tasks {
            supervisor.start(new_worker());
            working += 1;
        }
        match supervisor.next().await? {
            Some(Ending::BacksOff(back_off)) => {
                working -= 1;
                backing_off += 1;
                supervisor.start(back_off);
            }
            Some(Ending::BackedOff) => backing_off -= 1,
            Some(Ending::Stopped) => unreachable!("workers stop only in the winding down"),
            None => return Ok(()),
        }
    }
}
