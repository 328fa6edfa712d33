//! Questions about a fragment that change nothing.

use super::Fragment;
use super::queue::delivery::stamps_of;
use super::subqueue::entry::State;
use crate::bus::model::address::{LaneKind, Source};
use crate::bus::model::counts::Counts;
use crate::bus::model::received::ReceivedMessage;
use crate::bus::model::snapshot::{PartitionSnapshot, SessionSnapshot, Snapshot};
use crate::error::Result;
use crate::time::Time;

impl Fragment {
    pub(crate) fn counts(&self, source: &Source) -> Result<Counts> {
        let mailbox = self.find(source)?;
        let lane = |kind| mailbox.lanes.get(kind);
        let len = |kind| lane(kind).map_or(0, |lane| lane.entries.len());
        let scheduled = lane(LaneKind::Main).map_or(0, |lane| lane.indexes.schedule.len());
        let outgoing = lane(LaneKind::Main).map_or(0, |lane| lane.indexes.outgoing_count);
        let own_bytes =
            LaneKind::ALL.into_iter().filter_map(lane).map(|lane| lane.indexes.bytes).sum();
        Ok(Counts {
            active: len(LaneKind::Main) - scheduled - outgoing,
            dead_letter: len(LaneKind::Dead),
            scheduled,
            transfer: outgoing + len(LaneKind::Transfer),
            transfer_dead_letter: len(LaneKind::TransferDead),
            bytes: if mailbox.config.is_topic() { self.books.bytes } else { own_bytes },
        })
    }

    /// Adds this fragment's share of a queue, topic or subscription to the snapshot.
    pub(crate) fn inspect(&mut self, source: &Source, snapshot: &mut Snapshot) -> Result<()> {
        let index = self.duplicates.as_mut().map_or((0, 0), |own| own.size(self.books.now));
        snapshot.fragments.push(PartitionSnapshot {
            counts: self.counts(source)?,
            index,
            is_available: !self.is_down,
        });
        let mailbox = self.find(source)?;
        for (kind, lane) in
            LaneKind::ALL.into_iter().filter_map(|own| Some((own, mailbox.lanes.get(own)?)))
        {
            for (number, entry) in lane.entries.iter_from(0) {
                let list = match (kind, entry.state) {
                    (LaneKind::Dead, _) => &mut snapshot.dead_letters,
                    (LaneKind::TransferDead, _) => &mut snapshot.transfer_dead_letters,
                    (_, State::Outgoing) => &mut snapshot.in_transfer,
                    (_, State::Locked { .. }) => &mut snapshot.locked,
                    (_, State::Deferred) => &mut snapshot.deferred,
                    (_, State::Scheduled) => &mut snapshot.scheduled,
                    (_, State::Ready | State::Loose) => &mut snapshot.available,
                };
                list.push(ReceivedMessage::new(
                    entry.message.clone(),
                    stamps_of(entry, number, source),
                ));
            }
        }
        let sessions = mailbox.sessions().into_iter().flat_map(|all| all.iter());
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
        let Some(lane) = self.home.lanes.get(LaneKind::Main) else { return Time(0) };
        lane.indexes.next_activation().map_or(lane.indexes.last_scheduled, |(at, _)| at)
    }

    /// When a duplicate index that is at its limit next has room. Never, for any other.
    pub(crate) fn index_full_until(&self) -> Time {
        self.duplicates.as_ref().map_or(Time::NEVER, |own| own.index.full_until())
    }
}
