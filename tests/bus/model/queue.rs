//! One queue against a simple model.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;

use super::{Home, How, peek_all, recent, serial_of};
use crate::shop::*;

pub const LOCK: u64 = 30;
pub const WINDOW: u64 = 100;
const DELIVERIES: u32 = 3;
/// The bytes that a queue is charged for each message, beyond the message's size.
const OVERHEAD: usize = 64;

#[derive(Clone, Debug)]
pub enum Step {
    Send {
        id: u8,
        key: u8,
        delay: Option<u64>,
        life: Option<u64>,
    },
    Receive(usize),
    Settle {
        which: usize,
        how: How,
        with_send: Option<u8>,
    },
    Renew(usize),
    Fetch(usize),
    Cancel(usize),
    Pass(u64),
    /// Closes a durable namespace and opens it again.
    Reopen,
}

pub fn steps() -> impl Strategy<Value = Vec<Step>> {
    let span = || prop::option::weighted(0.25, 1..90_u64);
    let step = prop_oneof![
        6 => (0..25_u8, 0..4_u8, span(), span())
            .prop_map(|(id, key, delay, life)| Step::Send { id, key, delay, life }),
        4 => (1..5_usize).prop_map(Step::Receive),
        5 => (0..6_usize, How::any(), prop::option::weighted(0.2, 0..25_u8))
            .prop_map(|(which, how, with_send)| Step::Settle { which, how, with_send }),
        1 => (0..6_usize).prop_map(Step::Renew),
        2 => (0..8_usize).prop_map(Step::Fetch),
        1 => (0..6_usize).prop_map(Step::Cancel),
        2 => (1..70_u64).prop_map(Step::Pass),
        1 => Just(Step::Reopen),
    ];
    prop::collection::vec(step, 1..120)
}

