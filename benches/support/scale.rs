//! Calls on a queue with a large backlog, beside the same calls with a tenth of it.

use std::collections::VecDeque;
use std::time::Duration;

use hearthbus::{Clock, Message, Namespace, QueueOptions, Receiver, Sender, Tier, Wait};

use super::ids::{Id, body};
use super::{Row, Work, sized, timed};

/// The queue "orders", and the one message that is sent to it again and again.
struct Orders {
    shop: Namespace,
    sender: Sender,
    message: Message,
}

impl Orders {
    fn new(options: QueueOptions) -> Orders {
        let builder = Namespace::builder("shop").tier(Tier::Unrestricted).clock(Clock::manual());
        let shop = builder.build().unwrap();
        // However often a message is abandoned, it must not be dead-lettered.
        shop.create_queue("orders", options.max_delivery_count(i32::MAX as u32)).unwrap();
        let sender = shop.create_sender("orders").unwrap();
        let message = Message::new(body()).with_message_id(Id::default().text(1));
        Orders { shop, sender, message }
    }

    fn filled(backlog: u64) -> Orders {
        let orders = Orders::new(QueueOptions::new());
        for _ in 0..backlog {
            orders.sender.send_message(orders.message.clone()).wait().unwrap();
        }
        orders
    }

    fn receiver(&self) -> Receiver {
        self.shop.create_receiver("orders").unwrap()
    }

    fn round_trips(self, receiver: Receiver) -> Work {
        let Orders { sender, message, .. } = self;
        timed(move || {
            sender.send_message(message.clone()).wait().unwrap();
            receiver.complete_message(&receiver.receive_message().wait().unwrap()).wait().unwrap();
        })
    }
}

/// A number from 1 to `max` that jumps about as `serial` counts up.
fn scattered(serial: u64, max: u64) -> u64 {
    1 + serial.wrapping_mul(0x9E37_79B9) % max
}

fn waiting(backlog: u64) -> Work {
    let orders = Orders::filled(backlog);
    let receiver = orders.receiver();
    orders.round_trips(receiver)
}

fn locked(backlog: u64) -> Work {
    let orders = Orders::filled(backlog);
    let receiver = orders.receiver();
    // The clock stands still, so every message that is received here stays locked.
    while !receiver.try_receive_messages(1000).wait().unwrap().is_empty() {}
    orders.round_trips(receiver)
}

/// Schedules at scattered times, and cancels the message that was scheduled longest ago.
fn scheduled(backlog: u64) -> Work {
    let Orders { shop, sender, message } = Orders::new(QueueOptions::new());
    let start = shop.clock().now();
    let scheduler = sender.clone();
    let mut serial = 0;
    let mut schedule = move || {
        serial += 1;
        let delay = Duration::from_secs(scattered(serial, 1_000_000));
        scheduler.schedule_message(message.clone(), start + delay).wait().unwrap()
    };
    let mut numbers: VecDeque<i64> = (0..backlog).map(|_| schedule()).collect();
    timed(move || {
        numbers.push_back(schedule());
        sender.cancel_scheduled_message(numbers.pop_front().unwrap()).wait().unwrap();
    })
}

/// Fetches scattered deferred messages, and puts each back.
fn deferred(backlog: u64) -> Work {
    let receiver = Orders::filled(backlog).receiver();
    while let Some(message) = receiver.try_receive_message().wait().unwrap() {
        receiver.defer_message(&message).wait().unwrap();
    }
    let mut serial = 0;
    timed(move || {
        serial += 1;
        let number = scattered(serial, backlog) as i64;
        let message = receiver.receive_deferred_message(number).wait().unwrap();
        receiver.abandon_message(&message).wait().unwrap();
    })
}

/// Serves the oldest session, and sends it a new message.
fn sessions(backlog: u64) -> Work {
    let Orders { shop, sender, message } = Orders::new(QueueOptions::new().requires_session());
    for number in 0..backlog {
        sender.send_message(message.clone().with_session_id(number.to_string())).wait().unwrap();
    }
    let sessions = shop.sessions("orders").unwrap();
    timed(move || {
        let session = sessions.accept_next_session().wait().unwrap();
        let received = session.receive_message().wait().unwrap();
        session.complete_message(&received).wait().unwrap();
        sender.send_message(received.into_message()).wait().unwrap();
    })
}

fn row(name: &str, with_backlog: fn(u64) -> Work) -> Row {
    let large = move || with_backlog(sized(1_000_000));
    let small = move || with_backlog(sized(100_000));
    Row::new(name, 1, large, "a tenth as many", small)
}

pub fn rows() -> Vec<Row> {
    vec![
        row("round trip behind 1000000 waiting", waiting),
        row("round trip beside 1000000 locked", locked),
        row("schedule and cancel among 1000000", scheduled),
        row("fetch among 1000000 deferred", deferred),
        row("accept next among 1000000 sessions", sessions),
    ]
}
