//! A send's way through the shell: place, lock one partition, append.

use std::sync::atomic::Ordering;

use parking_lot::RwLockReadGuard;

use super::{Hub, Layout};
use crate::call::{Call, WaitKey};
use crate::error::{Error, ErrorKind, Reason, Result, ensure};
use crate::explain::{Clue, Decision, DecisionKind};
use crate::hub::model::event::Appended;
use crate::hub::partition::{Claim, Partition};
use crate::message::Message;
use crate::routing::Placement;
use crate::time::Time;

/// Who chooses the partition.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Target<'a> {
    /// The hub: by key, or else in turn.
    Hub,
    /// The hub, for a batch whose events may each have a key of their own: by this one, or else in
    /// turn.
    #[cfg_attr(not(feature = "amqp"), expect(dead_code))]
    Envelope(Option<&'a [u8]>),
    /// The client.
    Partition(usize),
    /// A client that numbers its events.
    Idempotent(usize, Claim),
    /// A Kafka client, which may number its records.
    Kafka(usize, Option<Claim>),
}

impl<'a> Target<'a> {
    /// The key by which the hub would place the events.
    fn key(self, events: &'a [Message]) -> Option<&'a [u8]> {
        match self {
            Target::Envelope(key) => key,
            _ => events.first()?.event_key(),
        }
    }
}

impl Hub {
    /// Appends all of the events to one partition, or none.
    pub(crate) fn send<B>(
        &self,
        batch: B,
        target: Target<'_>,
        call: &mut Call<'_>,
    ) -> Result<Appended>
    where
        B: AsRef<[Message]> + IntoIterator<Item = Message, IntoIter: ExactSizeIterator>,
    {
        let mut layout = self.layout.read();
        let events = batch.as_ref();
        let bytes = layout.check_batch(events, target)?;
        self.take_ingress(events.len(), bytes, call.now)?;
        let mut index = match layout.place(events, target) {
            Some(index) => index,
            None => {
                let turn = self.rotation.fetch_add(1, Ordering::Relaxed) % layout.cells.len();
                let index = layout.first_open(turn, call)?;
                if index != turn {
                    self.rotation.store(index + 1, Ordering::Relaxed);
                }
                index
            }
        };
        let claim = match target {
            Target::Idempotent(_, claim) => Some(claim),
            Target::Kafka(_, claim) => claim,
            _ => None,
        };
        let recorded = if call.is_recording { events.to_vec() } else { Vec::new() };
        if layout.wants_compaction(index, call) {
            RwLockReadGuard::unlocked(&mut layout, || self.compact_partition(index, call))?;
            // The hub may have grown or been disabled meanwhile.
            layout.check_batch(events, target)?;
            index = layout.place(events, target).unwrap_or(index);
        }
        let (appended, due, is_large) = layout.with(index, call, |partition| {
            let appended = partition.append(batch.into_iter(), claim)?;
            Ok((appended, partition.due(), partition.bytes() >> 20 > 0))
        })?;
        if due < self.alarm.due() {
            self.alarm.expect(due, &self.services.clock);
        }
        // This much is worth a timer, to free it when it expires.
        if is_large {
            call.keep_time();
        }
        self.wake(index, call);
        if call.is_recording {
            let is_ordered =
                layout.groups.values().filter_map(|own| own.orders_growth()).min() == Some(true);
            self.note_appended(&recorded, (target, is_ordered), appended, call);
            layout
                .groups
                .values()
                .for_each(|group| group.warn_if_unwatched(&self.name, index, call));
        }
        Ok(appended)
    }

    /// The partition that `send` would append to.
    pub(crate) fn forecast(
        &self,
        events: &[Message],
        target: Target<'_>,
        call: &Call<'_>,
    ) -> Result<usize> {
        let layout = self.layout.read();
        layout.check_batch(events, target)?;
        match layout.place(events, target) {
            Some(index) => layout
                .with(index, call, |own| {
                    if own.wants_compaction() { own.check_up() } else { own.admit() }
                })
                .map(|()| index),
            None => {
                layout.first_open(self.rotation.load(Ordering::Relaxed) % layout.cells.len(), call)
            }
        }
    }