/// `serial` tells one copy of an id from another.
pub fn order(id: u8, key: &str, serial: usize, life: Option<u64>) -> Message {
    let message =
        Message::new(serial.to_string()).with_message_id(id.to_string()).with_session_id(key);
    match life {
        Some(life) => message.with_time_to_live(secs(life)),
        None => message,
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    Scheduled(u64),
    Ready,
    Locked { until: u64, deferred: bool },
    Deferred,
    Dead,
}

struct Stored {
    place: Place,
    expires: u64,
    deliveries: u32,
}

/// The queue's rules, one second at a time and with no indexes.
#[derive(Default)]
struct Model {
    now: u64,
    seen: BTreeMap<(String, u8), u64>,
    stored: BTreeMap<usize, Stored>,
}

impl Model {
    fn send(
        &mut self,
        identity: (String, u8),
        serial: usize,
        delay: Option<u64>,
        life: Option<u64>,
    ) -> bool {
        let is_duplicate = self.seen.get(&identity).is_some_and(|seen| self.now - seen < WINDOW);
        if !is_duplicate {
            self.seen.insert(identity, self.now);
            let start = self.now + delay.unwrap_or(0);
            let place = if delay.is_some() { Place::Scheduled(start) } else { Place::Ready };
            self.stored.insert(
                serial,
                Stored {
                    place,
                    expires: life.map_or(u64::MAX, |life| start + life),
                    deliveries: 0,
                },
            );
        }
        is_duplicate
    }

    fn lock(&mut self, message: &ReceivedMessage, from: Place) {
        let stored = self.stored.get_mut(&serial_of(message)).unwrap();
        assert_eq!((stored.place, stored.deliveries + 1), (from, message.delivery_count()));
        stored.place = Place::Locked { until: self.now + LOCK, deferred: from == Place::Deferred };
    }

    fn holds(&self, message: &ReceivedMessage) -> bool {
        let stored = self.stored.get(&serial_of(message));
        stored.is_some_and(|stored| {
            matches!(stored.place, Place::Locked { .. })
                && stored.deliveries + 1 == message.delivery_count()
        })
    }

    fn settle(&mut self, serial: usize, how: How) {
        if how == How::Complete {
            self.stored.remove(&serial).unwrap();
            return;
        }
        let stored = self.stored.get_mut(&serial).unwrap();
        if how != How::DeadLetter {
            stored.deliveries += 1;
        }
        let was_deferred = matches!(stored.place, Place::Locked { deferred: true, .. });
        stored.place = if how == How::DeadLetter || stored.deliveries == DELIVERIES {
            Place::Dead
        } else if how == How::Defer || was_deferred {
            Place::Deferred
        } else if stored.expires <= self.now {
            Place::Dead
        } else {
            Place::Ready
        };
    }

    fn tick(&mut self) {
        self.now += 1;
        for serial in self.stored.keys().copied().collect::<Vec<_>>() {
            let stored = self.stored.get_mut(&serial).unwrap();
            match stored.place {
                Place::Scheduled(at) if at == self.now => stored.place = Place::Ready,
                Place::Ready if stored.expires == self.now => stored.place = Place::Dead,
                Place::Locked { until, .. } if until == self.now => {
                    self.settle(serial, How::Abandon)
                }
                _ => {}
            }
        }
    }

    fn serials(&self, wanted: impl Fn(Place) -> bool) -> BTreeSet<usize> {
        self.stored
            .iter()
            .filter(|(_, stored)| wanted(stored.place))
            .map(|(serial, _)| *serial)
            .collect()
    }
}

struct Run {
    shop: Shop,
    home: Home,
    sender: Sender,
    receiver: Receiver,
    is_partitioned: bool,
    model: Model,
    received: Vec<ReceivedMessage>,
    scheduled: Vec<(i64, usize)>,
}

impl Run {
    fn new(home: Home, is_partitioned: bool) -> Run {
        let options = queue().duplicate_detection(secs(WINDOW)).lock_duration(secs(LOCK));
        let options =
            options.max_delivery_count(DELIVERIES).dead_lettering_on_message_expiration(true);
        let shop = home.open();
        let sender = shop.queue("q", if is_partitioned { options.partitioned() } else { options });
        let receiver = shop.receiver("q");
        Run {
            shop,
            home,
            sender,
            receiver,
            is_partitioned,
            model: Model::default(),
            received: Vec::new(),
            scheduled: Vec::new(),
        }
    }

    fn identity(&self, key: &str, id: u8) -> (String, u8) {
        (if self.is_partitioned { key.to_owned() } else { String::new() }, id)
    }

    fn step(&mut self, serial: usize, step: &Step) {
        match *step {
            Step::Send { id, key, delay, life } => {
                let key = key.to_string();
                let message = order(id, &key, serial, life)
                    .with_scheduled_enqueue_time(self.shop.later(delay.unwrap_or(0)));
                let receipt = self.sender.send_message(message).now();
                assert_eq!(
                    receipt.is_duplicate(),
                    self.model.send(self.identity(&key, id), serial, delay, life)
                );
                if let Some(number) = receipt.sequence_number() {
                    self.scheduled.push((number, serial));
                }
            }
            Step::Receive(max) => {
                let received = self.receiver.try_receive_messages(max).wait().unwrap();
                assert_eq!(
                    received.len(),
                    self.model.serials(|place| place == Place::Ready).len().min(max)
                );
                for message in &received {
                    self.model.lock(message, Place::Ready);
                }
                self.received.extend(received);
            }
            Step::Settle { which, how, with_send } => self.settle(serial, which, how, with_send),
            Step::Renew(which) => self.renew(which),
            Step::Fetch(which) => self.fetch(which),
            Step::Cancel(which) => self.cancel(which),
            Step::Pass(seconds) => {
                self.shop.pass(seconds);
                for _ in 0..seconds {
                    self.model.tick();
                }
            }
            Step::Reopen => self.reopen(),
        }
    }

    fn settle(&mut self, serial: usize, which: usize, how: How, with_send: Option<u8>) {
        let Some(message) = recent(&self.received, which) else { return };
        let key = message.session_id().unwrap();
        let settled = match with_send {
            None => self.receiver.settle_message(message, how.settlement()).try_now(),
            Some(id) => self.settle_while_sending(message, how, order(id, key, serial, None)),
        };
        assert_eq!(settled.is_ok(), self.model.holds(message));
        if settled.is_ok() {
            self.model.settle(serial_of(message), how);
            if let Some(id) = with_send {
                self.model.send(self.identity(key, id), serial, None, None);
            }
        }
    }

    fn settle_while_sending(&self, held: &ReceivedMessage, how: How, sent: Message) -> Result<()> {
        let mut transaction = self.shop.transaction().unwrap();
        transaction.send_message(&self.sender, sent).now();
        transaction.settle_message(&self.receiver, held, how.settlement()).try_now()?;
        transaction.commit().try_now()?;
        Ok(())
    }

    fn renew(&mut self, which: usize) {
        let Some(message) = recent(&self.received, which) else { return };
        let is_held = self.model.holds(message);
        assert_eq!(self.receiver.renew_message_lock(message).try_now().is_ok(), is_held);
        if is_held {
            let stored = self.model.stored.get_mut(&serial_of(message)).unwrap();
            let Place::Locked { until, .. } = &mut stored.place else { unreachable!("it is held") };
            *until = self.model.now + LOCK;
        }
    }

    fn fetch(&mut self, which: usize) {
        let Some(old) = recent(&self.received, which) else { return };
        let fetched = self.receiver.receive_deferred_message(old.sequence_number()).wait();
        let stored = self.model.stored.get_mut(&serial_of(old));
        if let Some(deferred) = stored.filter(|stored| stored.place == Place::Deferred) {
            if deferred.expires > self.model.now {
                let fetched = fetched.unwrap();
                self.model.lock(&fetched, Place::Deferred);
                self.received.push(fetched);
                return;
            }
            deferred.place = Place::Dead;
        }
        assert_eq!(fetched.unwrap_err().kind(), MessageNotFound);
    }

    fn cancel(&mut self, which: usize) {
        let Some(index) = self.scheduled.len().checked_sub(which + 1) else { return };
        let (number, serial) = self.scheduled.remove(index);
        let is_scheduled =
            self.model.serials(|place| matches!(place, Place::Scheduled(_))).contains(&serial);
        assert_eq!(self.sender.cancel_scheduled_message(number).try_now().is_ok(), is_scheduled);
        if is_scheduled {
            self.model.stored.remove(&serial);
        }
    }

    fn reopen(&mut self) {
        if !self.home.reopen(&mut self.shop) {
            return;
        }
        self.sender = self.shop.create_sender("q").unwrap();
        self.receiver = self.shop.receiver("q");
        for serial in self.model.serials(|place| matches!(place, Place::Locked { .. })) {
            self.model.settle(serial, How::Abandon);
        }
    }

    fn compare(&self) {
        self.shop.check_invariants().unwrap();
        let live = peek_all(&self.shop, "q");
        let dead = peek_all(&self.shop, "q/$DeadLetterQueue");
        let serials =
            |messages: &[ReceivedMessage]| BTreeSet::from_iter(messages.iter().map(serial_of));
        assert_eq!(serials(&live), self.model.serials(|place| place != Place::Dead));
        assert_eq!(serials(&dead), self.model.serials(|place| place == Place::Dead));
        let counts = self.shop.counts("q").unwrap();
        let bytes: usize = live.iter().chain(&dead).map(|message| message.size() + OVERHEAD).sum();
        assert_eq!(
            (counts.total(), counts.size_in_bytes()),
            (self.model.stored.len(), bytes as u64)
        );
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_accepted_message_is_in_exactly_one_place(
        steps in steps(),
        is_partitioned: bool,
        is_durable in prop::bool::weighted(0.3),
    ) {
        let mut run = Run::new(Home::new(is_durable), is_partitioned);
        for (serial, step) in steps.iter().enumerate() {
            run.step(serial, step);
            run.compare();
        }
    }
}
