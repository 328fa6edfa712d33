//! When a processor renews and claims partitions, and the cycle that is under way.

use std::sync::Arc;

use parking_lot::Mutex;

use super::claiming::Holdings;
use super::instance::Instance;
use crate::error::Result;
use crate::random::Random;
use crate::time::Time;
use crate::wait::Reply;

/// All processors read at the same owner level, so a partition's new owner disconnects the old one.
pub(super) const OWNER_LEVEL: i64 = 0;

pub(super) struct Cycles {
    random: Random,
    /// The mutex is never locked, and only makes a processor `Sync`.
    under_way: Mutex<Option<Reply<'static, Holdings>>>,
    pub(super) next: Time,
}

impl Cycles {
    pub(super) fn new(random: Random) -> Cycles {
        Cycles { random, under_way: Mutex::new(None), next: Time(0) }
    }

    pub(super) fn is_under_way(&mut self) -> bool {
        self.under_way.get_mut().is_some()
    }

    /// A cycle whose receive was dropped is due too, and goes on from where it was.
    pub(super) fn is_due(&mut self, now: Time) -> bool {
        now >= self.next || self.is_under_way()
    }

    pub(super) fn begin(
        &mut self,
        instance: Arc<Instance>,
        now: Time,
        partition_count: impl Future<Output = Result<usize>> + Send + 'static,
    ) {
        self.next = now.plus(instance.options.update_interval);
        let random = Random::new(self.random.next_u64());
        let cycle = async move { instance.renew_and_claim(partition_count.await?, random).await };
        *self.under_way.get_mut() = Some(Reply::new(cycle));
    }

    pub(super) async fn finish(&mut self) -> Result<Holdings> {
        let holdings = self.under_way.get_mut().as_mut().expect("a cycle is under way").await;
        self.cancel();
        holdings
    }

    /// A cycle that fails waits out its interval, so that reading goes on meanwhile. With nothing to
    /// read, the next receive tries again at once.
    pub(super) fn note_failure(&mut self, has_partitions: bool) {
        if !has_partitions {
            self.next = Time(0);
        }
    }

    pub(super) fn cancel(&mut self) {
        *self.under_way.get_mut() = None;
    }
}
