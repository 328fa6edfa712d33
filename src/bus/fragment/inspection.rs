//! Questions about a fragment that change nothing.

use super::Fragment;
use crate::bus::address::{LaneKind, Source};
use crate::bus::counts::Counts;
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
