//! What a receiver can do with a locked message: complete, abandon, defer or dead-letter it.

use super::QueueState;
use super::delivery_limit::Delivery;
use super::ended_locks::LockEnd;
use crate::bus::fragment::context::Context;
use crate::bus::model::address::{Requester, SubQueueKind};
use crate::bus::model::received::Lock;
use crate::bus::model::settlement::{Disposition, Settlement};
use crate::error::{Result, ensure};
use crate::time::Time;

impl QueueState {
    /// Whether `settle` may be called. The two are apart because a transaction checks all its steps
    /// before it makes any.
    #[inline(always)]
    pub(crate) fn check_settlement(
        &self,
        requester: &Requester,
        lock: Lock,
        settlement: &Settlement,
        now: Time,
    ) -> Result<()> {
        let entry = self.check_message_lock(requester, lock, now)?;
        ensure!(
            settlement.disposition != Disposition::DeadLetter
                || requester.subqueue.kind == SubQueueKind::Main,
            InvalidOperation,
            "a message in a dead-letter queue cannot be dead-lettered; complete it to remove it"
        );
        settlement.check_fits(&entry.message)
    }

    /// Makes a settlement that has been checked.
    #[inline(always)]
    pub(crate) fn settle(
        &mut self,
        kind: SubQueueKind,
        number: u64,
        settlement: &Settlement,
        context: &mut Context,
    ) {
        if context.is_recording {
            self.explain_settlement(kind, number, settlement.disposition, context);
        }
        if settlement.disposition != Disposition::Complete {
            self.note_lock_end(kind, number, LockEnd::Settled(settlement.disposition));
            let subqueue = self.subqueue_mut(kind);
            subqueue.edit_message(number, context, |message| settlement.write_on(message));
        }
        let subqueue = self.subqueue_mut(kind);
        match settlement.disposition {
            Disposition::Complete => {
                subqueue.totals.completed += 1;
                subqueue.discard(number, context);
            }
            Disposition::Abandon => {
                subqueue.totals.abandoned += 1;
                self.unlock(kind, number, Delivery::Counted, context);
            }
            Disposition::Defer => {
                subqueue.defer_when_unlocked(number);
                self.unlock(kind, number, Delivery::Counted, context);
            }
            Disposition::DeadLetter => self.dead_letter_as_asked(number, context),
        }
    }
}
