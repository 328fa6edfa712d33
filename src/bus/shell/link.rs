//! What every kind of receiver is made of: a subqueue of an entity, and perhaps a session's lease.
//!
//! What a link can do is in `receive`, `settle` and `sessions`.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::broker::{Broker, Directory};
use super::doorbell::Doorbell;
use super::entity::Entity;
use super::fragments::Fragments;
use super::queue::QueueShell;
use crate::bus::model::address::{Address, Requester, SubQueueKind};
use crate::bus::model::received::ReceiveMode;
use crate::call::services::Services;
use crate::call::{Addressee, Call, Cargo, Look, Place, Request, Watch, wait_for};
use crate::error::{Result, ensure};
use crate::faults::Operation;
use crate::time::Time;
use crate::wait_key::WaitKey;

const MAX_WAITING_RECEIVES: usize = 5000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ReceiverKind {
    Plain,
    BySession,
}

#[derive(Clone)]
pub(crate) struct ReceiverLink {
    pub(crate) entity: Arc<Entity>,
    pub(crate) requester: Requester,
    pub(super) queue: Arc<QueueShell>,
    /// The queue's or subscription's path, with the subqueue's suffix.
    path: Arc<str>,
    /// Keeps the targets of forwards alive.
    _namespace: Arc<dyn Directory>,
}

impl ReceiverLink {
    /// A link for a receiver, which must be of the kind that the address takes.
    pub(crate) fn open(
        namespace: Arc<dyn Directory>,
        path: &str,
        mode: ReceiveMode,
        kind: ReceiverKind,
    ) -> Result<ReceiverLink> {
        let link = ReceiverLink::to(namespace, path, mode)?;
        link.check_kind(kind).map_err(|error| error.on(&link.path))?;
        Ok(link)
    }

    /// A link to any address, whether or not it can be received from.
    pub(crate) fn to(
        namespace: Arc<dyn Directory>,
        path: &str,
        mode: ReceiveMode,
    ) -> Result<ReceiverLink> {
        let address = Address::parse(path);
        let entity = namespace.find(address.entity)?;
        let queue = entity.queue(address.subscription)?;
        let requester = queue.requester(address.kind, mode, entity.broker.nonce);
        let path = requester.address().into();
        Ok(ReceiverLink { entity, requester, queue, path, _namespace: namespace })
    }

    fn check_kind(&self, kind: ReceiverKind) -> Result<()> {
        let config = self.queue.config();
        let subqueue = self.requester.subqueue.kind;
        ensure!(
            !config.is_topic() || subqueue == SubQueueKind::TransferDead,
            InvalidOperation,
            "a topic cannot be received from; use '{}/Subscriptions/<name>'",
            config.path
        );
        let has_sessions = config.settings.requires_session && subqueue == SubQueueKind::Main;
        if has_sessions {
            ensure!(
                kind == ReceiverKind::BySession,
                InvalidOperation,
                rust_hint = "use Namespace::sessions",
                "It is not possible for an entity that requires sessions to create a \
                 non-sessionful message receiver. Accept a session"
            );
        } else {
            ensure!(
                kind == ReceiverKind::Plain,
                InvalidOperation,
                rust_hint = "use Namespace::create_receiver",
                "A sessionful message receiver cannot be created on an entity that does not \
                 require sessions. Receive without a session"
            );
        }
        config.check_not_forwarded(subqueue)
    }