    pub(super) fn wake(&self, index: usize, call: &mut Call<'_>) {
        for key in [WaitKey::Partition(index), WaitKey::Anyone] {
            call.wake(&self.waiters, key, usize::MAX);
        }
    }

    fn take_ingress(&self, events: usize, bytes: usize, now: Time) -> Result<()> {
        let Some([ingress, _]) = self.meters.as_deref() else { return Ok(()) };
        let mut ingress = ingress.lock();
        ensure!(
            ingress.fits(now, events, bytes),
            ServiceBusy / PolicyViolation,
            reason = Reason::Throttled,
            "The request was terminated because the entity is being throttled. Error code : 50002. \
             Please wait 4 seconds and try again, or add throughput units"
        );
        ingress.spend(events, bytes);
        Ok(())
    }

    fn note_appended(
        &self,
        events: &[Message],
        (target, is_ordered): (Target<'_>, bool),
        appended: Appended,
        call: &mut Call<'_>,
    ) {
        for (position, event) in events.iter().enumerate() {
            let receipt = appended.receipt(position);
            let (kind, detail) = match target {
                _ if receipt.is_duplicate() => {
                    (DecisionKind::DroppedDuplicate, "its producer had stored that number")
                }
                Target::Hub | Target::Envelope(_) if target.key(events).is_some() => {
                    (DecisionKind::Routed, "by its key")
                }
                Target::Hub | Target::Envelope(_) => {
                    (DecisionKind::Routed, "in turn, having no key")
                }
                _ => (DecisionKind::Routed, "as its client chose"),
            };
            let is_placed_by_hub = matches!(target, Target::Hub | Target::Envelope(_));
            let may_disorder = self.version() > 0 && !(is_ordered && is_placed_by_hub);
            let clue = Clue::keyed(self.identity, event, may_disorder, is_placed_by_hub);
            let decision =
                Decision::new(kind, call.now, &self.name, detail.to_owned()).with_clue(clue);
            let number = receipt.sequence_number().map(|number| number as u64);
            call.record(decision.about_event(event).at(Some(appended.partition), number));
        }
    }
}

impl Layout {
    fn check_batch(&self, events: &[Message], target: Target<'_>) -> Result<usize> {
        self.check_exists()?;
        self.config.check_send()?;
        match target {
            Target::Kafka(..) => self.config.check_batch(events, Message::record_size),
            _ => self.config.check_batch(events, Message::event_size),
        }
    }

    /// `None` if any partition will do.
    fn place(&self, events: &[Message], target: Target<'_>) -> Option<usize> {
        match target {
            Target::Partition(index) | Target::Idempotent(index, _) | Target::Kafka(index, _) => {
                Some(index)
            }
            Target::Hub | Target::Envelope(_) => {
                Some(Placement::Service.partition(target.key(events)?, self.cells.len()))
            }
        }
    }

    /// A keyless send goes round a partition that is down or full. If all are one or the other,
    /// the outage is reported, since it may pass.
    fn first_open(&self, first: usize, call: &Call<'_>) -> Result<usize> {
        let mut refusal: Option<Error> = None;
        for index in (first..self.cells.len()).chain(0..first) {
            let Err(error) = self.with(index, call, Partition::admit) else { return Ok(index) };
            refusal = refusal.filter(|own| own.kind() == ErrorKind::ServiceBusy).or(Some(error));
        }
        refusal.map_or(Ok(first), Err)
    }

    /// Whether a partition is full, and compacting it could let a send in.
    fn wants_compaction(&self, index: usize, call: &Call<'_>) -> bool {
        self.config.compacts()
            && self.with(index, call, |own| Ok(own.wants_compaction())).unwrap_or(false)
    }
}
