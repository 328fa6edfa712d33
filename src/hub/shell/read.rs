//! A reader's way through the shell: attach to a partition, read from a cursor, and detach.

use super::Hub;
use super::consumer_group::ConsumerGroup;
use super::layout::Layout;
use crate::call::Call;
use crate::error::{Result, error};
use crate::explain::{Decision, DecisionKind};
use crate::hub::model::event::{ReceivedEvent, check_asks_for_any};
use crate::hub::model::position::StartPosition;
use crate::hub::model::stamp::Stamp;
use crate::hub::partition::{Allowance, Answer, Applicant, Partition, Reading, Seat};
use crate::store::Load;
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
    /// A damaged event fails one read. Otherwise it is only logged, which suits a client that would
    /// come back to the same place after an error.
    pub(crate) reports_damage: bool,
}

/// What the attempts of one read have gathered, with the cursor at which they began.
#[derive(Default)]
pub(crate) struct ReadSoFar(Option<(Stamp, Reading)>);

impl ReadPosition {
    /// Reads from a sequence number without attaching, as Kafka's consumers do.
    pub(crate) fn at(partition: usize, sequence: u64) -> ReadPosition {
        ReadPosition::from_cursor(partition, Stamp::at(sequence))
    }

    fn from_cursor(partition: usize, cursor: Stamp) -> ReadPosition {
        ReadPosition {
            partition,
            cursor,
            seat: None,
            stops_at_growth: None,
            max_bytes: usize::MAX,
            reports_damage: false,
        }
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
    /// events that are on disk are seen, so wait for the store's commit first. If it is dropped
    /// before it returns, the cursor has not moved.
    pub(crate) async fn read(
        &self,
        read: &mut ReadPosition,
        max: usize,
        call: &Call<'_>,
    ) -> Result<Vec<ReceivedEvent>> {
        let mut so_far = ReadSoFar::default();
        self.until_answered(|| self.try_read(read, max, &mut so_far, call)).await
    }

    /// One attempt of a `read`, for `until_answered`.
    pub(crate) fn try_read(
        &self,
        read: &mut ReadPosition,
        max: usize,
        so_far: &mut ReadSoFar,
        call: &Call<'_>,
    ) -> Result<Answer<Vec<ReceivedEvent>>> {
        check_asks_for_any(max)?;
        let layout = self.layout.read();
        let mut reading = match so_far.0.take() {
            // A reader's clone may have moved the cursor while a segment was loaded.
            Some((start, reading)) if start == read.cursor => reading,
            _ => Reading::new(read.cursor, self.allowance(read, max, call)),
        };
        reading.stops_at_damage = read.reports_damage;
        reading.allowance.end = layout.end_of_read(read);
        let answer = layout.with_partition(read.partition, call, |partition| {
            layout.config.check_read()?;
            if let Some(seat) = read.seat {
                partition.check_seat(seat)?;
            }
            partition.check_available()?;
            let answer = partition.read(&mut reading);
            if answer.is_ok() {
                self.read_ahead(partition, reading.cursor);
            }
            Ok(answer)
        })?;
        if let Err(cold) = answer {
            so_far.0 = Some((read.cursor, reading));
            return Ok(Err(cold));
        }
        self.finish_read(&layout, read, reading, call).map(Ok)
    }

    fn read_ahead(&self, partition: &Partition, cursor: Stamp) {
        let store = &self.services.store;
        if store.is_durable() {
            let loads: Vec<Load> = partition.cold_ahead(cursor).map(Load::from).collect();
            if !loads.is_empty() {
                store.read_ahead(loads);
            }
        }
    }

    /// Moves the reader's own cursor, now that the events will reach the caller.
    fn finish_read(
        &self,
        layout: &Layout,
        read: &mut ReadPosition,
        reading: Reading,
        call: &Call<'_>,
    ) -> Result<Vec<ReceivedEvent>> {
        let Reading { cursor, events, damaged, .. } = reading;
        if let Some(sequence) = damaged
            && events.is_empty()
        {
            read.cursor = Stamp::at(sequence + 1);
            return Err(error!(
                Storage,
                "event {sequence} of partition {} is damaged on disk. The next receive goes on \
                 after it",
                read.partition
            ));
        }
        read.cursor = cursor;
        if let Some(throttle) = &self.throttle {
            throttle.spend_egress(&events);
        }
        if call.is_recording {
            self.explain_read(layout, read, &events, call);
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
    fn allowance(&self, read: &ReadPosition, max: usize, call: &Call<'_>) -> Allowance {
        let mut allowance = Allowance {
            events: call.injected.cap(max),
            bytes: read.max_bytes,
            ..Allowance::UNLIMITED
        };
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

impl Layout {
    /// The sequence number at which a read must stop, because a growth came there.
    fn end_of_read(&self, read: &ReadPosition) -> u64 {
        match read.stops_at_growth.and_then(|index| self.growths.get(index)) {
            // A partition that did not exist yet has no event from before the growth.
            Some(growth) => growth.end_of(read.partition).unwrap_or(0),
            None => Allowance::UNLIMITED.end,
        }
    }
}
