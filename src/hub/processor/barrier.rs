//! Ordered growth: nothing from after a growth is read until the group is done with all before it.
//!
//! The barrier is not stored. Each instance works it out from the growth's ends and the
//! checkpoints, so it holds across instances and restarts.

use std::time::Duration;

use super::checkpointer::{Checkpoints, Instance};
use super::{Processor, Pump};
use crate::call::Call;
use crate::error::Result;
use crate::hub::model::event::ReceivedEvent;
use crate::hub::model::position::StartPosition;
use crate::hub::model::stamp::Stamp;
use crate::hub::shell::{Hub, Read};
use crate::shield::report;

/// How often a waiting processor asks the store whether the others are done.
pub(super) const RECHECK: Duration = Duration::from_secs(1);

/// The number of the last event that a partition still has from before the growth that holds it.
fn last_before_growth(hub: &Hub, read: &Read, call: &Call<'_>) -> Option<u64> {
    let end = *hub.growth(read.stops_at_growth?)?.ends.get(read.partition)?;
    hub.ask(read.partition, call, |own| own.last_before(end)).ok()?.map(|last| last.sequence)
}

impl Pump {
    /// Reads, and marks the event at which the group is waiting for a checkpoint.
    pub(super) fn read(
        &mut self,
        hub: &Hub,
        max: usize,
        call: &Call<'_>,
    ) -> Result<Vec<ReceivedEvent>> {
        let mut events = hub.read(&mut self.read, max, call)?;
        if let Some(event) = events.last_mut() {
            self.delivered = Some(event.stamp.sequence);
            if last_before_growth(hub, &self.read, call)
                .is_some_and(|last| last <= event.stamp.sequence)
            {
                (event.is_last_before_growth, self.marked) = (true, self.delivered);
            }
        }
        Ok(events)
    }
}

impl Processor {
    pub(super) fn is_held(&self) -> bool {
        self.own.0.options.orders_growth && self.passed_growths < self.link.hub.version()
    }

    /// Asks the store how far the group is, and tells whether there may now be more to read.
    pub(super) async fn try_barrier(&mut self) -> Result<bool> {
        let (before, checkpoints) = (self.passed_growths, self.own.0.checkpoints().await?);
        self.pass_growths(&checkpoints)?;
        Ok(self.passed_growths > before || self.rewind_unmarked(&checkpoints))
    }

    /// Passes each growth whose ends are all checkpointed, gone or before the start.
    pub(super) fn pass_growths(&mut self, checkpoints: &Checkpoints) -> Result<()> {
        let Instance { hub, options, .. } = &*self.own.0;
        // Without a checkpoint, what Latest skips is not known until the partition is claimed.
        let start = match options.start {
            StartPosition::Latest => Stamp::default(),
            start => start.resolve(None)?,
        };
        let call = Call::internal(&hub.services);
        while let Some(growth) = hub.growth(self.passed_growths).filter(|_| options.orders_growth) {
            for (partition, &end) in growth.ends.iter().enumerate() {
                let after = |number: &i64| Stamp::at(number.saturating_add(1).max(0) as u64);
                let cursor = checkpoints.get(&partition).map_or(start, after);
                let next = hub.ask(partition, &call, |own| own.first_from(cursor))?;
                if next.is_some_and(|next| next.sequence < end) {
                    report!(debug, target: "hearthbus", entity = &*hub.name, partition, end, "ordered growth is waiting for a checkpoint");
                    return Ok(());
                }
            }
            self.passed_growths += 1;
        }
        Ok(())
    }

    /// Steps back to each last event that went out before anyone knew that it was the last.
    fn rewind_unmarked(&mut self, checkpoints: &Checkpoints) -> bool {
        let hub = &self.link.hub;
        let (call, mut has_rewound) = (Call::internal(&hub.services), false);
        for (partition, pump) in &mut self.pumps {
            pump.marked.take_if(|_| self.own.0.failed_marks.lock().remove(partition));
            let Some(last) = last_before_growth(hub, &pump.read, &call) else { continue };
            let is_settled = checkpoints.get(partition).is_some_and(|own| *own >= last as i64);
            if pump.delivered >= Some(last) && pump.marked < Some(last) && !is_settled {
                (pump.read.cursor, pump.delivered, has_rewound) = (Stamp::at(last), None, true);
            }
        }
        has_rewound
    }
}
