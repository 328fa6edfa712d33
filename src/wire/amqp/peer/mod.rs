//! One client: its connection, what each of its links leads to, and the calls that are under way.
//!
//! This file hands each event of the connection to the code that answers it. `opening` attaches
//! links, `feeding` fetches what they deliver, `lifetime` ends them, and `jobs` runs the calls.

mod feeding;
mod jobs;
mod lifetime;
mod link;
mod opening;

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
pub(super) use feeding::{Fetch, FetchJob};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use jobs::FinishJob;
pub(super) use link::{LinkKind, PeerLink};

use super::bus::{BusReceiver, Unsettled};
use super::coordinator::Transactions;
use super::error::AmqpError;
use super::machine::{
    AnswerTicket, Connection, ConnectionEvent, Credentials, IncomingDelivery, LinkId,
};
use super::outcome::DeliveryOutcome;
use crate::error::Result;
use crate::namespace::Namespace;
use crate::wire::auth::access::Permissions;
use crate::wire::server::listener::EndpointState;

/// A call that stores what a client has sent.
pub(super) type SendJob = BoxFuture<'static, Result<()>>;

pub(super) struct AmqpPeer {
    pub(super) endpoint: Arc<EndpointState>,
    pub(super) permissions: Permissions,
    pub(super) connection: Connection<Unsettled>,
    /// A link stays here until the connection has reported its end.
    pub(super) links: BTreeMap<LinkId, PeerLink>,
    pub(super) transactions: Transactions,
    pub(super) jobs: FuturesUnordered<BoxFuture<'static, FinishJob>>,
    /// The namespace's count of changes when the links were last checked.
    changes_seen: u64,
}

impl AmqpPeer {
    pub(super) fn new(endpoint: Arc<EndpointState>) -> AmqpPeer {
        let mut peer = AmqpPeer {
            permissions: Permissions::new(&endpoint),
            connection: Connection::new(endpoint.options.idle_timeout),
            links: BTreeMap::new(),
            transactions: Transactions::default(),
            jobs: FuturesUnordered::new(),
            changes_seen: endpoint.namespace.changes(),
            endpoint,
        };
        peer.watch_changes();
        peer
    }

    pub(super) fn namespace(&self) -> &Namespace {
        &self.endpoint.namespace
    }

    pub(super) fn is_admitted(&self) -> bool {
        self.connection.is_open() && self.permissions.is_admitted()
    }

    /// Does all that needs no waiting. Each frame's jobs start before the next frame is read, so
    /// they take effect in the client's order.
    pub(super) fn work(&mut self, input: &mut BytesMut) {
        loop {
            if self.changes_seen != self.namespace().changes() {
                self.check_links();
            } else if let Some(event) = self.connection.next_event() {
                self.handle(event);
            } else if let Some(finish_job) = self.jobs.next().now_or_never().flatten() {
                finish_job(self);
            } else {
                let has_read = self.connection.wants_input() && self.connection.read(input);
                if !has_read {
                    return;
                }
            }
        }
    }

    fn handle(&mut self, event: ConnectionEvent<Unsettled>) {
        match event {
            ConnectionEvent::Login(credentials) => {
                let verdict = self.log_in(credentials);
                self.connection.answer_login(verdict);
            }
            ConnectionEvent::Attach(id, attach) => {
                if let Err(error) = self.open_link(id, &attach) {
                    // A link is entered once its right is proved, so strangers cannot fill the log.
                    if let Some(link) = self.links.get(&id) {
                        self.namespace().note_refusal(&link.path, &error.description);
                    }
                    self.connection.detach(id, &error);
                }
            }
            ConnectionEvent::Delivery { link, ticket, delivery } => {
                self.take_delivery(link, ticket, delivery);
            }
            ConnectionEvent::Demand(id) => self.feed(id),
            ConnectionEvent::Settlement { ticket, messages, outcome } => {
                self.settle(ticket, messages, outcome);
            }
            ConnectionEvent::Unsent(messages) => messages.undo_delivery(),
            ConnectionEvent::Detached(id) => self.forget_link(id),
        }
    }

    /// A client without credentials is let in, and proves its rights by tokens.
    fn log_in(&mut self, credentials: Option<Credentials>) -> Result<(), AmqpError> {
        if let Some(Credentials { name, secret }) = credentials {
            self.permissions.log_in(&self.endpoint, &name, &secret)?;
        }
        Ok(())
    }

    fn take_delivery(
        &mut self,
        id: LinkId,
        ticket: AnswerTicket,
        delivery: Result<IncomingDelivery, AmqpError>,
    ) {
        if self.transactions.is_coordinator(id) {
            return self.take_command(id, ticket, delivery);
        }
        let outcome = DeliveryOutcome::Accepted;
        match self.start_on_delivery(id, ticket.transaction_id(), delivery) {
            Ok(Some(job)) => self.spawn(job, |peer, sent| {
                peer.answer(ticket, outcome, sent.map_err(AmqpError::from));
            }),
            Ok(None) => self.answer(ticket, outcome, Ok(())),
            Err(error) => self.answer(ticket, outcome, Err(error)),
        }
    }

    /// Returns the job that the delivery's answer must wait for. A request has none, since what it
    /// comes to is told in a reply. A transaction's step has none either.
    fn start_on_delivery(
        &mut self,
        id: LinkId,
        transaction_id: Option<&Bytes>,
        delivery: Result<IncomingDelivery, AmqpError>,
    ) -> Result<Option<SendJob>, AmqpError> {
        self.enforce_right(id)?;
        let delivery = delivery?;
        let link = self.links.get(&id).expect("a link's end is reported after its deliveries");
        match &link.kind {
            LinkKind::BusSender(sender) => self.send(sender.clone(), transaction_id, &delivery),
            LinkKind::HubPublisher(_) if transaction_id.is_some() => {
                Err(AmqpError::unsupported("an event hub takes no part in transactions"))
            }
            LinkKind::HubPublisher(publisher) => Ok(Some(publisher.send(&delivery)?)),
            LinkKind::Requests => {
                let node = link.path.clone();
                self.start_request(id, &node, transaction_id, &delivery)?;
                Ok(None)
            }
            LinkKind::Unanswered
            | LinkKind::Coordinator
            | LinkKind::Replies { .. }
            | LinkKind::BusReceiver(_)
            | LinkKind::HubReader(_) => {
                unreachable!("the machine takes deliveries only from a sender that was accepted")
            }
        }
    }

    fn forget_link(&mut self, id: LinkId) {
        // A link that was refused for its address or its rights was never entered.
        let Some(link) = self.links.remove(&id) else { return };
        self.transactions.close_coordinator(id);
        if let Some(job) = &link.job {
            job.abort();
        }
        if let LinkKind::BusReceiver(BusReceiver::Session(session)) = link.kind {
            // Nobody is left to tell if closing fails.
            self.spawn(async move { session.close().await }, |_, _| ());
        }
    }
}

impl Drop for AmqpPeer {
    /// Takes back the messages that never reached the socket.
    fn drop(&mut self) {
        self.connection.abort();
        while let Some(event) = self.connection.next_event() {
            if let ConnectionEvent::Unsent(messages) = event {
                messages.undo_delivery();
            }
        }
    }
}
