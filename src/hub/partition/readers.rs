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
    readers: Vec<u64>,
    owner_level: Option<i64>,
}

#[derive(Default)]
pub(crate) struct Readers {
    by_group: BTreeMap<u64, Attached>,
    serial: u64,
}

impl Readers {
    /// A reader with an owner level takes the place of all the others.
    pub(crate) fn attach(
        &mut self,
        group: u64,
        owner_level: Option<i64>,
        most: usize,
    ) -> Result<Seat> {
        let attached = self.by_group.entry(group).or_default();
        ensure!(
            owner_level >= attached.owner_level,
            ConsumerDisconnected,
            "Receiver with a higher epoch '{}' already exists. Give this reader an owner level of \
             at least that, or use another consumer group",
            attached.owner_level.unwrap_or_default()
        );
        if owner_level.is_some() {
            *attached = Attached { readers: Vec::new(), owner_level };
        }
        ensure!(
            attached.readers.len() < most,
            QuotaExceeded,
            "Exceeded the maximum number of allowed receivers per partition in a consumer group \
             which is {most}. Close one, or use another consumer group"
        );
        self.serial += 1;
        attached.readers.push(self.serial);
        Ok(Seat { group, reader: self.serial })
    }

    pub(crate) fn check(&self, seat: Seat) -> Result<()> {
        match self.by_group.get(&seat.group) {
            Some(attached) if attached.readers.contains(&seat.reader) => Ok(()),
            _ => Err(error!(
                ConsumerDisconnected,
                "New receiver with higher epoch is created hence current receiver is getting \
                 disconnected. Another reader owns the partition now; do not reopen this one blindly"
            )),
        }
    }

    pub(crate) fn detach(&mut self, seat: Seat) {
        let Some(attached) = self.by_group.get_mut(&seat.group) else { return };
        attached.readers.retain(|reader| *reader != seat.reader);
        if attached.readers.is_empty() {
            self.by_group.remove(&seat.group);
        }
    }
}
