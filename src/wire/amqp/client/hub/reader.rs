//! Reading one partition of a remote hub. After a break it goes on from the last event that it gave out.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use super::AmqpHub;
use crate::call::side::RemoteEntity;
use crate::clock::Clock;
use crate::error::{Error, ErrorKind, Reason, Result, error};
use crate::hub::model::event::check_asks_for_any;
use crate::hub::remote::{ReaderRequest, RemoteReader};
use crate::hub::{ReceivedEvent, StartPosition};
use crate::name::{DEFAULT, check_part};
use crate::time::{Time, to_unix_millis};
use crate::wait::Reply;
use crate::wire::amqp::client::attaches;
use crate::wire::amqp::client::broker::{Link, Repeat};
use crate::wire::amqp::client::inbox::Demand;
use crate::wire::amqp::client::machine::{Arrival, ChannelState};
use crate::wire::amqp::client::node::nonsense;
use crate::wire::amqp::client::slot::{Attempt, Slot};
use crate::wire::amqp::message::delivered::read_event;

/// The names that Azure allows are shorter. This only keeps an attach small.
const MAX_GROUP_CHARS: usize = 256;

pub(super) struct AmqpReader {
    link: Slot<Link>,
    place: Arc<Place>,
}

/// Where a reader is. The opening of its next link shares this.
struct Place {
    hub: AmqpHub,
    request: ReaderRequest,
    next: Mutex<StartPosition>,
    links_opened: AtomicU64,
}

impl AmqpReader {
    pub(super) fn start(hub: AmqpHub, request: ReaderRequest) -> AmqpReader {
        // A link that another reader has taken is never replaced, or it would take its place back.
        let is_kept = |link: &Link| {
            link.failure().is_none_or(|cause| cause.kind() == ErrorKind::ConsumerDisconnected)
        };
        let next = Mutex::new(request.start);
        let place = Arc::new(Place { hub, request, next, links_opened: AtomicU64::new(0) });
        let reader = AmqpReader { link: Slot::new(is_kept), place };
        reader.attach();
        reader
    }

    fn attach(&self) -> Attempt<Link> {
        self.place.hub.broker.reopen(&self.link, |_| self.place.clone().open_link())
    }

    async fn read_once(&self, max: usize, deadline: Time) -> Result<Vec<ReceivedEvent>> {
        let link = self.attach().result().await?;
        // The mark tells a link that broke from one that could not be opened.
        self.fetch(&link, max, deadline).await.map_err(|error| error.because(Reason::ReplyLost))
    }

    async fn fetch(&self, link: &Link, max: usize, deadline: Time) -> Result<Vec<ReceivedEvent>> {
        loop {
            let demand = Demand::new(&self.place.hub.broker, link, max);
            if !demand.wait_for_first(deadline).await? {
                return Ok(Vec::new());
            }
            if self.place.request.lingers {
                demand.linger().await;
            }
            let events = demand.take(|arrivals, state| self.place.move_past(arrivals, state))?;
            // Otherwise a clone of the reader has been quicker.
            if !events.is_empty() {
                return Ok(events);
            }
        }
    }
}

impl Place {
    async fn open_link(self: Arc<Self>) -> Result<Link> {
        let Place { hub, request, .. } = &*self;
        let ReaderRequest { consumer_group, partition, owner_level, .. } = request;
        let address =
            format!("{}/ConsumerGroups/{consumer_group}/Partitions/{partition}", hub.name);
        check_group(consumer_group)?;
        let selector = selector_of(self.pinned_position().await?);
        let attach =
            attaches::for_reader(&address, selector, *owner_level, hub.broker.options.prefetch);
        let link = hub.broker.open_link(vec![hub.claim_on(&address)], attach).await?;
        self.links_opened.fetch_add(1, Ordering::Relaxed);
        Ok(link)
    }

