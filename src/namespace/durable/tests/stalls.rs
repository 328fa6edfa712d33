//! What happens to calls while they wait for the disk.

use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use super::drive::SimulatedDrive;
use crate::kafka::{ConsumerOptions, OffsetReset};
use crate::{
    CleanupPolicy, ErrorKind, HubOptions, IdempotentOptions, Message, Namespace, QueueOptions,
    ReceiveMode, Reply, Result, StartPosition, Wait,
};

#[track_caller]
fn assert_waits<T>(call: &mut Reply<'_, T>, waker: &Waker) {
    assert!(Pin::new(call).poll(&mut Context::from_waker(waker)).is_pending());
}

/// Starts a call while the drive is stalled, and checks that it waits. The drive then goes on, and
/// the writer's thread wakes `waker`.
fn start_stalled<'a, T>(
    drive: &SimulatedDrive,
    call: impl Future<Output = Result<T>> + Send + 'a,
    waker: &Waker,
) -> Reply<'a, T> {
    let mut call = Reply::new(call);
    drive.while_stalled(|| assert_waits(&mut call, waker));
    call
}

/// Opens the namespace, and gives it the queue "q" with one message.
fn open_with_a_message(drive: &SimulatedDrive, options: QueueOptions) -> Namespace {
    let shop = drive.open();
    shop.create_queue("q", options).unwrap();
    shop.create_sender("q").unwrap().send_message(Message::new("")).wait().unwrap();
    shop
}

/// A waker that runs a closure.
fn waker_that(on_wake: impl Fn() + Send + Sync + 'static) -> Waker {
    struct OnWake<F>(F);
    impl<F: Fn()> Wake for OnWake<F> {
        fn wake(self: Arc<Self>) {
            (self.0)();
        }
    }
    Arc::new(OnWake(on_wake)).into()
}

/// A call that blocked its thread until the sync, where it should return `Pending`, would hang here.
#[test]
fn no_call_reveals_what_is_not_yet_on_disk() {
    let drive = SimulatedDrive::with_workload();
    let shop = drive.open();
    let sender = shop.create_sender("front").unwrap();
    let receiver = shop.create_receiver("t/Subscriptions/work").unwrap();
    let producer = shop.create_producer("h").unwrap();
    let reader = shop.create_reader("h", 0, StartPosition::Earliest).unwrap();
    let order = || Message::new("").with_message_id("a");
    // Each call returns whether it saw the effect of the calls before it.
    let mut calls = [
        Reply::new(async { Ok(!sender.send_message(order()).await?.is_duplicate()) }),
        Reply::new(async { Ok(sender.send_message(order()).await?.is_duplicate()) }),
        Reply::new(async { Ok(receiver.peek_message().await?.is_some()) }),
        Reply::new(async { Ok(receiver.try_receive_message().await?.is_some()) }),
        Reply::new(async { producer.send_event(order()).await.map(|_receipt| true) }),
        Reply::new(async { Ok(reader.try_receive_event().await?.is_some()) }),
    ];
    drive.while_stalled(|| {
        for call in &mut calls {
            assert_waits(call, Waker::noop());
        }
    });
    for call in calls {
        assert!(call.wait().unwrap());
    }
}

#[test]
fn closing_takes_back_what_has_not_reached_its_receiver() {
    for mode in [ReceiveMode::PeekLock, ReceiveMode::ReceiveAndDelete] {
        let drive = SimulatedDrive::with_workload();
        let shop = open_with_a_message(&drive, QueueOptions::new().max_delivery_count(1));
        let receiver = shop.create_receiver_with_mode("q", mode).unwrap();
        let receive = start_stalled(&drive, receiver.receive_message(), Waker::noop());
        shop.close().unwrap();
        assert_eq!(receive.wait().unwrap_err().kind(), ErrorKind::Closed);
        assert_eq!(drive.open().counts("q").unwrap().active(), 1);
    }
}

