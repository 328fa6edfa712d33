//! The mark by which the decision log knows a copy of a received message when it is sent again.

use std::num::NonZeroU32;

use super::Message;

/// What a message's latest delivery left on it.
///
/// It is no part of the message: it has no size, is not saved or encoded, and is never compared.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ReceiptMark {
    /// Stands for the entity from which the message was received, and the id that it had then.
    source: Option<NonZeroU32>,
    /// Nobody has set a scheduled time since.
    pub(super) keeps_old_schedule: bool,
}

impl PartialEq for ReceiptMark {
    fn eq(&self, _: &ReceiptMark) -> bool {
        true
    }
}

impl Message {
    pub(crate) fn receipt_mark(&self) -> Option<NonZeroU32> {
        self.extras()?.mark.source
    }

    /// Whether any scheduled time is still the one with which the message was received.
    pub(crate) fn keeps_old_schedule(&self) -> bool {
        self.extras().is_some_and(|extras| extras.mark.keeps_old_schedule)
    }

    pub(crate) fn set_receipt_mark(&mut self, mark: NonZeroU32) {
        // A needless change would copy the parts of a shared message.
        if self.receipt_mark() != Some(mark) || !self.keeps_old_schedule() {
            self.extras_mut().mark = ReceiptMark { source: Some(mark), keeps_old_schedule: true };
        }
    }
}
