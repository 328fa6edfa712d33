//! A send's way through the shell: check the batch, choose a partition, append, wake the readers.

use std::sync::atomic::Ordering;

use parking_lot::RwLockReadGuard;

use super::Hub;
use super::expiry::keep_time_for;
use super::layout::Layout;
use super::throttle::Traffic;
use crate::call::{Call, Cargo};
use crate::error::{Error, ErrorKind, Result};
use crate::explain::{Clue, Decision, DecisionKind};
use crate::hub::model::event::Appended;
use crate::hub::partition::{Claim, Partition, ProducerId, ProducerLink, Urgency};
use crate::message::Message;
use crate::routing::Placement;

/// Events that can be looked at, and then moved into a partition. One event comes as an array, and
/// so needs no allocation.
pub(crate) trait EventBatch:
    AsRef<[Message]> + Cargo<Hub> + IntoIterator<Item = Message, IntoIter: ExactSizeIterator>
{
}

impl<const N: usize> EventBatch for [Message; N] {}

impl EventBatch for Vec<Message> {}

/// Who chooses a batch's partition.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Destination<'a> {
    /// The hub chooses: by the key that the events share, or else in turn.
    Hub,
    /// The hub chooses for a batch whose events may each have a different key: by this key of the
    /// batch's envelope, or else in turn.
    #[cfg_attr(not(feature = "amqp"), expect(dead_code, reason = "only AMQP has envelopes"))]
    Envelope(Option<&'a [u8]>),
    /// The client has chosen this partition.
    Partition(usize),
    /// A client that numbers its events has chosen this partition.
    Idempotent(usize, Claim),
    /// A Kafka client, which may number its records, has chosen this partition.
    Kafka(usize, Option<Claim>),
}

impl<'a> Destination<'a> {
    /// The partition that the client has chosen, if it has.
    fn chosen_partition(self) -> Option<usize> {
        match self {
            Destination::Hub | Destination::Envelope(_) => None,
            Destination::Partition(index)
            | Destination::Idempotent(index, _)
            | Destination::Kafka(index, _) => Some(index),
        }
    }

    /// The key by which the hub would place the events.
    fn key(self, events: &'a [Message]) -> Option<&'a [u8]> {
        match self {
            Destination::Envelope(key) => key,
            _ => events.first()?.event_key(),
        }
    }

    fn claim(self) -> Option<Claim> {
        match self {
            Destination::Hub | Destination::Envelope(_) | Destination::Partition(_) => None,
            Destination::Idempotent(_, claim) => Some(claim),
            Destination::Kafka(_, claim) => claim,
        }
    }
}

impl Hub {
    /// Appends all of the events to one partition, or none.
    pub(crate) fn send(
        &self,
        batch: impl EventBatch,
        target: Destination<'_>,
        call: &mut Call<'_>,
    ) -> Result<Appended> {
        let mut layout = self.layout.read();
        let events = batch.as_ref();
        let bytes = layout.check_batch(events, target)?;
        if let Some(throttle) = &self.throttle {
            throttle.take_ingress(Traffic { events: events.len(), bytes }, call.now)?;
        }
        let mut index = match layout.place(events, target) {
            Some(index) => index,
            None => self.take_turn(&layout, call)?,
        };
        let urgency = layout.compaction_urgency(index, call);
        if urgency != Urgency::Low {
            RwLockReadGuard::unlocked(&mut layout, || self.help_compact(index, urgency, call))?;
            // The hub may have grown or been disabled meanwhile.
            layout.check_batch(events, target)?;
            index = layout.place(events, target).unwrap_or(index);
        }
        let to_explain = call.is_recording.then(|| (events.to_vec(), self.log_order.lock()));
        let appended = self.append(&layout, index, batch, target.claim(), call)?;
        self.wake_readers(index, call);
        if let Some((events, _log_order)) = to_explain {
            self.explain_send(&layout, &events, target, &appended, call);
        }
        Ok(appended)
    }

    /// Chooses the partition for a keyless batch, and passes the turn on to the one after it.
    fn take_turn(&self, layout: &Layout, call: &Call<'_>) -> Result<usize> {
        let turn = self.rotation.fetch_add(1, Ordering::Relaxed) % layout.slots.len();
        let index = layout.first_open(turn, call)?;
        if index != turn {
            self.rotation.store(index + 1, Ordering::Relaxed);
        }
        Ok(index)
    }

    /// Appends to a partition, and sees to it that the events are freed when they expire, and
    /// compacted.
    fn append(
        &self,
        layout: &Layout,
        index: usize,
        batch: impl EventBatch,
        claim: Option<Claim>,
        call: &mut Call<'_>,
    ) -> Result<Appended> {
        let (appended, tidy_due, bytes) = layout.with_partition(index, call, |partition| {
            let appended = partition.append(batch.into_iter(), claim)?;
            Ok((appended, partition.tidy_due(), partition.bytes()))
        })?;
        // Asking first spares nearly every send the alarm's lock.
        if tidy_due < self.alarm.due() {
            self.alarm.ring_by(tidy_due, &self.services.clock);
        }
        keep_time_for(bytes, call);
        if layout.config.compacts() {
            let due =
                layout.with_partition(index, call, |partition| Ok(partition.compaction_due()));
            self.compact_by(due?, call);
        }
        Ok(appended)
    }

