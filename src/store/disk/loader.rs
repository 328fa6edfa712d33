//! The thread that reads blobs, and that does whatever else would block a caller on the disk.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

use super::Shared;
use super::archive::PackReader;
use super::milestone::Milestone;
use super::threads::{Role, catching, current_role};
use crate::blob::Content;
use crate::error::{Error, Result};
use crate::store::{Held, Load};

/// Beyond this many, requests to read ahead are dropped. The disk would be too late with them.
const MOST_READS_AHEAD: usize = 4096;
/// About what a decoded event takes in memory beyond its bytes on disk.
const ITEM_OVERHEAD_BYTES: usize = 160;

type Errand = Box<dyn FnOnce(&mut Loading<'_>) + Send>;

pub(super) struct Loader {
    /// Each user of the loader reads with a sibling of this.
    reader: PackReader,
    jobs: Mutex<Jobs>,
    work: Condvar,
    /// Counts the errands that are done.
    done: Milestone,
}

#[derive(Default)]
struct Jobs {
    /// Callers wait for these, so they go first.
    errands: VecDeque<Errand>,
    /// How many errands there have ever been.
    errand_count: u64,
    reads_ahead: VecDeque<Load>,
    has_ended: bool,
}

/// What an errand works with.
pub(super) struct Loading<'a> {
    reader: PackReader,
    pub(super) shared: &'a Shared,
}

impl Loader {
    pub(super) fn new(reader: PackReader) -> Loader {
        Loader { reader, jobs: Mutex::default(), work: Condvar::new(), done: Milestone::default() }
    }

    pub(super) fn read_ahead(&self, loads: Vec<Load>) {
        let mut jobs = self.jobs.lock();
        if !jobs.has_ended && jobs.reads_ahead.len() < MOST_READS_AHEAD {
            jobs.reads_ahead.extend(loads);
            self.work.notify_one();
        }
    }

    /// Gives the errand's number.
    fn add(&self, errand: Errand) -> u64 {
        let mut jobs = self.jobs.lock();
        if !jobs.has_ended {
            jobs.errands.push_back(errand);
            self.work.notify_one();
        }
        jobs.errand_count += 1;
        jobs.errand_count
    }

    pub(super) fn end(&self, error: &Error) {
        let mut jobs = self.jobs.lock();
        jobs.has_ended = true;
        let _dropped_after_unlocking =
            (std::mem::take(&mut jobs.errands), std::mem::take(&mut jobs.reads_ahead));
        drop(jobs);
        self.work.notify_one();
        self.done.end(error);
    }

    fn work_until_ended(&self, loading: &mut Loading<'_>) {
        let mut jobs = self.jobs.lock();
        while !jobs.has_ended {
            if let Some(errand) = jobs.errands.pop_front() {
                drop(jobs);
                errand(loading);
                self.done.reach(self.done.reached() + 1);
                jobs = self.jobs.lock();
            } else if let Some(load) = jobs.reads_ahead.pop_front() {
                drop(jobs);
                // Whoever needs the blob will meet the error too.
                let _ = loading.load(load);
                jobs = self.jobs.lock();
            } else {
                loading.reader.rest();
                self.work.wait(&mut jobs);
            }
        }
    }
}

impl Loading<'_> {
    pub(super) fn load(&mut self, load: Load) -> Result<Content> {
        let Load { blob, decode } = load;
        if let Some(content) = blob.content() {
            return Ok(content);
        }
        let items = self.reader.read(&blob)?;
        let sizes = items.iter().flatten().map(|item| item.head.len() + item.body.len());
        let bytes = sizes.map(|size| size + ITEM_OVERHEAD_BYTES).sum();
        let content = decode(items);
        blob.set_content(&content);
        self.shared.cache.keep([Held { blob, content: content.clone(), bytes }]);
        Ok(content)
    }
}

pub(super) fn run(shared: &Shared) {
    let ended = catching(|| {
        shared.loader.work_until_ended(&mut shared.loading());
        Ok(())
    });
    if let Err(cause) = ended {
        shared.fail(&cause);
    }
}

impl Shared {
    pub(super) async fn run_on_loader<T: Send + 'static>(
        &self,
        errand: impl FnOnce(&mut Loading<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        // A waker that the loader runs cannot wait for the loader.
        if current_role() == Some(Role::Loader) {
            return errand(&mut self.loading());
        }
        let outcome = Arc::new(Mutex::new(None));
        let slot = outcome.clone();
        let number = self.loader.add(Box::new(move |loading| *slot.lock() = Some(errand(loading))));
        self.loader.done.wait_for(number, &self.clock).await?;
        outcome.lock().take().expect("an errand that is done has left its outcome")
    }

    fn loading(&self) -> Loading<'_> {
        Loading { reader: self.loader.reader.sibling(), shared: self }
    }
}
