//! An entity's fragments under their locks.
//!
//! Every operation on a fragment goes the same way: lock it, play the overdue deadlines that the
//! operation depends on, run the operation, and carry out the effects that the fragment reports.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use super::broker::Broker;
use super::entity::Entity;
use super::forwarder::{Route, RouteKey};
use super::queue::QueueShell;
use super::watching::SeenMeasurements;
use crate::bus::fragment::{CatchUp, Charge, Fragment, Signal};
use crate::bus::model::address::SubQueueKind;
use crate::call::{Addressee, Call, Waiters};
use crate::clock::Alarm;
use crate::error::Result;
use crate::random::derive;
use crate::sync::{AtomicBool, AtomicU64, Mutex, MutexGuard};
use crate::time::Time;
use crate::wait_key::WaitKey;

pub(super) struct Fragments {
    entity: Weak<Entity>,
    identity: u64,
    broker: Arc<Broker>,
    top_level: Arc<QueueShell>,
    cells: Box<[FragmentCell]>,
    /// Rings for the earliest deadline among the fragments.
    alarm: Alarm,
    /// Those who wait for the metrics of the entity, or of one of its subscriptions, to change.
    pub(super) watchers: Waiters,
}

/// It is aligned so that threads on different fragments share no cache line.
#[repr(align(64))]
struct FragmentCell {
    guarded: Mutex<GuardedFragment>,
    /// The fragment's next deadline, readable without its lock.
    due: AtomicU64,
    is_down: AtomicBool,
}

/// All that a fragment's lock guards.
pub(super) struct GuardedFragment {
    pub(super) fragment: Fragment,
    /// The shells of the subscriptions, by slot less one.
    subscriptions: Vec<Option<Arc<QueueShell>>>,
    /// The deadline that the alarm was last told of.
    published_due: Time,
    /// The size that the broker was last told of.
    published_megabytes: u64,
    /// A stalled forward is tried again once the fragment holds less than this, by either measure.
    has_room_below: Option<Charge>,
    pub(super) seen: SeenMeasurements,
    /// The sizes at which none of the three above needs a look, so that one test serves for them all.
    quiet_bytes: Range<u64>,
}

impl GuardedFragment {
    pub(super) fn set_subscription(&mut self, slot: u32, shell: Option<Arc<QueueShell>>) {
        let position = slot as usize - 1;
        if self.subscriptions.len() <= position {
            self.subscriptions.resize(position + 1, None);
        }
        self.subscriptions[position] = shell;
    }

    fn megabytes(&self) -> u64 {
        self.fragment.bytes() >> 20
    }

    /// Whether there is anything to publish beyond new messages in the queue itself.
    fn has_news(&self) -> bool {
        self.fragment.has_effects()
            || self.fragment.due() != self.published_due
            || !self.quiet_bytes.contains(&self.fragment.bytes())
    }

    /// Call it after changing what the broker was told, a stalled forward's mark, or what was seen.
    pub(super) fn update_quiet_bytes(&mut self) {
        let same_megabyte = self.published_megabytes << 20..(self.published_megabytes + 1) << 20;
        let is_watched = !self.seen.is_empty() || self.has_room_below.is_some();
        self.quiet_bytes = if is_watched { 0..0 } else { same_megabyte };
    }
}

