//! The one loop in which callers wait for messages, events, sessions and groups.
//!
//! A caller looks, takes its places in line, looks again, and only then sleeps. So whoever adds
//! something after the second look finds the places. Finding and returning happen in one poll, so
//! a future that is dropped has taken nothing.

use super::waiters::{Place, sleep_in_any};
use crate::clock::Clock;
use crate::error::Result;
use crate::time::Time;

/// What a caller waits for. `'w` is the life of the lines that it joins.
pub(crate) trait Watch<'w>: Send {
    type Found: Send;

    fn look(&mut self) -> impl Future<Output = Result<Look<Self::Found>>> + Send;

    /// When the caller gives up. It is asked once, after a first look that found nothing.
    fn deadline(&self) -> Time;

    /// Joins every line in which the caller could hear news. It fails if the caller may not wait.
    fn join(&mut self) -> Result<Vec<Place<'w>>>;
}

pub(crate) enum Look<T> {
    Found(T),
    /// Some changes wake nobody, such as the end of throttling. `retry_at` is the next of those.
    Nothing {
        retry_at: Time,
    },
}

impl<T> From<Option<T>> for Look<T> {
    fn from(found: Option<T>) -> Look<T> {
        found.map_or(Look::Nothing { retry_at: Time::NEVER }, Look::Found)
    }
}

/// Looks until something is found, or answers `None` at the deadline.
pub(crate) fn wait_for<'w, W: Watch<'w>>(
    watch: &mut W,
    clock: &Clock,
) -> impl Future<Output = Result<Option<W::Found>>> + Send {
    // The compiler cannot work out in each caller that the future is `Send`, so it is said here.
    look_first(watch, clock)
}

async fn look_first<'w, W: Watch<'w>>(watch: &mut W, clock: &Clock) -> Result<Option<W::Found>> {
    if let Look::Found(found) = look(watch).await? {
        return Ok(Some(found));
    }
    let deadline = watch.deadline();
    if deadline <= clock.time() {
        return Ok(None);
    }
    // It is boxed so that a call which finds something at once has a small future.
    Box::pin(keep_looking(watch, clock, deadline)).await
}

async fn keep_looking<'w, W: Watch<'w>>(
    watch: &mut W,
    clock: &Clock,
    deadline: Time,
) -> Result<Option<W::Found>> {
    loop {
        let places = watch.join()?;
        match look(watch).await? {
            Look::Found(found) => return Ok(Some(found)),
            Look::Nothing { retry_at } => sleep_in_any(places, clock, deadline.min(retry_at)).await,
        }
        let is_last_look = deadline <= clock.time();
        match look(watch).await? {
            Look::Found(found) => return Ok(Some(found)),
            Look::Nothing { .. } if is_last_look => return Ok(None),
            Look::Nothing { .. } => {}
        }
    }
}

/// Rust 1.90 cannot tell that a future is `Send` if it awaits the trait's method directly.
fn look<'w, W: Watch<'w>>(watch: &mut W) -> impl Future<Output = Result<Look<W::Found>>> + Send {
    watch.look()
}
