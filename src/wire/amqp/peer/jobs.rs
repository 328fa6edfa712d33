//! The calls that are under way.
//!
//! A call is a job that is polled beside the socket. Its result is applied in the same poll that
//! gave it, so a job that is cancelled or dropped has taken nothing.

use futures_util::FutureExt;
use futures_util::future::{Aborted, abortable};

use super::AmqpPeer;
use crate::error::Result;
use crate::wire::amqp::machine::LinkId;

/// Applies a job's result to its peer.
pub(super) type FinishJob = Box<dyn FnOnce(&mut AmqpPeer) + Send>;

impl AmqpPeer {
    pub(crate) fn spawn<T: Send + 'static>(
        &mut self,
        job: impl Future<Output = T> + Send + 'static,
        finish: impl FnOnce(&mut AmqpPeer, T) + Send + 'static,
    ) {
        // Unless the job is unconstrained, tokio can put off its first poll behind a later frame's.
        let job = tokio::task::unconstrained(job)
            .map(|output| -> FinishJob { Box::new(move |peer| finish(peer, output)) });
        self.jobs.push(job.boxed());
    }

    /// Starts a link's one job. The job ends with the link, and the link ends if the job fails.
    pub(crate) fn spawn_for_link<T: Send + 'static>(
        &mut self,
        id: LinkId,
        job: impl Future<Output = Result<T>> + Send + 'static,
        finish: impl FnOnce(&mut AmqpPeer, T) + Send + 'static,
    ) {
        let (job, abort_handle) = abortable(job);
        let link = self.links.get_mut(&id).expect("a job is started for a link that is there");
        link.job = Some(abort_handle);
        self.spawn(job, move |peer, output| match output {
            Ok(Ok(output)) => {
                peer.clear_job(id);
                finish(peer, output);
            }
            Ok(Err(error)) => {
                // This comes first, since how a link ends depends on whether it was waiting.
                peer.end_link(id, error.into());
                peer.clear_job(id);
            }
            Err(Aborted) => {
                peer.clear_job(id);
                peer.feed(id);
            }
        });
    }

    fn clear_job(&mut self, id: LinkId) {
        // The link may have ended before its job.
        if let Some(link) = self.links.get_mut(&id) {
            link.job = None;
            link.is_waiting = false;
        }
    }
}
