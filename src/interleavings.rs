//! The real shell under loom, which tries the orders of two or three threads' steps, and the stale
//! values that an atomic may give. A wake-up that is lost shows as a deadlock.
//!
//! Only what `sync` provides is modelled, so no test may contend for any other lock.

use std::pin::pin;
use std::task::{Context, Waker};
use std::time::Duration;

use loom::future::block_on;
use loom::thread::{Builder, JoinHandle};

use crate::routing::fragment;
use crate::{Clock, Message, Namespace, QueueOptions, Receiver, Sender, Tier, Wait};

/// How often a thread may be interrupted in one run. Nearly every such fault needs no more than two.
const MAX_PREEMPTIONS: usize = 3;
const STACK_WORDS: usize = 1 << 17;

pub(crate) fn check(model: fn()) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound = Some(MAX_PREEMPTIONS);
    checker.max_branches = 100_000;
    // Loom's own first thread has too small a stack for a send.
    checker.check(move || spawn(model).join().unwrap());
}

pub(crate) fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    Builder::new().stack_size(STACK_WORDS).spawn(work).unwrap()
}

fn queue_of_two_fragments() -> (Clock, Sender, Receiver) {
    let clock = Clock::manual();
    let builder = Namespace::builder("shop").tier(Tier::Unrestricted).clock(clock.clone());
    let shop = builder.build().unwrap();
    shop.create_queue("q", QueueOptions::new().partitions(2)).unwrap();
    (clock, shop.create_sender("q").unwrap(), shop.create_receiver("q").unwrap())
}

fn message_for(index: usize) -> Message {
    let key = (0..).map(|n: u32| n.to_string()).find(|key| fragment(key, 2) == index).unwrap();
    Message::new("").with_partition_key(key)
}

#[test]
fn a_receiver_that_falls_asleep_hears_the_doorbell() {
    check(|| {
        let (_clock, sender, receiver) = queue_of_two_fragments();
        let sending = spawn(move || sender.send_message(message_for(1)).wait().unwrap());
        assert_eq!(block_on(receiver.receive_message()).unwrap().delivery_count(), 1);
        sending.join().unwrap();
    });
}

#[test]
fn a_receive_that_is_dropped_passes_its_wake_up_on() {
    check(|| {
        let (_clock, sender, receiver) = queue_of_two_fragments();
        let patient = receiver.clone();
        let waiting;
        let sending;
        {
            let impatient = pin!(receiver.receive_message());
            assert!(impatient.poll(&mut Context::from_waker(Waker::noop())).is_pending());
            waiting = spawn(move || block_on(patient.receive_message()).unwrap());
            sending = spawn(move || sender.send_message(message_for(1)).wait().unwrap());
        }
        assert_eq!(waiting.join().unwrap().delivery_count(), 1);
        sending.join().unwrap();
    });
}

#[test]
fn a_deadline_that_is_added_while_the_alarm_rings_is_not_lost() {
    check(|| {
        let (clock, sender, receiver) = queue_of_two_fragments();
        let [soon, later] = [1, 5].map(|seconds| clock.now() + Duration::from_secs(seconds));
        sender.schedule_message(message_for(0), soon).wait().unwrap();
        let scheduling =
            spawn(move || sender.schedule_message(message_for(1), later).wait().unwrap());
        clock.advance(Duration::from_secs(1));
        scheduling.join().unwrap();

        let _first = receiver.try_receive_message().wait().unwrap().unwrap();
        let mut second = pin!(receiver.receive_message());
        assert!(second.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        clock.advance(Duration::from_secs(4));
        assert!(second.poll(&mut Context::from_waker(Waker::noop())).is_ready());
    });
}
