//! Messages that have been delivered, and whose receiver is waiting for the disk.

use super::call::Call;
use super::fragment::Need;
use super::link::Link;
use super::received::Tray;

/// If the receive is dropped meanwhile, the messages go back as they were.
pub(super) struct Pending<'a, T: Tray> {
    pub(super) link: &'a Link,
    pub(super) tray: T,
}

impl<T: Tray> Drop for Pending<'_, T> {
    fn drop(&mut self) {
        let Link { entity, source, .. } = self.link;
        let mut call = Call::plain(&entity.broker);
        for message in self.tray.messages() {
            let index = entity.fragment_of_number(message.stamps.number).unwrap_or(0);
            entity.with(index, Need::All, &mut call, |own| own.undo_delivery(source, message));
        }
    }
}
