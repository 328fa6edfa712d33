//! Sending, receiving and completing on a partitioned queue that detects duplicates.

use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use hearthbus::{Bytes, Clock, Message, Namespace, QueueOptions, Receiver, Sender, Tier, Wait};

use super::baselines::{DiyMessage, DiyServiceMessage, DiyStack};
use super::ids::{Id, body, partition_key};
use super::{BATCH, Row, Work, timed};

const LIVE_IDS: u64 = 10_000;
/// With time moved by a second for every `BATCH` messages, this window holds `LIVE_IDS`.
const WINDOW: Duration = Duration::from_secs(LIVE_IDS / BATCH);
/// Real time cannot hold the count still. This gives about `LIVE_IDS` at 2 million a second, so
/// the faster candidate carries more.
const REAL_WINDOW: Duration = Duration::from_millis(5);

const SUBJECT: &str = "order-placed";
const PROPERTIES: [(&str, &str); 2] = [("region", "eu-west"), ("tenant", "contoso-retail")];

/// What moves the time of a row.
#[derive(Clone, Copy, PartialEq)]
enum Timing {
    /// The work moves the time as it goes.
    Manual,
    Real,
}

struct BenchQueue {
    clock: Clock,
    sender: Sender,
    receiver: Receiver,
}

impl BenchQueue {
    fn new(timing: Timing) -> BenchQueue {
        match timing {
            Timing::Manual => BenchQueue::with(Clock::manual(), Tier::Standard, WINDOW),
            // No tier of Azure's allows so short a window.
            Timing::Real => BenchQueue::with(Clock::system(), Tier::Unrestricted, REAL_WINDOW),
        }
    }

    fn with(clock: Clock, tier: Tier, window: Duration) -> BenchQueue {
        let shop = Namespace::builder("shop").tier(tier).clock(clock.clone()).build().unwrap();
        let options = QueueOptions::new().partitioned().duplicate_detection(window);
        shop.create_queue("orders", options).unwrap();
        BenchQueue {
            clock,
            sender: shop.create_sender("orders").unwrap(),
            receiver: shop.create_receiver("orders").unwrap(),
        }
    }
}

/// Does enough steps to fill the window of ids.
fn warmed(mut work: Work) -> Work {
    work(LIVE_IDS);
    work
}

fn single(timing: Timing) -> Work {
    let BenchQueue { clock, sender, receiver } = BenchQueue::new(timing);
    let body = body();
    let mut id = Id::default();
    let mut number = 0_u64;
    warmed(timed(move || {
        number += 1;
        if timing == Timing::Manual && number.is_multiple_of(BATCH) {
            clock.advance(Duration::from_secs(1));
        }
        let message = Message::new(body.clone()).with_message_id(id.text(number));
        sender.send_message(message).wait().unwrap();
        let received = receiver.try_receive_message().wait().unwrap().unwrap();
        receiver.complete_message(&received).wait().unwrap();
    }))
}

/// The stack's time is counted in messages, or in real nanoseconds.
fn diy_single(timing: Timing) -> Work {
    let stack = DiyStack::new(match timing {
        Timing::Manual => LIVE_IDS,
        Timing::Real => REAL_WINDOW.as_nanos() as u64,
    });
    let body = body();
    let mut id = Id::default();
    let mut number = 0;
    let start = Instant::now();
    warmed(timed(move || {
        number += 1;
        let now = || match timing {
            Timing::Manual => number,
            Timing::Real => start.elapsed().as_nanos() as u64,
        };
        stack.send([DiyMessage::new(id.text(number), &body)], now());
        let mut received = None;
        stack.receive(1, now(), |delivery| received = Some(delivery));
        stack.complete(&[received.unwrap()], now());
    }))
}

/// What a service does: real time, a subject and properties, and a receive that would wait.
fn service() -> Work {
    let BenchQueue { sender, receiver, .. } = BenchQueue::new(Timing::Real);
    let body = body();
    let mut id = Id::default();
    let mut number = 0;
    warmed(timed(move || {
        number += 1;
        let mut message = Message::new(body.clone()).with_message_id(id.text(number));
        message = message.with_subject(black_box(SUBJECT));
        for (name, value) in black_box(PROPERTIES) {
            message = message.with_property(name, value);
        }
        sender.send_message(message).wait().unwrap();
        let received = receiver.receive_message().wait().unwrap();
        receiver.complete_message(&received).wait().unwrap();
    }))
}

fn diy_service() -> Work {
    let stack = DiyStack::new(REAL_WINDOW.as_nanos() as u64);
    let body = body();
    let mut id = Id::default();
    let mut number = 0;
    let start = Instant::now();
    warmed(timed(move || {
        number += 1;
        let now = || start.elapsed().as_nanos() as u64;
        let message = DiyServiceMessage {
            bare: DiyMessage::new(id.text(number), &body),
            subject: black_box(SUBJECT).to_owned(),
            properties: black_box(PROPERTIES)
                .map(|(name, value)| (name.into(), value.into()))
                .into(),
        };
        stack.send([message], now());
        let mut received = None;
        stack.receive(1, now(), |delivery| received = Some(delivery));
        stack.complete(&[received.unwrap()], now());
    }))
}

