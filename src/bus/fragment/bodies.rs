//! What a durable fragment does about bodies that are only on disk. It never reads one.

use super::Fragment;
use crate::bus::model::address::{Requester, SubQueueKind};
use crate::bus::model::dead_letter::Cause;
use crate::message::StoredBody;

/// A body counts as at least this long when reading ahead, since each takes a read of its own.
const LEAST_READ_BYTES: usize = 4096;

/// What reading a body counts for.
pub(crate) fn read_cost(body_len: usize) -> usize {
    body_len.max(LEAST_READ_BYTES)
}

impl Fragment {
    /// The cold bodies of the messages that the requester would receive next, up to about `bytes`.
    pub(crate) fn next_cold_bodies(&self, requester: &Requester, bytes: usize) -> Vec<StoredBody> {
        let mut cold = Vec::new();
        let queue = self.find_queue(requester).ok();
        let Some(subqueue) = queue.and_then(|queue| queue.subqueue(requester.subqueue.kind)) else {
            return cold;
        };
        let mut bytes_left = bytes;
        for number in subqueue.ready_for(requester).into_iter().flat_map(|ready| ready.iter()) {
            if bytes_left == 0 {
                break;
            }
            let message = &subqueue.entry(number).message;
            bytes_left = bytes_left.saturating_sub(read_cost(message.body_len()));
            cold.extend(message.stored_body().filter(|body| body.blob.is_cold()).cloned());
        }
        cold
    }

    /// Dead-letters a live message whose body is damaged, whatever its state. It keeps its link to
    /// the body, in case it was the disk that failed for a moment.
    pub(crate) fn dead_letter_damaged(&mut self, requester: &Requester, number: u64) {
        let queue = self.find_queue(requester);
        if queue.is_ok_and(|queue| queue.entry(SubQueueKind::Main, number).is_some()) {
            self.queues.of(requester).dead_letter(number, Cause::damaged_body(), &mut self.context);
        }
    }
}
