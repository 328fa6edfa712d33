//! The routine steps of a stored message, for its history. Call these only while recording.

use super::QueueState;
use crate::bus::fragment::context::{Context, DecisionSubject};
use crate::bus::fragment::subqueue::SubQueue;
use crate::bus::model::address::{Requester, SubQueueKind};
use crate::bus::model::received::ReceiveMode;
use crate::bus::model::settlement::Disposition;
use crate::explain::{Clue, DecisionKind, Detail, receipt_mark};
use crate::message::Message;
use crate::time::{Time, rfc3339};

impl QueueState {
    pub(crate) fn explain_copy(&self, number: u64, copy: &Message, context: &mut Context) {
        context.explain_step(DecisionKind::Copied, self.subject(number, copy), || "from the topic");
    }

    /// Call it before the settlement, while the message is still there.
    pub(super) fn explain_settlement(
        &self,
        kind: SubQueueKind,
        number: u64,
        disposition: Disposition,
        context: &mut Context,
    ) {
        let step = match disposition {
            Disposition::Complete => DecisionKind::Completed,
            Disposition::Abandon => DecisionKind::Abandoned,
            Disposition::Defer => DecisionKind::Deferred,
            // Every dead letter has a decision of its own, with its cause.
            Disposition::DeadLetter => return,
        };
        self.explain_step(step, kind, number, "by its receiver", context);
    }

    pub(super) fn explain_renewal(
        &self,
        kind: SubQueueKind,
        number: u64,
        until: Time,
        context: &mut Context,
    ) {
        let detail = format!("until {}", rfc3339(until.into()));
        self.explain_step(DecisionKind::LockRenewed, kind, number, detail, context);
    }

    /// A session's lock is also that of the messages which its holder has received.
    pub(crate) fn explain_session_renewal(&self, id: &str, until: Time, context: &mut Context) {
        let session = self.session(id).expect("a locked session exists");
        for number in session.locked.iter() {
            self.explain_renewal(SubQueueKind::Main, number, until, context);
        }
    }

    /// Records a step of the message with that number. This one may be called while not recording.
    pub(super) fn explain_step(
        &self,
        step: DecisionKind,
        kind: SubQueueKind,
        number: u64,
        detail: impl Into<Detail>,
        context: &mut Context,
    ) {
        if !context.is_recording {
            return;
        }
        let entry = self.entry(kind, number).expect("only a stored message takes a step");
        let path = &kind.address_in(&self.config.path);
        let subject = DecisionSubject { path, number: Some(number), message: &entry.message };
        context.explain_step(step, subject, || detail);
    }
}

/// Call it before the delivery. It also marks the message, so that the receiver's copy has the mark.
pub(super) fn explain_delivery(
    subqueue: &mut SubQueue,
    number: u64,
    requester: &Requester,
    until: Time,
    context: &mut Context,
) {
    let path = &requester.address();
    let entry = subqueue.entry_mut(number);
    let mark = receipt_mark(path, entry.message.message_id());
    entry.message.set_receipt_mark(mark);

    let count = entry.deliveries + 1;
    let detail = match requester.mode {
        ReceiveMode::PeekLock => {
            format!("delivery {count}, locked until {}", rfc3339(until.into()))
        }
        ReceiveMode::ReceiveAndDelete => format!("delivery {count}, which deleted it"),
    };
    let subject = DecisionSubject { path, number: Some(number), message: &entry.message };
    let clue = Clue::Delivered { is_dead_letter: requester.subqueue.kind != SubQueueKind::Main };
    let step = context.decision(DecisionKind::Received, subject, detail).routine().with_clue(clue);
    context.effects.record(step);
}
