//! A receiver's way through the shell: find a fragment with something in it, or wait for one.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::queue::Doorbell;
use super::{Entity, QueueShell};
use crate::bus::fragment::CatchUp;
use crate::bus::model::address::Requester;
use crate::bus::model::received::{ReceivedMessage, Tray};
use crate::call::Call;
use crate::call::WaitKey;
use crate::error::{Result, ensure};
use crate::routing::fragment_of_sequence_number;

const MAX_WAITING_RECEIVES: usize = 5000;

impl Entity {
    /// Fills an empty tray with up to `max` of the messages that are there now.
    pub(crate) fn receive(
        &self,
        queue: &QueueShell,
        requester: &Requester,
        max: usize,
        call: &mut Call<'_>,
        tray: &mut impl Tray,
    ) -> Result<()> {
        self.touch(queue, call.now);
        if let Some(index) = self.session_fragment(requester) {
            return self.receive_in_session(index, requester, max, call, tray);
        }
        self.play_overdue(call);
        let doorbell = queue.doorbell(requester.subqueue.kind);
        for index in doorbell.round() {
            let before = tray.len();
            match self.receive_from(index, doorbell, requester, max, call, tray) {
                // Messages that are already locked must reach the caller. The next call fails.
                Err(error) => return if tray.len() > 0 { Ok(()) } else { Err(error) },
                Ok(()) if tray.len() > before => doorbell.served(index),
                Ok(()) => {}
            }
            if tray.is_full(max) {
                break;
            }
        }
        Ok(())
    }

    /// Apart from the loop over fragments, which usually runs once. Inside it, the compiler
    /// prepares dozens of values for later turns.
    #[inline(never)]
    fn receive_from(
        &self,
        index: usize,
        doorbell: &Doorbell,
        requester: &Requester,
        max: usize,
        call: &mut Call<'_>,
        tray: &mut impl Tray,
    ) -> Result<()> {
        self.with(index, CatchUp::All, call, |fragment| {
            let has_more = fragment.receive(requester, max, tray)?;
            if !has_more {
                doorbell.silence(index);
            }
            Ok(())
        })
    }

    #[inline(never)]
    fn receive_in_session(
        &self,
        index: usize,
        requester: &Requester,
        max: usize,
        call: &mut Call<'_>,
        tray: &mut impl Tray,
    ) -> Result<()> {
        self.with(index, CatchUp::All, call, |own| own.receive(requester, max, tray).map(drop))
    }

    /// Looks until `look` finds something or the time is up. Looking and returning happen in one
    /// poll, so a future that is dropped has taken nothing.
    pub(crate) async fn wait_for<T>(
        &self,
        queue: &QueueShell,
        requester: &Requester,
        max_wait: Duration,
        mut look: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let clock = &self.broker.services.clock;
        let deadline = clock.time().plus(max_wait);
        let waiting = Waiting::begin(self, queue);
        ensure!(
            waiting.others < MAX_WAITING_RECEIVES || self.broker.services.plan.is_unrestricted(),
            ServiceBusy,
            "the entity has {MAX_WAITING_RECEIVES} concurrent receives, which is its limit"
        );
        let topic = requester
            .session
            .as_ref()
            .map_or(WaitKey::Anyone, |lease| WaitKey::SessionHolder(lease.serial));
        loop {
            let place = queue.doorbell(requester.subqueue.kind).waiters.join(topic);
            if topic == WaitKey::Anyone {
                self.meet_senders();
            }
            if let Some(found) = look()? {
                return Ok(Some(found));
            }
            crate::call::sleep_in_any(vec![place], clock, deadline).await;
            let found = look()?;
            if found.is_some() || clock.time() >= deadline {
                return Ok(found);
            }
        }
    }

    /// Passes through every fragment's lock. A sender that held one earlier has rung the doorbell
    /// for this thread to see, and one that holds it later sees this thread's place in line. So
    /// the receiver that is about to sleep pays for the ordering, and no send does.
    fn meet_senders(&self) {
        self.cells.iter().for_each(|cell| drop(cell.guarded.lock()));
    }

    /// Puts messages back as they were before they were received, where they are still held.
    pub(crate) fn undo_deliveries(&self, requester: &Requester, messages: &[ReceivedMessage]) {
        let mut call = Call::internal(&self.broker.services);
        for message in messages {
            let index = self.fragment_of_number(message.stamps.number).unwrap_or(0);
            self.with(index, CatchUp::All, &mut call, |own| own.undo_delivery(requester, message));
        }
    }

    /// The messages from `from` upwards, of the first fragment that has any.
    pub(crate) fn peek(
        &self,
        requester: &Requester,
        from: u64,
        max: usize,
        call: &mut Call<'_>,
    ) -> Result<Vec<ReceivedMessage>> {
        let first = fragment_of_sequence_number(from as i64).unwrap_or(0).min(self.cells.len() - 1);
        for index in
            self.session_fragment(requester).map_or(first..self.cells.len(), |own| own..own + 1)
        {
            let found =
                self.with(index, CatchUp::All, call, |own| own.peek(requester, from, max))?;
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }
}

/// Counts a waiting receive, which is activity for as long as it lasts.
struct Waiting<'a> {
    entity: &'a Entity,
    queue: &'a QueueShell,
    others: usize,
}

impl<'a> Waiting<'a> {
    fn begin(entity: &'a Entity, queue: &'a QueueShell) -> Waiting<'a> {
        Waiting { entity, queue, others: entity.waiting_receives.fetch_add(1, Ordering::Relaxed) }
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.entity.waiting_receives.fetch_sub(1, Ordering::Relaxed);
        self.entity.touch(self.queue, self.entity.broker.services.clock.time());
    }
}