impl Fragments {
    pub(super) fn new(
        entity: &Weak<Entity>,
        broker: &Arc<Broker>,
        top_level: &Arc<QueueShell>,
    ) -> Fragments {
        let config = top_level.config();
        let is_durable = broker.services.store.is_durable();
        let new_cell = |index: usize| {
            let seed = derive(!config.identity, index as u64);
            FragmentCell::new(Fragment::new(config.clone(), index, seed, is_durable))
        };
        let ring = |entity: &Entity| {
            entity.fragments.play_deadlines(&mut Call::internal(entity.services()));
        };
        Fragments {
            entity: entity.clone(),
            identity: config.identity,
            broker: broker.clone(),
            top_level: top_level.clone(),
            cells: (0..config.fragments.unwrap_or(1)).map(new_cell).collect(),
            alarm: Alarm::new(entity.clone(), ring),
            watchers: Waiters::default(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.cells.len()
    }

    pub(super) fn indexes(&self) -> Range<usize> {
        0..self.cells.len()
    }

    /// Runs one operation on one fragment.
    #[inline(always)]
    pub(super) fn with<T>(
        &self,
        index: usize,
        catch_up: CatchUp,
        call: &mut Call<'_>,
        operation: impl FnOnce(&mut Fragment) -> T,
    ) -> T {
        let mut guarded = self.lock(index, catch_up, call);
        let result = operation(&mut guarded.fragment);
        self.publish(index, &mut guarded, call);
        result
    }

    /// Changes each fragment in turn. What `change` returns is dropped when the call ends, as it
    /// may be a whole backlog.
    pub(super) fn change_each<T: Send + Sync + 'static>(
        &self,
        call: &mut Call<'_>,
        mut change: impl FnMut(usize, &mut GuardedFragment, &mut Call<'_>) -> T,
    ) {
        for index in self.indexes() {
            let mut guarded = self.lock(index, CatchUp::All, call);
            let removed = change(index, &mut guarded, call);
            self.publish(index, &mut guarded, call);
            call.drop_later(removed);
        }
    }

    /// Locks a fragment and plays its overdue deadlines. Whoever changes it must then `publish`.
    #[inline(always)]
    pub(super) fn lock(
        &self,
        index: usize,
        catch_up: CatchUp,
        call: &mut Call<'_>,
    ) -> MutexGuard<'_, GuardedFragment> {
        let mut guarded = self.cells[index].guarded.lock();
        begin(&mut guarded.fragment, index, call);
        if guarded.fragment.is_behind(catch_up) {
            self.catch_up(index, catch_up, &mut guarded, call);
        }
        guarded
    }

    fn catch_up(
        &self,
        index: usize,
        catch_up: CatchUp,
        guarded: &mut MutexGuard<'_, GuardedFragment>,
        call: &mut Call<'_>,
    ) {
        while guarded.fragment.is_behind(catch_up) {
            guarded.fragment.catch_up();
            self.publish(index, guarded, call);
            // Other threads get their turn between the slices of a long backlog.
            MutexGuard::bump(guarded);
            begin(&mut guarded.fragment, index, call);
        }
    }

    /// Carries out what a fragment has reported, or leaves it for the end of the call.
    #[inline(always)]
    pub(super) fn publish(&self, index: usize, guarded: &mut GuardedFragment, call: &mut Call<'_>) {
        let arrivals = guarded.fragment.take_arrivals();
        if arrivals > 0 {
            let doorbell = self.top_level.doorbell(SubQueueKind::Main);
            doorbell.announce(index, WaitKey::Anyone, arrivals, call);
        }
        // Most operations have nothing more to report.
        if guarded.has_news() {
            self.publish_news(index, guarded, call);
        }
    }

    fn publish_news(&self, index: usize, guarded: &mut GuardedFragment, call: &mut Call<'_>) {
        call.services.store.write(|batch| guarded.fragment.save_into(batch));
        self.relay_signals(index, guarded, call);
        for decision in guarded.fragment.drain_decisions() {
            call.record(decision);
        }
        self.publish_deadline(index, guarded, call);
        self.publish_size(guarded, call);
        if !guarded.seen.is_empty() {
            guarded.seen.wake_if_outdated(&mut guarded.fragment, &self.watchers, call);
        }
        guarded.update_quiet_bytes();
    }

    fn relay_signals(&self, index: usize, guarded: &mut GuardedFragment, call: &mut Call<'_>) {
        for signal in guarded.fragment.drain_signals() {
            match signal {
                Signal::Ready { subqueue, key, count } => {
                    let queue = match subqueue.slot {
                        0 => Some(&self.top_level),
                        slot => subscription_in(&guarded.subscriptions, slot),
                    };
                    // The receivers of a subscription that was just deleted have all been woken.
                    if let Some(queue) = queue {
                        queue.doorbell(subqueue.kind).announce(index, key, count, call);
                    }
                }
                Signal::Outgoing { subqueue, target } => {
                    let key = RouteKey { entity: self.identity, fragment: index, subqueue, target };
                    self.broker.forward(Route { source: self.entity.clone(), key }, call);
                }
            }
        }
    }

    fn publish_deadline(&self, index: usize, guarded: &mut GuardedFragment, call: &mut Call<'_>) {
        let due = guarded.fragment.due();
        if due != guarded.published_due {
            guarded.published_due = due;
            self.cells[index].due.store(due.0, Ordering::SeqCst);
            self.alarm.ring_by(due, &call.services.clock);
            call.recheck_timer(due);
        }
    }

    fn publish_size(&self, guarded: &mut GuardedFragment, call: &mut Call<'_>) {
        let megabytes = guarded.megabytes();
        if megabytes != guarded.published_megabytes {
            self.broker.resize(guarded.published_megabytes, megabytes, call);
            guarded.published_megabytes = megabytes;
            // A megabyte is worth a timer, to free it when it expires.
            call.keep_time();
        }
        let charge = guarded.fragment.charge();
        if guarded.has_room_below.take_if(|mark| charge.is_partly_below(*mark)).is_some() {
            self.broker.retry_forwards_to(self.identity, call);
        }
    }

    /// For a call that looks at only some fragments, and must not miss what is due in the others.
    pub(super) fn play_overdue(&self, call: &mut Call<'_>) {
        if self.alarm.due() <= call.now {
            self.play_deadlines(call);
        }
    }

    fn play_deadlines(&self, call: &mut Call<'_>) {
        for (index, cell) in self.cells.iter().enumerate() {
            if cell.due() <= call.now {
                self.with(index, CatchUp::All, call, |_| ());
            }
        }
        let next = || self.cells.iter().map(FragmentCell::due).min().unwrap_or(Time::NEVER);
        self.alarm.reset(&call.services.clock, next);
        call.recheck_timer(self.alarm.due());
    }

    pub(super) fn stop_alarm(&self) {
        self.alarm.stop(&self.broker.services.clock);
    }

    /// Passes through every fragment's lock, for a receiver that has joined a line. A sender that
    /// held a lock earlier has rung the doorbell for this thread to see, and one that holds it later
    /// sees this thread's place in line. So the receiver pays for the ordering, and no send does.
    pub(super) fn meet_senders(&self) {
        for cell in &self.cells {
            drop(cell.guarded.lock());
        }
    }

    /// Has the stalled forwards tried again as soon as any fragment shrinks. It tells when the first
    /// full duplicate index will have room.
    pub(super) fn report_when_there_is_room(&self) -> Time {
        let mut full_until = Time::NEVER;
        for cell in &self.cells {
            let mut guarded = cell.guarded.lock();
            guarded.has_room_below = Some(guarded.fragment.charge());
            guarded.update_quiet_bytes();
            full_until = full_until.min(guarded.fragment.index_full_until());
        }
        full_until
    }

    pub(super) fn are_all_up(&self) -> bool {
        self.indexes().all(|index| self.is_up(index))
    }

    pub(super) fn is_up(&self, index: usize) -> bool {
        !self.cells[index].is_down.load(Ordering::SeqCst)
    }

    /// Takes a fragment down or brings it back, and sends the receivers of `queues` to look at it.
    pub(super) fn set_down(
        &self,
        index: usize,
        is_down: bool,
        queues: &[Arc<QueueShell>],
        call: &mut Call<'_>,
    ) {
        let mut guarded = self.lock(index, CatchUp::All, call);
        self.cells[index].is_down.store(is_down, Ordering::SeqCst);
        guarded.fragment.set_down(is_down);
        for queue in queues {
            queue.alert(index, call);
        }
        self.publish(index, &mut guarded, call);
    }

    pub(super) fn subscription_in_slot(&self, slot: u32) -> Option<Arc<QueueShell>> {
        // Every fragment knows the same subscriptions.
        subscription_in(&self.cells[0].guarded.lock().subscriptions, slot).cloned()
    }

    /// Reaches a fragment as it is: no deadline is played, and nothing is published. It answers
    /// `None` if there is no such fragment.
    pub(super) fn untimed<T>(
        &self,
        index: usize,
        operation: impl FnOnce(&mut Fragment) -> T,
    ) -> Option<T> {
        Some(operation(&mut self.cells.get(index)?.guarded.lock().fragment))
    }

    pub(super) fn check_invariants(&self) -> Result<()> {
        let check = |index| self.untimed(index, |fragment| fragment.check_invariants());
        self.indexes().filter_map(check).collect()
    }
}

impl FragmentCell {
    fn new(fragment: Fragment) -> FragmentCell {
        let guarded = GuardedFragment {
            fragment,
            subscriptions: Vec::new(),
            published_due: Time::NEVER,
            published_megabytes: 0,
            has_room_below: None,
            seen: SeenMeasurements::default(),
            quiet_bytes: 0..0,
        };
        FragmentCell {
            guarded: Mutex::new(guarded),
            due: AtomicU64::new(Time::NEVER.0),
            is_down: AtomicBool::new(false),
        }
    }

    fn due(&self) -> Time {
        Time(self.due.load(Ordering::SeqCst))
    }
}

fn begin(fragment: &mut Fragment, index: usize, call: &Call<'_>) {
    let seems_down = call.injected.is_down(index);
    fragment.begin(call.now, call.is_recording, seems_down);
}

fn subscription_in(shells: &[Option<Arc<QueueShell>>], slot: u32) -> Option<&Arc<QueueShell>> {
    shells.get(slot as usize - 1)?.as_ref()
}