    /// `Latest` is turned into a number once. Otherwise a second link would skip what had arrived
    /// since the first.
    async fn pinned_position(&self) -> Result<StartPosition> {
        if *self.next.lock() == StartPosition::Latest {
            let end = self.hub.read_partition(self.request.partition).await?;
            *self.next.lock() =
                StartPosition::AfterSequenceNumber(end.last_enqueued_sequence_number());
        }
        Ok(*self.next.lock())
    }

    /// It runs under the connection's lock, so no next link can start from an older position.
    fn move_past(
        &self,
        arrivals: Vec<Arrival>,
        link: &mut ChannelState,
    ) -> Result<Vec<ReceivedEvent>> {
        if let Some(failure) = link.failure() {
            return Err(failure.clone());
        }
        let mut events = Vec::with_capacity(arrivals.len());
        for arrival in arrivals {
            match read_event(&arrival.payload, self.request.partition) {
                Ok(event) => events.push(event),
                // No event is skipped. The next link starts at this one.
                Err(cause) => {
                    link.fail(error!(ServiceCommunicationProblem, "an event could not be read"));
                    if events.is_empty() {
                        return Err(nonsense(cause));
                    }
                    break;
                }
            }
        }
        if let Some(last) = events.last() {
            *self.next.lock() = StartPosition::AfterSequenceNumber(last.sequence_number());
        }
        Ok(events)
    }
}

/// A name with a `/` would lead to another address.
fn check_group(name: &str) -> Result<()> {
    if name.eq_ignore_ascii_case(DEFAULT) {
        return Ok(());
    }
    check_part("a consumer group", name, MAX_GROUP_CHARS)
        .map_err(|error| Error::new(ErrorKind::ResourceNotFound, error.text()))
}

fn selector_of(position: StartPosition) -> String {
    let (field, operator, value) = match position {
        StartPosition::Earliest | StartPosition::AfterSequenceNumber(-1) => ("offset", ">", -1),
        StartPosition::AtSequenceNumber(number) => ("sequence-number", ">=", number),
        StartPosition::AfterSequenceNumber(number) => ("sequence-number", ">", number),
        StartPosition::AtOffset(offset) => ("offset", ">=", offset),
        StartPosition::AfterOffset(offset) => ("offset", ">", offset),
        StartPosition::AtTime(time) => ("enqueued-time", ">=", to_unix_millis(time)),
        StartPosition::AfterTime(time) => ("enqueued-time", ">", to_unix_millis(time)),
        StartPosition::Latest => unreachable!("the position has been pinned"),
    };
    format!("amqp.annotation.x-opt-{field} {operator} '{value}'")
}

impl RemoteEntity for AmqpReader {
    fn path(&self) -> &str {
        self.place.hub.path()
    }

    fn clock(&self) -> &Clock {
        self.place.hub.clock()
    }
}

impl RemoteReader for AmqpReader {
    fn partition(&self) -> usize {
        self.place.request.partition
    }

    fn reopen_count(&self) -> u64 {
        self.place.links_opened.load(Ordering::Relaxed).saturating_sub(1)
    }

    fn attached(&self) -> Reply<'_, ()> {
        let hub = &self.place.hub;
        hub.reply(async {
            hub.broker.call(Repeat::Always, || self.attach().result()).await.map(drop)
        })
    }

    fn read(&self, max: usize, max_wait: Duration) -> Reply<'_, Vec<ReceivedEvent>> {
        let hub = &self.place.hub;
        hub.reply(async move {
            check_asks_for_any(max)?;
            let deadline = hub.clock().time().plus(max_wait);
            let repeat = if self.place.request.retries { Repeat::Always } else { Repeat::IfUnsent };
            hub.broker
                .call_until(hub.broker.deadline_after(deadline), repeat, || {
                    self.read_once(max, deadline)
                })
                .await
        })
    }

    fn keep_watch(&self) -> Reply<'_, ()> {
        self.place.hub.reply(async {
            if let Some(link) = self.link.held()
                && let Err(cause) = link.until(|_| false).await
                && cause.kind() == ErrorKind::ConsumerDisconnected
            {
                return Err(cause);
            }
            // Any other end is left to the next read.
            std::future::pending().await
        })
    }
}
