//! Calls on a large backlog or a wide hub, beside the same calls on a tenth of it.

use std::collections::VecDeque;
use std::time::Duration;

use hearthbus::kafka::{ConsumerOptions, OffsetReset};
use hearthbus::{
    Clock, HubOptions, LoadBalancing, Message, Namespace, ProcessorOptions, QueueOptions, Receiver,
    Sender, StartPosition, Tier, Wait,
};

use super::ids::{Id, body};
use super::{Row, Work, sized, timed};

/// The name of every baseline here.
pub const A_TENTH: &str = "a tenth as many";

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

/// Peeks across a gap of completed messages, with as many waiting behind it.
fn peek_across(gap: u64) -> Work {
    let receiver = Orders::filled(2 * gap + 1).receiver();
    // This one stays locked, so the gap is not at the front.
    let first = receiver.receive_message().wait().unwrap();
    for _ in 0..gap {
        receiver.complete_message(&receiver.receive_message().wait().unwrap()).wait().unwrap();
    }
    timed(move || {
        let peeked = receiver.peek_messages_from(first.sequence_number(), 2).wait().unwrap();
        assert_eq!(peeked.len(), 2);
    })
}

/// Completes messages of a full queue, for whose room the dead letters of many others wait.
fn stalled_forwards(sources: u64) -> Work {
    let Orders { shop, sender, message } =
        Orders::new(QueueOptions::new().max_size_in_megabytes(1));
    while sender.send_message(message.clone()).wait().is_ok() {}
    let mut feeders = Vec::new();
    for number in 0..sources {
        let name = format!("source-{number}");
        let options = QueueOptions::new().forward_dead_lettered_messages_to("orders");
        shop.create_queue(&name, options).unwrap();
        feeders.push((shop.create_sender(&name).unwrap(), shop.create_receiver(&name).unwrap()));
    }
    let add_dead_letter = move |(sender, receiver): &(Sender, Receiver)| {
        sender.send_message(message.clone()).wait().unwrap();
        receiver.dead_letter_message(&receiver.receive_message().wait().unwrap()).wait().unwrap();
    };
    feeders.iter().for_each(&add_dead_letter);
    let receiver = shop.create_receiver("orders").unwrap();
    let mut serial = 0;
    timed(move || {
        serial += 1;
        add_dead_letter(&feeders[scattered(serial, sources) as usize - 1]);
        receiver.complete_message(&receiver.receive_message().wait().unwrap()).wait().unwrap();
    })
}

/// The hub "clicks", and a function that sends one event to some partition of it.
fn wide_hub(partitions: u64) -> (Namespace, impl FnMut()) {
    let builder = Namespace::builder("site").tier(Tier::Unrestricted).clock(Clock::manual());
    let site = builder.build().unwrap();
    site.create_hub("clicks", HubOptions::new().partitions(partitions as usize)).unwrap();
    let producer = site.create_producer("clicks").unwrap();
    let event = Message::new(body());
    let mut id = Id::default();
    let mut serial = 0;
    let send = move || {
        serial += 1;
        producer.send_event(event.clone().with_partition_key(id.text(serial))).wait().unwrap();
    };
    (site, send)
}

fn processor(partitions: u64) -> Work {
    let (site, mut send) = wide_hub(partitions);
    let options = ProcessorOptions::new().load_balancing(LoadBalancing::Greedy);
    let mut processor =
        site.create_processor("clicks", options.start_position(StartPosition::Earliest)).unwrap();
    assert!(processor.try_receive_events(1).wait().unwrap().is_empty());
    timed(move || {
        send();
        assert_eq!(processor.receive_events(10).wait().unwrap().len(), 1);
    })
}

fn kafka_consumer(partitions: u64) -> Work {
    let (site, mut send) = wide_hub(partitions);
    let options = ConsumerOptions::new("reports").offset_reset(OffsetReset::Earliest);
    let mut consumer = site.kafka().unwrap().create_consumer(["clicks"], options).unwrap();
    assert!(consumer.try_poll(1).wait().unwrap().is_empty());
    timed(move || {
        send();
        assert_eq!(consumer.poll(10).wait().unwrap().len(), 1);
    })
}

fn row(name: &str, size: u64, work: fn(u64) -> Work) -> Row {
    let large = move || work(sized(size));
    let small = move || work(sized(size / 10));
    Row::new(name, 1, large, A_TENTH, small)
}

pub fn rows() -> Vec<Row> {
    vec![
        row("round trip behind 1000000 waiting", 1_000_000, waiting),
        row("round trip beside 1000000 locked", 1_000_000, locked),
        row("schedule and cancel among 1000000", 1_000_000, scheduled),
        row("fetch among 1000000 deferred", 1_000_000, deferred),
        row("accept next among 1000000 sessions", 1_000_000, sessions),
        row("peek across 50000 completed", 50_000, peek_across),
        row("complete while 2000 forwards wait", 2000, stalled_forwards),
        row("processor on 1020 partitions", 1020, processor),
        row("Kafka consumer on 1020 partitions", 1020, kafka_consumer),
    ]
}
