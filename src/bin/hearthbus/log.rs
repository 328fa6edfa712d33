//! Logging to stderr from a thread of its own, so that a pipe which nobody reads stalls no client.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::{Result, tell};

/// Lines beyond these are dropped, and counted.
const MAX_WAITING: usize = 100_000;

#[derive(Default)]
struct Counts {
    waiting: AtomicUsize,
    dropped: AtomicUsize,
}

#[derive(Clone)]
struct Lines(SyncSender<Vec<u8>>, Arc<Counts>);

/// Dropping it gives the last lines a second to be written.
pub struct Log(Arc<Counts>);

impl Log {
    pub fn start(level: Level) -> Result<Log> {
        let ((sender, receiver), counts) =
            (sync_channel::<Vec<u8>>(MAX_WAITING), Arc::<Counts>::default());
        let (lines, log) = (Lines(sender, counts.clone()), Log(counts.clone()));
        std::thread::Builder::new().name("hearthbus-log".into()).spawn(move || {
            for line in receiver {
                let _ = io::stderr().write_all(&line);
                if let dropped @ 1.. = counts.dropped.swap(0, Ordering::SeqCst) {
                    tell(format_args!(
                        "warning: stderr is too slow, and {dropped} lines were dropped"
                    ));
                }
                counts.waiting.fetch_sub(1, Ordering::SeqCst);
            }
        })?;
        let layer =
            tracing_subscriber::fmt::layer().with_writer(move || lines.clone()).with_target(false);
        let filter = Targets::new().with_target("hearthbus", level);
        tracing::subscriber::set_global_default(
            tracing_subscriber::registry().with(layer).with(filter),
        )?;
        Ok(log)
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        let deadline = Instant::now() + Duration::from_secs(1);
        while self.0.waiting.load(Ordering::SeqCst) > 0 && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Write for Lines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.1.waiting.fetch_add(1, Ordering::SeqCst);
        if self.0.try_send(line.to_vec()).is_err() {
            self.1.waiting.fetch_sub(1, Ordering::SeqCst);
            self.1.dropped.fetch_add(1, Ordering::SeqCst);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
