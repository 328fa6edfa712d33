//! The thread on which a client's socket is served.

use std::io;
use std::sync::mpsc::channel;
use std::thread;

use futures_util::FutureExt;
use tokio::runtime::{Builder, Handle};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinHandle};

use crate::error::{Result, error};

/// A runtime that lasts until this and all of its clones are dropped.
#[derive(Clone)]
pub(super) struct Background {
    runtime: Handle,
    /// Nothing is sent. The thread waits for the channel to close.
    _lifeline: mpsc::Sender<()>,
}

impl Background {
    /// The runtime is made and dropped on its thread, since neither may happen inside another.
    pub(super) fn start() -> io::Result<Background> {
        let (lifeline, mut all_dropped) = mpsc::channel(1);
        let (report_start, start_report) = channel();
        let run = move || match Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => {
                let _ = report_start.send(Ok(runtime.handle().clone()));
                runtime.block_on(all_dropped.recv());
            }
            Err(cause) => {
                let _ = report_start.send(Err(cause));
            }
        };
        thread::Builder::new().name("hearthbus-client".into()).spawn(run)?;
        Ok(Background {
            runtime: start_report.recv().map_err(io::Error::other)??,
            _lifeline: lifeline,
        })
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