#[test]
fn a_dropped_receive_does_not_revive_an_old_lock() {
    let drive = SimulatedDrive::with_workload();
    let shop = open_with_a_message(&drive, QueueOptions::new());
    let receiver = shop.create_receiver("q").unwrap();
    let old = receiver.receive_message().wait().unwrap();
    shop.clock().advance(Duration::from_secs(120));

    let deleter = shop.create_receiver_with_mode("q", ReceiveMode::ReceiveAndDelete).unwrap();
    drop(start_stalled(&drive, deleter.receive_message(), Waker::noop()));

    let new = receiver.receive_message().wait().unwrap();
    let refusal = receiver.complete_message(&old).wait().unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::MessageLockLost);
    receiver.complete_message(&new).wait().unwrap();
}

#[test]
fn a_waker_that_blocks_or_panics_does_not_stop_the_writer() {
    let drive = SimulatedDrive::with_workload();
    let shop = drive.open();
    let (report, reports) = mpsc::channel();
    let wakers_shop = shop.clone();
    let rude_waker = waker_that(move || {
        let refusal = wakers_shop.create_queue("z", QueueOptions::new()).unwrap_err();
        report.send(refusal.kind()).unwrap();
        panic!("a rude waker");
    });
    let sender = shop.create_sender("done").unwrap();
    let _waiting = start_stalled(&drive, sender.send_message(Message::new("")), &rude_waker);
    assert_eq!(reports.recv().unwrap(), ErrorKind::InvalidOperation);
    sender.send_message(Message::new("")).wait().unwrap();
}

#[test]
fn a_kafka_poll_waits_for_its_automatic_commit() {
    let drive = SimulatedDrive::with_workload();
    let shop = drive.open();
    let second = Duration::from_secs(1);
    let options =
        ConsumerOptions::new("g").offset_reset(OffsetReset::Earliest).auto_commit(Some(second));
    let mut consumer = shop.kafka().unwrap().create_consumer(["h"], options).unwrap();
    shop.create_producer("h").unwrap().send_event(Message::new("")).wait().unwrap();
    while consumer.try_poll(1).wait().unwrap().is_empty() {
        shop.clock().advance(second);
    }
    shop.clock().advance(second);
    start_stalled(&drive, consumer.try_poll(1), Waker::noop()).wait().unwrap();
}

#[test]
fn every_call_that_blocks_on_the_disk_is_refused_inside_the_writers_waker() {
    let drive = SimulatedDrive::with_workload();
    let shop = drive.open();
    shop.create_hub("compacted", HubOptions::new().cleanup_policy(CleanupPolicy::Compact)).unwrap();
    let (report, reports) = mpsc::channel();
    let wakers_shop = shop.clone();
    let managing_waker = waker_that(move || {
        let producer = wakers_shop.create_producer("compacted").unwrap();
        let refusals = [
            producer.idempotent(0, IdempotentOptions::new()).err(),
            wakers_shop.compact_hub("compacted").err(),
            wakers_shop.kafka().unwrap().delete_group("group").err(),
            wakers_shop.reset().err(),
        ];
        report.send(refusals).unwrap();
    });
    let sender = shop.create_sender("done").unwrap();
    let _waiting = start_stalled(&drive, sender.send_message(Message::new("")), &managing_waker);

    let refusals =
        reports.recv_timeout(Duration::from_secs(30)).expect("a call is waiting for ever");
    let kinds = refusals.map(|refusal| refusal.map(|error| error.kind()));
    assert_eq!(kinds, [Some(ErrorKind::InvalidOperation); 4]);
    assert_eq!(shop.counts("done").unwrap().active(), 1);
}

#[test]
fn submitting_nothing_leaves_nothing_to_wait_for() {
    let shop = SimulatedDrive::with_workload().open();
    let store = &shop.0.services.store;
    assert_eq!(store.write(|_| ()), store.visible().unwrap());
}
