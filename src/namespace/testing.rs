//! Staging failures and reading back what the broker did. Azure has none of this.

use std::future::poll_fn;
use std::task::{Poll, Waker};

use super::Namespace;
use crate::bus::{Directory, Snapshot, SubQueueKind};
use crate::error::{Result, ensure};
use crate::explain::{Decision, History};
use crate::faults::{Fault, FaultHandle};

/// For tests.
impl Namespace {
    /// A Standard namespace named `test`, on a manual clock and with its decision log on. For
    /// another tier or name, use [`NamespaceBuilder::for_test`](super::NamespaceBuilder::for_test).
    pub fn for_test() -> Namespace {
        Namespace::builder("test").for_test().build().expect("the default settings are valid")
    }

    /// Takes a fragment of a queue or topic, or a partition of a hub, down or brings it back.
    /// Nothing is lost.
    ///
    /// While it is down, sends without a key go round it and its messages are invisible. A send
    /// keyed to it, a settlement of one of its messages, or a direct read is `ServiceBusy`.
    pub fn set_partition_available(
        &self,
        entity: &str,
        index: usize,
        is_available: bool,
    ) -> Result<()> {
        if let Ok(hub) = self.0.hubs.find(entity) {
            return hub.set_available(index, is_available);
        }
        self.0.with_admin_lock(|call| {
            let entity = self.0.find(entity)?;
            entity.set_available(index, is_available, call).map_err(|error| error.on(entity.path()))
        })
    }

    /// Puts a fault in place. At most 1,000 can be.
    ///
    /// # Errors
    /// `Argument` for a value out of range, or a fault that could never hit: an effect that its
    /// operation cannot have, or a filter where calls carry no message.
    pub fn inject(&self, fault: Fault) -> Result<FaultHandle> {
        self.0.services.faults.inject(fault, self.0.services.draw())
    }

    /// The faults that are in place and have hit no call, in the order of their injection. A fault
    /// on a misspelt entity stays here.
    pub fn unused_faults(&self) -> Vec<Fault> {
        self.0.services.faults.unused()
    }

    /// The decision log, oldest first. It is empty unless
    /// [`decision_log`](super::NamespaceBuilder::decision_log) turned it on.
    pub fn decisions(&self) -> Vec<Decision> {
        self.0.services.log.decisions()
    }

