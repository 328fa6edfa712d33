//! Freeing the events that have expired.

use super::Hub;
use crate::call::Call;
use crate::error::Result;
use crate::time::Time;

impl Hub {
    /// The alarm calls it. It only frees memory: what has expired is invisible whether or not the
    /// alarm has rung.
    pub(super) fn free_expired(&self) {
        let call = Call::internal(&self.services);
        self.alarm.stop(&self.services.clock);
        for index in 0..self.partition_count() {
            // A hub that has ended meanwhile has nothing left to free.
            let Ok(due) = self.tidy_partition(index, &call) else { return };
            self.alarm.ring_by(due, &self.services.clock);
        }
    }

    /// Tells when the partition next has something to free. Nothing is locked between segments, so
    /// that other calls get their turn.
    fn tidy_partition(&self, index: usize, call: &Call<'_>) -> Result<Time> {
        while self.with_partition(index, call, |partition| Ok(partition.tidy()))? {}
        self.with_partition(index, call, |partition| Ok(partition.tidy_due()))
    }
}
