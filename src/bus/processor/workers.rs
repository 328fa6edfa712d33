//! The loops that receive one message after another: from a receiver, or from session after session.

use std::pin::pin;
use std::time::Duration;

use super::delivery::{Delivery, DeliveryMaker, Holder};
use super::handle::{Verdict, back_off, handle, outlive_lost_lock};
use super::lock::LockKeeper;
use crate::bus::client::receiver::Receiver;
use crate::bus::client::session::{SessionReceiver, Sessions};
use crate::error::Result;
use crate::handling::{Control, First, HandlerResult, Task, first_of};
use crate::time::Time;

/// How one of a processor's tasks ends.
pub(super) enum Ending<'a> {
    /// A worker has seen that the processor is stopping.
    Stopped,
    /// A worker's handler has failed. This task waits, and then abandons the message.
    BacksOff(Task<'a, Result<Ending<'a>>>),
    /// Such a task is done.
    BackedOff,
}

pub(super) async fn work_on_messages<'a, F: Future<Output = HandlerResult>>(
    control: &'a Control,
    receiver: &Receiver,
    handler: &impl Fn(Delivery) -> F,
) -> Result<Ending<'a>> {
    let mut deliveries = DeliveryMaker::new(Holder::Receiver(receiver.clone()));
    let mut handled = 0;
    while control.may_go_on(handled).await
        && let Some(mut delivery) =
            control.until_stopping(|| deliveries.receive(receiver, Duration::MAX)).await?.flatten()
    {
        let mut keeper = LockKeeper::of_message(control, &delivery);
        handled += 1;
        if let Verdict::BackOff(delay) = handle(&mut delivery, &mut keeper, handler).await? {
            return Ok(backs_off(delivery, keeper, delay));
        }
        deliveries.take_back(delivery);
    }
    Ok(Ending::Stopped)
}

pub(super) async fn work_on_sessions<'a, F: Future<Output = HandlerResult>>(
    control: &'a Control,
    sessions: &Sessions,
    handler: &impl Fn(Delivery) -> F,
) -> Result<Ending<'a>> {
    let accept = || sessions.accept_next_session_with_max_wait_time(Duration::MAX);
    let mut handled = 0;
    while control.may_go_on(handled).await
        && let Some(session) = control.until_stopping(accept).await?
    {
        let mut keeper = LockKeeper::of_session(control, &session);
        let mut deliveries = DeliveryMaker::new(Holder::Session(session.clone()));
        // A session counts too, or a run of sessions that turn out empty would never yield.
        handled += 1;
        while control.may_go_on(handled).await
            && let Some(mut delivery) =
                next_in_session(&session, &mut deliveries, &mut keeper).await?
        {
            handled += 1;
            match handle(&mut delivery, &mut keeper, handler).await? {
                Verdict::Settled => deliveries.take_back(delivery),
                Verdict::LockLost => break,
                Verdict::BackOff(delay) => return Ok(backs_off(delivery, keeper, delay)),
            }
        }
        session.close().await?;
    }
    Ok(Ending::Stopped)
}

/// `None` if the session is idle or lost, or the processor is stopping.
async fn next_in_session(
    session: &SessionReceiver,
    deliveries: &mut DeliveryMaker,
    keeper: &mut LockKeeper<'_>,
) -> Result<Option<Delivery>> {
    let control = keeper.control;
    let renew = || session.renew_session_lock();
    let receive = || deliveries.receive(session, control.options.idle_limit());
    let receiving = async {
        // Handlers that never wait give the keeper no other turn.
        keeper.renew_if_due(renew).await?;
        let keeping = pin!(keeper.keep(Time::NEVER, renew));
        match first_of(pin!(control.until_stopping(receive)), keeping).await {
            First::Left(received) => received.map(Option::flatten),
            First::Right(lost) => Err(lost),
        }
    };
    receiving.await.or_else(|error| outlive_lost_lock(control, error, None).map(|()| None))
}

fn backs_off(delivery: Delivery, keeper: LockKeeper<'_>, delay: Duration) -> Ending<'_> {
    Ending::BacksOff(Box::pin(async move {
        back_off(&delivery, keeper, delay).await?;
        if let Some(session) = delivery.session() {
            session.close().await?;
        }
        Ok(Ending::BackedOff)
    }))
}
