//! A processor's cycle: renew what it owns, claim more, and start reading what it then holds.

use super::claiming::Holdings;
use super::{OwnedPartition, Processor};
use crate::call::Call;
use crate::error::{ErrorKind, Result};
use crate::hub::model::checkpoint::Checkpoint;
use crate::hub::model::position::StartPosition;
use crate::hub::partition::Applicant;
use crate::random::Random;
use crate::shield::report;
use crate::time::Time;
use crate::wait::Reply;

/// All processors read at the same owner level, so a partition's new owner disconnects the old one.
const OWNER_LEVEL: i64 = 0;

impl Processor {
    /// A cycle whose receive was dropped is due too, and goes on from where it was.
    pub(super) fn is_cycle_due(&mut self, now: Time) -> bool {
        now >= self.next_cycle || self.cycle.get_mut().is_some()
    }

    pub(super) async fn run_cycle(&mut self) -> Result<()> {
        let now = self.link.hub.services.clock.time();
        if self.cycle.get_mut().is_none() {
            self.begin_cycle(now);
        }
        let cycle = self.cycle.get_mut().as_mut().expect("a cycle is under way");
        let holdings = cycle.await;
        *self.cycle.get_mut() = None;
        let result = match holdings {
            Ok(holdings) => self.take_up(holdings).await,
            Err(error) => Err(error),
        };
        // A cycle that fails waits out its interval, so that reading goes on meanwhile. With
        // nothing to read, the next receive tries again at once.
        if result.is_err() && self.owned.is_empty() {
            self.next_cycle = now;
        }
        result
    }

    fn begin_cycle(&mut self, now: Time) {
        self.next_cycle = now.plus(self.instance.options.update_interval);
        self.warn_of_unwatched_partitions();
        let instance = self.instance.clone();
        let partition_count = self.reach.min(self.link.hub.partition_count());
        let random = Random::new(self.random.next_u64());
        let cycle = async move { instance.renew_and_claim(partition_count, random).await };
        *self.cycle.get_mut() = Some(Reply::new(cycle));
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
                self.instance.group.warn_if_unwatched(&hub.name, partition, &mut call);
            }
        }
    }

    /// Stops reading the partitions that it has lost, and starts on those that it has gained. An
    /// error keeps no other partition from being opened, and the first is reported at the end.
    async fn take_up(&mut self, holdings: Holdings) -> Result<()> {
        for partition in self.owned_partitions() {
            if !holdings.partitions.contains(&partition) {
                self.stop_reading(partition);
            }
        }
        let mut result = Ok(());
        for partition in holdings.partitions {
            if !self.owned.contains_key(&partition) {
                let checkpoint = holdings.checkpoints.get(&partition).copied();
                let started = self.start_reading(partition, checkpoint);
                result = result.and(started);
            }
        }
        // Growths are passed anew, since a partition that it has just gained may be short of an
        // old growth's end. If the receive is dropped here, the barrier's next try does the rest.
        self.passed_growths = 0;
        self.pass_growths(&holdings.checkpoints).await.and(result)
    }

    fn start_reading(&mut self, partition: usize, checkpoint: Option<i64>) -> Result<()> {
        let instance = &self.instance;
        let start = checkpoint.map_or(instance.options.start, StartPosition::AfterSequenceNumber);
        let applicant = Applicant { owner_level: Some(OWNER_LEVEL), identifier: None };
        match instance.hub.attach(&instance.group, partition, start, applicant) {
            Ok(read) => {
                self.owned
                    .insert(partition, OwnedPartition { read, delivered: None, marked: None });
                instance.start_tracking(partition, checkpoint.unwrap_or(Checkpoint::BEFORE_FIRST));
                Ok(())
            }
            // A reader with a higher owner level has the partition. The next cycle tries again.
            Err(error) if error.kind() == ErrorKind::ConsumerDisconnected => {
                report!(warn, target: "hearthbus", partition, %error, "a processor cannot read a partition that it owns");
                Ok(())
            }
            Err(error) => Err(error),
        }
    }
}
