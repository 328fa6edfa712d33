//! A reader's way through the shell: attach to a partition, read from a cursor, and detach.

use super::Hub;
use super::consumer_group::ConsumerGroup;
use super::layout::Layout;
use crate::call::Call;
use crate::error::{Result, ensure};
use crate::explain::{Decision, DecisionKind};
use crate::hub::model::event::ReceivedEvent;
use crate::hub::model::position::StartPosition;
use crate::hub::model::stamp::Stamp;
use crate::hub::partition::{Allowance, Applicant, Seat};
use crate::time::Time;

/// Where a reader is in its partition, and what bounds its reads.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ReadPosition {
    pub(crate) partition: usize,
    pub(crate) cursor: Stamp,
    /// Kafka's consumers do not attach, and so have no seat.
    pub(crate) seat: Option<Seat>,
    /// No event from after this growth is read. Growths are counted from zero.
    pub(crate) stops_at_growth: Option<usize>,
    /// One read stops once it has this many bytes.
    pub(crate) max_bytes: usize,
}

impl ReadPosition {
    /// Reads from a sequence number without attaching, as Kafka's consumers do.
    pub(crate) fn at(partition: usize, sequence: u64) -> ReadPosition {
        ReadPosition::from_cursor(partition, Stamp::at(sequence))
    }

    fn from_cursor(partition: usize, cursor: Stamp) -> ReadPosition {
        ReadPosition { partition, cursor, seat: None, stops_at_growth: None, max_bytes: usize::MAX }
    }
}

impl Hub {
    /// Gives a reader a seat at a partition, which it must give back with `detach`.
    pub(crate) fn attach(
        &self,
        group: &ConsumerGroup,
        index: usize,
        start: StartPosition,
        applicant: Applicant,
    ) -> Result<ReadPosition> {
        let mut call = Call::internal(&self.services);
        let config = self.config();
        let disconnects_others = applicant.owner_level.is_some();
        let read = self.with_partition(index, &call, |partition| {
            group.check_exists(&self.name)?;
            config.check_read()?;
            let cursor = start.resolve(partition.last())?;
            let seat = partition.attach(group.identity, applicant)?;
            Ok(ReadPosition { seat: Some(seat), ..ReadPosition::from_cursor(index, cursor) })
        })?;
        // The readers that it disconnected may be waiting, and must be told.
        if disconnects_others {
            self.wake_readers(index, &mut call);
        }
        Ok(read)
    }

    pub(crate) fn detach(&self, read: &ReadPosition) {
        let seat = read.seat.expect("only a reader that has attached detaches");
        // A hub that has ended has no partitions left.
        if let Some(slot) = self.layout.read().slots.get(read.partition) {
            slot.partition.lock().detach(seat);
        }
    }

    /// Fails once the hub has ended, or another reader has taken this one's seat.
    pub(crate) fn check_attached(&self, read: &ReadPosition) -> Result<()> {
        let seat = read.seat.expect("only a reader that has attached asks");
        let call = Call::internal(&self.services);
        self.with_partition(read.partition, &call, |partition| partition.check_seat(seat))
    }

    /// Reads up to `max` of the events that are there now, and moves the cursor past them. Only
    /// events that are on disk are seen, so wait for the store's commit first.
    pub(crate) fn read(
        &self,
        read: &mut ReadPosition,
        max: usize,
        call: &Call<'_>,
    ) -> Result<Vec<ReceivedEvent>> {
        ensure!(max > 0, Argument, "ask for at least one event");
        let layout = self.layout.read();
        let mut allowance = self.allowance(&layout, read, max, call);
        // The reader's own cursor moves only if the events reach the caller.
        let mut cursor = read.cursor;
        let mut events = Vec::new();
        layout.ask(read.partition, call, |partition| {
            layout.config.check_read()?;
            if let Some(seat) = read.seat {
                partition.check_seat(seat)?;
            }
            partition.check_available()?;
            Ok(partition.read(&mut cursor, &mut allowance, &mut events))
        })?;
        read.cursor = cursor;
        if let Some(throttle) = &self.throttle {
            throttle.spend_egress(&events);
        }
        if call.is_recording {
            self.explain_read(&layout, read, &events, call);
        }
        Ok(events)
    }

    fn explain_read(
        &self,
        layout: &Layout,
        read: &ReadPosition,
        events: &[ReceivedEvent],
        call: &Call<'_>,
    ) {
        let detail = match read.seat {
            Some(seat) => {
                let group = layout.groups.values().find(|group| seat.is_in_group(group.identity));
                format!("by the group '{}'", group.map_or("", |group| &group.name))
            }
            None => "by a Kafka consumer".to_owned(),
        };
        let _log_order = self.log_order.lock();
        for event in events.iter().filter(|event| event.has_id()) {
            let step = Decision::new(DecisionKind::Received, call.now, &self.name, detail.clone())
                .about_event(event)
                .at(Some(read.partition), Some(event.stamp.sequence));
            self.services.log.record_routine(step);
        }
    }

    /// What one read may return, given the reader's bounds, injected faults and throttling.
    fn allowance(
        &self,
        layout: &Layout,
        read: &ReadPosition,
        max: usize,
        call: &Call<'_>,
    ) -> Allowance {
        let mut allowance = Allowance {
            events: call.injected.cap(max),
            bytes: read.max_bytes,
            ..Allowance::UNLIMITED
        };
        if let Some(growth) = read.stops_at_growth.and_then(|index| layout.growths.get(index)) {
            // A partition that did not exist yet has no event from before the growth.
            allowance.end = growth.end_of(read.partition).unwrap_or(0);
        }
        if let Some(throttle) = &self.throttle {
            let left = throttle.egress_left(call.now);
            allowance.events = allowance.events.min(left.events);
            allowance.bytes = allowance.bytes.min(left.bytes);
        }
        allowance
    }

    /// When a reader that found nothing at `looked_at` should look again without being woken,
    /// because it may have been throttled.
    pub(crate) fn retry_at(&self, looked_at: Time) -> Time {
        match &self.throttle {
            Some(throttle) => throttle.egress_retry_at(looked_at, &self.services.clock),
            None => Time::NEVER,
        }
    }
}
