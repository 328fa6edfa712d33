//! One client: its connection, what each of its links leads to, and the calls that are under way.
//!
//! A call is a job that is polled beside the socket. Its result is applied in the same poll that
//! gave it, so a job that is cancelled or dropped has taken nothing.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::BytesMut;
use fe2o3_amqp_types::definitions::{Fields, Role};
use fe2o3_amqp_types::messaging::TargetArchetype;
use fe2o3_amqp_types::performatives::Attach;
use futures_util::future::{AbortHandle, BoxFuture, abortable};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::address::{Destination, Product, owner_of_node};
use super::bus::{BusReceiver, Unsettled};
use super::hub::{HubReader, Publisher};
use super::machine::{Arrival, Connection, Delivery, Event, LinkId, Ticket};
use super::outcome::Outcome;
use super::refusal::Refusal;
use crate::bus::Sender;
use crate::error::Result;
use crate::wire::auth::access::{Permissions, Target};
use crate::wire::auth::key::Right;
use crate::wire::auth::signature::path_of_address;
use crate::wire::server::listener::EndpointState;

/// The most messages that one call fetches for a link.
const FETCH: usize = 100;

type Finish = Box<dyn FnOnce(&mut Peer) + Send>;

pub(super) struct Peer {
    pub(super) endpoint: Arc<EndpointState>,
    pub(super) permissions: Permissions,
    pub(super) connection: Connection<Unsettled>,
    pub(super) links: BTreeMap<LinkId, Link>,
    pub(super) jobs: FuturesUnordered<BoxFuture<'static, Finish>>,
    /// The namespace's count of changes when the links were last checked.
    pub(super) changes_seen: u64,
}

pub(super) struct Link {
    pub(super) name: String,
    pub(super) path: String,
    /// The queue, topic or hub that the path led to.
    entity: String,
    pub(super) end: LinkKind,
    /// What it needs for as long as it lasts. A node checks each request instead.
    right: Option<Right>,
    /// The one job that fetches for it, or waits for its session.
    job: Option<AbortHandle>,
    /// Whether that job ends only when there is something to deliver.
    pub(super) is_waiting: bool,
    /// The limit that the client was told, on a link that it sends on.
    pub(super) max_message_bytes: Option<usize>,
}

impl Link {
    pub(super) fn check_right(&self, permissions: &Permissions) -> Result<(), Refusal> {
        let Some(right) = self.right else { return Ok(()) };
        Ok(permissions.check(Target { path: &self.path, entity: &self.entity }, &[right])?)
    }
}

/// What a link leads to.
pub(super) enum LinkKind {
    Unanswered,
    Requests,
    /// With the address that requests name it by.
    Replies(Option<String>),
    Sender(Sender),
    BusReceiver(BusReceiver),
    Publisher(Publisher),
    HubReader(HubReader),
}

impl Peer {
    pub(super) fn new(endpoint: Arc<EndpointState>) -> Peer {
        let (permissions, connection) =
            (Permissions::new(&endpoint), Connection::new(endpoint.options.idle_timeout));
        let changes_seen = endpoint.namespace.changes();
        let mut peer = Peer {
            endpoint,
            permissions,
            connection,
            links: BTreeMap::new(),
            jobs: FuturesUnordered::new(),
            changes_seen,
        };
        peer.watch_changes();
        peer
    }

    pub(super) fn is_admitted(&self) -> bool {
        self.connection.is_open() && self.permissions.is_admitted()
    }

    /// Does all that needs no waiting. Each frame's jobs start before the next frame is read, so
    /// they take effect in the client's order.
    pub(super) fn work(&mut self, input: &mut BytesMut) {
        loop {
            if self.changes_seen != self.endpoint.namespace.changes() {
                self.check_links();
            } else if let Some(event) = self.connection.next_event() {
                self.handle(event);
            } else if let Some(Some(finish)) = self.jobs.next().now_or_never() {
                finish(self);
            } else if !(self.connection.wants_input() && self.connection.read(input)) {
                return;
            }
        }
    }

