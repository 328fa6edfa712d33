//! Random runs: one queue against a simple model, and a whole namespace against itself.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;

use super::{Home, peek_all, recent, serial_of, settlement};
use crate::shop::*;

const LOCK: u64 = 30;
const WINDOW: u64 = 100;
const DELIVERIES: u32 = 3;

#[derive(Clone, Debug)]
enum Step {
    Send {
        id: u8,
        key: u8,
        delay: Option<u64>,
        life: Option<u64>,
    },
    Receive(usize),
    Settle {
        which: usize,
        how: u8,
        with_send: Option<u8>,
    },
    Renew(usize),
    Fetch(usize),
    Cancel(usize),
    Pass(u64),
    /// Closes a durable namespace and opens it again.
    Reopen,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let span = || prop::option::weighted(0.25, 1..90_u64);
    let step = prop_oneof![
        6 => (0..25_u8, 0..4_u8, span(), span()).prop_map(|(id, key, delay, life)| Step::Send { id, key, delay, life }),
        4 => (1..5_usize).prop_map(Step::Receive),
        5 => (0..6_usize, 0..4_u8, prop::option::weighted(0.2, 0..25_u8))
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
fn order(id: u8, key: &str, serial: usize, life: Option<u64>) -> Message {
    let message =
        Message::new(serial.to_string()).with_message_id(id.to_string()).with_session_id(key);
    life.into_iter().fold(message, |own, life| own.with_time_to_live(secs(life)))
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
        let own = self.stored.get_mut(&serial_of(message)).unwrap();
        assert_eq!((own.place, own.deliveries + 1), (from, message.delivery_count()));
        own.place = Place::Locked { until: self.now + LOCK, deferred: from == Place::Deferred };
    }

    fn holds(&self, message: &ReceivedMessage) -> bool {
        let own = self.stored.get(&serial_of(message));
        own.is_some_and(|own| {
            matches!(own.place, Place::Locked { .. })
                && own.deliveries + 1 == message.delivery_count()
        })
    }

    fn settle(&mut self, serial: usize, how: u8) {
        let own = self.stored.get_mut(&serial).unwrap();
        own.deliveries += u32::from(how < 3);
        own.place = match (how, own.place) {
            (0, _) => return self.stored.retain(|other, _| *other != serial),
            _ if how == 3 || own.deliveries == DELIVERIES => Place::Dead,
            (2, _) | (_, Place::Locked { deferred: true, .. }) => Place::Deferred,
            _ if own.expires <= self.now => Place::Dead,
            _ => Place::Ready,
        };
    }

    fn tick(&mut self) {
        self.now += 1;
        for serial in self.stored.keys().copied().collect::<Vec<_>>() {
            let own = self.stored.get_mut(&serial).unwrap();
            match own.place {
                Place::Scheduled(at) if at == self.now => own.place = Place::Ready,
                Place::Ready if own.expires == self.now => own.place = Place::Dead,
                Place::Locked { until, .. } if until == self.now => self.settle(serial, 1),
                _ => {}
            }
        }
    }

    fn serials(&self, wanted: impl Fn(Place) -> bool) -> BTreeSet<usize> {
        self.stored.iter().filter(|(_, own)| wanted(own.place)).map(|(serial, _)| *serial).collect()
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
    fn identity(&self, key: &str, id: u8) -> (String, u8) {
        (if self.is_partitioned { key.to_owned() } else { String::new() }, id)
    }

    fn step(&mut self, serial: usize, step: &Step) -> Option<()> {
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
                self.scheduled.push((receipt.sequence_number()?, serial));
            }
            Step::Receive(max) => {
                let received = self.receiver.try_receive_messages(max).now();
                assert_eq!(
                    received.len(),
                    self.model.serials(|place| place == Place::Ready).len().min(max)
                );
                received.iter().for_each(|message| self.model.lock(message, Place::Ready));
                self.received.extend(received);
            }
            Step::Settle { which, how, with_send } => self.settle(serial, which, how, with_send)?,
            Step::Renew(which) => {
                let message = recent(&self.received, which)?;
                assert_eq!(
                    self.receiver.renew_message_lock(message).try_now().is_ok(),
                    self.model.holds(message)
                );
                let is_held = self.model.holds(message);
                if let (true, Place::Locked { until, .. }) =
                    (is_held, &mut self.model.stored.get_mut(&serial_of(message))?.place)
                {
                    *until = self.model.now + LOCK;
                }
            }
            Step::Fetch(which) => self.fetch(which)?,
            Step::Cancel(which) => {
                let (number, serial) =
                    self.scheduled.remove(self.scheduled.len().checked_sub(which + 1)?);
                let is_scheduled = self
                    .model
                    .serials(|place| matches!(place, Place::Scheduled(_)))
                    .contains(&serial);
                assert_eq!(
                    self.sender.cancel_scheduled_message(number).try_now().is_ok(),
                    is_scheduled
                );
                self.model.stored.retain(|own, _| !is_scheduled || *own != serial);
            }
            Step::Pass(seconds) => {
                self.shop.pass(seconds);
                (0..seconds).for_each(|_| self.model.tick());
            }
            Step::Reopen => {
                self.home.reopen(&mut self.shop)?;
                (self.sender, self.receiver) =
                    (self.shop.create_sender("q").unwrap(), self.shop.receiver("q"));
                self.model
                    .serials(|place| matches!(place, Place::Locked { .. }))
                    .into_iter()
                    .for_each(|own| self.model.settle(own, 1));
            }
        }
        Some(())
    }

