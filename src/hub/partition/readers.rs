//! Who is attached to a partition, in each consumer group.

use std::collections::BTreeMap;

use crate::error::{Result, ensure, error};

/// One reader's attachment.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Seat {
    pub(crate) group: u64,
    pub(crate) reader: u64,
}

/// Either readers without an owner level, or exactly one with.
#[derive(Default)]
struct Attached {
    /// The identifier that each gave, by its serial number.
    readers: BTreeMap<u64, Option<String>>,
    owner_level: Option<i64>,
}

impl Attached {
    /// Of the first few, which are all of them on Azure's tiers.
    fn identifiers(&self) -> String {
        let each = self.readers.values().take(20).map(|name| name.as_deref().unwrap_or("nil"));
        each.collect::<Vec<_>>().join(", ")
    }
}

#[derive(Default)]
pub(crate) struct Readers {
    by_group: BTreeMap<u64, Attached>,
    serial: u64,
}

impl Readers {
    pub(super) fn check_invariants(&self) -> Result<()> {
        let mut owned = self.by_group.values().filter(|group| group.owner_level.is_some());
        ensure!(
            owned.all(|group| group.readers.len() == 1),
            InvalidOperation,
            "a reader with an owner level is not alone in its group"
        );
        Ok(())
    }

    /// A reader with an owner level takes the place of all the others.
    pub(crate) fn attach(
        &mut self,
        group: u64,
        owner_level: Option<i64>,
        identifier: Option<String>,
        most: usize,
    ) -> Result<Seat> {
        let attached = self.by_group.entry(group).or_default();
        ensure!(
            owner_level.is_some() || attached.owner_level.is_none(),
            ConsumerDisconnected,
            "At least one receiver for the endpoint is created with epoch of '{}', and so \
             non-epoch receiver is not allowed. Give this reader an owner level of at least that, \
             or use another consumer group",
            attached.owner_level.unwrap_or_default()
        );
        ensure!(
            owner_level >= attached.owner_level,
            ConsumerDisconnected,
            "Receiver with a higher epoch '{}' already exists. Give this reader an owner level of \
             at least that, or use another consumer group",
            attached.owner_level.unwrap_or_default()
        );
        if owner_level.is_some() {
            *attached = Attached { readers: BTreeMap::new(), owner_level };
        }
        ensure!(
            attached.readers.len() < most,
            QuotaExceeded,
            "Exceeded the maximum number of allowed receivers per partition in a consumer group \
             which is {most}. List of connected receivers - {}. Close one, or use another consumer \
             group",
            attached.identifiers()
        );
        self.serial += 1;
        attached.readers.insert(self.serial, identifier);
        Ok(Seat { group, reader: self.serial })
    }

    pub(crate) fn check(&self, seat: Seat) -> Result<()> {
        match self.by_group.get(&seat.group) {
            Some(attached) if attached.readers.contains_key(&seat.reader) => Ok(()),
            _ => Err(error!(
                ConsumerDisconnected,
                "New receiver with higher epoch is created hence current receiver is getting \
                 disconnected. Another reader owns the partition now; do not reopen this one blindly"
            )),
        }
    }

    pub(crate) fn detach(&mut self, seat: Seat) {
        let Some(attached) = self.by_group.get_mut(&seat.group) else { return };
        attached.readers.remove(&seat.reader);
        if attached.readers.is_empty() {
            self.by_group.remove(&seat.group);
        }
    }
}
