//! Queues, a topic and sessions that forward to each other, while their settings change.

mod run;

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::{How, serial_of};
use crate::shop::*;

const TOPIC: &str = "t";
/// What holds messages. Each may forward only to what comes later, so there is no cycle.
const INBOXES: [&str; 5] =
    ["front", "sessions", "t/Subscriptions/plain", "t/Subscriptions/ordered", "back"];
const TARGETS: [&[&str]; 5] =
    [&["sessions", TOPIC, "back"], &[TOPIC, "back"], &["back"], &["back"], &[]];
const ENTITIES: [&str; 4] = ["front", "sessions", TOPIC, "back"];

fn has_sessions(inbox: usize) -> bool {
    matches!(INBOXES[inbox], "sessions" | "t/Subscriptions/ordered")
}

fn entity_of(inbox: usize) -> &'static str {
    INBOXES[inbox].split('/').next().unwrap()
}

#[derive(Clone, Debug)]
enum Step {
    Send {
        entity: usize,
        session: u8,
    },
    Receive {
        inbox: usize,
        session: u8,
        most: usize,
    },
    Settle {
        which: usize,
        how: How,
    },
    CloseSession {
        inbox: usize,
        session: u8,
    },
    Change {
        inbox: usize,
        settings: Settings,
    },
    /// Makes the subscription "plain" take only even serials, or all of them.
    Filter(bool),
    Outage {
        entity: usize,
        is_down: bool,
    },
    Pass(u64),
    Reopen,
}

#[derive(Clone, Copy, Debug)]
struct Settings {
    lock: u64,
    deliveries: u32,
    target: Option<&'static str>,
}

const FIRST_SETTINGS: Settings = Settings { lock: 30, deliveries: 3, target: None };

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let entity = 0..ENTITIES.len();
    let inbox = 0..INBOXES.len();
    let session = 0..2_u8;
    let change = (inbox.clone(), 5..60_u64, 1..4_u32, 0..4_usize);
    let step = prop_oneof![
        8 => (entity.clone(), session.clone())
            .prop_map(|(entity, session)| Step::Send { entity, session }),
        8 => (inbox.clone(), session.clone(), 1..4_usize)
            .prop_map(|(inbox, session, most)| Step::Receive { inbox, session, most }),
        6 => (0..5_usize, How::any()).prop_map(|(which, how)| Step::Settle { which, how }),
        1 => (inbox, session).prop_map(|(inbox, session)| Step::CloseSession { inbox, session }),
        5 => change.prop_map(|(inbox, lock, deliveries, target)| {
            let target = TARGETS[inbox].get(target).copied();
            Step::Change { inbox, settings: Settings { lock, deliveries, target } }
        }),
        1 => any::<bool>().prop_map(Step::Filter),
        3 => (entity, prop::bool::weighted(0.35))
            .prop_map(|(entity, is_down)| Step::Outage { entity, is_down }),
        2 => (1..40_u64).prop_map(Step::Pass),
        1 => Just(Step::Reopen),
    ];
    prop::collection::vec(step, 1..150)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Ready,
    /// `delivery` is its index among all that the run has received.
    Locked {
        delivery: usize,
        until: u64,
    },
    Deferred,
    Dead,
}

#[derive(Clone, Debug)]
struct Stored {
    serial: usize,
    session: u8,
    deliveries: u32,
    place: Place,
}

struct Inbox {
    settings: Settings,
    stored: Vec<Stored>,
    /// When the lock of each held session ends.
    held: BTreeMap<u8, u64>,
}

/// Whether the end of a lock counts as a delivery.
#[derive(Clone, Copy, PartialEq)]
enum Release {
    Counted,
    NotCounted,
}

impl Inbox {
    /// Ends the chosen locks without completing their messages.
    fn release(&mut self, release: Release, is_chosen: impl Fn(&Stored, u64) -> bool) {
        for stored in &mut self.stored {
            if matches!(stored.place, Place::Locked { until, .. } if is_chosen(stored, until)) {
                stored.place = Place::Ready;
                if release == Release::Counted {
                    stored.deliveries += 1;
                    if stored.deliveries >= self.settings.deliveries {
                        stored.place = Place::Dead;
                    }
                }
            }
        }
    }

    fn states(&self) -> States {
        let mut states = States::default();
        for stored in &self.stored {
            let serials = match stored.place {
                Place::Ready if self.settings.target.is_some() => &mut states.in_transfer,
                Place::Ready => &mut states.available,
                Place::Locked { .. } => &mut states.locked,
                Place::Deferred => &mut states.deferred,
                Place::Dead => &mut states.dead_letters,
            };
            serials.push(stored.serial);
            serials.sort_unstable();
        }
        states
    }
}

fn sorted(mut serials: Vec<usize>) -> Vec<usize> {
    serials.sort_unstable();
    serials
}

/// The sorted serials of the messages in each state.
#[derive(Debug, Default, PartialEq)]
struct States {
    available: Vec<usize>,
    locked: Vec<usize>,
    deferred: Vec<usize>,
    dead_letters: Vec<usize>,
    in_transfer: Vec<usize>,
}

impl States {
    fn of(snapshot: &Snapshot) -> States {
        let serials =
            |messages: &[ReceivedMessage]| sorted(messages.iter().map(serial_of).collect());
        States {
            available: serials(snapshot.available()),
            locked: serials(snapshot.locked()),
            deferred: serials(snapshot.deferred()),
            dead_letters: serials(snapshot.dead_letters()),
            in_transfer: serials(snapshot.in_transfer()),
        }
    }

    fn peekable(&self) -> Vec<usize> {
        sorted([&self.available[..], &self.locked, &self.deferred].concat())
    }
}

/// The rules, with no indexes.
struct Model {
    now: u64,
    inboxes: [Inbox; 5],
    down: Vec<&'static str>,
    takes_only_even: bool,
}

impl Model {
    fn new() -> Model {
        let inbox =
            |_| Inbox { settings: FIRST_SETTINGS, stored: Vec::new(), held: BTreeMap::new() };
        Model { now: 0, inboxes: INBOXES.map(inbox), down: Vec::new(), takes_only_even: false }
    }

    fn is_up(&self, inbox: usize) -> bool {
        !self.down.contains(&entity_of(inbox))
    }

    fn send(&mut self, entity: &str, serial: usize, session: u8) {
        let is_filtered_out = |inbox: usize| {
            INBOXES[inbox] == "t/Subscriptions/plain" && self.takes_only_even && serial % 2 == 1
        };
        for (index, inbox) in self.inboxes.iter_mut().enumerate() {
            if entity_of(index) == entity && !is_filtered_out(index) {
                inbox.stored.push(Stored { serial, session, deliveries: 0, place: Place::Ready });
            }
        }
    }

    fn forward(&mut self) {
        for index in 0..INBOXES.len() {
            let Some(target) = self.inboxes[index].settings.target else { continue };
            if self.is_up(index) && !self.down.contains(&target) {
                let ready = self.inboxes[index]
                    .stored
                    .extract_if(.., |stored| stored.place == Place::Ready);
                for stored in ready.collect::<Vec<_>>() {
                    self.send(target, stored.serial, stored.session);
                }
            }
        }
    }

    fn end_locks_by(&mut self, time: u64) {
        for inbox in &mut self.inboxes {
            inbox.held.retain(|_, until| *until > time);
            inbox.release(Release::Counted, |_, until| until <= time);
        }
    }
}
