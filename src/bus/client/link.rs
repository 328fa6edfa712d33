//! What every kind of receiver is made of: a subqueue of an entity, and perhaps a session's lock.

use std::sync::Arc;
use std::time::Duration;

use crate::bus::fragment::{CatchUp, Fragment, lock_lost};
use crate::bus::model::address::{Address, Requester, SessionLease, SubQueueKind};
use crate::bus::model::received::{DeliveryKind, Lock, ReceiveMode, ReceivedMessage, Tray};
use crate::bus::model::settlement::Settlement;
use crate::bus::shell::broker::Directory;
use crate::bus::shell::{Entity, QueueShell};
use crate::call::Call;
use crate::error::{Error, Result, ensure, error};
use crate::faults::{Injected, Operation};
use crate::wait::Reply;

const MAX_PEEK: usize = 250;

#[derive(Clone)]
pub(crate) struct ReceiverLink {
    pub(crate) entity: Arc<Entity>,
    pub(crate) queue: Arc<QueueShell>,
    pub(crate) requester: Requester,
    pub(crate) path: Arc<str>,
    /// Keeps the targets of forwards alive.
    _namespace: Arc<dyn Directory>,
}

impl ReceiverLink {
    pub(crate) fn open(
        namespace: Arc<dyn Directory>,
        path: &str,
        mode: ReceiveMode,
        by_session: bool,
    ) -> Result<ReceiverLink> {
        let link = ReceiverLink::to(namespace, path, mode)?;
        link.check_kind(by_session).map_err(|error| error.on(&link.path))?;
        Ok(link)
    }

    /// A link to any address, whether or not it can be received from.
    pub(crate) fn to(
        namespace: Arc<dyn Directory>,
        path: &str,
        mode: ReceiveMode,
    ) -> Result<ReceiverLink> {
        let Address { entity, subscription, kind } = Address::parse(path);
        let entity = namespace.find(entity)?;
        let queue = entity.queue(subscription)?;
        let requester = queue.requester(kind, mode, entity.broker.nonce);
        let path = format!("{}{}", requester.path, kind.suffix()).into();
        Ok(ReceiverLink { entity, queue, requester, path, _namespace: namespace })
    }

    fn check_kind(&self, by_session: bool) -> Result<()> {
        let (config, kind) = (self.queue.config(), self.requester.subqueue.kind);
        ensure!(
            !config.is_topic() || kind == SubQueueKind::TransferDead,
            InvalidOperation,
            "a topic cannot be received from; use '{}/Subscriptions/<name>'",
            config.path
        );
        let has_sessions = config.settings.requires_session && kind == SubQueueKind::Main;
        ensure!(
            by_session || !has_sessions,
            InvalidOperation,
            rust_hint = "use Namespace::sessions",
            "It is not possible for an entity that requires sessions to create a non-sessionful \
             message receiver. Accept a session"
        );
        ensure!(
            has_sessions || !by_session,
            InvalidOperation,
            rust_hint = "use Namespace::create_receiver",
            "A sessionful message receiver cannot be created on an entity that does not require \
             sessions. Receive without a session"
        );
        config.check_not_forwarded(kind)
    }

    pub(crate) async fn enter(&self, operation: Operation) -> Result<Injected> {
        let paths = || [self.entity.path(), &self.requester.path, &self.path];
        self.entity.broker.services.enter(operation, paths).await
    }