    /// Runs a request that does not wait. It counts as activity.
    pub(crate) fn request<T>(
        &self,
        operation: Operation,
        work: impl FnOnce(&mut Call<'_>) -> Result<T>,
    ) -> impl Future<Output = Result<T>> {
        self.request_with(operation, (), |(), call| work(call))
    }

    /// Like `request`, for one that uses the locks of received messages. `work` is handed them.
    pub(crate) fn request_with<C: Cargo<ReceiverLink>, T>(
        &self,
        operation: Operation,
        cargo: C,
        work: impl FnOnce(C, &mut Call<'_>) -> Result<T>,
    ) -> impl Future<Output = Result<T>> {
        Request::run_with(self, operation, cargo, move |cargo, call| {
            self.record_activity(call.now);
            work(cargo, call)
        })
    }

    /// Calls `look` until it finds something or `max_wait` is over.
    pub(super) async fn wait_for<T: Send>(
        &self,
        request: &Request<'_, ReceiverLink>,
        max_wait: Duration,
        look: impl FnMut(Attempt, &mut Call<'_>) -> Result<Option<T>> + Send,
    ) -> Result<Option<T>> {
        let mut watch = LinkWatch { link: self, request, max_wait, look, waiting: None };
        wait_for(&mut watch, self.entity.clock()).await
    }

    pub(super) fn fragments(&self) -> &Fragments {
        &self.entity.fragments
    }

    #[inline]
    pub(crate) fn record_activity(&self, now: Time) {
        self.entity.record_activity(&self.queue, now);
    }

    pub(super) fn doorbell(&self) -> &Doorbell {
        self.queue.doorbell(self.requester.subqueue.kind)
    }

    pub(super) fn broker(&self) -> &Broker {
        &self.entity.broker
    }
}

impl Addressee for ReceiverLink {
    fn services(&self) -> &Services {
        self.entity.services()
    }

    fn path(&self) -> &str {
        &self.path
    }

    fn fault_paths(&self) -> Vec<&str> {
        vec![self.entity.path(), &self.requester.path, &self.path]
    }
}

/// Which of a request's looks this is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attempt {
    First,
    WhileWaiting,
}

/// A receive, or the accepting of a session, as the wait loop sees it.
struct LinkWatch<'a, F> {
    link: &'a ReceiverLink,
    request: &'a Request<'a, ReceiverLink>,
    max_wait: Duration,
    look: F,
    waiting: Option<WaitingReceive<'a>>,
}

impl<'a, T, F> Watch<'a> for LinkWatch<'a, F>
where
    T: Send,
    F: FnMut(Attempt, &mut Call<'_>) -> Result<Option<T>> + Send,
{
    type Found = T;

    async fn look(&mut self) -> Result<Look<T>> {
        let attempt = if self.waiting.is_some() { Attempt::WhileWaiting } else { Attempt::First };
        (self.look)(attempt, &mut self.request.call()).map(Look::from)
    }

    fn deadline(&self) -> Time {
        self.link.entity.clock().time().plus(self.max_wait)
    }

    fn join(&mut self) -> Result<Vec<Place<'a>>> {
        if self.waiting.is_none() {
            self.waiting = Some(WaitingReceive::begin(self.link)?);
        }
        self.request.injected().check_may_wait()?;
        let waiters = &self.link.doorbell().waiters;
        if let Some(lease) = &self.link.requester.session {
            // Its look takes the lock of the session's fragment, whatever the doorbell says.
            return Ok(vec![waiters.join(WaitKey::SessionHolder(lease.serial))]);
        }
        let place = waiters.join(WaitKey::Anyone);
        self.link.entity.fragments.meet_senders();
        Ok(vec![place])
    }
}

/// Counts a waiting receive against its entity's limit. It is activity for as long as it lasts.
struct WaitingReceive<'a> {
    link: &'a ReceiverLink,
}

impl<'a> WaitingReceive<'a> {
    fn begin(link: &'a ReceiverLink) -> Result<WaitingReceive<'a>> {
        let others = link.entity.waiting_receives.fetch_add(1, Ordering::Relaxed);
        // A refusal drops this too, which takes the count back.
        let waiting = WaitingReceive { link };
        ensure!(
            others < MAX_WAITING_RECEIVES || link.services().plan.is_unrestricted(),
            ServiceBusy,
            "the entity has {MAX_WAITING_RECEIVES} concurrent receives, which is its limit"
        );
        Ok(waiting)
    }
}

impl Drop for WaitingReceive<'_> {
    fn drop(&mut self) {
        self.link.entity.waiting_receives.fetch_sub(1, Ordering::Relaxed);
        self.link.record_activity(self.link.entity.clock().time());
    }
}
