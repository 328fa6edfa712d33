//! Which records of format 1 change in format 2: those that held bodies or events.

use crate::bus::restoring::EntryUpgrader;
use crate::hub::EventUpgrader;
use crate::store::disk::Upgrader;
use crate::store::{Change, Family, RecordKey, WriteBatch};

pub(super) struct RecordUpgrader {
    entries: EntryUpgrader,
    events: EventUpgrader,
}

impl RecordUpgrader {
    pub(super) fn new() -> RecordUpgrader {
        RecordUpgrader { entries: EntryUpgrader::new(), events: EventUpgrader::default() }
    }
}

impl Upgrader for RecordUpgrader {
    fn upgrade(&mut self, key: &[u8], value: &[u8], batch: &mut WriteBatch<'_>) -> Option<()> {
        let family = *key.first()?;
        if family == Family::Queue as u8 {
            self.entries.upgrade(key, value, batch)
        } else if family == Family::Partition as u8 {
            self.events.upgrade(key, value, batch)
        } else {
            batch.push(Change::put_bytes(RecordKey::from_bytes(key), value));
            Some(())
        }
    }
}
