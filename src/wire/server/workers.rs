//! The threads that serve an endpoint's connections.
//!
//! A thread is started only when all the others have connections, so a test's endpoint stays small. A
//! connection stays on its thread, and its long calls hold up only those that share it.

use std::io;
use std::sync::Arc;
use std::thread;

use futures_util::FutureExt;

use crate::wire::runtime_thread::RuntimeThread;

/// A machine with fewer cores gets this many threads too, since the system shares the cores fairly.
const LEAST_THREAD_LIMIT: usize = 8;

pub(super) struct Workers {
    workers: Vec<Worker>,
    limit: usize,
}

struct Worker {
    thread: RuntimeThread,
    /// Each connection holds a clone.
    seat: Arc<()>,
}

impl Worker {
    fn connection_count(&self) -> usize {
        Arc::strong_count(&self.seat) - 1
    }
}

impl Workers {
    pub(super) fn new() -> Workers {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Workers { workers: Vec::new(), limit: cores.max(LEAST_THREAD_LIMIT) }
    }

    /// Runs a connection on the thread that has the fewest.
    pub(super) fn spawn(
        &mut self,
        connection: impl Future<Output = ()> + Send + 'static,
    ) -> io::Result<()> {
        let are_all_busy = self.workers.iter().all(|worker| worker.connection_count() > 0);
        if are_all_busy && self.workers.len() < self.limit {
            match RuntimeThread::start("hearthbus-connections") {
                Ok(thread) => self.workers.push(Worker { thread, seat: Arc::default() }),
                Err(cause) if self.workers.is_empty() => return Err(cause),
                // The threads that there are can serve it.
                Err(_) => {}
            }
        }
        let worker = self.workers.iter().min_by_key(|worker| worker.connection_count());
        let worker = worker.expect("there is a thread by now");
        let seat = worker.seat.clone();
        worker.thread.runtime.spawn(connection.map(move |()| drop(seat)));
        Ok(())
    }

    /// Takes the threads away, so that they can be stopped without a lock.
    pub(super) fn take_threads(&mut self) -> Vec<RuntimeThread> {
        self.workers.drain(..).map(|worker| worker.thread).collect()
    }
}

/// Ends the threads, and waits until they have dropped their tasks.
pub(super) fn stop(threads: impl IntoIterator<Item = RuntimeThread>) {
    let (lifelines, threads): (Vec<_>, Vec<_>) =
        threads.into_iter().map(|running| (running.lifeline, running.thread)).unzip();
    drop(lifelines);
    for ending in threads {
        // A thread cannot wait for itself.
        if ending.thread().id() != thread::current().id() {
            let _ = ending.join();
        }
    }
}