    fn settle(
        &mut self,
        serial: usize,
        which: usize,
        how: u8,
        with_send: Option<u8>,
    ) -> Option<()> {
        let message = recent(&self.received, which)?.clone();
        let key = message.session_id()?;
        let settled = match with_send {
            None => self.receiver.settle_message(&message, settlement(how)).try_now(),
            Some(id) => {
                let mut transaction = self.shop.transaction().unwrap();
                transaction.send_message(&self.sender, order(id, key, serial, None)).now();
                let added =
                    transaction.settle_message(&self.receiver, &message, settlement(how)).try_now();
                added.and_then(|()| transaction.commit().try_now().map(drop))
            }
        };
        assert_eq!(settled.is_ok(), self.model.holds(&message));
        settled.ok()?;
        self.model.settle(serial_of(&message), how);
        self.model.send(self.identity(key, with_send?), serial, None, None);
        Some(())
    }

    fn fetch(&mut self, which: usize) -> Option<()> {
        let old = recent(&self.received, which)?;
        let fetched = self.receiver.receive_deferred_message(old.sequence_number()).try_now();
        let own = self.model.stored.get_mut(&serial_of(old));
        match own.filter(|own| own.place == Place::Deferred) {
            Some(own) if own.expires > self.model.now => {
                self.model.lock(fetched.as_ref().unwrap(), Place::Deferred)
            }
            expired => {
                expired.into_iter().for_each(|own| own.place = Place::Dead);
                assert_eq!(fetched.as_ref().unwrap_err().kind(), MessageNotFound);
            }
        }
        self.received.extend(fetched);
        Some(())
    }
}

/// Gives the paths of its two subscriptions.
fn set_up_chain(shop: &Shop) -> (String, String) {
    shop.queue(
        "morgue",
        queue().default_message_time_to_live(secs(80)).dead_lettering_on_message_expiration(true),
    );
    shop.topic(TopicOptions::new().partitioned().duplicate_detection(secs(WINDOW)));
    let strict = || {
        subscription()
            .lock_duration(secs(LOCK))
            .max_delivery_count(2)
            .dead_lettering_on_message_expiration(true)
    };
    let stamp = Rule::new("stamp", Filter::True)
        .with_action(SqlAction::parse("SET stamp = newid()").unwrap());
    let plain =
        shop.subscribe("plain", strict().rule(stamp).forward_dead_lettered_messages_to("morgue"));
    let ordered = shop.subscribe("ordered", strict().requires_session());
    (plain, ordered)
}

