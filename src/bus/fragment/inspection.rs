//! Questions about a fragment that change nothing.

use super::Fragment;
use super::subqueue::{EntryState, MessageSession, SubQueue};
use crate::bus::model::address::{Requester, SubQueueKind};
use crate::bus::model::counts::Counts;
use crate::bus::model::metrics::Measurement;
use crate::bus::model::received::ReceivedMessage;
use crate::bus::model::snapshot::{PartitionSnapshot, SessionSnapshot, Snapshot};
use crate::error::Result;
use crate::message::Message;
use crate::time::Time;

impl Fragment {
    /// This fragment's share of the counts of a queue, topic or subscription.
    pub(crate) fn counts(&self, requester: &Requester) -> Result<Counts> {
        let queue = self.find_queue(requester)?;
        let len_of = |kind| queue.subqueue(kind).map_or(0, SubQueue::len);
        let main = queue.subqueue(SubQueueKind::Main);
        let scheduled = main.map_or(0, |main| main.schedule().len());
        let outgoing = main.map_or(0, |main| main.outbox().len());
        // A topic's size includes its subscriptions' messages.
        let bytes = if queue.config.is_topic() {
            self.context.charge.bytes
        } else {
            queue.subqueues().map(SubQueue::bytes).sum()
        };
        Ok(Counts {
            active: main.map_or(0, SubQueue::count_active),
            dead_letter: len_of(SubQueueKind::Dead),
            scheduled,
            transfer: outgoing + len_of(SubQueueKind::Transfer),
            transfer_dead_letter: len_of(SubQueueKind::TransferDead),
            bytes,
        })
    }

    /// The message with that number in the requester's subqueue, whatever its state.
    pub(crate) fn stored_message(&self, requester: &Requester, number: u64) -> Option<Message> {
        let entry = self.find_queue(requester).ok()?.entry(requester.subqueue.kind, number)?;
        Some(entry.message.clone())
    }

    /// This fragment's share of the metrics of a queue, topic or subscription.
    pub(crate) fn measure(&mut self, requester: &Requester) -> Result<Measurement> {
        let counts = self.counts(requester)?;
        let queue = self.queues.of(requester);
        // Asking must not allocate a subqueue for a fragment that was never used.
        if queue.subqueue(SubQueueKind::Main).is_none() {
            return Ok(Measurement { counts, ..Measurement::default() });
        }
        let main = queue.subqueue_mut(SubQueueKind::Main);
        Ok(Measurement {
            counts,
            locked: main.count_locked(),
            deferred: main.count_deferred(),
            oldest_enqueued: main.find_oldest_active(),
            totals: main.totals,
        })
    }

    /// Adds this fragment's share of a queue, topic or subscription to the snapshot.
    pub(crate) fn inspect(&mut self, requester: &Requester, snapshot: &mut Snapshot) -> Result<()> {
        let index_size = self.duplicates.as_mut().map(|index| index.size(self.context.now));
        snapshot.fragments.push(PartitionSnapshot {
            counts: self.counts(requester)?,
            index: index_size.unwrap_or_default(),
            is_available: !self.is_down,
        });
        let queue = self.find_queue(requester)?;
        for subqueue in queue.subqueues() {
            for (number, entry) in subqueue.iter() {
                let list = list_for(snapshot, subqueue.id().kind, entry.state());
                list.push(entry.peek(number, requester));
            }
        }
        snapshot.sessions.extend(queue.sessions().map(snapshot_of));
        Ok(())
    }

    /// Copies up to `max` messages in any state, starting at the number `from`. Unlike a peek, it
    /// works whatever the entity's status and even in an outage.
    pub(crate) fn inspect_messages(
        &self,
        requester: &Requester,
        from: u64,
        max: usize,
    ) -> Result<Vec<ReceivedMessage>> {
        self.find_queue(requester)?.peek(requester, from, max)
    }

    /// The last instant at which the entity held a scheduled message, or will unless that is
    /// cancelled.
    pub(crate) fn last_scheduled(&self) -> Time {
        match self.queues.top_level.subqueue(SubQueueKind::Main) {
            Some(main) => main.schedule().occupied_until(),
            None => Time(0),
        }
    }

    /// When a duplicate index that is at its limit next has room. Never, for any other.
    pub(crate) fn index_full_until(&self) -> Time {
        self.duplicates.as_ref().map_or(Time::NEVER, |duplicates| duplicates.full_until())
    }
}

fn list_for(
    snapshot: &mut Snapshot,
    kind: SubQueueKind,
    state: EntryState,
) -> &mut Vec<ReceivedMessage> {
    match (kind, state) {
        (SubQueueKind::Dead, _) => &mut snapshot.dead_letters,
        (SubQueueKind::TransferDead, _) => &mut snapshot.transfer_dead_letters,
        (_, EntryState::Ready) => &mut snapshot.available,
        (_, EntryState::Locked | EntryState::LockedAndDeferred) => &mut snapshot.locked,
        (_, EntryState::Deferred) => &mut snapshot.deferred,
        (_, EntryState::Scheduled) => &mut snapshot.scheduled,
        (_, EntryState::Outgoing) => &mut snapshot.in_transfer,
        (_, EntryState::Unindexed) => unreachable!("a message was left between two states"),
    }
}

fn snapshot_of(session: &MessageSession) -> SessionSnapshot {
    SessionSnapshot {
        id: session.id.to_string(),
        messages: session.members.iter().count(),
        locked_until: session.lock.map(|lock| lock.until.into()),
        state: session.state.as_ref().map(|state| state.bytes.clone()),
    }
}