    /// All that happened to the messages and events with this id, in any entity, oldest first.
    /// Beside the [`decisions`](Namespace::decisions) it has the routine steps, such as receives,
    /// renewals and settlements, and the calls that failed. It needs the decision log too.
    ///
    /// ```
    /// # use hearthbus::*;
    /// let shop = Namespace::for_test();
    /// shop.create_queue("orders", QueueOptions::new())?;
    /// let order = Message::new("2 lamps").with_message_id("order-17");
    /// shop.create_sender("orders")?.send_message(order).wait()?;
    ///
    /// let history = shop.history("order-17");
    /// assert_eq!(history.len(), 1, "{history}");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn history(&self, message_id: &str) -> History {
        self.0.services.log.history(message_id)
    }

    /// The traps that the decision log has recognised, oldest first, each with its cause and remedy.
    /// They are also in [`decisions`](Namespace::decisions), and go to `tracing` as warnings.
    pub fn warnings(&self) -> Vec<Decision> {
        self.0.services.log.warnings()
    }

    /// Fails a test that has fallen into a trap.
    ///
    /// # Panics
    /// With the [`warnings`](Namespace::warnings), one to a line, if there are any. Also if the
    /// decision log is off, since no trap is recognised then.
    #[track_caller]
    pub fn assert_no_warnings(&self) {
        assert!(
            self.0.services.log.keeps_decisions(),
            "the decision log is off, so no warning could be given. Make the namespace with \
             Namespace::for_test, or turn on NamespaceBuilder::decision_log"
        );
        let lines: Vec<String> = self.warnings().iter().map(Decision::to_string).collect();
        assert!(lines.is_empty(), "the namespace '{}' warns:\n{}", self.name(), lines.join("\n"));
    }

    /// Copies out all that a queue, topic or subscription holds. Unlike a peek it is not activity,
    /// meets no fault or throttle, and sees fragments that are down.
    pub fn inspect(&self, path: &str) -> Result<Snapshot> {
        let (entity, queue) = self.resolve_entity(path)?;
        entity.inspect(&queue)
    }

    /// For each partition of a hub, how many sequence numbers a consumer group has yet to process
    /// after its checkpoint in the built-in store.
    pub fn consumer_lag(&self, hub: &str, consumer_group: &str) -> Result<Vec<u64>> {
        self.0.hubs.find(hub)?.checkpoint_lag(consumer_group)
    }

    /// Waits until at least `count` calls are asleep on a receiver's path or on a hub. Their
    /// timeouts have started by then, so advancing the clock ends them. A call that
    /// [`Fault::delay`] is holding does not count.
    ///
    /// # Errors
    /// If the entity is a topic or does not exist, or is deleted meanwhile.
    pub async fn wait_for_receivers(&self, path: &str, count: usize) -> Result<()> {
        poll_fn(|context| {
            let asleep = self.count_sleepers(path, context.waker().clone())?;
            if asleep >= count { Poll::Ready(Ok(())) } else { Poll::Pending }
        })
        .await
    }

    /// `watcher` is in place before the entity is checked, so that a deletion cannot slip between.
    fn count_sleepers(&self, path: &str, watcher: Waker) -> Result<usize> {
        if let Ok(hub) = self.0.hubs.find(path) {
            let asleep = hub.waiters.watch_sleepers(watcher);
            hub.check_exists()?;
            return Ok(asleep);
        }
        let (entity, queue, kind) = self.resolve(path)?;
        ensure!(
            !queue.config().is_topic() || kind != SubQueueKind::Main,
            InvalidOperation,
            "nobody receives from a topic; name one of its subscriptions"
        );
        let asleep = queue.doorbell(kind).waiters.watch_sleepers(watcher);
        // Counting fails once the queue is gone.
        entity.counts(&queue)?;
        Ok(asleep)
    }

    /// Compares every index of every fragment and partition with what that holds. It is for this
    /// crate's own tests, and takes time in proportion to all that is stored.
    #[doc(hidden)]
    pub fn check_invariants(&self) -> Result<()> {
        for entity in self.0.queues_and_topics() {
            entity.check_invariants()?;
        }
        self.0.hubs.all().iter().try_for_each(|hub| hub.check_invariants())
    }

    /// Forgets what has happened, and keeps what was set up.
    ///
    /// Entities, rules and open handles stay: waiting receivers go on waiting, a held session stays
    /// held, and readers, processors and Kafka consumers get the next event. Gone, on disk too, are
    /// all messages and events, session state, built-in checkpoints, Kafka commits, duplicate
    /// history, running totals, faults, outages and the decision log.
    ///
    /// Sequence numbers go on from where they were, so an earlier lock or receipt never names a
    /// later message. The clock stays where it is. A send that runs at the same time may stay or go.
    pub fn clear(&self) -> Result<()> {
        self.forget_with(|| self.0.clear_all())
    }

    /// Deletes every entity, Kafka group, fault and decision. The clock stays where it is, and a
    /// call that a fault is delaying still waits for it.
    pub fn reset(&self) -> Result<()> {
        self.forget_with(|| self.0.delete_all())
    }

    /// Makes a change to every entity, and then forgets the faults and the decisions.
    fn forget_with(&self, change: impl FnOnce() -> Result<()>) -> Result<()> {
        self.0.services.blocking(|| {
            let changed = change();
            self.0.services.faults.clear();
            self.0.services.log.clear();
            changed
        })
    }
}
