//! Appending to an event hub, reading it, and seeking in it.

use std::hint::black_box;
use std::time::Duration;

use hearthbus::{Clock, HubOptions, Message, Namespace, StartPosition, Tier, Wait};

use super::baselines::DiyMessage;
use super::ids::{Id, body};
use super::scale::A_TENTH;
use super::{BATCH, Row, Work, sized, timed};

/// Steps of this prime size visit a hub's events in a scattered order.
const SEEK_STRIDE: u64 = 7919;

fn site_with_hub(clock: &Clock, retention: Duration) -> Namespace {
    let site =
        Namespace::builder("site").tier(Tier::Unrestricted).clock(clock.clone()).build().unwrap();
    site.create_hub("clicks", HubOptions::new().retention(retention)).unwrap();
    site
}

/// With time moved by a second for every batch, the hub retains 10,000 events.
fn append_and_read() -> Work {
    let clock = Clock::manual();
    let site = site_with_hub(&clock, Duration::from_secs(100));
    let producer = site.create_producer("clicks").unwrap();
    let readers = [0, 1, 2, 3]
        .map(|partition| site.create_reader("clicks", partition, StartPosition::Earliest).unwrap());
    let body = body();
    let mut id = Id::default();
    let mut first = 0;
    timed(move || {
        first += BATCH;
        clock.advance(Duration::from_secs(1));
        let batch = (first..first + BATCH)
            .map(|number| Message::new(body.clone()).with_message_id(id.text(number)));
        let receipts = producer.send_events(batch).wait().unwrap();
        let reader = &readers[receipts[0].partition()];
        let events = reader.try_receive_events(BATCH as usize).wait().unwrap();
        assert_eq!(black_box(events).len(), BATCH as usize);
    })
}

fn channel() -> Work {
    let (sender, receiver) = crossbeam_channel::unbounded();
    let body = body();
    let mut id = Id::default();
    let mut first = 0;
    timed(move || {
        first += BATCH;
        for number in first..first + BATCH {
            sender.send(DiyMessage::new(id.text(number), &body)).unwrap();
        }
        let received: Vec<DiyMessage> = receiver.try_iter().collect();
        assert_eq!(black_box(received).len(), BATCH as usize);
    })
}

/// Opens readers at scattered times in a partition that has `count` events, a millisecond apart.
fn seek(count: u64) -> Work {
    let count = sized(count);
    let clock = Clock::manual();
    let start = clock.now();
    let site = site_with_hub(&clock, Duration::MAX);
    let producer = site.create_producer("clicks").unwrap().to_partition(0).unwrap();
    for _ in 0..count {
        producer.send_event(Message::new("")).wait().unwrap();
        clock.advance(Duration::from_millis(1));
    }
    let mut number = 0;
    timed(move || {
        number = (number + SEEK_STRIDE) % count;
        let time = StartPosition::AtTime(start + Duration::from_millis(number));
        let event = site.create_reader("clicks", 0, time).unwrap().receive_event().wait().unwrap();
        assert_eq!(event.sequence_number() as u64, number);
    })
}

pub fn rows() -> Vec<Row> {
    vec![
        Row::new(
            "hub append and read, batches of 100",
            BATCH,
            append_and_read,
            "bare channel",
            channel,
        ),
        Row::new(
            "hub seek by time in 1000000 events",
            1,
            || seek(1_000_000),
            A_TENTH,
            || seek(100_000),
        ),
    ]
}
