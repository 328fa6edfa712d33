//! Draining a queue with a processor, beside the loop that a user would write by hand.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use hearthbus::{HandlerOptions, Message, Namespace, QueueOptions, Receiver, Wait};
use tokio::sync::Notify;

use crate::support::ids::{Id, body};
use crate::support::{Row, Work};

/// The messages that one step drains.
const BACKLOG: u64 = 10_000;

/// Each step fills a queue on the system clock, and times only its draining.
fn draining(drain: fn(&Receiver)) -> Work {
    let shop = Namespace::builder("shop").build().unwrap();
    shop.create_queue("orders", QueueOptions::new()).unwrap();
    let sender = shop.create_sender("orders").unwrap();
    let receiver = shop.create_receiver("orders").unwrap();
    let body = body();
    let mut id = Id::default();
    Box::new(move |steps| {
        let mut elapsed = Duration::ZERO;
        for _ in 0..steps {
            for number in 0..BACKLOG {
                let message = Message::new(body.clone()).with_message_id(id.text(number));
                sender.send_message(message).wait().unwrap();
            }
            let start = Instant::now();
            drain(&receiver);
            elapsed += start.elapsed();
            assert_eq!(shop.counts("orders").unwrap().total(), 0);
        }
        elapsed
    })
}

/// The handler only counts, to know when to give the shutdown signal.
fn with_a_processor(receiver: &Receiver) {
    let drained = Notify::new();
    let handled = AtomicU64::new(0);
    let handler = async |_| {
        // One handler runs at a time, so counting needs no atomic addition.
        handled.store(handled.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
        if handled.load(Ordering::Relaxed) == BACKLOG {
            drained.notify_one();
        }
        Ok(())
    };
    receiver.process_messages(HandlerOptions::new(), drained.notified(), handler).wait().unwrap();
}

fn by_hand(receiver: &Receiver) {
    let draining = async {
        for _ in 0..BACKLOG {
            let message = receiver.receive_message().await.unwrap();
            receiver.complete_message(&message).await.unwrap();
        }
    };
    draining.wait();
}

pub fn rows() -> Vec<Row> {
    let ours = || draining(with_a_processor);
    vec![Row::new("processor, empty handler", BACKLOG, ours, "loop by hand", || draining(by_hand))]
}
