//! Waiting until the metrics of a queue, topic or subscription meet a condition.
//!
//! A watcher leaves with each fragment the measurement that it saw there. While a fragment has any,
//! it measures again after each operation, and wakes the watchers if it finds a difference. So an
//! operation that changes nothing wakes nobody, and watchers never keep each other awake.

use super::entity::Entity;
use super::queue::QueueShell;
use crate::bus::fragment::{CatchUp, Fragment};
use crate::bus::model::address::Requester;
use crate::bus::model::metrics::{Measurement, Metrics};
use crate::call::{Call, Look, Place, Waiters, Watch, wait_for};
use crate::error::{Result, error};
use crate::time::Time;
use crate::wait_key::WaitKey;

/// What the watchers last saw of one fragment: a measurement for each queue that they watch.
#[derive(Default)]
pub(super) struct SeenMeasurements(Vec<(Requester, Measurement)>);

impl SeenMeasurements {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One that is there for the same queue is up to date, or `wake_if_outdated` would have
    /// removed it.
    fn add(&mut self, inspector: &Requester, measurement: Measurement) {
        if !self.0.iter().any(|(watched, _)| watched.identity == inspector.identity) {
            self.0.push((inspector.clone(), measurement));
        }
    }

    /// Wakes the watchers if a watched queue has changed or is gone. Each then looks anew.
    pub(super) fn wake_if_outdated(
        &mut self,
        fragment: &mut Fragment,
        watchers: &Waiters,
        call: &mut Call<'_>,
    ) {
        let has_changed = |(inspector, seen): &(Requester, Measurement)| {
            fragment.measure(inspector).ok() != Some(*seen)
        };
        if watchers.is_empty() {
            // The watchers have left, and later operations should not pay for them.
            self.0.clear();
        } else if self.0.iter().any(has_changed) {
            self.0.clear();
            call.wake_all(watchers);
        }
    }
}

impl Entity {
    /// Gives the first metrics that it finds to meet the condition.
    pub(crate) async fn wait_until(
        &self,
        queue: &QueueShell,
        condition: impl FnMut(&Metrics) -> bool + Send,
    ) -> Result<Metrics> {
        let mut watch = MetricsWatch { entity: self, inspector: queue.inspector(), condition };
        let found = wait_for(&mut watch, self.clock()).await?;
        // A wait without a deadline ends empty only when the clock has reached the end of time.
        found.ok_or_else(|| error!(ServiceTimeout, "time ended before the condition held"))
    }

    /// Measures a queue, and has its next change wake the watchers.
    fn measure_and_watch(&self, inspector: &Requester) -> Result<Metrics> {
        let mut call = self.begin_inspection();
        let mut measurements = Vec::new();
        for index in self.fragments.indexes() {
            let mut guarded = self.fragments.lock(index, CatchUp::All, &mut call);
            let measurement = guarded.fragment.measure(inspector)?;
            guarded.seen.add(inspector, measurement);
            guarded.update_quiet_bytes();
            measurements.push(measurement);
        }
        Ok(Metrics::new(measurements, call.now))
    }
}

struct MetricsWatch<'a, F> {
    entity: &'a Entity,
    inspector: Requester,
    condition: F,
}

impl<'a, F: FnMut(&Metrics) -> bool + Send> Watch<'a> for MetricsWatch<'a, F> {
    type Found = Metrics;

    async fn look(&mut self) -> Result<Look<Metrics>> {
        let metrics = self.entity.measure_and_watch(&self.inspector)?;
        Ok((self.condition)(&metrics).then_some(metrics).into())
    }

    fn deadline(&self) -> Time {
        Time::NEVER
    }

    fn join(&mut self) -> Result<Vec<Place<'a>>> {
        Ok(vec![self.entity.fragments.watchers.join(WaitKey::Anyone)])
    }
}