    /// Records why each event went where it did, and warns if no processor will read it there.
    fn explain_send(
        &self,
        layout: &Layout,
        events: &[Message],
        target: Destination<'_>,
        appended: &Appended,
        call: &mut Call<'_>,
    ) {
        let is_placed_by_hub = target.chosen_partition().is_none();
        let is_order_kept = is_placed_by_hub && layout.has_only_ordered_processors();
        let may_disorder = self.growth_count() > 0 && !is_order_kept;
        let routing = if !is_placed_by_hub {
            "as its client chose"
        } else if target.key(events).is_some() {
            "by its key"
        } else {
            "in turn, having no key"
        };
        for (position, event) in events.iter().enumerate() {
            let receipt = appended.receipt(position);
            let (kind, detail) = if receipt.is_duplicate() {
                (DecisionKind::DroppedDuplicate, "its producer had stored that number")
            } else {
                (DecisionKind::Routed, routing)
            };
            let sequence = receipt.sequence_number().map(|sequence| sequence as u64);
            let decision = Decision::new(kind, call.now, &self.name, detail)
                .with_clue(Clue::keyed(self.identity, event, may_disorder, is_placed_by_hub))
                .about_event(event)
                .at(Some(appended.partition), sequence);
            call.record(decision);
        }
        for group in layout.groups.values() {
            group.warn_if_unwatched(&self.name, appended.partition, call);
        }
        self.warn_if_readers_miss(layout, appended.partition, call);
    }

    /// The partition that `send` would append to.
    pub(crate) fn forecast(
        &self,
        events: &[Message],
        target: Destination<'_>,
        call: &Call<'_>,
    ) -> Result<usize> {
        let layout = self.layout.read();
        layout.check_batch(events, target)?;
        let Some(index) = layout.place(events, target) else {
            let turn = self.rotation.load(Ordering::Relaxed) % layout.slots.len();
            return layout.first_open(turn, call);
        };
        layout.with_partition(index, call, |partition| {
            // A send would compact first, and nobody can tell whether that would make room.
            if partition.compaction_urgency() == Urgency::Full {
                partition.check_available()
            } else {
                partition.admit()
            }
        })?;
        Ok(index)
    }

    /// Opens an idempotent AMQP producer's link to a partition, in place of any with the same id.
    pub(crate) fn open_producer(
        &self,
        index: usize,
        id: ProducerId,
        owner_level: i64,
    ) -> Result<ProducerLink> {
        let call = Call::internal(&self.services);
        self.with_partition(index, &call, |partition| {
            partition.open_producer(id, owner_level, call.now)
        })
    }
}

impl Layout {
    /// Checks that the hub takes this batch, and gives the batch's size.
    fn check_batch(&self, events: &[Message], target: Destination<'_>) -> Result<usize> {
        self.check_exists()?;
        self.config.check_send()?;
        match target {
            Destination::Kafka(..) => self.config.check_batch(events, Message::record_size),
            _ => self.config.check_batch(events, Message::event_size),
        }
    }

    /// The partition that the client or the key decides on, or `None` if any will do.
    fn place(&self, events: &[Message], target: Destination<'_>) -> Option<usize> {
        if let Some(index) = target.chosen_partition() {
            return Some(index);
        }
        let key = target.key(events)?;
        Some(Placement::Service.partition(key, self.slots.len()))
    }

    /// The first partition from `turn` on that is neither down nor full. If there is none, an
    /// outage is reported in preference to a full partition, since it may pass.
    fn first_open(&self, turn: usize, call: &Call<'_>) -> Result<usize> {
        let mut refusal: Option<Error> = None;
        for index in (turn..self.slots.len()).chain(0..turn) {
            let Err(error) = self.with_partition(index, call, Partition::admit) else {
                return Ok(index);
            };
            let has_met_outage =
                refusal.as_ref().is_some_and(|earlier| earlier.kind() == ErrorKind::ServiceBusy);
            if !has_met_outage {
                refusal = Some(error);
            }
        }
        Err(refusal.expect("a hub that exists has a partition"))
    }

    fn compaction_urgency(&self, index: usize, call: &Call<'_>) -> Urgency {
        if !self.config.compacts() {
            return Urgency::Low;
        }
        // If there is no such partition, the append reports it.
        let asked =
            self.with_partition(index, call, |partition| Ok(partition.compaction_urgency()));
        asked.unwrap_or(Urgency::Low)
    }

    /// Whether any processor is running, and all that are keep each key's order across a growth.
    fn has_only_ordered_processors(&self) -> bool {
        let mut groups = self.groups.values().filter_map(|group| group.orders_growth()).peekable();
        groups.peek().is_some() && groups.all(|orders_growth| orders_growth)
    }
}