/// The messages of the batch with this serial number, which all have one key.
fn batch(id: &mut Id, body: &Bytes, serial: u64) -> impl Iterator<Item = Message> {
    let key = partition_key(serial);
    (serial * BATCH..(serial + 1) * BATCH).map(move |number| {
        Message::new(body.clone()).with_message_id(id.text(number)).with_partition_key(key)
    })
}

fn batches() -> Work {
    let BenchQueue { clock, sender, receiver } = BenchQueue::new(Timing::Manual);
    let body = body();
    let mut id = Id::default();
    let mut serial = 0;
    warmed(timed(move || {
        serial += 1;
        clock.advance(Duration::from_secs(1));
        sender.send_messages(batch(&mut id, &body, serial)).wait().unwrap();
        let received = receiver.try_receive_messages(BATCH as usize).wait().unwrap();
        assert_eq!(received.len(), BATCH as usize);
        receiver.complete_messages(&received).wait().unwrap();
    }))
}

fn diy_batches() -> Work {
    let stack = DiyStack::new(LIVE_IDS);
    let body = body();
    let mut id = Id::default();
    let mut now = 0;
    warmed(timed(move || {
        now += BATCH;
        let messages: Vec<DiyMessage> =
            (now..now + BATCH).map(|number| DiyMessage::new(id.text(number), &body)).collect();
        stack.send(messages, now);
        let mut received = Vec::with_capacity(BATCH as usize);
        stack.receive(BATCH as usize, now, |delivery| received.push(delivery));
        assert_eq!(received.len(), BATCH as usize);
        stack.complete(&received, now);
    }))
}

/// Times `produce` on a second thread against `consume` on this one.
fn on_two_threads(produce: impl FnOnce() + Send, consume: impl FnOnce()) -> Duration {
    let start = Instant::now();
    thread::scope(|scope| {
        scope.spawn(produce);
        consume();
    });
    start.elapsed()
}

fn threads() -> Work {
    Box::new(|steps| {
        let BenchQueue { clock, sender, receiver } = BenchQueue::new(Timing::Manual);
        let produce = || {
            let body = body();
            let mut id = Id::default();
            for serial in 0..steps {
                clock.advance(Duration::from_secs(1));
                sender.send_messages(batch(&mut id, &body, serial)).wait().unwrap();
            }
        };
        let consume = || {
            let mut remaining = (steps * BATCH) as usize;
            while remaining > 0 {
                let received = receiver.receive_messages(BATCH as usize).wait().unwrap();
                // The producer races the clock ahead, so a lock can end. Its message comes again.
                let lost = match receiver.complete_messages(&received).wait() {
                    Ok(()) => 0,
                    Err(error) => error.failures().len(),
                };
                remaining -= received.len() - lost;
            }
        };
        on_two_threads(produce, consume)
    })
}

fn channel_threads() -> Work {
    Box::new(|steps| {
        let (sender, receiver) = crossbeam_channel::unbounded();
        let produce = move || {
            let body = body();
            let mut id = Id::default();
            for number in 0..steps * BATCH {
                sender.send(DiyMessage::new(id.text(number), &body)).unwrap();
            }
        };
        let consume = || assert_eq!(receiver.iter().map(black_box).count() as u64, steps * BATCH);
        on_two_threads(produce, consume)
    })
}

fn cold_start() -> Work {
    timed(|| {
        let BenchQueue { sender, receiver, .. } = BenchQueue::new(Timing::Manual);
        let message = Message::new(body()).with_message_id(Id::default().text(1));
        sender.send_message(message).wait().unwrap();
        let received = receiver.receive_message().wait().unwrap();
        receiver.complete_message(&received).wait().unwrap();
    })
}

fn thread_spawn() -> Work {
    timed(|| thread::spawn(|| ()).join().unwrap())
}

fn single_row(name: &str, timing: Timing) -> Row {
    Row::new(name, 1, move || single(timing), "DIY stack", move || diy_single(timing))
}

pub fn rows() -> Vec<Row> {
    vec![
        Row::new("round trip of a service", 1, service, "DIY stack", diy_service),
        single_row("round trip, single", Timing::Manual),
        single_row("round trip, system clock", Timing::Real),
        Row::new("round trip, batches of 100", BATCH, batches, "DIY stack", diy_batches),
        Row::new("two threads, batches of 100", BATCH, threads, "bare channel", channel_threads),
        Row::new(
            "new namespace, queue and round trip",
            1,
            cold_start,
            "thread spawn",
            thread_spawn,
        ),
    ]
}
