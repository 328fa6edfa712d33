//! Which partitions have changed, so that a reader of many need not look at them all.

use std::collections::VecDeque;

use super::Hub;
use crate::call::Call;
use crate::tier::MAX_PARTITIONS;
use crate::wait_key::WaitKey;

/// A reader that is further behind looks at every partition, which costs less than one look a change.
const REMEMBERED_CHANGES: usize = MAX_PARTITIONS;

#[derive(Default)]
pub(super) struct News {
    /// How many changes there have been.
    count: u64,
    /// The partitions of the latest ones, the oldest first.
    latest: VecDeque<u16>,
}

/// How much of a hub's news a reader has had. It starts with none.
#[derive(Clone, Copy, Default)]
pub(crate) struct NewsCursor(Option<u64>);

/// The partitions in which a read may now find something that it did not before.
pub(crate) enum Changed {
    Only(Vec<usize>),
    All,
}

impl Hub {
    /// Ask before waiting for the store's commit. Then each change that this names can be read.
    pub(crate) fn changes_since(&self, cursor: &mut NewsCursor) -> Changed {
        let news = self.news.lock();
        let missed = cursor.0.replace(news.count).and_then(|seen| news.count.checked_sub(seen));
        match missed.and_then(|missed| news.latest.len().checked_sub(missed as usize)) {
            // A throttled read can find nothing, and then succeed with no change in between.
            Some(first) if self.throttle.is_none() => {
                Changed::Only(news.latest.range(first..).map(|&index| index.into()).collect())
            }
            _ => Changed::All,
        }
    }

    /// Wakes everyone who could be waiting for news of this partition.
    pub(super) fn wake_readers(&self, index: usize, call: &mut Call<'_>) {
        let mut news = self.news.lock();
        if news.latest.len() == REMEMBERED_CHANGES {
            news.latest.pop_front();
        }
        news.latest.push_back(index as u16);
        news.count += 1;
        drop(news);
        call.wake(&self.waiters, WaitKey::Partition(index), usize::MAX);
        call.wake(&self.waiters, WaitKey::Anyone, usize::MAX);
    }

    /// Has every reader look at all of its partitions again.
    pub(super) fn wake_all_readers(&self, call: &mut Call<'_>) {
        let mut news = self.news.lock();
        news.latest.clear();
        news.count += 1;
        drop(news);
        call.wake_all(&self.waiters);
    }
}
