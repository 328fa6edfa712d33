//! What happens to calls while they wait for the disk.

use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use super::Drive;
use crate::kafka::{ConsumerOptions, OffsetReset};
use crate::{
    CleanupPolicy, ErrorKind, HubOptions, IdempotentOptions, Message, Namespace, QueueOptions,
    ReceiveMode, Reply, Wait,
};

impl Drive {
    /// Starts a call while the disk is stalled, and checks that it waits.
    fn start<'a, T>(&self, mut call: Reply<'a, T>, waker: &Waker) -> Reply<'a, T> {
        let brake = self.0.lock().brake.clone();
        let _stuck = brake.lock();
        assert!(Pin::new(&mut call).poll(&mut Context::from_waker(waker)).is_pending());
        call
    }
}

fn with_a_message(options: QueueOptions) -> (Drive, Namespace) {
    let (drive, shop) = Drive::set_up(None);
    shop.create_queue("q", options).unwrap();
    shop.create_sender("q").unwrap().send_message(Message::new("")).wait().unwrap();
    (drive, shop)
}

#[test]
fn closing_takes_back_what_has_not_reached_its_receiver() {
    for mode in [ReceiveMode::PeekLock, ReceiveMode::ReceiveAndDelete] {
        let (drive, shop) = with_a_message(QueueOptions::new().max_delivery_count(1));
        let receiver = shop.create_receiver_with_mode("q", mode).unwrap();
        let receive = drive.start(Reply::new(receiver.receive_message()), Waker::noop());
        shop.close().unwrap();
        assert_eq!(receive.wait().unwrap_err().kind(), ErrorKind::Closed);
        assert_eq!(drive.open(None).unwrap().counts("q").unwrap().active(), 1);
    }
}

#[test]
fn a_dropped_receive_does_not_revive_an_old_lock() {
    let (drive, shop) = with_a_message(QueueOptions::new());
    let receiver = shop.create_receiver("q").unwrap();
    let old = receiver.receive_message().wait().unwrap();
    shop.clock().advance(Duration::from_secs(120));
    let deleter = shop.create_receiver_with_mode("q", ReceiveMode::ReceiveAndDelete).unwrap();
    drop(drive.start(Reply::new(deleter.receive_message()), Waker::noop()));
    let new = receiver.receive_message().wait().unwrap();
    let refusal = receiver.complete_message(&old).wait().unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::MessageLockLost);
    receiver.complete_message(&new).wait().unwrap();
}

#[test]
fn a_waker_that_blocks_or_panics_does_not_stop_the_writer() {
    struct Rude(Namespace, mpsc::Sender<ErrorKind>);
    impl Wake for Rude {
        fn wake(self: Arc<Self>) {
            self.1.send(self.0.create_queue("z", QueueOptions::new()).unwrap_err().kind()).unwrap();
            panic!("a rude waker");
        }
    }
    let ((drive, shop), (told, heard)) = (Drive::set_up(None), mpsc::channel());
    let sender = shop.create_sender("done").unwrap();
    let send = || Reply::new(sender.send_message(Message::new("")));
    let _first = drive.start(send(), &Arc::new(Rude(shop.clone(), told)).into());
    assert_eq!(heard.recv().unwrap(), ErrorKind::InvalidOperation);
    send().wait().unwrap();
}

#[test]
fn a_kafka_poll_waits_for_its_automatic_commit() {
    let (drive, shop) = Drive::set_up(None);
    let second = Duration::from_secs(1);
    let options =
        ConsumerOptions::new("g").offset_reset(OffsetReset::Earliest).auto_commit(Some(second));
    let mut consumer = shop.kafka().unwrap().create_consumer(["h"], options).unwrap();
    shop.create_producer("h").unwrap().send_event(Message::new("")).wait().unwrap();
    while consumer.try_poll(1).wait().unwrap().is_empty() {
        shop.clock().advance(second);
    }
    shop.clock().advance(second);
    drive.start(Reply::new(consumer.try_poll(1)), Waker::noop()).wait().unwrap();
}

#[test]
fn every_call_that_blocks_on_the_disk_is_refused_inside_the_writers_waker() {
    struct Manager(Namespace, mpsc::Sender<[Option<ErrorKind>; 4]>);
    impl Wake for Manager {
        fn wake(self: Arc<Self>) {
            let shop = &self.0;
            let producer = shop.create_producer("compacted").unwrap();
            let errors = [
                producer.idempotent(0, IdempotentOptions::new()).err(),
                shop.compact_hub("compacted").err(),
                shop.kafka().unwrap().delete_group("group").err(),
                shop.reset().err(),
            ];
            self.1.send(errors.map(|error| error.map(|error| error.kind()))).unwrap();
        }
    }
    let (drive, shop) = Drive::set_up(None);
    shop.create_hub("compacted", HubOptions::new().cleanup_policy(CleanupPolicy::Compact)).unwrap();
    let sender = shop.create_sender("done").unwrap();
    let (told, heard) = mpsc::channel();
    let send = Reply::new(sender.send_message(Message::new("")));
    let _waiting = drive.start(send, &Arc::new(Manager(shop.clone(), told)).into());
    let kinds = heard.recv_timeout(Duration::from_secs(30)).expect("a call is waiting for ever");
    assert_eq!(kinds, [Some(ErrorKind::InvalidOperation); 4]);
    assert_eq!(shop.counts("done").unwrap().active(), 1);
}

#[test]
fn submitting_nothing_leaves_nothing_to_wait_for() {
    let (_drive, shop) = Drive::set_up(None);
    let store = &shop.0.services.store;
    assert_eq!(store.write(|_| ()), store.progress().unwrap().committed);
}
