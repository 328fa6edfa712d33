//! The shell of a queue or topic: it locks its fragments, times them and wakes their receivers.
//!
//! Locks are taken in this order: the clock's playing of timers, administration, the forwarder, an
//! entity's subscriptions, duplicate shards by index, one fragment, then anything else.

mod admin;
pub(crate) mod broker;
pub(crate) mod forwarder;
mod idle;
mod inspection;
pub(crate) mod pending;
mod queue;
mod receive;
mod send;
mod sessions;
mod shards;
mod stored;
mod subscriptions;
pub(crate) mod throttle;
mod timers;

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use broker::Broker;
use forwarder::{Route, RouteKey};
use parking_lot::{Mutex, MutexGuard};
pub(crate) use queue::QueueShell;
pub(crate) use send::Batch;
use shards::Shards;
pub(crate) use shards::shared;
pub(crate) use stored::Definition;
use subscriptions::Subscriptions;

use super::fragment::{CatchUp, Fragment, Signal};
use super::model::address::SubQueueKind;
use super::model::config::Config;
use crate::call::Call;
use crate::call::WaitKey;
use crate::clock::Alarm;
use crate::random::derive;
use crate::time::Time;

pub(crate) struct Entity {
    me: Weak<Entity>,
    pub(crate) broker: Arc<Broker>,
    /// The configuration at creation. Read only what cannot change.
    pub(crate) fixed_config: Arc<Config>,
    pub(crate) top_level: Arc<QueueShell>,
    cells: Box<[Cell]>,
    shards: Option<Shards>,
    subscriptions: Mutex<Subscriptions>,
    /// The number of rules, each of which costs a send one credit.
    rule_count: AtomicUsize,
    /// The turn of the next keyless send.
    rotation: AtomicUsize,
    pub(crate) generated_ids: AtomicU64,
    waiting_receives: AtomicUsize,
    /// For the earliest deadline among the fragments.
    alarm: Alarm,
    /// For the expiry of duplicate ids that no fragment has as a deadline.
    id_alarm: Alarm,
}

/// Aligned, so that threads on different fragments share no cache line.
#[repr(align(64))]
struct Cell {
    guarded: Mutex<Guarded>,
    /// The fragment's deadline, readable without its lock.
    due: AtomicU64,
    is_down: AtomicBool,
}

struct Guarded {
    fragment: Fragment,
    /// The subscriptions' queues, by slot less one.
    queues: Vec<Option<Arc<QueueShell>>>,
    /// The deadline and the size that were last published.
    due: Time,
    megabytes: u64,
    /// A stalled forward is tried again once the fragment holds less than this.
    awaits_less_than: u64,
}

impl Entity {
    pub(crate) fn new(broker: Arc<Broker>, config: Config) -> Arc<Entity> {
        let fixed_config =
            Arc::new(config.identified(0, broker.services.draw(), broker.services.clock.time()));
        let count = fixed_config.fragments.unwrap_or(1);
        let cell = |index| {
            let seed = derive(!fixed_config.identity, index as u64);
            let fragment = Fragment::new(
                fixed_config.clone(),
                index,
                seed,
                broker.services.store.is_durable(),
            );
            Cell {
                guarded: Mutex::new(Guarded {
                    fragment,
                    queues: Vec::new(),
                    due: Time::NEVER,
                    megabytes: 0,
                    awaits_less_than: 0,
                }),
                due: AtomicU64::new(Time::NEVER.0),
                is_down: AtomicBool::new(false),
            }
        };
        let entity = Arc::new_cyclic(|me| Entity {
            me: me.clone(),
            broker: broker.clone(),
            fixed_config: fixed_config.clone(),
            top_level: Arc::new(QueueShell::new(fixed_config.clone(), count)),
            cells: (0..count).map(cell).collect(),
            shards: Shards::new(&fixed_config),
            subscriptions: Mutex::default(),
            rule_count: AtomicUsize::new(0),
            rotation: AtomicUsize::new(0),
            generated_ids: AtomicU64::new(0),
            waiting_receives: AtomicUsize::new(0),
            alarm: Alarm::new(me.clone(), |own: &Entity| {
                own.play_deadlines(&mut Call::internal(&own.broker.services))
            }),
            id_alarm: Alarm::new(me.clone(), Entity::forget_ids),
        });
        entity.save(&fixed_config, None);
        entity.start_timers(&entity.top_level);
        entity
    }

