//! Ordered growth: nothing from after a growth is read until the group is done with all before it.
//!
//! The barrier is not stored. Each instance works it out from the growth's ends and the
//! checkpoints, so it holds across instances and restarts.

use std::time::Duration;

use super::{Checkpoint, Processor, Pump};
use crate::error::Result;
use crate::hub::event::ReceivedEvent;
use crate::hub::partition::Stamp;
use crate::hub::position::StartPosition;
use crate::hub::shell::{Call, Hub};

/// How often a waiting processor asks the store whether the others are done.
pub(super) const RECHECK: Duration = Duration::from_secs(1);

fn has_event_before(
    hub: &Hub,
    partition: usize,
    cursor: Stamp,
    end: u64,
    call: &Call<'_>,
) -> Result<bool> {
    hub.with(partition, call, |own| {
        Ok(own.first_from(cursor).is_some_and(|own| own.sequence < end))
    })
}

impl Pump {
    /// Reads, and marks the event at which the group is waiting for a checkpoint.
    pub(super) fn read(
        &mut self,
        hub: &Hub,
        max: usize,
        call: &Call<'_>,
    ) -> Result<Vec<ReceivedEvent>> {
        let (mut read, partition) = (self.read, self.read.partition);
        let mut events = hub.read(&mut read, max, call)?;
        let growth = read.stops_at_growth.and_then(|index| hub.growth(index));
        if let Some(&end) = growth.as_ref().and_then(|growth| growth.ends.get(partition))
            && !has_event_before(hub, partition, read.cursor, end, call)?
        {
            // The last event went out before anyone knew that it was the last.
            if events.is_empty() && self.delivered > self.marked.max(self.checkpointed) {
                read.cursor = Stamp::at(self.delivered.unwrap_or_default());
                events = hub.read(&mut read, 1, call)?;
            }
            if let Some(last) = events.last_mut() {
                (last.is_last_before_growth, self.marked) = (true, Some(last.stamp.sequence));
            }
        }
        if let Some(last) = events.last() {
            (self.read, self.delivered) = (read, Some(last.stamp.sequence));
        }
        Ok(events)
    }
}

impl Processor {
    pub(super) fn is_held(&self) -> bool {
        self.options.orders_growth && self.passed_growths < self.link.hub.version()
    }

    /// Passes the next growth if each of its ends is checkpointed, expired or before the start.
    pub(super) async fn try_barrier(&mut self) -> Result<bool> {
        let hub = &*self.link.hub;
        let Some(growth) = hub.growth(self.passed_growths) else { return Ok(false) };
        let mut checkpoints = self.checkpoints().await?;
        // A former owner may have moved a checkpoint back, and nobody would write it again.
        for (&partition, pump) in &self.pumps {
            let Some(own) = pump.checkpointed.map(|number| number as i64) else { continue };
            if checkpoints.insert(partition, own).is_none_or(|stored| stored < own) {
                self.store.update_checkpoint(&self.scope, Checkpoint::new(partition, own)).await?;
            }
        }
        // Without a checkpoint, what Latest skips is not known until the partition is claimed.
        let start = match self.options.start {
            StartPosition::Latest => Stamp::default(),
            start => start.resolve(None)?,
        };
        let call = Call::plain(&hub.services);
        for (partition, &end) in growth.ends.iter().enumerate() {
            let after = |number: &i64| Stamp::at(number.saturating_add(1).max(0) as u64);
            let cursor = checkpoints.get(&partition).map_or(start, after);
            if has_event_before(hub, partition, cursor, end, &call)? {
                return Ok(false);
            }
        }
        self.passed_growths += 1;
        Ok(true)
    }
}
