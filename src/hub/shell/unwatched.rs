//! Warning of partitions that the readers of an SDK have missed. `attached` has the rule.
//!
//! The warning needs both events in the partition and time to have passed. A send looks for it, and
//! so does an alarm. Nothing here runs unless the decision log is on.

use super::Hub;
use super::attached::AttachedReader;
use super::consumer_group::ConsumerGroup;
use super::layout::Layout;
use crate::call::Call;

impl Hub {
    pub(crate) fn reader_attached(&self, group: &ConsumerGroup, reader: AttachedReader) {
        if self.services.log.keeps_decisions() {
            let call = &mut Call::internal(&self.services);
            group.attached_readers().add(reader, call.now);
            self.plan_look_for_unwatched(&self.layout.read(), call);
        }
    }

    pub(crate) fn reader_detached(&self, group: &ConsumerGroup, reader: AttachedReader) {
        if self.services.log.keeps_decisions() {
            let call = &mut Call::internal(&self.services);
            group.attached_readers().remove(reader, call.now);
            self.plan_look_for_unwatched(&self.layout.read(), call);
        }
    }

    /// Sets the alarm for the end of the time in which readers may still find new partitions.
    pub(super) fn plan_look_for_unwatched(&self, layout: &Layout, call: &mut Call<'_>) {
        for group in layout.groups.values() {
            let missed = group.attached_readers().missed_partitions(&layout.growths);
            if let Some(missed) = missed.filter(|missed| missed.due > call.now) {
                self.unwatched_alarm.ring_by(missed.due, &self.services.clock);
                call.recheck_timer(missed.due);
                call.keep_time();
            }
        }
    }

    pub(super) fn look_for_unwatched(&self) {
        self.unwatched_alarm.stop(&self.services.clock);
        let call = &mut Call::internal(&self.services);
        let layout = self.layout.read();
        let first_added = layout.growths.first().map_or(0, |growth| growth.partitions_before());
        for index in first_added..layout.slots.len() {
            let asked = layout.with_partition(index, call, |partition| Ok(partition.has_events()));
            if asked.unwrap_or(false) {
                self.warn_if_readers_miss(&layout, index, call);
            }
        }
        self.plan_look_for_unwatched(&layout, call);
    }

    /// Call it for a partition that has events.
    pub(super) fn warn_if_readers_miss(&self, layout: &Layout, index: usize, call: &mut Call<'_>) {
        for group in layout.groups.values() {
            let missed = group.attached_readers().missed_partitions(&layout.growths);
            if missed.is_some_and(|missed| missed.first <= index && missed.due <= call.now) {
                group.warn_of_sdk_readers(&self.name, index, call);
            }
        }
    }
}
