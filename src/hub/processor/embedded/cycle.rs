//! A processor's cycle: renew what it owns, claim more, and start reading what it then holds.

use std::future::ready;

use super::{EmbeddedProcessor, OwnedPartition};
use crate::call::Call;
use crate::error::Result;
use crate::hub::partition::Applicant;
use crate::hub::processor::claiming::Holdings;
use crate::hub::processor::cycles::OWNER_LEVEL;
use crate::hub::processor::instance::warn_of_higher_owner;

impl EmbeddedProcessor {
    pub(super) async fn run_cycle(&mut self) -> Result<()> {
        if !self.cycles.is_under_way() {
            let now = self.instance.clock().time();
            self.warn_of_unwatched_partitions();
            let partition_count = self.reach.min(self.link.hub.partition_count());
            self.cycles.begin(self.instance.clone(), now, ready(Ok(partition_count)));
        }
        let result = match self.cycles.finish().await {
            Ok(holdings) => self.take_up(holdings).await,
            Err(error) => Err(error),
        };
        result.inspect_err(|_| self.cycles.note_failure(!self.owned.is_empty()))
    }

    /// A send warns of a partition that no running processor knows of. This covers the events that
    /// arrived while another instance, which did know of their partition, was still running.
    fn warn_of_unwatched_partitions(&self) {
        let hub = &self.link.hub;
        if !hub.services.log.keeps_decisions() {
            return;
        }
        let mut call = Call::internal(&hub.services);
        for partition in self.reach..hub.partition_count() {
            if hub.has_events(partition, &call) {
                self.group.warn_if_unwatched(&hub.name, partition, &mut call);
            }
        }
    }

    /// Stops reading the partitions that it has lost, and starts on those that it has gained. An
    /// error keeps no other partition from being opened, and the first is reported at the end.
    async fn take_up(&mut self, holdings: Holdings) -> Result<()> {
        let change = holdings.change_from(&self.owned_partitions());
        for partition in change.lost {
            self.stop_reading(partition);
        }
        let mut result = Ok(());
        for partition in change.gained {
            let checkpoint = holdings.checkpoints.get(&partition).copied();
            result = result.and(self.start_reading(partition, checkpoint));
        }
        // Growths are passed anew, since a partition that it has just gained may be short of an
        // old growth's end. If the receive is dropped here, the barrier's next try does the rest.
        self.passed_growths = 0;
        self.pass_growths(&holdings.checkpoints).await.and(result)
    }

    fn start_reading(&mut self, partition: usize, checkpoint: Option<i64>) -> Result<()> {
        let start = self.instance.options.start_after(checkpoint);
        let applicant = Applicant { owner_level: Some(OWNER_LEVEL), identifier: None };
        let read = match self.link.hub.attach(&self.group, partition, start, applicant) {
            Ok(read) => read,
            Err(error) => return warn_of_higher_owner(error, partition),
        };
        self.owned.insert(partition, OwnedPartition { read, delivered: None, marked: None });
        self.unread.insert(partition);
        self.instance.start_tracking(partition, checkpoint);
        Ok(())
    }
}
