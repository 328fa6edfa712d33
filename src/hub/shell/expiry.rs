//! Freeing the events that have expired.

use super::Hub;
use crate::call::Call;
use crate::error::Result;
use crate::tier::MIB;
use crate::time::Time;

/// A partition that holds this much is worth a running timer, to free its events when they expire.
const BYTES_WORTH_A_TIMER: u64 = MIB as u64;

pub(super) fn keep_time_for(partition_bytes: u64, call: &mut Call<'_>) {
    if partition_bytes >= BYTES_WORTH_A_TIMER {
        call.keep_time();
    }
}

impl Hub {
    /// The alarm calls it. It only frees memory: what has expired is invisible whether or not the
    /// alarm has rung.
    pub(super) fn free_expired(&self) {
        let mut call = Call::internal(&self.services);
        self.alarm.stop(&self.services.clock);
        for index in 0..self.partition_count() {
            // A hub that has ended meanwhile has nothing left to free.
            let Ok(due) = self.tidy_partition(index, &mut call) else { return };
            self.alarm.ring_by(due, &self.services.clock);
        }
    }

    /// Tells when the partition next has something to free. Nothing is locked between segments, so
    /// that other calls get their turn.
    fn tidy_partition(&self, index: usize, call: &mut Call<'_>) -> Result<Time> {
        while self.with_partition(index, call, |partition| Ok(partition.tidy()))? {}
        let (due, bytes) = self.with_partition(index, call, |partition| {
            Ok((partition.tidy_due(), partition.bytes()))
        })?;
        // After an opening, no send may come to start the timer.
        keep_time_for(bytes, call);
        Ok(due)
    }
}
