use std::hint::black_box;
use std::time::Duration;

use hearthbus::{Clock, HubOptions, Message, Namespace, StartPosition, Tier, Wait};

use super::baselines::DiyMessage;
use super::ids::{Id, body};
use super::{Row, Work, sized, timed};

fn hub(clock: &Clock, retention: Duration) -> Namespace {
    let site =
        Namespace::builder("site").tier(Tier::Unrestricted).clock(clock.clone()).build().unwrap();
    site.create_hub("clicks", HubOptions::new().retention(retention)).unwrap();
    site
}

/// With time moved by a second for every batch, the hub retains 10,000 events.
fn append_and_read() -> Work {
    let clock = Clock::manual();
    let site = hub(&clock, Duration::from_secs(100));
    let producer = site.create_producer("clicks").unwrap();
    let readers =
        [0, 1, 2, 3].map(|own| site.create_reader("clicks", own, StartPosition::Earliest).unwrap());
    let (body, mut id, mut number) = (body(), Id::default(), 0);
    timed(move || {
        number += 100;
        clock.advance(Duration::from_secs(1));
        let event = |number| Message::new(body.clone()).with_message_id(id.text(number));
        let receipts = producer.send_events((number..number + 100).map(event)).wait().unwrap();
        let events = readers[receipts[0].partition()].try_receive_events(100).wait().unwrap();
        assert_eq!(black_box(events).len(), 100);
    })
}

fn channel() -> Work {
    let (sender, receiver) = crossbeam_channel::unbounded();
    let (body, mut id, mut number) = (body(), Id::default(), 0);
    timed(move || {
        number += 100;
        for number in number..number + 100 {
            sender.send(DiyMessage { id: id.text(number).to_owned(), body: body.clone() }).unwrap();
        }
        assert_eq!(black_box(receiver.try_iter().collect::<Vec<_>>()).len(), 100);
    })
}

fn seek(count: u64) -> Work {
    let (clock, count) = (Clock::manual(), sized(count));
    let (site, start) = (hub(&clock, Duration::MAX), clock.now());
    let producer = site.create_producer("clicks").unwrap().to_partition(0).unwrap();
    for _ in 0..count {
        producer.send_event(Message::new("")).wait().unwrap();
        clock.advance(Duration::from_millis(1));
    }
    let mut number = 0;
    timed(move || {
        number = (number + 7919) % count;
        let time = StartPosition::AtTime(start + Duration::from_millis(number));
        let event = site.create_reader("clicks", 0, time).unwrap().receive_event().wait().unwrap();
        assert_eq!(event.sequence_number() as u64, number);
    })
}

pub fn rows() -> Vec<Row> {
    vec![
        Row::new(
            "hub append and read, batches of 100",
            100,
            append_and_read,
            "bare channel",
            channel,
        ),
        Row::new(
            "hub seek by time in 1000000 events",
            1,
            || seek(1_000_000),
            "a tenth as many",
            || seek(100_000),
        ),
    ]
}
