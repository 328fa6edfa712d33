//! The thread on which a client's socket is served.

use std::io;

use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::task::{AbortHandle, JoinHandle};

use crate::error::{Result, error};
use crate::wire::runtime_thread::{Lifeline, RuntimeThread};

/// A runtime that lasts until this and all of its clones are dropped.
#[derive(Clone)]
pub(super) struct Background {
    runtime: Handle,
    _lifeline: Lifeline,
}

impl Background {
    pub(super) fn start() -> io::Result<Background> {
        let RuntimeThread { runtime, lifeline, .. } = RuntimeThread::start("hearthbus-client")?;
        Ok(Background { runtime, _lifeline: lifeline })
    }

    /// The task keeps the runtime going until it ends.
    pub(super) fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        let lifeline = self.clone();
        self.runtime.spawn(task.inspect(move |_| drop(lifeline)))
    }

    /// Runs work that needs the runtime. Dropping the future stops the work.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let task = self.spawn(work);
        let _stop = StopOnDrop(task.abort_handle());
        task.await.map_err(|cause| error!(GeneralError, "a background task failed: {cause}"))?
    }
}

pub(super) struct StopOnDrop(pub(super) AbortHandle);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}
