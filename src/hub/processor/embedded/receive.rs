//! One receive of a processor: run a cycle if one is due, read, ask about the barrier, and wait.

use std::time::Duration;

use super::EmbeddedProcessor;
use super::barrier::BarrierSchedule;
use crate::call::{Call, Look, Place, Request, Watch, wait_for};
use crate::error::{ErrorKind, Result};
use crate::faults::Operation;
use crate::hub::model::event::{ReceivedEvent, check_asks_for_any};
use crate::hub::shell::{Changed, Hub};
use crate::time::Time;
use crate::wait_key::WaitKey;

impl EmbeddedProcessor {
    pub(in crate::hub::processor) async fn receive(
        &mut self,
        max: usize,
        max_wait: Duration,
    ) -> Result<Vec<ReceivedEvent>> {
        check_asks_for_any(max)?;
        let hub = self.link.hub.clone();
        let request = Request::begin(&*hub, Operation::Receive).await?;
        let clock = &hub.services.clock;
        let mut watch = ProcessorWatch {
            processor: self,
            hub: &hub,
            request: &request,
            max,
            deadline: clock.time().plus(max_wait),
            barrier: BarrierSchedule::default(),
        };
        // This skips `Request::reply`: a fault that loses replies does not apply to a processor,
        // and the errors of a user's store are passed on as they are.
        let found = wait_for(&mut watch, clock).await?;
        Ok(found.unwrap_or_default())
    }

    fn take_news(&mut self) {
        match self.link.hub.changes_since(&mut self.news) {
            Changed::All => self.unread = self.owned.keys().copied().collect(),
            Changed::Only(changed) => {
                self.unread.extend(changed.iter().filter(|index| self.owned.contains_key(index)));
            }
        }
    }

    /// Reads from the first of its partitions that has events, starting with the one whose turn it
    /// is.
    async fn read_in_turn(&mut self, max: usize, call: &Call<'_>) -> Result<Vec<ReceivedEvent>> {
        self.instance.check_exists()?;
        self.link.check()?;
        let mut turn = self.turn;
        for _ in 0..self.unread.len() {
            let Some(&partition) = self.unread.range(turn..).next().or(self.unread.first()) else {
                break;
            };
            turn = partition + 1;
            match self.read_partition(partition, max, call).await {
                Ok(events) if events.is_empty() => {}
                Ok(events) => {
                    self.turn = turn;
                    return Ok(events);
                }
                // Another instance has taken the partition.
                Err(error) if error.kind() == ErrorKind::ConsumerDisconnected => {
                    self.stop_reading(partition);
                }
                // A partition that is down does not hold up the others.
                Err(error) if error.kind() == ErrorKind::ServiceBusy => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Vec::new())
    }

    async fn read_partition(
        &mut self,
        partition: usize,
        max: usize,
        call: &Call<'_>,
    ) -> Result<Vec<ReceivedEvent>> {
        let hub = &self.link.hub;
        let owned = self.owned.get_mut(&partition).expect("only an owned partition is read");
        if self.instance.is_paused(partition) {
            // Its handler must stop as soon as another instance has taken it.
            hub.check_attached(&owned.read)?;
            return Ok(Vec::new());
        }
        if self.instance.options.orders_growth {
            owned.read.stops_at_growth = Some(self.passed_growths);
        }
        // This is asked first, because a receive that is dropped after the read would lose events.
        let awaited = hub.last_before_growth(&owned.read, call).await;
        let mut events = hub.read(&mut owned.read, max, call).await?;
        if let Some(last) = events.last_mut() {
            owned.delivered = Some(last.stamp.sequence);
            owned.mark_if_awaited(last, awaited);
        } else {
            self.unread.remove(&partition);
        }
        Ok(events)
    }
}

/// One receive's wait for events from any of the processor's partitions.
struct ProcessorWatch<'a> {
    processor: &'a mut EmbeddedProcessor,
    hub: &'a Hub,
    request: &'a Request<'a, Hub>,
    max: usize,
    /// It is fixed before the first cycle, so the store's time counts towards the wait.
    deadline: Time,
    barrier: BarrierSchedule,
}

impl ProcessorWatch<'_> {
    async fn read(&mut self) -> Result<Vec<ReceivedEvent>> {
        self.processor.take_news();
        // Readers see only what is on disk, so they wait for the disk before they look.
        self.hub.services.store.commit().await?;
        let events = self.processor.read_in_turn(self.max, &self.request.call()).await;
        events.map_err(|error| error.on(&self.hub.name))
    }
}

impl<'a> Watch<'a> for ProcessorWatch<'a> {
    type Found = Vec<ReceivedEvent>;

    async fn look(&mut self) -> Result<Look<Vec<ReceivedEvent>>> {
        loop {
            let now = self.hub.services.clock.time();
            if self.processor.cycles.is_due(now) {
                self.processor.run_cycle().await?;
            }
            let events = self.read().await?;
            if !events.is_empty() {
                return Ok(Look::Found(events));
            }
            let retry_at = self.processor.cycles.next.min(self.hub.retry_at(now));
            if !self.processor.is_held_at_barrier() {
                return Ok(Look::Nothing { retry_at });
            }
            let may_have_more = self.processor.try_barrier_if_due(&mut self.barrier, now).await?;
            if !may_have_more {
                return Ok(Look::Nothing { retry_at: retry_at.min(self.barrier.next_try()) });
            }
        }
    }

    fn deadline(&self) -> Time {
        self.deadline
    }

    fn join(&mut self) -> Result<Vec<Place<'a>>> {
        self.request.injected().check_may_wait()?;
        Ok(vec![self.hub.waiters.join(WaitKey::Anyone)])
    }
}
