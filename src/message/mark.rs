//! The mark by which the decision log knows a copy of a received message when it is sent again.

use std::num::NonZeroU32;

use super::Message;

/// Stands for the entity from which a message was received, and the id that it had then.
///
/// It is no part of the message: it has no size, is not saved or encoded, and is never compared.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ReceiptMark(Option<NonZeroU32>);

impl PartialEq for ReceiptMark {
    fn eq(&self, _: &ReceiptMark) -> bool {
        true
    }
}

impl Message {
    pub(crate) fn receipt_mark(&self) -> Option<NonZeroU32> {
        self.extras()?.mark.0
    }

    pub(crate) fn set_receipt_mark(&mut self, mark: NonZeroU32) {
        // A needless change would copy the parts of a shared message.
        if self.receipt_mark() != Some(mark) {
            self.extras_mut().mark = ReceiptMark(Some(mark));
        }
    }
}
