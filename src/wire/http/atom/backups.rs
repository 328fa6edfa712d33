//! Making a backup at a client's request. Azure has no such route.

use std::time::SystemTime;

use super::AtomRequest;
use super::feed::EntryHead;
use super::xml::Element;
use crate::error::{Result, error};
use crate::time::rfc3339;

impl AtomRequest {
    /// The server names the copy, so that no client chooses where it writes.
    pub(super) fn back_up(&self) -> Result<Element> {
        let Some(backups) = &self.head.endpoint.options.backups else {
            return Err(error!(
                InvalidOperation,
                "this server has no directory for backups; start it with --backups"
            ));
        };
        let now = SystemTime::now();
        // Windows allows no colon in a name.
        let name = rfc3339(now).replace(':', "");
        let directory = backups.join(&name);
        self.namespace().back_up(&directory)?;
        let head = EntryHead { path: &self.head.path, name: &name, created: now, updated: now };
        let directory = Element::of("Directory", directory.display());
        Ok(self.entry(head, Element::new("BackupDescription").holding([directory])))
    }
}
