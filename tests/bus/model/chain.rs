//! A chain of forwards, a topic and sessions, compared with another run of itself.

use proptest::prelude::*;

use super::queue::{LOCK, Step, WINDOW, order, steps};
use super::{Home, How, peek_all, recent};
use crate::shop::*;

const PLAIN: &str = "t/Subscriptions/plain";
const ORDERED: &str = "t/Subscriptions/ordered";

fn set_up_chain(shop: &Shop) {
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
    shop.subscribe("plain", strict().rule(stamp).forward_dead_lettered_messages_to("morgue"));
    shop.subscribe("ordered", strict().requires_session());
    shop.queue("front", queue().forward_to("t"));
}

/// How a run lets time pass.
#[derive(Clone, Copy)]
enum Pace {
    InJumps,
    InSeconds,
}

/// All that could be seen in a run.
#[derive(Debug, PartialEq)]
struct Transcript {
    lines: Vec<String>,
    /// How many messages each subscription got.
    copies: usize,
}

struct Run {
    shop: Shop,
    home: Home,
    pace: Pace,
    sender: Sender,
    receiver: Receiver,
    sessions: Sessions,
    held: Vec<(Receiver, ReceivedMessage)>,
    lines: Vec<String>,
    completed_plain: usize,
    completed_ordered: usize,
}

impl Run {
    fn new(home: Home, pace: Pace) -> Run {
        let shop = home.open();
        set_up_chain(&shop);
        Run {
            sender: shop.create_sender("front").unwrap(),
            receiver: shop.receiver(PLAIN),
            sessions: shop.sessions(ORDERED).unwrap(),
            shop,
            home,
            pace,
            held: Vec::new(),
            lines: Vec::new(),
            completed_plain: 0,
            completed_ordered: 0,
        }
    }

    fn step(&mut self, serial: usize, step: &Step) {
        match *step {
            Step::Send { id, key, delay, life } => {
                let message = order(id, &key.to_string(), serial, life);
                let message = if id < 5 { message.with_message_id("") } else { message };
                self.sender.schedule_message(message, self.shop.later(delay.unwrap_or(0))).now();
            }
            Step::Receive(max) => self.receive(self.receiver.clone(), max),
            Step::Fetch(max) | Step::Renew(max) | Step::Cancel(max) => {
                if let Some(session) = self.sessions.try_accept_next_session().now() {
                    self.receive(Receiver::clone(&session), max + 1);
                }
            }
            Step::Settle { which, how, .. } => self.settle(which, how),
            Step::Pass(seconds) => match self.pace {
                Pace::InJumps => self.shop.pass(seconds),
                Pace::InSeconds => {
                    for _ in 0..seconds {
                        self.shop.pass(1);
                    }
                }
            },
            Step::Reopen => {
                self.home.reopen(&mut self.shop);
                self.sender = self.shop.create_sender("front").unwrap();
                self.receiver = self.shop.receiver(PLAIN);
                self.sessions = self.shop.sessions(ORDERED).unwrap();
            }
        }
    }

    fn receive(&mut self, receiver: Receiver, max: usize) {
        for message in receiver.try_receive_messages(max).wait().unwrap() {
            self.held.push((receiver.clone(), message));
        }
    }

    fn settle(&mut self, which: usize, how: How) {
        let Some((receiver, message)) = recent(&self.held, which) else { return };
        let settled = receiver.settle_message(message, how.settlement()).try_now();
        if how == How::Complete && settled.is_ok() {
            if receiver.entity_path() == ORDERED {
                self.completed_ordered += 1;
            } else {
                self.completed_plain += 1;
            }
        }
        self.lines.push(format!("{settled:?} {message:?}"));
    }

    fn finish(mut self) -> Transcript {
        let dead_letters = format!("{ORDERED}/$DeadLetterQueue");
        for path in [PLAIN, ORDERED, &dead_letters, "morgue", "morgue/$DeadLetterQueue"] {
            self.lines.push(format!("{:?}", peek_all(&self.shop, path)));
        }
        let total = |path| self.shop.counts(path).unwrap().total();
        let copies = self.completed_plain + total(PLAIN) + total("morgue");
        assert_eq!(
            copies,
            self.completed_ordered + total(ORDERED),
            "both subscriptions account for every message"
        );
        Transcript { lines: self.lines, copies }
    }
}

fn transcript(steps: &[Step], home: Home, pace: Pace) -> Transcript {
    let mut run = Run::new(home, pace);
    for (serial, step) in steps.iter().enumerate() {
        run.shop.check_invariants().unwrap();
        run.step(serial, step);
    }
    run.finish()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn one_long_jump_equals_many_short_ones(
        steps in steps(),
        is_durable in prop::bool::weighted(0.15),
    ) {
        let run = |pace| transcript(&steps, Home::new(is_durable), pace);
        prop_assert_eq!(run(Pace::InJumps), run(Pace::InSeconds));
    }
}

proptest! {
    #![proptest_config(seeded(50))]

    #[test]
    fn a_seed_repeats_its_run(steps in steps(), is_durable in prop::bool::weighted(0.15)) {
        let run = || transcript(&steps, Home::new(is_durable), Pace::InJumps);
        prop_assert_eq!(run(), run());
    }
}