    /// Runs a request, which counts as activity, and names the entity in its error.
    pub(crate) async fn request<T>(
        &self,
        operation: Operation,
        request: impl FnOnce(&mut Call<'_>) -> Result<T>,
    ) -> Result<T> {
        let injected = self.enter(operation).await?;
        self.entity.broker.services.committed(self.serve(injected, request)).await
    }

    /// Hands messages to the caller once their delivery is on disk.
    pub(crate) async fn confirm<T: Tray>(&self, received: Result<T>) -> Result<T> {
        let services = &self.entity.broker.services;
        match received {
            Ok(tray) if services.store.is_durable() => {
                let pending = self.entity.broker.pending.add(self, tray.messages());
                services.store.commit().await?;
                pending.hand_over().then_some(tray).ok_or_else(|| services.closed())
            }
            other => services.committed(other).await,
        }
    }

    pub(crate) fn serve<T>(
        &self,
        injected: Injected,
        request: impl FnOnce(&mut Call<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut call = Call::new(&self.entity.broker.services, injected);
        self.entity.touch(&self.queue, call.now);
        injected.reply(request(&mut call), &self.path)
    }

    /// For a namespace that is plain.
    pub(crate) fn try_receive(&self, tray: &mut Option<ReceivedMessage>) -> Result<()> {
        let injected = Injected::default();
        injected.reply(self.look(1, 1, injected, tray), &self.path).map(drop)
    }

    /// Receives up to `max` messages, waiting up to `max_wait` for the first.
    pub(crate) async fn receive<T: Tray + Default + Send>(
        &self,
        max: usize,
        max_wait: Duration,
    ) -> Result<T> {
        let injected = self.enter(Operation::Receive).await?;
        let (max, mut tray) = (injected.cap(max), T::default());
        let mut found = self.look(1, max, injected, &mut tray);
        if matches!(found, Ok(None)) && !max_wait.is_zero() {
            let look =
                || injected.check_may_wait().and_then(|()| self.look(0, max, injected, &mut tray));
            // Boxed, so that a call which finds a message at once moves a small future.
            found =
                Box::pin(self.entity.wait_for(&self.queue, &self.requester, max_wait, look)).await;
        }
        let received = injected.reply(found, &self.path).map(|_| tray);
        if self.entity.broker.services.store.is_durable() {
            Box::pin(self.confirm(received)).await
        } else {
            received
        }
    }

    /// A waiter that was woken is never throttled, or its wake-up would be lost.
    fn look(
        &self,
        least_credits: usize,
        max: usize,
        injected: Injected,
        tray: &mut impl Tray,
    ) -> Result<Option<()>> {
        ensure!(max > 0, Argument, "ask for at least one message");
        let broker = &*self.entity.broker;
        let credits = broker.afford(least_credits, max)?;
        let mut call = Call::new(&broker.services, injected);
        let max = credits.clamp(1, max);
        let received = self.entity.receive(&self.queue, &self.requester, max, &mut call, tray);
        broker.charge(tray.len());
        received.map(|()| (tray.len() > 0).then_some(()))
    }

    pub(crate) async fn peek(&self, from: u64, max: usize) -> Result<Vec<ReceivedMessage>> {
        let peek = |call: &mut Call<'_>| {
            ensure!(max > 0, Argument, "ask for at least one message");
            let credits = self.entity.broker.afford(1, call.injected.cap(max.min(MAX_PEEK)))?;
            let peeked = self.entity.peek(&self.requester, from, credits, call)?;
            self.entity.broker.charge(peeked.len());
            Ok(peeked)
        };
        self.request(Operation::Peek, peek).await
    }

    /// The fragment and lock of a message that this link may settle.
    pub(crate) fn lock_of(&self, message: &ReceivedMessage) -> Result<(usize, Lock)> {
        if message.stamps.delivery_kind != DeliveryKind::Locked
            || message.stamps.origin != self.requester.origin
        {
            return Err(self.refuse_foreign(message));
        }
        let index = self.entity.fragment_of_number(message.stamps.number)?;
        if self.entity.session_fragment(&self.requester).is_some_and(|own| own != index) {
            return Err(lock_lost(&self.requester));
        }
        Ok((index, message.lock()))
    }

    #[cold]
    fn refuse_foreign(&self, message: &ReceivedMessage) -> Error {
        match message.stamps.delivery_kind {
            DeliveryKind::Peeked => {
                error!(InvalidOperation, "a peeked message has no lock; receive it first")
            }
            DeliveryKind::Deleted => error!(
                InvalidOperation,
                "the message was removed when it was received; only PeekLock mode takes a lock"
            ),
            DeliveryKind::Locked => Error::new(
                lock_lost(&self.requester).kind(),
                "The lock supplied is invalid: the message was received from another entity. \
                 Settle it with a receiver of that one",
            ),
        }
    }

    #[inline(never)]
    pub(crate) fn settle_in_steps<'a>(
        &'a self,
        message: &'a ReceivedMessage,
        settlement: &'a Settlement,
    ) -> Reply<'a, ()> {
        Reply::new(async move {
            let injected = self.enter(Operation::Settle).await?;
            self.entity.broker.services.committed(self.settle(message, settlement, injected)).await
        })
    }

    pub(crate) fn settle(
        &self,
        message: &ReceivedMessage,
        settlement: &Settlement,
        injected: Injected,
    ) -> Result<()> {
        self.serve(injected, |call| {
            let (index, lock) = self.lock_of(message)?;
            self.entity.with(index, CatchUp::ForSettlement, call, |own| {
                self.settle_in(own, lock, settlement, injected)
            })
        })
    }

    fn settle_in(
        &self,
        fragment: &mut Fragment,
        lock: Lock,
        settlement: &Settlement,
        injected: Injected,
    ) -> Result<()> {
        if injected.loses_lock {
            fragment.lose_lock(&self.requester, lock);
        }
        fragment.check_and_settle(&self.requester, lock, settlement)
    }

    /// Settles each message on its own, locking a fragment once for each run of its messages.
    pub(crate) fn settle_all(
        &self,
        messages: &[ReceivedMessage],
        settlement: &Settlement,
        call: &mut Call<'_>,
    ) -> Result<()> {
        let (injected, mut failures) = (call.injected, Vec::new());
        let mut locks = messages.iter().map(|message| self.lock_of(message)).enumerate().peekable();
        while let Some((position, first)) = locks.peek() {
            let index = match first {
                Ok((index, _)) => *index,
                Err(error) => {
                    failures.push((*position, error.clone().on(&self.path)));
                    locks.next();
                    continue;
                }
            };
            self.entity.with(index, CatchUp::ForSettlement, call, |fragment| {
                let is_here =
                    |(_, lock): &(usize, Result<_>)| matches!(lock, Ok((own, _)) if *own == index);
                while let Some((position, Ok((_, lock)))) = locks.next_if(is_here) {
                    if let Err(error) = self.settle_in(fragment, lock, settlement, injected) {
                        failures.push((position, error.on(&self.path)));
                    }
                }
            });
        }
        Error::unless_none(failures, messages.len())
    }

    pub(crate) fn release_session(&self, lease: &SessionLease, is_lost: bool, call: &mut Call<'_>) {
        let index = self.entity.fragment_of_session(&lease.id);
        self.entity.with(index, CatchUp::All, call, |own| {
            own.release_session(&self.requester, lease, is_lost)
        });
    }
}
