use std::collections::VecDeque;
use std::time::Duration;

use hearthbus::{Clock, Message, Namespace, QueueOptions, Receiver, Sender, Tier, Wait};

use super::ids::{Id, body};
use super::{Row, Work, sized, timed};

fn shop(options: QueueOptions) -> (Namespace, Sender, Message) {
    let shop =
        Namespace::builder("shop").tier(Tier::Unrestricted).clock(Clock::manual()).build().unwrap();
    shop.create_queue("orders", options.max_delivery_count(i32::MAX as u32)).unwrap();
    let sender = shop.create_sender("orders").unwrap();
    (shop, sender, Message::new(body()).with_message_id(Id::default().text(1)))
}

fn filled(backlog: u64) -> (Sender, Receiver, Message) {
    let (shop, sender, message) = shop(QueueOptions::new());
    for _ in 0..backlog {
        sender.send_message(message.clone()).wait().unwrap();
    }
    (sender, shop.create_receiver("orders").unwrap(), message)
}

fn cycle(sender: Sender, receiver: Receiver, message: Message) -> Work {
    timed(move || {
        sender.send_message(message.clone()).wait().unwrap();
        receiver.complete_message(&receiver.receive_message().wait().unwrap()).wait().unwrap();
    })
}

fn waiting(backlog: u64) -> Work {
    let (sender, receiver, message) = filled(backlog);
    cycle(sender, receiver, message)
}

fn locked(backlog: u64) -> Work {
    let (sender, receiver, message) = filled(backlog);
    while !receiver.try_receive_messages(1000).wait().unwrap().is_empty() {}
    cycle(sender, receiver, message)
}

/// Schedules at scattered times, and cancels the message that was scheduled longest ago.
fn scheduled(backlog: u64) -> Work {
    let (shop, sender, message) = shop(QueueOptions::new());
    let (start, mut serial, own) = (shop.clock().now(), 0_u64, sender.clone());
    let mut schedule = move || {
        serial += 1;
        let delay = Duration::from_secs(1 + serial.wrapping_mul(0x9E37_79B9) % 1_000_000);
        own.schedule_message(message.clone(), start + delay).wait().unwrap()
    };
    let mut numbers: VecDeque<i64> = (0..backlog).map(|_| schedule()).collect();
    timed(move || {
        numbers.push_back(schedule());
        sender.cancel_scheduled_message(numbers.pop_front().unwrap()).wait().unwrap();
    })
}

/// Fetches scattered deferred messages, and puts each back.
fn deferred(backlog: u64) -> Work {
    let (_, receiver, _) = filled(backlog);
    while let Some(message) = receiver.try_receive_message().wait().unwrap() {
        receiver.defer_message(&message).wait().unwrap();
    }
    let mut serial = 0_u64;
    timed(move || {
        serial += 1;
        let number = 1 + serial.wrapping_mul(0x9E37_79B9) % backlog;
        let message = receiver.receive_deferred_message(number as i64).wait().unwrap();
        receiver.abandon_message(&message).wait().unwrap();
    })
}

/// Serves the oldest session, and sends it a new message.
fn sessions(backlog: u64) -> Work {
    let (shop, sender, message) = shop(QueueOptions::new().requires_session());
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

pub fn rows() -> Vec<Row> {
    let row = |name: &str, work: fn(u64) -> Work| {
        let (large, small) = (move || work(sized(1_000_000)), move || work(sized(100_000)));
        Row::new(name, 1, large, "a tenth as many", small)
    };
    vec![
        row("round trip behind 1000000 waiting", waiting),
        row("round trip beside 1000000 locked", locked),
        row("schedule and cancel among 1000000", scheduled),
        row("fetch among 1000000 deferred", deferred),
        row("accept next among 1000000 sessions", sessions),
    ]
}
