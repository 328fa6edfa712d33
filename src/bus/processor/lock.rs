//! Renewing the lock of a message or session before it ends.

use std::pin::pin;
use std::time::{Duration, SystemTime};

use crate::bus::client::session::SessionReceiver;
use crate::bus::model::received::ReceivedMessage;
use crate::clock::Sleep;
use crate::error::{Error, ErrorKind, Result};
use crate::handling::{Control, First, TRANSIENT_BACK_OFF, first_of};
use crate::time::{Time, rfc3339};

/// A lock is renewed this long before its end, or halfway there if that is later.
const MARGIN: Duration = Duration::from_secs(10);

pub(super) fn is_lost_lock(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::MessageLockLost | ErrorKind::SessionLockLost)
}

/// Knows when one lock ends, and when to renew it.
pub(super) struct LockKeeper<'a> {
    pub(super) control: &'a Control,
    /// `None` if the lock is a message's.
    session: Option<SessionReceiver>,
    until: Time,
    /// It is worked out on first use, since most locks are given up long before.
    renew_at: Option<Time>,
}

impl<'a> LockKeeper<'a> {
    pub(super) fn of_message(control: &'a Control, message: &ReceivedMessage) -> LockKeeper<'a> {
        let until = message.stamps.locked_until;
        LockKeeper { control, session: None, until, renew_at: None }
    }

    pub(super) fn of_session(control: &'a Control, session: &SessionReceiver) -> LockKeeper<'a> {
        let until = session.session_locked_until().into();
        LockKeeper { control, session: Some(session.clone()), until, renew_at: None }
    }

    /// Renews the lock for as long as it is polled, but not from `renew_until` on. It ends only when
    /// the lock is gone, with the error that says why.
    pub(super) async fn keep<F>(&mut self, renew_until: Time, renew: impl Fn() -> F) -> Error
    where
        F: Future<Output = Result<SystemTime>>,
    {
        let clock = &self.control.clock;
        while self.renew_at() < renew_until {
            Sleep::until(clock, self.renew_at()).await;
            if let Err(error) = self.renew(&renew).await {
                return error;
            }
        }
        while clock.time() < self.until {
            Sleep::until(clock, self.until).await;
            self.learn_of_other_renewals();
        }
        self.expired("its handler has outlasted max_lock_renewal")
    }

    pub(super) async fn renew_if_due<F>(&mut self, renew: impl Fn() -> F) -> Result<()>
    where
        F: Future<Output = Result<SystemTime>>,
    {
        if self.renew_at() <= self.control.clock.time() { self.renew(renew).await } else { Ok(()) }
    }

    /// A handler may renew its session's lock by itself.
    fn learn_of_other_renewals(&mut self) {
        if let Some(session) = &self.session {
            self.until = session.session_locked_until().into();
        }
    }

    fn renew_at(&mut self) -> Time {
        *self.renew_at.get_or_insert_with(|| {
            let remaining = self.until.since(self.control.clock.time());
            self.until
                .checked_minus(MARGIN.min(remaining / 2))
                .expect("the margin is still to come")
        })
    }

    /// Makes one attempt, and plans the next. It fails if the lock is gone.
    async fn renew<F>(&mut self, renew: impl Fn() -> F) -> Result<()>
    where
        F: Future<Output = Result<SystemTime>>,
    {
        let clock = &self.control.clock;
        let attempt = first_of(pin!(renew()), pin!(Sleep::until(clock, self.until))).await;
        self.renew_at = None;
        match attempt {
            First::Left(Ok(until)) => self.until = until.into(),
            First::Left(Err(error)) => {
                self.control.report_if_transient(error, None)?;
                if self.until <= clock.time() {
                    return Err(self.expired("it could not be renewed"));
                }
                let after_a_pause = clock.time().plus(TRANSIENT_BACK_OFF.first).min(self.until);
                self.renew_at = Some(self.renew_at().max(after_a_pause));
            }
            First::Right(()) => return Err(self.expired("its renewal got no answer in time")),
        }
        Ok(())
    }

    fn expired(&self, cause: &str) -> Error {
        let until = rfc3339(self.until.into());
        let text = format!("the lock expired at {until}, because {cause}");
        let kind = match self.session {
            Some(_) => ErrorKind::SessionLockLost,
            None => ErrorKind::MessageLockLost,
        };
        Error::new(kind, text).on(&self.control.path)
    }
}
