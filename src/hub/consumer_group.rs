//! A consumer group: a name under which readers attach and processors keep their records.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::config::not_found;
use super::processor::Records;
use crate::error::Result;

pub(crate) struct ConsumerGroup {
    /// As it was written at creation.
    pub(crate) name: String,
    /// No other group of the namespace ever has the same.
    pub(crate) identity: u64,
    is_deleted: AtomicBool,
    /// Its part of the built-in checkpoint store.
    pub(crate) records: Mutex<Records>,
}

impl ConsumerGroup {
    pub(crate) fn new(name: &str, identity: u64) -> ConsumerGroup {
        let (is_deleted, records) = Default::default();
        ConsumerGroup { name: name.to_owned(), identity, is_deleted, records }
    }

    pub(crate) fn path(hub: &str, name: &str) -> String {
        format!("{hub}/ConsumerGroups/{name}")
    }

    pub(crate) fn check_exists(&self, hub: &str) -> Result<()> {
        if self.is_deleted.load(Ordering::SeqCst) {
            return Err(not_found(&ConsumerGroup::path(hub, &self.name)));
        }
        Ok(())
    }

    pub(crate) fn end(&self) {
        self.is_deleted.store(true, Ordering::SeqCst);
    }
}
