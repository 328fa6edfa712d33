//! Who is attached to a partition, in each consumer group.

use std::collections::BTreeMap;

use super::Partition;
use crate::error::{Result, ensure};

/// How many readers a refusal names. On Azure's tiers that is all of them.
const MAX_NAMED_READERS: usize = 20;

/// A reader that asks to be attached.
pub(crate) struct Applicant {
    /// A reader with an owner level takes the place of all the others in its consumer group.
    pub(crate) owner_level: Option<i64>,
    /// The name by which a reader that finds no room is told of this one.
    pub(crate) identifier: Option<String>,
}

/// One reader's attachment.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Seat {
    group_identity: u64,
    serial: u64,
}

impl Seat {
    pub(crate) fn is_in_group(self, group_identity: u64) -> bool {
        self.group_identity == group_identity
    }
}

#[derive(Default)]
pub(super) struct Readers {
    /// By the identity of their consumer group.
    by_group: BTreeMap<u64, GroupReaders>,
    last_serial: u64,
}

/// Either any number of readers without an owner level, or exactly one with.
#[derive(Default)]
struct GroupReaders {
    /// The identifier that each reader gave, by the serial number of its seat.
    identifiers: BTreeMap<u64, Option<String>>,
    owner_level: Option<i64>,
}

impl Partition {
    pub(crate) fn attach(&mut self, group_identity: u64, applicant: Applicant) -> Result<Seat> {
        let group = self.readers.by_group.entry(group_identity).or_default();
        group.check_owner_level(applicant.owner_level)?;
        if applicant.owner_level.is_some() {
            group.identifiers.clear();
            group.owner_level = applicant.owner_level;
        }
        group.check_room(self.config.limits.readers)?;
        self.readers.last_serial += 1;
        let serial = self.readers.last_serial;
        group.identifiers.insert(serial, applicant.identifier);
        Ok(Seat { group_identity, serial })
    }

    /// Fails once a reader with an owner level has taken this seat away.
    pub(crate) fn check_seat(&self, seat: Seat) -> Result<()> {
        let group = self.readers.by_group.get(&seat.group_identity);
        ensure!(
            group.is_some_and(|group| group.identifiers.contains_key(&seat.serial)),
            ConsumerDisconnected,
            "New receiver with higher epoch is created hence current receiver is getting \
             disconnected. Another reader owns the partition now; do not reopen this one blindly"
        );
        Ok(())
    }

    pub(crate) fn detach(&mut self, seat: Seat) {
        // The seat may have been taken away, by a reader that has itself left since.
        let Some(group) = self.readers.by_group.get_mut(&seat.group_identity) else { return };
        group.identifiers.remove(&seat.serial);
        if group.identifiers.is_empty() {
            self.readers.by_group.remove(&seat.group_identity);
        }
    }
}

impl Readers {
    pub(super) fn check_invariants(&self) -> Result<()> {
        for group in self.by_group.values() {
            ensure!(
                group.owner_level.is_none() || group.identifiers.len() == 1,
                InvalidOperation,
                "a reader with an owner level is not alone in its group"
            );
        }
        Ok(())
    }
}

impl GroupReaders {
    /// An owner keeps out every reader with a lower level, or with none.
    fn check_owner_level(&self, offered: Option<i64>) -> Result<()> {
        let Some(held) = self.owner_level else { return Ok(()) };
        ensure!(
            offered.is_some(),
            ConsumerDisconnected,
            "At least one receiver for the endpoint is created with epoch of '{held}', and so \
             non-epoch receiver is not allowed. Give this reader an owner level of at least that, \
             or use another consumer group"
        );
        ensure!(
            offered >= Some(held),
            ConsumerDisconnected,
            "Receiver with a higher epoch '{held}' already exists. Give this reader an owner level \
             of at least that, or use another consumer group"
        );
        Ok(())
    }

    fn check_room(&self, max_readers: usize) -> Result<()> {
        ensure!(
            self.identifiers.len() < max_readers,
            QuotaExceeded,
            "Exceeded the maximum number of allowed receivers per partition in a consumer group \
             which is {max_readers}. List of connected receivers - {}. Close one, or use another \
             consumer group",
            self.list_identifiers()
        );
        Ok(())
    }

    fn list_identifiers(&self) -> String {
        let identifiers = self.identifiers.values().take(MAX_NAMED_READERS);
        let names: Vec<&str> = identifiers.map(|name| name.as_deref().unwrap_or("nil")).collect();
        names.join(", ")
    }
}
