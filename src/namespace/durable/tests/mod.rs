//! Power cuts, failed writes and full disks, played on a disk in memory.

mod drive;
mod stalls;
#[path = "../../../../tests/support/workload.rs"]
mod workload;

use std::time::Duration;

use drive::Drive;

use crate::random::Random;
use crate::store::{Change, DataFile, Family, Key};
use crate::{ErrorKind, Message, Namespace, StartPosition, Wait};

/// Works on two threads, with a reader and a receiver asleep, until every one of them has failed.
fn work_until_it_fails(shop: &Namespace) -> Vec<String> {
    let work = |thread: usize| {
        let (mut acknowledged, mut serials) = (Vec::new(), 0..);
        let steps = serials.try_for_each(|serial| {
            workload::step(shop, &format!("{thread}-{serial}"), &mut |line| acknowledged.push(line))
        });
        assert_eq!(steps.unwrap_err().kind(), ErrorKind::Storage);
        acknowledged
    };
    let never = StartPosition::AfterTime(shop.clock().now());
    let (receiver, reader) = (
        shop.create_receiver("done/$DeadLetterQueue").unwrap(),
        shop.create_reader("h", 0, never).unwrap(),
    );
    std::thread::scope(|scope| {
        scope.spawn(|| {
            assert_eq!(receiver.receive_message().wait().unwrap_err().kind(), ErrorKind::Storage)
        });
        scope.spawn(|| {
            assert_eq!(reader.receive_event().wait().unwrap_err().kind(), ErrorKind::Storage)
        });
        [0, 1]
            .map(|thread| scope.spawn(move || work(thread)))
            .map(|own| own.join().unwrap())
            .concat()
    })
}

#[test]
fn a_failed_write_or_a_power_cut_loses_nothing_that_was_acknowledged() {
    let mut random = Random::new(1);
    for _ in 0..150 {
        let (drive, shop) = Drive::set_up(None);
        drive.0.lock().operations_left = Some(random.below(400));
        let acknowledged = work_until_it_fails(&shop);
        workload::check(&drive.after_power_cut(&mut random).open(None).unwrap(), &acknowledged);
    }
}

#[test]
fn with_a_sync_interval_a_power_cut_leaves_one_earlier_moment() {
    let mut random = Random::new(2);
    for _ in 0..20 {
        let (drive, shop) = Drive::set_up(Some(Duration::from_millis(1)));
        drive.0.lock().operations_left = Some(random.below(100));
        work_until_it_fails(&shop);
        workload::check(&drive.after_power_cut(&mut random).open(None).unwrap(), &[]);
    }
}

#[test]
fn a_full_disk_fails_every_call_until_the_namespace_is_opened_again() {
    let (drive, shop) = Drive::set_up(None);
    let size = drive.0.lock().cached.len() as u64;
    drive.0.lock().capacity = Some(size);
    let sender = shop.create_sender("done").unwrap();
    let acknowledged = work_until_it_fails(&shop);
    drive.0.lock().capacity = None;
    let refusal = sender.send_message(Message::new("")).wait().unwrap_err();
    assert!(refusal.kind() == ErrorKind::Storage && !refusal.is_transient(), "{refusal}");
    assert_eq!(shop.close().unwrap_err().kind(), ErrorKind::Storage);
    workload::check(&drive.open(None).unwrap(), &acknowledged);
}

#[test]
fn no_call_reveals_what_is_not_yet_on_disk_and_none_blocks() {
    let (drive, shop) = Drive::set_up(None);
    let (sender, producer) =
        (shop.create_sender("front").unwrap(), shop.create_producer("h").unwrap());
    let receiver = shop.create_receiver("t/Subscriptions/work").unwrap();
    let reader = shop.create_reader("h", 0, StartPosition::Earliest).unwrap();
    let order = || Message::new("").with_message_id("a");
    let brake = drive.0.lock().brake.clone();
    let stuck = brake.lock();
    let mut calls = [
        crate::Reply::new(async {
            sender.send_message(order()).await.map(|own| !own.is_duplicate())
        }),
        crate::Reply::new(async {
            sender.send_message(order()).await.map(|own| own.is_duplicate())
        }),
        crate::Reply::new(async { receiver.peek_message().await.map(|own| own.is_some()) }),
        crate::Reply::new(async { receiver.try_receive_message().await.map(|own| own.is_some()) }),
        crate::Reply::new(async { producer.send_event(order()).await.map(|_| true) }),
        crate::Reply::new(async { reader.try_receive_event().await.map(|own| own.is_some()) }),
    ];
    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    assert!(calls.iter_mut().all(|call| std::pin::Pin::new(call).poll(&mut context).is_pending()));
    drop(stuck);
    assert!(calls.into_iter().all(|call| call.wait().unwrap()));
}

#[test]
fn a_newer_format_or_a_record_that_makes_no_sense_is_refused() {
    let refusal = |change: Change| {
        let (drive, shop) = Drive::set_up(None);
        shop.close().unwrap();
        drop(DataFile::on_backend(drive.clone(), Some(change)).unwrap());
        drive.open(None).unwrap_err().to_string()
    };
    assert!(refusal(Change::put(Key::of(Family::Namespace), &2_u32)).contains("has format 2"));
    assert!(
        refusal(Change::Delete(Key::of(Family::Namespace))).contains("not written by hearthbus")
    );
    assert!(refusal(Change::put(Key::of(Family::Hub).and(1_u64), &1_u8)).contains("is damaged"));
}

#[test]
fn closing_reports_that_its_last_write_failed() {
    let (drive, shop) = Drive::set_up(Some(Duration::from_secs(3600)));
    shop.create_sender("done").unwrap().send_message(Message::new("")).wait().unwrap();
    drive.0.lock().operations_left = Some(0);
    assert_eq!(shop.close().unwrap_err().kind(), ErrorKind::Storage);
}

#[test]
fn a_reader_that_outlives_the_namespace_handle_hears_of_a_failure() {
    let (drive, shop) = Drive::set_up(None);
    shop.create_hub("two", crate::HubOptions::new().partitions(2)).unwrap();
    let producer = shop.create_producer("two").unwrap().to_partition(0).unwrap();
    let reader = shop.create_reader("two", 1, StartPosition::Earliest).unwrap();
    drop(shop);
    drive.0.lock().operations_left = Some(0);
    std::thread::scope(|scope| {
        let read = scope.spawn(|| reader.receive_event().wait());
        producer.send_events([Message::new("")]).wait().unwrap_err();
        assert_eq!(read.join().unwrap().unwrap_err().kind(), ErrorKind::Storage);
    });
}
