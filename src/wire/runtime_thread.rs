//! A thread with a runtime of its own.

use std::io;
use std::sync::mpsc::channel;
use std::thread::{self, JoinHandle};

use tokio::runtime::{Builder, Handle};
use tokio::sync::mpsc;

pub(super) struct RuntimeThread {
    pub(super) runtime: Handle,
    pub(super) lifeline: Lifeline,
    #[cfg_attr(
        not(feature = "_wire"),
        expect(dead_code, reason = "only an endpoint waits for it")
    )]
    pub(super) thread: JoinHandle<()>,
}

/// The thread drops its tasks and ends once this and all of its clones are dropped.
#[derive(Clone)]
pub(super) struct Lifeline {
    /// Nothing is sent. The thread waits for the channel to close.
    _sender: mpsc::Sender<()>,
}

impl RuntimeThread {
    /// The runtime is made and dropped on its thread, since neither may happen inside another.
    pub(super) fn start(name: &str) -> io::Result<RuntimeThread> {
        let (sender, mut all_dropped) = mpsc::channel(1);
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
        let thread = thread::Builder::new().name(name.into()).spawn(run)?;
        let runtime = start_report.recv().map_err(io::Error::other)??;
        Ok(RuntimeThread { runtime, lifeline: Lifeline { _sender: sender }, thread })
    }
}
