//! A reader's way through the shell: attach, read from a cursor, or wait for more.

use std::time::Duration;

use super::Hub;
use super::consumer_group::ConsumerGroup;
use super::throttle::next_second;
use crate::call::Call;
use crate::call::WaitKey;
use crate::error::{Result, ensure};
use crate::hub::model::event::ReceivedEvent;
use crate::hub::model::position::StartPosition;
use crate::hub::model::stamp::Stamp;
use crate::hub::partition::{Allowance, Seat};
use crate::time::Time;

/// A place in a partition.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Read {
    pub(crate) partition: usize,
    pub(crate) cursor: Stamp,
    /// Kafka's consumers have none.
    pub(crate) seat: Option<Seat>,
    /// Nothing is read from after this growth, counted from zero.
    pub(crate) stops_at_growth: Option<usize>,
    /// One read stops once it has this much.
    pub(crate) max_bytes: usize,
}

impl Read {
    /// From a sequence number, as Kafka's consumers read.
    pub(crate) fn at(partition: usize, sequence: u64) -> Read {
        Read {
            partition,
            cursor: Stamp::at(sequence),
            seat: None,
            stops_at_growth: None,
            max_bytes: usize::MAX,
        }
    }
}

impl Hub {
    pub(crate) fn attach(
        &self,
        group: &ConsumerGroup,
        partition: usize,
        start: StartPosition,
        owner_level: Option<i64>,
        identifier: Option<String>,
    ) -> Result<Read> {
        let mut call = Call::internal(&self.services);
        let config = self.config();
        let read = self.with(partition, &call, |own| {
            group.check_exists(&self.name)?;
            config.check_read()?;
            let cursor = start.resolve(own.last())?;
            let seat = own.readers.attach(
                group.identity,
                owner_level,
                identifier,
                config.limits.readers,
            )?;
            Ok(Read { cursor, seat: Some(seat), ..Read::at(partition, 0) })
        })?;
        // Those whom it disconnected may be waiting.
        if owner_level.is_some() {
            self.wake(partition, &mut call);
        }
        Ok(read)
    }

    pub(crate) fn detach(&self, read: &Read) {
        if let (Some(cell), Some(seat)) = (self.layout.read().cells.get(read.partition), read.seat)
        {
            cell.0.lock().readers.detach(seat);
        }
    }

    /// Up to `max` of the events that are there now.
    pub(crate) fn read(
        &self,
        read: &mut Read,
        max: usize,
        call: &Call<'_>,
    ) -> Result<Vec<ReceivedEvent>> {
        ensure!(max > 0, Argument, "ask for at least one event");
        let layout = self.layout.read();
        let mut allowance =
            Allowance { events: call.injected.cap(max), bytes: read.max_bytes, end: u64::MAX };
        if let Some(growth) = read.stops_at_growth.and_then(|index| layout.growths.get(index)) {
            allowance.end = growth.ends.get(read.partition).copied().unwrap_or(0);
        }
        let egress = self.meters.as_deref().map(|[_, egress]| egress);
        if let Some((events, bytes)) = egress.map(|own| own.lock().left(call.now)) {
            (allowance.events, allowance.bytes) =
                (allowance.events.min(events), allowance.bytes.min(bytes));
        }
        // The cursor moves only if the events reach the caller.
        let (mut cursor, mut events) = (read.cursor, Vec::new());
        layout.ask(read.partition, call, |partition| {
            layout.config.check_read()?;
            read.seat.map_or(Ok(()), |seat| partition.readers.check(seat))?;
            partition.check_up().map(|()| partition.read(&mut cursor, &mut allowance, &mut events))
        })?;
        read.cursor = cursor;
        if let Some(egress) = egress {
            egress.lock().spend(events.len(), events.iter().map(|own| own.event_size()).sum());
        }
        Ok(events)
    }

    /// When a reader that found nothing should look again unasked, because it may have been
    /// throttled.
    pub(crate) fn retry_at(&self, looked: Time) -> Time {
        let Some([_, egress]) = self.meters.as_deref() else { return Time::NEVER };
        let (events, bytes) = egress.lock().left(looked);
        let is_stale = self.services.clock.time() >= next_second(looked);
        if events == 0 || bytes == 0 || is_stale { next_second(looked) } else { Time::NEVER }
    }

    /// Looks until `look` finds something or the time is up. Looking and returning happen in one
    /// poll, so a future that is dropped has taken nothing. Readers see only what is on disk, so
    /// they wait for the disk before they look.
    pub(crate) async fn wait_for<T>(
        &self,
        key: WaitKey,
        max_wait: Duration,
        mut look: impl FnMut() -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let clock = &self.services.clock;
        let deadline = clock.time().plus(max_wait);
        loop {
            let (place, now) = (self.waiters.join(key), clock.time());
            self.services.store.commit().await?;
            let found = look()?;
            if !found.is_empty() || now >= deadline {
                return Ok(found);
            }
            crate::call::sleep_in_any(vec![place], clock, deadline.min(self.retry_at(now))).await;
        }
    }
}
