//! A send's way through the shell: place, lock one partition, append.

use std::sync::atomic::Ordering;

use super::{ANY_PARTITION, Call, Hub, Layout};
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::explain::{Decision, DecisionKind};
use crate::hub::event::Appended;
use crate::hub::partition::{Claim, Partition};
use crate::message::Message;
use crate::routing::Placement;
use crate::time::Time;

/// Who chooses the partition.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Target {
    /// The hub: by key, or else in turn.
    Hub,
    /// The client.
    Partition(usize),
    /// A client that numbers its events.
    Idempotent(usize, Claim),
}

impl Hub {
    /// Appends all of the events to one partition, or none.
    pub(crate) fn send<B>(&self, batch: B, target: Target, call: &mut Call<'_>) -> Result<Appended>
    where
        B: AsRef<[Message]> + IntoIterator<Item = Message, IntoIter: ExactSizeIterator>,
    {
        let layout = self.layout.read();
        let events = batch.as_ref();
        layout.check_exists()?;
        layout.config.check_send()?;
        let bytes = layout.config.check_batch(events)?;
        self.take_ingress(events.len(), bytes, call.now)?;
        let (index, claim) = match (target, events.first().and_then(Message::event_key)) {
            (Target::Partition(index), _) => (index, None),
            (Target::Idempotent(index, claim), _) => (index, Some(claim)),
            (Target::Hub, Some(key)) => {
                (Placement::Service.partition(key, layout.cells.len()), None)
            }
            (Target::Hub, None) => (self.next_in_turn(&layout, call)?, None),
        };
        let recorded = if call.is_recording { events.to_vec() } else { Vec::new() };
        layout.make_room(index, call);
        let (appended, due, is_large) = layout.with(index, call, |partition| {
            partition.admit()?;
            let appended = partition.append(batch.into_iter(), claim)?;
            Ok((appended, partition.due(), partition.bytes() >> 20 > 0))
        })?;
        if due < self.alarm.due() {
            self.alarm.expect(due, &self.services.clock);
        }
        // This much is worth a timer, to free it when it expires.
        call.keeps_time = is_large;
        self.wake(index, call);
        self.note_appended(&recorded, target, appended, call);
        Ok(appended)
    }

    pub(super) fn wake(&self, index: usize, call: &mut Call<'_>) {
        for topic in [index as u64, ANY_PARTITION] {
            self.waiters.call(topic, usize::MAX, &mut call.wakers);
        }
    }

    fn take_ingress(&self, events: usize, bytes: usize, now: Time) -> Result<()> {
        let Some([ingress, _]) = self.meters.as_deref() else { return Ok(()) };
        let mut ingress = ingress.lock();
        ensure!(
            ingress.fits(now, events, bytes),
            ServiceBusy / PolicyViolation,
            "The request was terminated because the entity is being throttled. Error code : 50002. \
             Please wait 4 seconds and try again, or add throughput units"
        );
        ingress.spend(events, bytes);
        Ok(())
    }

    /// A keyless send goes round a partition that is down or full. If all are one or the other,
    /// the outage is reported, since it may pass.
    fn next_in_turn(&self, layout: &Layout, call: &Call<'_>) -> Result<usize> {
        let count = layout.cells.len();
        let first = self.rotation.fetch_add(1, Ordering::Relaxed) % count;
        let mut refusal: Option<Error> = None;
        for index in (first..count).chain(0..first) {
            layout.make_room(index, call);
            let Err(error) = layout.with(index, call, Partition::admit) else { return Ok(index) };
            self.rotation.fetch_add(1, Ordering::Relaxed);
            refusal = refusal.filter(|own| own.kind() == ErrorKind::ServiceBusy).or(Some(error));
        }
        refusal.map_or(Ok(first), Err)
    }

    fn note_appended(
        &self,
        events: &[Message],
        target: Target,
        appended: Appended,
        call: &mut Call<'_>,
    ) {
        for (position, event) in events.iter().enumerate() {
            let receipt = appended.receipt(position);
            let (kind, detail) = match target {
                _ if receipt.is_duplicate() => {
                    (DecisionKind::DroppedDuplicate, "its producer had stored that number")
                }
                Target::Hub if event.event_key().is_some() => (DecisionKind::Routed, "by its key"),
                Target::Hub => (DecisionKind::Routed, "in turn, having no key"),
                _ => (DecisionKind::Routed, "as its client chose"),
            };
            let decision = Decision::new(kind, call.now, &self.name, detail.to_owned());
            let number = receipt.sequence_number().map(|number| number as u64);
            call.decisions.push(decision.about_event(event).at(Some(appended.partition), number));
        }
    }
}

impl Layout {
    /// Compacts a full partition, if that could let a send in.
    fn make_room(&self, index: usize, call: &Call<'_>) {
        let is_wanted = || self.with(index, call, |own| Ok(own.wants_compaction()));
        if self.config.compacts() && is_wanted().unwrap_or(false) {
            let _ = self.compact(index, call);
        }
    }
}