    pub(crate) fn path(&self) -> &str {
        &self.fixed_config.path
    }

    /// Runs one operation on one fragment, after the overdue deadlines that it depends on.
    pub(crate) fn with<T>(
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

    fn lock(
        &self,
        index: usize,
        catch_up: CatchUp,
        call: &mut Call<'_>,
    ) -> MutexGuard<'_, Guarded> {
        let mut guarded = self.cells[index].guarded.lock();
        guarded.fragment.begin(call.now, call.is_recording, call.injected.is_down(index));
        if guarded.fragment.is_behind(catch_up) {
            self.catch_up(index, catch_up, &mut guarded, call);
        }
        guarded
    }

    #[cold]
    fn catch_up(
        &self,
        index: usize,
        catch_up: CatchUp,
        guarded: &mut MutexGuard<'_, Guarded>,
        call: &mut Call<'_>,
    ) {
        while guarded.fragment.is_behind(catch_up) {
            guarded.fragment.catch_up();
            self.publish(index, guarded, call);
            // Others get their turn between the slices of a long backlog.
            MutexGuard::bump(guarded);
            guarded.fragment.begin(call.now, call.is_recording, call.injected.is_down(index));
        }
    }

    /// Carries out what a fragment reported, or leaves it for the end of the call.
    fn publish(&self, index: usize, guarded: &mut Guarded, call: &mut Call<'_>) {
        let fragment = &mut guarded.fragment;
        let count = fragment.take_arrivals();
        if count > 0 {
            self.top_level.doorbell(SubQueueKind::Main).announce(
                index,
                WaitKey::Anyone,
                count,
                call,
            );
        }
        let is_news = fragment.has_effects()
            || fragment.due() != guarded.due
            || fragment.bytes() >> 20 != guarded.megabytes
            || fragment.bytes() < guarded.awaits_less_than;
        if is_news {
            self.publish_news(index, guarded, call);
        }
    }

    #[inline(never)]
    fn publish_news(&self, index: usize, guarded: &mut Guarded, call: &mut Call<'_>) {
        self.broker.services.store.write(|batch| guarded.fragment.save_into(batch));
        self.relay_signals(index, guarded, call);
        if call.is_recording {
            guarded.fragment.drain_decisions().for_each(|decision| call.record(decision));
        }
        let due = guarded.fragment.due();
        if due != std::mem::replace(&mut guarded.due, due) {
            self.cells[index].due.store(due.0, Ordering::SeqCst);
            self.alarm.expect(due, &self.broker.services.clock);
            call.recheck_timer(due);
        }
        let bytes = guarded.fragment.bytes();
        if bytes >> 20 != guarded.megabytes {
            let before = std::mem::replace(&mut guarded.megabytes, bytes >> 20);
            if self.broker.resize(before, bytes >> 20) {
                self.broker.retry_stalled_forwards(call);
            }
            // This much is worth a timer, to free it when it expires.
            call.keep_time();
        }
        if bytes < guarded.awaits_less_than {
            guarded.awaits_less_than = 0;
            self.broker.retry_stalled_forwards(call);
        }
    }

    fn relay_signals(&self, index: usize, guarded: &mut Guarded, call: &mut Call<'_>) {
        for signal in guarded.fragment.drain_signals() {
            match signal {
                Signal::Ready { subqueue, key, count } => {
                    let subscription = |slot: u32| guarded.queues.get(slot as usize)?.as_ref();
                    let queue =
                        subqueue.slot.checked_sub(1).map_or(Some(&self.top_level), subscription);
                    if let Some(queue) = queue {
                        queue.doorbell(subqueue.kind).announce(index, key, count, call);
                    }
                }
                Signal::Outgoing { subqueue, target } => {
                    let key = RouteKey {
                        entity: self.fixed_config.identity,
                        fragment: index,
                        subqueue,
                        target,
                    };
                    self.broker.forward(Route { source: self.me.clone(), key }, call);
                }
            }
        }
    }
}

impl Drop for Entity {
    fn drop(&mut self) {
        // The clock may outlive the namespace, and should not keep its timers.
        self.stop_timers();
    }
}
