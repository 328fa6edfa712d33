//! Takes the broker and the model through the same steps, and compares them after each.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::*;
use crate::model::{Home, peek_all, recent};

struct Delivery {
    inbox: usize,
    receiver: Receiver,
    message: ReceivedMessage,
}

struct Run {
    shop: Shop,
    home: Home,
    model: Model,
    sessions: BTreeMap<(usize, u8), SessionReceiver>,
    deliveries: Vec<Delivery>,
}

impl Run {
    fn new(is_durable: bool) -> Run {
        let home = Home::new(is_durable);
        let shop = home.open();
        shop.queue("front", queue());
        shop.queue("sessions", queue().requires_session());
        shop.queue("back", queue());
        shop.topic(TopicOptions::new());
        shop.subscribe("plain", subscription());
        shop.subscribe("ordered", subscription().requires_session());
        let run = Run {
            shop,
            home,
            model: Model::new(),
            sessions: BTreeMap::new(),
            deliveries: Vec::new(),
        };
        for inbox in 0..INBOXES.len() {
            run.change(inbox, FIRST_SETTINGS).unwrap();
        }
        run
    }

    fn step(&mut self, serial: usize, step: &Step) {
        match *step {
            Step::Send { entity, session } => self.send(ENTITIES[entity], serial, session),
            Step::Receive { inbox, session, most } => self.receive(inbox, session, most),
            Step::Settle { which, how } => self.settle(which, how),
            Step::CloseSession { inbox, session } => self.close_session(inbox, session),
            Step::Change { inbox, settings } => {
                assert_eq!(self.change(inbox, settings).is_ok(), self.model.is_up(inbox));
                if self.model.is_up(inbox) {
                    self.model.inboxes[inbox].settings = settings;
                }
            }
            Step::Filter(takes_only_even) => {
                let filter =
                    SqlFilter::parse(if takes_only_even { "serial % 2 = 0" } else { "1 = 1" });
                let rule = Rule::new("$Default", filter.unwrap());
                let updated = self.shop.update_rule(TOPIC, "plain", rule);
                assert_eq!(updated.is_ok(), !self.model.down.contains(&TOPIC));
                if updated.is_ok() {
                    self.model.takes_only_even = takes_only_even;
                }
            }
            Step::Outage { entity, is_down } => {
                self.shop.set_partition_available(ENTITIES[entity], 0, !is_down).unwrap();
                self.model.down.retain(|name| *name != ENTITIES[entity]);
                if is_down {
                    self.model.down.push(ENTITIES[entity]);
                }
            }
            Step::Pass(seconds) => {
                self.shop.pass(seconds);
                self.model.now += seconds;
                self.model.end_locks_by(self.model.now);
            }
            Step::Reopen => {
                if self.home.reopen(&mut self.shop) {
                    self.model.end_locks_by(u64::MAX);
                    self.model.down.clear();
                }
            }
        }
        self.model.forward();
    }

    fn change(&self, inbox: usize, Settings { lock, deliveries, target }: Settings) -> Result<()> {
        // Queues and subscriptions have these settings under the same names.
        macro_rules! changed {
            ($options:expr) => {{
                let options = $options.lock_duration(secs(lock)).max_delivery_count(deliveries);
                let options =
                    if has_sessions(inbox) { options.requires_session() } else { options };
                match target {
                    Some(target) => options.forward_to(target),
                    None => options,
                }
            }};
        }
        match INBOXES[inbox].rsplit_once('/') {
            Some((_, name)) => {
                self.shop.update_subscription(TOPIC, name, changed!(subscription())).map(drop)
            }
            None => self.shop.update_queue(INBOXES[inbox], changed!(queue())).map(drop),
        }
    }

    fn send(&mut self, entity: &str, serial: usize, session: u8) {
        let message = Message::new(serial.to_string())
            .with_session_id(session.to_string())
            .with_property("serial", serial as i64);
        let sent = self.shop.create_sender(entity).unwrap().send_message(message).try_now();
        assert_eq!(sent.is_ok(), !self.model.down.contains(&entity), "{sent:?}");
        if sent.is_ok() {
            self.model.send(entity, serial, session);
        }
    }

    /// A session is accepted unless the run still holds it.
    fn receiver(&mut self, inbox: usize, session: u8) -> Result<(Receiver, u64)> {
        let modelled = &mut self.model.inboxes[inbox];
        let until = self.model.now + modelled.settings.lock;
        if !has_sessions(inbox) {
            return Ok((self.shop.create_receiver(INBOXES[inbox])?, until));
        }
        if let Entry::Vacant(free) = modelled.held.entry(session) {
            let sessions = self.shop.sessions(INBOXES[inbox])?;
            let accepted = sessions.accept_session(&session.to_string()).try_now()?;
            self.sessions.insert((inbox, session), accepted);
            free.insert(until);
        }
        Ok((Receiver::clone(&self.sessions[&(inbox, session)]), modelled.held[&session]))
    }