/// Runs the steps through forwards, a topic and sessions, and writes down all that can be seen.
fn transcript(steps: &[Step], in_seconds: bool, is_durable: bool) -> (Vec<String>, usize) {
    let home = Home::new(is_durable);
    let mut shop = home.open();
    let (plain, ordered) = set_up_chain(&shop);
    let (mut sender, mut receiver) =
        (shop.queue("front", queue().forward_to("t")), shop.receiver(&plain));
    let (mut sessions, mut held, mut lines) =
        (shop.sessions(&ordered).unwrap(), Vec::new(), Vec::new());
    let mut completed = [0, 0];
    for (serial, step) in steps.iter().enumerate() {
        shop.check_invariants().unwrap();
        match *step {
            Step::Send { id, key, delay, life } => {
                let message = order(id, &key.to_string(), serial, life);
                let message = if id < 5 { message.with_message_id("") } else { message };
                sender.schedule_message(message, shop.later(delay.unwrap_or(0))).now();
            }
            Step::Receive(max) => held.extend(
                receiver
                    .try_receive_messages(max)
                    .now()
                    .into_iter()
                    .map(|own| (receiver.clone(), own)),
            ),
            Step::Fetch(max) | Step::Renew(max) | Step::Cancel(max) => {
                let Some(session) = sessions.try_accept_next_session().now() else { continue };
                held.extend(
                    session
                        .try_receive_messages(max + 1)
                        .now()
                        .into_iter()
                        .map(|own| (Receiver::clone(&session), own)),
                );
            }
            Step::Settle { which, how, .. } => {
                let Some((from, message)) = recent(&held, which) else { continue };
                let settled = from.settle_message(message, settlement(how)).try_now();
                completed[usize::from(from.entity_path() == ordered)] +=
                    usize::from(how == 0 && settled.is_ok());
                lines.push(format!("{settled:?} {message:?}"));
            }
            Step::Pass(seconds) if in_seconds => (0..seconds).for_each(|_| shop.pass(1)),
            Step::Pass(seconds) => shop.pass(seconds),
            Step::Reopen => {
                home.reopen(&mut shop);
                (sender, receiver) = (shop.create_sender("front").unwrap(), shop.receiver(&plain));
                sessions = shop.sessions(&ordered).unwrap();
            }
        }
    }
    for path in [
        &plain,
        &ordered,
        &format!("{ordered}/$DeadLetterQueue"),
        "morgue",
        "morgue/$DeadLetterQueue",
    ] {
        lines.push(format!("{:?}", peek_all(&shop, path)));
    }
    let total = |path| shop.counts(path).unwrap().total();
    let copies = completed[0] + total(&plain) + total("morgue");
    assert_eq!(
        copies,
        completed[1] + total(&ordered),
        "both subscriptions account for every message"
    );
    (lines, copies)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_accepted_message_is_in_exactly_one_place(steps in steps(), is_partitioned: bool, is_durable in prop::bool::weighted(0.3)) {
        let options = queue().duplicate_detection(secs(WINDOW)).lock_duration(secs(LOCK));
        let options = options.max_delivery_count(DELIVERIES).dead_lettering_on_message_expiration(true);
        let home = Home::new(is_durable);
        let shop = home.open();
        let (sender, receiver) = (shop.queue("q", if is_partitioned { options.partitioned() } else { options }), shop.receiver("q"));
        let (model, received, scheduled) = Default::default();
        let mut run = Run { shop, home, sender, receiver, is_partitioned, model, received, scheduled };
        for (serial, step) in steps.iter().enumerate() {
            run.step(serial, step);
            run.shop.check_invariants()?;
            let (live, dead) = (peek_all(&run.shop, "q"), peek_all(&run.shop, "q/$DeadLetterQueue"));
            let serials = |all: &[ReceivedMessage]| all.iter().map(serial_of).collect::<BTreeSet<_>>();
            prop_assert_eq!(serials(&live), run.model.serials(|place| place != Place::Dead));
            prop_assert_eq!(serials(&dead), run.model.serials(|place| place == Place::Dead));
            let counts = run.shop.counts("q")?;
            let bytes: usize = live.iter().chain(&dead).map(|own| own.size() + 64).sum();
            prop_assert_eq!((counts.total(), counts.size_in_bytes()), (run.model.stored.len(), bytes as u64));
        }
    }

    #[test]
    fn one_long_jump_equals_many_short_ones_and_a_seed_repeats(steps in steps(), is_durable in prop::bool::weighted(0.15)) {
        prop_assert_eq!(transcript(&steps, false, is_durable), transcript(&steps, true, is_durable));
    }
}
