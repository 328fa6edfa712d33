//! Messages on their way to another entity. Each stays here until its fate there is known.

use std::sync::Arc;

use super::Fragment;
use super::subqueue::entry::Trail;
use crate::bus::model::address::{LaneId, LaneKind};
use crate::bus::model::dead_letter::Cause;
use crate::error::{Error, ErrorKind};
use crate::explain::DecisionKind;
use crate::message::Message;

const MAX_HOPS: u8 = 4;

/// A copy of the next message to move.
pub(crate) struct Parcel {
    pub(crate) number: u64,
    pub(crate) message: Message,
    pub(crate) trail: Trail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    Moved,
    /// The message stays first in line until something changes at its target.
    Stalled,
}

impl Fragment {
    pub(crate) fn next_parcel(&mut self, id: LaneId, target: &str) -> Option<Parcel> {
        self.check_up().ok()?;
        loop {
            let (mailbox, _) = self.slot_mut(id.slot)?;
            let path = mailbox.config.path.clone();
            let lane = mailbox.lane(id.kind);
            let number = lane.indexes.outgoing.get(target)?.first()?;
            let entry = lane.entries.get(number)?;
            if entry.hops >= MAX_HOPS {
                self.give_up(id, number, Cause::too_many_hops(), true);
                continue;
            }
            let mut trail = entry.trail();
            trail.hops += 1;
            match id.kind {
                LaneKind::Transfer => trail.dead_letter_source = None,
                LaneKind::Dead => trail.dead_letter_source = Some(Arc::new(path.to_string())),
                _ => {}
            }
            if trail.first_number == 0 && id.kind != LaneKind::Transfer {
                trail.first_number = number;
            }
            return Some(Parcel { number, message: entry.message.clone(), trail });
        }
    }

    pub(crate) fn parcel_arrived(&mut self, id: LaneId, number: u64, target: &str) -> Progress {
        if let Some((mailbox, books)) = self.slot_mut(id.slot)
            && let Some(entry) = mailbox.lane(id.kind).take(number, books)
        {
            let subject = (&*mailbox.config.path, Some(number));
            books.note(DecisionKind::Forwarded, subject, &entry.message, || {
                format!("to '{target}'")
            });
        }
        Progress::Moved
    }

    pub(crate) fn parcel_refused(&mut self, id: LaneId, number: u64, error: &Error) -> Progress {
        use ErrorKind::{MessagingEntityDisabled, MessagingEntityNotFound, QuotaExceeded};
        let waits = match (id.kind, error.kind()) {
            (_, ErrorKind::ServiceBusy | ErrorKind::Closed | ErrorKind::Storage) => true,
            (LaneKind::Transfer | LaneKind::Dead, QuotaExceeded) => true,
            // A dead letter has nowhere else to go.
            (LaneKind::Dead, MessagingEntityDisabled | MessagingEntityNotFound) => true,
            _ => false,
        };
        if waits {
            return Progress::Stalled;
        }
        self.give_up(id, number, Cause::refused(error), false);
        Progress::Moved
    }

    /// Dead-letters a message that cannot move. One that is a dead letter already stays as it is.
    fn give_up(&mut self, id: LaneId, number: u64, cause: Cause, is_stranded: bool) {
        let Some((mailbox, books)) = self.slot_mut(id.slot) else { return };
        let lane = mailbox.lane(id.kind);
        let Some(mut entry) = lane.take(number, books) else { return };
        entry.is_stranded = is_stranded || id.kind == LaneKind::Dead;
        match id.kind {
            LaneKind::Main => mailbox.bury(number, entry, LaneKind::Dead, Some(cause), books),
            LaneKind::Transfer => {
                entry.other_entity = None;
                mailbox.bury(number, entry, LaneKind::TransferDead, Some(cause), books);
            }
            LaneKind::Dead | LaneKind::TransferDead => {
                lane.put(number, || entry, books);
            }
        }
    }

    /// Reports every line of the outbox again, as after an outage.
    pub(crate) fn signal_outbox(&mut self) {
        let mailboxes = [&mut self.home].into_iter().chain(self.subscriptions.iter_mut().flatten());
        for lane in mailboxes.flat_map(|mailbox| mailbox.lanes.iter_mut()) {
            let signal = |target: &Arc<str>| super::Signal::Outgoing {
                lane: lane.indexes.id,
                target: target.clone(),
            };
            self.books.signals.extend(lane.indexes.outgoing.keys().map(signal));
        }
    }
}
