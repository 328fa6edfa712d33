//! Questions about an entity that change nothing.

use std::sync::atomic::Ordering;

use super::{Entity, QueueShell, shared};
use crate::bus::fragment::{CatchUp, Fragment, Provenance};
use crate::bus::model::address::{Requester, SubQueueKind};
use crate::bus::model::counts::Counts;
use crate::bus::model::received::ReceiveMode;
use crate::bus::model::snapshot::Snapshot;
use crate::call::Call;
use crate::error::Result;
use crate::explain::Forecast;
use crate::message::Message;

impl Entity {
    fn visit(
        &self,
        queue: &QueueShell,
        mut visit: impl FnMut(&mut Fragment, &Requester) -> Result<()>,
    ) -> Result<()> {
        // Overdue deadlines may forward messages, which happens when their call ends.
        self.play_overdue(&mut Call::internal(&self.broker.services));
        let mut call = Call::internal(&self.broker.services);
        let requester = queue.requester(SubQueueKind::Main, ReceiveMode::PeekLock, 0);
        (0..self.cells.len()).try_for_each(|index| {
            self.with(index, CatchUp::All, &mut call, |own| visit(own, &requester))
        })
    }

    pub(crate) fn counts(&self, queue: &QueueShell) -> Result<Counts> {
        let mut sum = Counts::default();
        self.visit(queue, |own, requester| own.counts(requester).map(|own| sum = sum.plus(own)))?;
        Ok(sum)
    }

    pub(crate) fn inspect(&self, queue: &QueueShell) -> Result<Snapshot> {
        let mut snapshot = Snapshot::empty();
        self.visit(queue, |own, requester| own.inspect(requester, &mut snapshot))?;
        snapshot.sessions.sort_by(|one, other| one.id.cmp(&other.id));
        if let Some(shards) = &self.shards {
            let (now, fragments) =
                (self.broker.services.clock.time(), snapshot.fragments.iter_mut());
            fragments.enumerate().for_each(|(index, own)| own.index = shards.size(index, now));
        }
        Ok(snapshot)
    }

    /// It plays no deadline, so that checking changes nothing.
    pub(crate) fn check_invariants(&self) -> Result<()> {
        self.cells.iter().try_for_each(|cell| cell.guarded.lock().fragment.check_invariants())
    }

    /// Takes a send's way as far as `admit`, which changes nothing.
    pub(crate) fn forecast(&self, messages: &[Message]) -> Result<Vec<Forecast>> {
        self.broker.expire_if_full();
        let (mut call, provenance) = (Call::internal(&self.broker.services), Provenance::default());
        let keyed = self.place(messages, &provenance)?;
        let mut index = keyed.unwrap_or(self.rotation.load(Ordering::Relaxed) % self.cells.len());
        let mut shards = self.lock_shards(messages);
        let mut guarded = self.lock(index, CatchUp::ForSend, &mut call);
        if let Err(error) = guarded.fragment.admit_batch(messages, &provenance, shared(&mut shards))
        {
            drop(guarded);
            if keyed.is_some() {
                return Err(error);
            }
            (index, guarded) =
                self.go_round(index, error, (messages, &provenance), &mut shards, &mut call)?;
        }
        self.publish(index, &mut guarded, &mut call);
        Ok(guarded.fragment.forecast(messages, shared(&mut shards)))
    }
}
