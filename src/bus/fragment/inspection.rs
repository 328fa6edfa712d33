//! Questions about a fragment that change nothing.

use super::Fragment;
use super::queue::delivery::stamps_of;
use super::subqueue::entry::State;
use crate::bus::model::address::{Requester, SubQueueKind};
use crate::bus::model::counts::Counts;
use crate::bus::model::received::ReceivedMessage;
use crate::bus::model::snapshot::{PartitionSnapshot, SessionSnapshot, Snapshot};
use crate::error::Result;
use crate::time::Time;

impl Fragment {
    pub(crate) fn counts(&self, requester: &Requester) -> Result<Counts> {
        let queue = self.find(requester)?;
        let subqueue = |kind| queue.subqueues.get(kind);
        let len = |kind| subqueue(kind).map_or(0, |subqueue| subqueue.entries.len());
        let scheduled =
            subqueue(SubQueueKind::Main).map_or(0, |subqueue| subqueue.indexes.schedule.len());
        let outgoing =
            subqueue(SubQueueKind::Main).map_or(0, |subqueue| subqueue.indexes.outgoing_count);
        let own_bytes = SubQueueKind::ALL
            .into_iter()
            .filter_map(subqueue)
            .map(|subqueue| subqueue.indexes.bytes)
            .sum();
        Ok(Counts {
            active: len(SubQueueKind::Main) - scheduled - outgoing,
            dead_letter: len(SubQueueKind::Dead),
            scheduled,
            transfer: outgoing + len(SubQueueKind::Transfer),
            transfer_dead_letter: len(SubQueueKind::TransferDead),
            bytes: if queue.config.is_topic() { self.context.bytes } else { own_bytes },
        })
    }

    /// Adds this fragment's share of a queue, topic or subscription to the snapshot.
    pub(crate) fn inspect(&mut self, requester: &Requester, snapshot: &mut Snapshot) -> Result<()> {
        let index = self.duplicates.as_mut().map_or((0, 0), |own| own.size(self.context.now));
        snapshot.fragments.push(PartitionSnapshot {
            counts: self.counts(requester)?,
            index,
            is_available: !self.is_down,
        });
        let queue = self.find(requester)?;
        for (kind, subqueue) in
            SubQueueKind::ALL.into_iter().filter_map(|own| Some((own, queue.subqueues.get(own)?)))
        {
            for (number, entry) in subqueue.entries.iter_from(0) {
                let list = match (kind, entry.state) {
                    (SubQueueKind::Dead, _) => &mut snapshot.dead_letters,
                    (SubQueueKind::TransferDead, _) => &mut snapshot.transfer_dead_letters,
                    (_, State::Outgoing) => &mut snapshot.in_transfer,
                    (_, State::Locked { .. }) => &mut snapshot.locked,
                    (_, State::Deferred) => &mut snapshot.deferred,
                    (_, State::Scheduled) => &mut snapshot.scheduled,
                    (_, State::Ready | State::Loose) => &mut snapshot.available,
                };
                list.push(ReceivedMessage::new(
                    entry.message.clone(),
                    stamps_of(entry, number, requester),
                ));
            }
        }
        let sessions = queue.sessions().into_iter().flat_map(|all| all.iter());
        snapshot.sessions.extend(sessions.map(|session| SessionSnapshot {
            id: session.id.to_string(),
            messages: session.members.iter_from(0).count(),
            locked_until: session.lock.map(|lock| lock.until.into()),
            state: session.state.as_ref().map(|(state, _)| state.clone()),
        }));
        Ok(())
    }

    /// The last instant at which the entity held a scheduled message, or will unless it is
    /// cancelled.
    pub(crate) fn last_scheduled(&self) -> Time {
        let Some(subqueue) = self.top_level.subqueues.get(SubQueueKind::Main) else {
            return Time(0);
        };
        subqueue.indexes.next_activation().map_or(subqueue.indexes.last_scheduled, |(at, _)| at)
    }

    /// When a duplicate index that is at its limit next has room. Never, for any other.
    pub(crate) fn index_full_until(&self) -> Time {
        self.duplicates.as_ref().map_or(Time::NEVER, |own| own.index.full_until())
    }
}
