//! Logging to stderr from a thread of its own, so that a pipe which nobody reads stalls no client.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::Result;
use crate::output::tell;

/// Lines beyond this many are dropped, and counted.
const MAX_WAITING_LINES: usize = 100_000;
/// How long the last lines get to be written when the program ends.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// The program's logging. Dropping it waits a short time for the last lines to be written.
pub struct Logger {
    backlog: Arc<LineBacklog>,
}

/// How far the logging thread is behind.
#[derive(Default)]
struct LineBacklog {
    /// The lines that are queued or being written.
    waiting: AtomicUsize,
    /// The lines that were dropped since the last warning about that.
    dropped: AtomicUsize,
}

impl Logger {
    /// Logs hearthbus's events of `level` and above from now on.
    pub fn start(level: Level) -> Result<Logger> {
        let (sender, receiver) = sync_channel(MAX_WAITING_LINES);
        let backlog = Arc::new(LineBacklog::default());
        thread::Builder::new().name("hearthbus-log".into()).spawn({
            let backlog = backlog.clone();
            move || write_lines(receiver, &backlog)
        })?;

        let queue = LineQueue { sender, backlog: backlog.clone() };
        let format =
            tracing_subscriber::fmt::layer().with_writer(move || queue.clone()).with_target(false);
        let filter = Targets::new().with_target("hearthbus", level);
        let subscriber = tracing_subscriber::registry().with(format).with(filter);
        tracing::subscriber::set_global_default(subscriber)?;
        Ok(Logger { backlog })
    }
}

impl Drop for Logger {
    fn drop(&mut self) {
        let deadline = Instant::now() + FLUSH_TIMEOUT;
        while self.backlog.waiting.load(Ordering::SeqCst) > 0 && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
    }
}

fn write_lines(lines: Receiver<Vec<u8>>, backlog: &LineBacklog) {
    for line in lines {
        // If stderr fails, there is nowhere to say so.
        let _ = io::stderr().write_all(&line);
        let dropped = backlog.dropped.swap(0, Ordering::SeqCst);
        if dropped > 0 {
            tell(format_args!("warning: stderr is too slow, and {dropped} lines were dropped"));
        }
        backlog.waiting.fetch_sub(1, Ordering::SeqCst);
    }
}

/// What the subscriber writes its lines to. A write never blocks.
#[derive(Clone)]
struct LineQueue {
    sender: SyncSender<Vec<u8>>,
    backlog: Arc<LineBacklog>,
}

impl Write for LineQueue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        // The line is counted before it is sent, because the thread may write it at once.
        self.backlog.waiting.fetch_add(1, Ordering::SeqCst);
        if self.sender.try_send(line.to_vec()).is_err() {
            self.backlog.waiting.fetch_sub(1, Ordering::SeqCst);
            self.backlog.dropped.fetch_add(1, Ordering::SeqCst);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
