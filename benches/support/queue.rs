use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use hearthbus::{Clock, Message, Namespace, QueueOptions, Receiver, Sender, Tier, Wait};

use super::baselines::{DiyMessage, DiyStack};
use super::ids::{Id, body};
use super::{Row, Work, timed};

const LIVE_IDS: u64 = 10_000;
/// With time moved by a second for every 100 messages, this window holds `LIVE_IDS`.
const WINDOW: Duration = Duration::from_secs(LIVE_IDS / 100);
/// Real time cannot hold the count still. This gives about `LIVE_IDS` at 2 million a second, so
/// the faster candidate carries more.
const REAL_WINDOW: Duration = Duration::from_millis(5);

fn queue(clock: &Clock, window: Duration) -> (Sender, Receiver) {
    let tier = if window == REAL_WINDOW { Tier::Unrestricted } else { Tier::Standard };
    let shop = Namespace::builder("shop").tier(tier).clock(clock.clone()).build().unwrap();
    shop.create_queue("orders", QueueOptions::new().partitioned().duplicate_detection(window))
        .unwrap();
    (shop.create_sender("orders").unwrap(), shop.create_receiver("orders").unwrap())
}

fn warmed(mut work: Work) -> Work {
    work(LIVE_IDS);
    work
}

fn single(is_real: bool) -> Work {
    let clock = if is_real { Clock::system() } else { Clock::manual() };
    let (sender, receiver) = queue(&clock, if is_real { REAL_WINDOW } else { WINDOW });
    let (body, mut id, mut number) = (body(), Id::default(), 0_u64);
    warmed(timed(move || {
        number += 1;
        if !is_real && number.is_multiple_of(100) {
            clock.advance(Duration::from_secs(1));
        }
        let message = Message::new(body.clone()).with_message_id(id.text(number));
        sender.send_message(message).wait().unwrap();
        let received = receiver.try_receive_message().wait().unwrap().unwrap();
        receiver.complete_message(&received).wait().unwrap();
    }))
}

fn diy_single(is_real: bool) -> Work {
    let stack = DiyStack::new(if is_real { REAL_WINDOW.as_nanos() as u64 } else { LIVE_IDS });
    let (body, mut id, mut number, start) = (body(), Id::default(), 0, Instant::now());
    warmed(timed(move || {
        number += 1;
        let now = || if is_real { start.elapsed().as_nanos() as u64 } else { number };
        stack.send([DiyMessage { id: id.text(number).to_owned(), body: body.clone() }], now());
        let mut received = None;
        stack.receive(1, now(), |message| received = Some(message));
        stack.complete(&[received.unwrap()], now());
    }))
}

fn batch(id: &mut Id, body: &hearthbus::Bytes, serial: u64) -> impl Iterator<Item = Message> {
    let key = ["north", "east", "south", "west"][serial as usize % 4];
    (serial * 100..serial * 100 + 100).map(move |number| {
        Message::new(body.clone()).with_message_id(id.text(number)).with_partition_key(key)
    })
}

fn batches() -> Work {
    let clock = Clock::manual();
    let (sender, receiver) = queue(&clock, WINDOW);
    let (body, mut id, mut serial) = (body(), Id::default(), 0);
    warmed(timed(move || {
        serial += 1;
        clock.advance(Duration::from_secs(1));
        sender.send_messages(batch(&mut id, &body, serial)).wait().unwrap();
        let received = receiver.try_receive_messages(100).wait().unwrap();
        assert_eq!(received.len(), 100);
        receiver.complete_messages(&received).wait().unwrap();
    }))
}

fn diy_batches() -> Work {
    let stack = DiyStack::new(LIVE_IDS);
    let (body, mut id, mut now) = (body(), Id::default(), 0);
    warmed(timed(move || {
        now += 100;
        let message = |number| DiyMessage { id: id.text(number).to_owned(), body: body.clone() };
        stack.send((now..now + 100).map(message).collect::<Vec<_>>(), now);
        let mut received = Vec::with_capacity(100);
        stack.receive(100, now, |message| received.push(message));
        assert_eq!(received.len(), 100);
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
        let clock = Clock::manual();
        let (sender, receiver) = queue(&clock, WINDOW);
        let produce = || {
            let (body, mut id) = (body(), Id::default());
            for serial in 0..steps {
                clock.advance(Duration::from_secs(1));
                sender.send_messages(batch(&mut id, &body, serial)).wait().unwrap();
            }
        };
        on_two_threads(produce, || {
            let mut left = steps as usize * 100;
            while left > 0 {
                let received = receiver.receive_messages(100).wait().unwrap();
                // The producer races the clock ahead, so a lock can end. Its message comes again.
                let lost = receiver.complete_messages(&received).wait().err();
                left -= received.len() - lost.map_or(0, |error| error.failures().len());
            }
        })
    })
}

fn channel_threads() -> Work {
    Box::new(|steps| {
        let (sender, receiver) = crossbeam_channel::unbounded();
        let produce = move || {
            let (body, mut id) = (body(), Id::default());
            for number in 0..steps * 100 {
                sender
                    .send(DiyMessage { id: id.text(number).to_owned(), body: body.clone() })
                    .unwrap();
            }
        };
        on_two_threads(produce, || {
            assert_eq!(receiver.iter().map(black_box).count() as u64, steps * 100)
        })
    })
}

fn cold_start() -> Work {
    timed(|| {
        let (sender, receiver) = queue(&Clock::manual(), WINDOW);
        sender
            .send_message(Message::new(body()).with_message_id(Id::default().text(1)))
            .wait()
            .unwrap();
        receiver.complete_message(&receiver.receive_message().wait().unwrap()).wait().unwrap();
    })
}

pub fn rows() -> Vec<Row> {
    let spawn = || timed(|| thread::spawn(|| ()).join().unwrap());
    vec![
        Row::new("round trip, single", 1, || single(false), "DIY stack", || diy_single(false)),
        Row::new("round trip, system clock", 1, || single(true), "DIY stack", || diy_single(true)),
        Row::new("round trip, batches of 100", 100, batches, "DIY stack", diy_batches),
        Row::new("two threads, batches of 100", 100, threads, "bare channel", channel_threads),
        Row::new("new namespace, queue and round trip", 1, cold_start, "thread spawn", spawn),
    ]
}
