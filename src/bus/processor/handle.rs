//! One message's way through a processor: the handler, perhaps a back-off, and the settlement.

use std::convert::Infallible;
use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use tracing::Span;

use super::delivery::{Delivery, Standing};
use super::lock::{LockKeeper, is_lost_lock};
use crate::bus::model::settlement::Settlement;
use crate::error::{Error, ErrorKind, Result};
use crate::handling::{Control, First, HandlerResult, first_of, run_handler, traceparent};
use crate::message::Message;
use crate::time::Time;

static COMPLETE: Settlement = Settlement::complete();
static ABANDON: Settlement = Settlement::abandon();

/// What has become of a message after its handler.
pub(super) enum Verdict {
    Settled,
    LockLost,
    /// It is still locked, and is to be abandoned after this delay.
    BackOff(Duration),
}

pub(super) async fn handle<F: Future<Output = HandlerResult>>(
    delivery: &mut Delivery,
    keeper: &mut LockKeeper<'_>,
    handler: &impl Fn(Delivery) -> F,
) -> Result<Verdict> {
    let control = keeper.control;
    let has_succeeded = {
        let span = span_of(delivery, control);
        let handling = pin!(run_handler(span, || handler(delivery.clone())));
        match first_of(handling, pin!(watch_over(delivery, keeper))).await {
            First::Left(Ok(())) => true,
            First::Left(Err(error)) => {
                control.report(&*error, Some(delivery));
                false
            }
            First::Right(()) => false,
        }
    };
    let standing =
        if delivery.is_untouched() { Standing::Unsettled } else { checked_standing(delivery)? };
    match standing {
        Standing::Settled(_) => Ok(Verdict::Settled),
        Standing::Unsettled if has_succeeded => settle(delivery, &COMPLETE, keeper).await,
        Standing::Settling(settlement) | Standing::Owed(settlement) => {
            match settle(delivery, &settlement, keeper).await {
                // The handler's settlement is at fault, and that is no reason to stop the processor.
                Err(error) if is_bad_settlement(&error) => {
                    control.report(&error, Some(delivery));
                    fail(delivery, keeper).await
                }
                verdict => verdict,
            }
        }
        // A handler whose settlement was refused did not mean its message to be completed.
        Standing::Unsettled | Standing::Refused => fail(delivery, keeper).await,
    }
}

/// It fails if a renewal has met a permanent error.
fn checked_standing(delivery: &Delivery) -> Result<Standing> {
    match delivery.loss() {
        Some(error) if !is_lost_lock(&error) => Err(error),
        _ => Ok(delivery.standing()),
    }
}

fn is_bad_settlement(error: &Error) -> bool {
    use ErrorKind::{Argument, InvalidOperation, MessageSizeExceeded};
    matches!(error.kind(), Argument | InvalidOperation | MessageSizeExceeded)
}

/// Abandons the message, now or after a back-off.
async fn fail(delivery: &Delivery, keeper: &mut LockKeeper<'_>) -> Result<Verdict> {
    let control = keeper.control;
    match control.options.back_off {
        Some(back_off) if !control.is_stopping() && !delivery.is_lock_lost() => {
            Ok(Verdict::BackOff(back_off.after(delivery.delivery_count())))
        }
        _ => settle(delivery, &ABANDON, keeper).await,
    }
}

fn span_of(delivery: &Delivery, control: &Control) -> Span {
    tracing::info_span!(
        target: "hearthbus",
        "handle_message",
        entity = control.path,
        message_id = delivery.message_id(),
        session_id = delivery.session_id(),
        delivery_count = delivery.delivery_count(),
        traceparent = traceparent(delivery),
    )
}

/// Keeps the lock of a handler that has to wait, and tells the handler if the lock is lost. It ends
/// with the grace period.
async fn watch_over(delivery: &Delivery, keeper: &mut LockKeeper<'_>) {
    let control = keeper.control;
    let keeping = async {
        let renew_until = control.clock.time().plus(control.options.lock_renewal_limit());
        let error = keeper.keep(renew_until, || delivery.renew_lock()).await;
        if delivery.lose_lock(&error) && is_lost_lock(&error) {
            control.report(&error, Some(delivery));
        }
        pending::<()>().await;
    };
    first_of(pin!(control.cut_off()), pin!(keeping)).await;
}

/// Keeps the lock until the delay ends or the processor stops, and then abandons the message.
pub(super) async fn back_off(
    delivery: &Delivery,
    mut keeper: LockKeeper<'_>,
    delay: Duration,
) -> Result<()> {
    let control = keeper.control;
    let keeping = keeper.keep(Time::NEVER, || delivery.renew_lock());
    let waited = first_of(pin!(control.pause(delay)), pin!(keeping)).await;
    match waited {
        First::Left(()) => settle(delivery, &ABANDON, &mut keeper).await.map(|_| ()),
        First::Right(error) => outlive_lost_lock(control, error, Some(delivery)),
    }
}

/// It tries even if the lock seems lost, since only the broker knows: the handler may have renewed it.
async fn settle(
    delivery: &Delivery,
    settlement: &Settlement,
    keeper: &mut LockKeeper<'_>,
) -> Result<Verdict> {
    let control = keeper.control;
    let attempt = || delivery.receiver().settle(delivery, settlement);
    // If the lock is lost meanwhile, the settlement's own answer says so.
    let keeping = async {
        keeper.keep(Time::NEVER, || delivery.renew_lock()).await;
        pending::<Infallible>().await
    };
    let First::Left(result) =
        first_of(pin!(control.until_done(delivery, attempt)), pin!(keeping)).await;
    match result {
        Ok(()) => Ok(Verdict::Settled),
        Err(error) if is_lost_lock(&error) && delivery.is_lock_lost() => Ok(Verdict::LockLost),
        Err(error) => outlive_lost_lock(control, error, Some(delivery)).map(|()| Verdict::LockLost),
    }
}

/// Reports a lost lock, whose message will be delivered again. It gives any other error back.
pub(super) fn outlive_lost_lock(
    control: &Control,
    error: Error,
    about: Option<&Message>,
) -> Result<()> {
    if !is_lost_lock(&error) {
        return Err(error);
    }
    control.report(&error, about);
    Ok(())
}
