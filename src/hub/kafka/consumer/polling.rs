//! One poll: it meets the injected faults, serves the group, and waits for records.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::Consumer;
use crate::call::services::Services;
use crate::call::{Addressee, Look, Place, Request, Watch, wait_for};
use crate::error::Result;
use crate::faults::Operation;
use crate::hub::kafka::record::ConsumerRecord;
use crate::hub::shell::Hub;
use crate::hub::shell::registry::Hubs;
use crate::time::Time;
use crate::wait_key::WaitKey;

/// A topic that the consumer subscribes to. Faults apply to it even while no hub has its name.
pub(super) struct SubscribedTopic<'a> {
    services: &'a Services,
    name: String,
}

impl Addressee for SubscribedTopic<'_> {
    fn services(&self) -> &Services {
        self.services
    }

    fn path(&self) -> &str {
        &self.name
    }
}

/// A subscribed topic that exists, with the request that this poll makes of it.
pub(super) struct Feed<'a> {
    pub(super) hub: Arc<Hub>,
    pub(super) request: &'a Request<'a, SubscribedTopic<'a>>,
}

/// A poll's feeds, by the names of their topics.
pub(super) type Feeds<'a> = BTreeMap<&'a str, Feed<'a>>;

impl Consumer {
    pub(super) async fn wait_for_records(
        &mut self,
        max: usize,
        max_wait: Duration,
    ) -> Result<Vec<ConsumerRecord>> {
        let hubs = self.cluster.hubs().clone();
        let services = &*hubs.services;
        let names = self.subscription.topics.iter().cloned();
        let topics: Vec<_> = names.map(|name| SubscribedTopic { services, name }).collect();
        let mut requests = Vec::new();
        for topic in &topics {
            requests.push(Request::begin(topic, Operation::Receive).await?);
        }
        let deadline = services.clock.time().plus(max_wait);
        // A watch waits in the lines of particular hubs, so other hubs take another watch.
        loop {
            let mut feeds = Feeds::new();
            for (topic, request) in topics.iter().zip(&requests) {
                if let Ok(hub) = hubs.find(&topic.name) {
                    feeds.insert(&topic.name, Feed { hub, request });
                }
            }
            let mut watch = PollWatch { consumer: self, hubs: &hubs, feeds: &feeds, max, deadline };
            match wait_for(&mut watch, &services.clock).await? {
                Some(Polled::Records(records)) => return Ok(records),
                Some(Polled::HubsChanged) => {}
                None => return Ok(Vec::new()),
            }
        }
    }
}

/// Waits for records in the feeds, and serves the consumer's group meanwhile.
struct PollWatch<'w> {
    consumer: &'w mut Consumer,
    hubs: &'w Hubs,
    feeds: &'w Feeds<'w>,
    max: usize,
    deadline: Time,
}

enum Polled {
    Records(Vec<ConsumerRecord>),
    /// The hub of a subscribed topic has been created, deleted or replaced.
    HubsChanged,
}

impl PollWatch<'_> {
    fn have_hubs_changed(&self) -> bool {
        self.consumer.subscription.topics.iter().any(|topic| {
            let watched = self.feeds.get(topic.as_str()).map(|feed| feed.hub.identity);
            let present = self.hubs.find(topic).ok().map(|hub| hub.identity);
            watched != present
        })
    }

    /// The next heartbeat, timeout in the group or end of throttling, none of which wakes anybody.
    fn retry_at(&self, looked_at: Time) -> Result<Time> {
        let options = &self.consumer.options;
        let heartbeat = looked_at.plus(options.heartbeat_interval);
        let mut earliest = heartbeat.min(self.hubs.coordinator.next_timeout(&options.group_id)?);
        for feed in self.feeds.values() {
            earliest = earliest.min(feed.hub.retry_at(looked_at));
        }
        Ok(earliest)
    }
}

impl<'w> Watch<'w> for PollWatch<'w> {
    type Found = Polled;

    async fn look(&mut self) -> Result<Look<Polled>> {
        if self.have_hubs_changed() {
            return Ok(Look::Found(Polled::HubsChanged));
        }
        self.hubs.check_open()?;
        let services = &self.hubs.services;
        let now = services.clock.time();
        self.consumer.forget_replaced_hubs(self.feeds);
        self.consumer.coordinate(now)?;
        self.consumer.auto_commit_if_due(now);
        self.consumer.take_news(self.feeds);
        // Consumers see only what is on disk, and a poll waits for its own commit too.
        services.store.commit().await?;
        let records = self.consumer.fetch(self.feeds, self.max).await?;
        if records.is_empty() {
            return Ok(Look::Nothing { retry_at: self.retry_at(now)? });
        }
        Ok(Look::Found(Polled::Records(records)))
    }

    fn deadline(&self) -> Time {
        self.deadline
    }

    fn join(&mut self) -> Result<Vec<Place<'w>>> {
        let mut places = vec![self.hubs.coordinator.watch(&self.consumer.options.group_id)];
        for feed in self.feeds.values() {
            feed.request.injected().check_may_wait()?;
            places.push(feed.hub.waiters.join(WaitKey::Anyone));
        }
        Ok(places)
    }
}