    fn receive(&mut self, inbox: usize, session: u8, most: usize) {
        let before = self.shop.inspect(INBOXES[inbox]).unwrap();
        let outcome = self.receiver(inbox, session).and_then(|(receiver, until)| {
            Ok((receiver.try_receive_messages(most).wait()?, receiver, until))
        });
        if !self.model.is_up(inbox) || self.model.inboxes[inbox].settings.target.is_some() {
            assert!(outcome.map_or(true, |(received, ..)| received.is_empty()));
            return;
        }
        let (received, receiver, until) = outcome.unwrap();
        let is_wanted = |message: &&ReceivedMessage| {
            !has_sessions(inbox) || message.session_id() == Some(&*session.to_string())
        };
        let oldest = before.available().iter().filter(is_wanted).take(most);
        let number = ReceivedMessage::sequence_number;
        assert!(received.iter().map(number).eq(oldest.map(number)), "the oldest come first");
        for message in received {
            // Two copies of a message with the same count are alike, so either will do.
            let wanted = (serial_of(&message), message.delivery_count() - 1, Place::Ready);
            let mut copies = self.model.inboxes[inbox].stored.iter_mut();
            let copy =
                copies.find(|copy| (copy.serial, copy.deliveries, copy.place) == wanted).unwrap();
            copy.place = Place::Locked { delivery: self.deliveries.len(), until };
            self.deliveries.push(Delivery { inbox, receiver: receiver.clone(), message });
        }
    }

    fn settle(&mut self, which: usize, how: How) {
        let Some(Delivery { inbox, receiver, message }) = recent(&self.deliveries, which) else {
            return;
        };
        let index = self.deliveries.len() - 1 - which;
        let is_up = self.model.is_up(*inbox);
        let inbox = &mut self.model.inboxes[*inbox];
        let is_it = |stored: &Stored| match stored.place {
            Place::Locked { delivery, .. } => delivery == index,
            _ => false,
        };
        let position = if is_up { inbox.stored.iter().position(is_it) } else { None };
        let settled = receiver.settle_message(message, how.settlement()).try_now();
        assert_eq!(settled.is_ok(), position.is_some(), "{settled:?}");
        let Some(position) = position else { return };
        inbox.release(Release::Counted, |stored, _| is_it(stored));
        let place = &mut inbox.stored[position].place;
        match how {
            How::Complete => drop(inbox.stored.remove(position)),
            How::Defer if *place == Place::Ready => *place = Place::Deferred,
            How::DeadLetter => *place = Place::Dead,
            How::Abandon | How::Defer => {}
        }
    }

    /// Its messages come back with no delivery counted.
    fn close_session(&mut self, inbox: usize, session: u8) {
        if self.model.inboxes[inbox].held.remove(&session).is_some() {
            self.sessions[&(inbox, session)].close().now();
            self.model.inboxes[inbox]
                .release(Release::NotCounted, |stored, _| stored.session == session);
        }
    }

    fn compare_sessions(&self, path: &str, inbox: &Inbox) {
        let snapshot = self.shop.inspect(path).unwrap();
        let states = inbox.states();
        let in_sessions = [states.peekable(), states.in_transfer].concat();
        for session in 0..2 {
            let stored = inbox.stored.iter().filter(|stored| stored.session == session);
            let expected = stored.filter(|stored| in_sessions.contains(&stored.serial)).count();
            let found = snapshot.sessions().iter().find(|found| found.id() == session.to_string());
            let count = found.map_or(0, SessionSnapshot::message_count);
            assert_eq!(count, expected, "the session {session} of {path}");
        }
    }

    fn compare(&self) {
        self.shop.check_invariants().unwrap();
        for (index, (path, inbox)) in INBOXES.into_iter().zip(&self.model.inboxes).enumerate() {
            let expected = inbox.states();
            assert_eq!(States::of(&self.shop.inspect(path).unwrap()), expected, "{path}");
            if has_sessions(index) {
                self.compare_sessions(path, inbox);
            }
            if self.model.is_up(index) && inbox.settings.target.is_none() {
                let peeked = peek_all(&self.shop, path).iter().map(serial_of).collect();
                assert_eq!(sorted(peeked), expected.peekable(), "a peek of {path}");
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn every_copy_is_where_the_settings_put_it(
        steps in steps(),
        is_durable in prop::bool::weighted(0.2),
    ) {
        let mut run = Run::new(is_durable);
        for (serial, step) in steps.iter().enumerate() {
            run.step(serial, step);
            run.compare();
        }
    }
}