    pub(super) fn spawn<T: Send + 'static>(
        &mut self,
        job: impl Future<Output = T> + Send + 'static,
        finish: impl FnOnce(&mut Peer, T) + Send + 'static,
    ) {
        let finished = |output| Box::new(move |peer: &mut Peer| finish(peer, output)) as Finish;
        // Unconstrained, or tokio could put off a job's first poll behind a later frame's.
        self.jobs.push(tokio::task::unconstrained(job).map(finished).boxed());
    }

    /// Starts a link's one job, which ends with the link.
    pub(super) fn spawn_for<T: Send + 'static>(
        &mut self,
        id: LinkId,
        job: impl Future<Output = Result<T>> + Send + 'static,
        finish: impl FnOnce(&mut Peer, T) + Send + 'static,
    ) {
        let (job, handle) = abortable(job);
        self.links.entry(id).and_modify(|link| link.job = Some(handle));
        self.spawn(job, move |peer, output| {
            // How a link ends depends on whether it was waiting.
            if let Ok(Err(error)) = &output {
                peer.end_link(id, error.clone().into());
            }
            peer.links.entry(id).and_modify(|link| (link.job, link.is_waiting) = (None, false));
            match output {
                Ok(Ok(output)) => finish(peer, output),
                Ok(Err(_)) => {}
                Err(_aborted) => peer.feed(id),
            }
        });
    }

    fn handle(&mut self, event: Event<Unsettled>) {
        match event {
            Event::Login(login) => {
                let admitted = login
                    .map(|(name, secret)| self.permissions.log_in(&self.endpoint, &name, &secret));
                self.connection.admit(admitted.unwrap_or(Ok(())).map_err(Refusal::from));
            }
            Event::Attach(id, attach) => self
                .attach(id, &attach)
                .unwrap_or_else(|refusal| self.connection.detach(id, &refusal)),
            Event::Arrival(ticket, arrival) => self.take(ticket, arrival),
            Event::Demand(id) => self.feed(id),
            Event::Outcome(ticket, held, outcome) => self.settle(ticket, held, outcome),
            Event::Unsent(held) => held.undo_delivery(),
            Event::Detached(id) => {
                let Some(link) = self.links.remove(&id) else { return };
                link.job.inspect(AbortHandle::abort);
                if let LinkKind::BusReceiver(BusReceiver::Session(session)) = link.end {
                    self.spawn(async move { session.close().await }, |_, _| ());
                }
            }
        }
    }

    fn attach(&mut self, id: LinkId, attach: &Attach) -> Result<(), Refusal> {
        let target = match attach.target.as_deref() {
            Some(TargetArchetype::Coordinator(_)) => {
                return Err(Refusal::unsupported(
                    "hearthbus has no transactions over AMQP; send and settle without one",
                ));
            }
            Some(TargetArchetype::Target(target)) => target.address.as_deref(),
            None => None,
        };
        let is_sender = attach.role == Role::Sender;
        let address = if is_sender {
            target
        } else {
            attach.source.as_ref().and_then(|own| own.address.as_deref())
        };
        let address = address.ok_or_else(|| Refusal::unsupported("a link must have an address"))?;
        let (name, path) = (attach.name.clone(), path_of_address(address).to_owned());
        if name.len().max(path.len()).max(target.map_or(0, str::len)) > 2048 {
            return Err(Refusal::over_limit("bytes in a link's name or address", 2048));
        }
        let Destination { product, target: Target { entity, .. } } =
            Destination::of(&path, &self.endpoint.namespace);
        let is_node = owner_of_node(&path).is_some();
        let right = (!is_node).then_some(if is_sender { Right::Send } else { Right::Listen });
        let link = Link {
            name,
            path: path.clone(),
            entity: entity.to_owned(),
            end: LinkKind::Unanswered,
            right,
            job: None,
            is_waiting: false,
            max_message_bytes: None,
        };
        link.check_right(&self.permissions)?;
        self.links.insert(id, link);
        let is_hub = product == Product::Hub;
        match (right, is_sender) {
            (None, _) => self.open_node(id, &path, is_sender, target),
            (_, true) if is_hub => self.open_publisher(id, &path, attach),
            (_, false) if is_hub => self.open_tap(id, &path, attach),
            (_, true) => self.open_sender(id, &path, attach),
            (_, false) => self.open_source(id, &path, attach),
        }
    }

    /// Accepts a link. `change` may add to the answer.
    pub(super) fn accept(
        &mut self,
        id: LinkId,
        end: LinkKind,
        max_message_bytes: Option<usize>,
        properties: impl IntoIterator<Item = (&'static str, serde_amqp::Value)>,
        change: impl FnOnce(&mut Attach),
    ) {
        if let Some(link) = self.links.get_mut(&id) {
            link.end = end;
            link.max_message_bytes = max_message_bytes;
        }
        let properties: Fields =
            properties.into_iter().map(|(name, own)| (name.into(), own)).collect();
        self.connection.accept(id, max_message_bytes, properties, change);
    }

    fn take(&mut self, ticket: Ticket, arrival: Result<Arrival, Refusal>) {
        let started =
            ticket.link.ok_or_else(|| Refusal::illegal("the link is gone")).and_then(|id| {
                self.check_right(id)?;
                match (self.links.get(&id).map(|link| &link.end), arrival?) {
                    (Some(LinkKind::Sender(sender)), arrival) => {
                        super::bus::send(sender.clone(), &arrival).map(Some)
                    }
                    (Some(LinkKind::Publisher(publisher)), arrival) => {
                        publisher.send(&arrival).map(Some)
                    }
                    (_, arrival) => self.request(id, &arrival).map(|()| None),
                }
            });
        match started {
            Ok(Some(job)) => self.spawn(job, |peer, sent| {
                peer.answer(ticket, Outcome::Accepted, sent.map_err(Refusal::from))
            }),
            other => self.answer(ticket, Outcome::Accepted, other.map(drop)),
        }
    }

    /// Brings a link's job into line with its credit.
    fn feed(&mut self, id: LinkId) {
        let (Some(demand), Some(link)) = (self.connection.demand(id), self.links.get_mut(&id))
        else {
            return;
        };
        let waits = !demand.is_draining;
        if let Some(job) = &link.job {
            if link.is_waiting && (demand.credit == 0 || !waits) {
                job.abort();
            }
            return;
        }
        let fetch = match &link.end {
            _ if demand.credit == 0 => return,
            LinkKind::BusReceiver(source) => {
                source.fetch(demand.credit.min(FETCH), waits, self.connection.dialect)
            }
            LinkKind::HubReader(reader) => {
                reader.fetch(demand.credit.min(FETCH), waits, self.connection.dialect)
            }
            _ if waits => return,
            _ => return self.connection.drained(id),
        };
        link.is_waiting = waits;
        self.spawn_for(id, fetch, move |peer, deliveries: Vec<Delivery<Unsettled>>| {
            // Once the link is gone, what is sent on it comes back as unsent.
            let _ = peer.check_right(id);
            match deliveries.is_empty() {
                false => peer.connection.send(id, deliveries),
                true if peer.connection.demand(id).is_some_and(|own| own.is_draining && !waits) => {
                    peer.connection.drained(id)
                }
                true => peer.feed(id),
            }
        });
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.connection.abort();
        while let Some(event) = self.connection.next_event() {
            if let Event::Unsent(held) = event {
                held.undo_delivery();
            }
        }
    }
}
