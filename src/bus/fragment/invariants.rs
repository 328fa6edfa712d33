//! What holds of a fragment between any two operations. Each subqueue checks its own indexes, in
//! `subqueue/invariants.rs`.

use std::collections::BTreeSet;
use std::fmt::Debug;

use super::Fragment;
use super::context::SubQueueDeadline;
use super::queue::QueueState;
use super::subqueue::SubQueue;
use crate::bus::model::address::SubQueueKind;
use crate::error::{Result, ensure};
use crate::time::Time;

/// Compares what the fragment has kept up to date with the same thing derived anew.
pub(super) fn agree<T: PartialEq + Debug>(what: &str, kept: T, derived: T) -> Result<()> {
    ensure!(kept == derived, InvalidOperation, "{what}: kept {kept:?}, but derived {derived:?}");
    Ok(())
}

impl Fragment {
    pub(crate) fn check_invariants(&self) -> Result<()> {
        for queue in self.queues.iter() {
            self.check_queue(queue).map_err(|error| error.on(&queue.config.path))?;
        }
        let with_sessions =
            self.queues.iter().filter(|queue| queue.config.settings.requires_session);
        agree("queues with sessions", self.queues.count_with_sessions(), with_sessions.count())?;
        let charge = self.subqueues().map(SubQueue::charge).sum();
        agree("the fragment's charge", self.context.charge, charge)?;
        self.check_deadlines()
    }

    fn subqueues(&self) -> impl Iterator<Item = &SubQueue> {
        self.queues.iter().flat_map(QueueState::subqueues)
    }

    fn check_queue(&self, queue: &QueueState) -> Result<()> {
        for subqueue in queue.subqueues() {
            subqueue.check_invariants(&queue.config)?;
        }
        let issued_numbers = self.context.first_sequence_number()..queue.next_number;
        let live_messages = queue.subqueue(SubQueueKind::Main).into_iter().flat_map(SubQueue::iter);
        for (number, _) in live_messages {
            ensure!(
                issued_numbers.contains(&number),
                InvalidOperation,
                "this fragment has not issued the number {number}"
            );
            ensure!(
                queue.entry(SubQueueKind::Dead, number).is_none(),
                InvalidOperation,
                "message {number} is both live and dead"
            );
        }
        Ok(())
    }

    fn check_deadlines(&self) -> Result<()> {
        let derived: BTreeSet<_> = self
            .subqueues()
            .map(|subqueue| SubQueueDeadline { at: subqueue.due(), subqueue: subqueue.id() })
            .filter(|deadline| deadline.at != Time::NEVER)
            .collect();
        agree("the fragment's deadlines", &self.context.deadlines, &derived)?;
        ensure!(
            derived.first().is_none_or(|first| self.context.due <= first.at),
            InvalidOperation,
            "the fragment would wake after its first deadline"
        );
        Ok(())
    }
}
