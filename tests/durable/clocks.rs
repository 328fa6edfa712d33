//! A directory under real clocks, right and wrong.

use std::path::Path;
use std::time::SystemTime;

use hearthbus::*;

use crate::store::{Done, detecting, message};
use crate::support::*;

const HOUR: u64 = 3600;
const MONTH: u64 = 30 * 24 * HOUR;

/// Opens the directory as if the wall clock were that many seconds ahead.
fn open_ahead(folder: &Path, seconds: u64) -> Namespace {
    let clock = Clock::system();
    clock.advance(secs(seconds));
    Namespace::builder("shop").tier(Tier::Premium).clock(clock).directory(folder).build().unwrap()
}

/// A directory whose queue `q` took the message `a` a month from now.
fn written_a_month_ahead() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let shop = open_ahead(folder.path(), MONTH);
    shop.create_queue("q", detecting().default_message_time_to_live(secs(2 * HOUR))).unwrap();
    assert!(!is_duplicate(&shop, "a"));
    folder
}

fn is_duplicate(shop: &Namespace, id: &str) -> bool {
    shop.create_sender("q").unwrap().send_message(message(id)).done().is_duplicate()
}

#[test]
fn a_directory_that_ran_ahead_returns_to_real_time() {
    let folder = written_a_month_ahead();
    let shop = open_ahead(folder.path(), 0);
    assert!(shop.clock().now() < SystemTime::now() + secs(60));
    let in_an_hour = SystemTime::now() + secs(HOUR);
    shop.create_sender("q").unwrap().schedule_message(message("b"), in_an_hour).done();
    assert_eq!(shop.counts("q").unwrap().scheduled(), 1);
}

#[test]
fn a_message_from_ahead_lives_its_whole_life_from_the_opening() {
    let folder = written_a_month_ahead();
    let shop = open_ahead(folder.path(), 0);
    shop.clock().advance(secs(2 * HOUR - 600));
    assert_eq!(shop.counts("q").unwrap().active(), 1);
    shop.clock().advance(secs(600));
    assert_eq!(shop.counts("q").unwrap().active(), 0);
}

#[test]
fn an_id_from_ahead_is_remembered_for_one_window() {
    let folder = written_a_month_ahead();
    assert!(is_duplicate(&open_ahead(folder.path(), 0), "a"));
    assert!(is_duplicate(&open_ahead(folder.path(), 0), "a"));
    assert!(!is_duplicate(&open_ahead(folder.path(), HOUR), "a"));
}

#[test]
fn an_opening_with_the_clock_behind_forgets_nothing() {
    let folder = written_a_month_ahead();
    drop(open_ahead(folder.path(), 0));
    let shop = open_ahead(folder.path(), MONTH);
    assert!(is_duplicate(&shop, "a"));
    assert_eq!(shop.counts("q").unwrap().active(), 1);
}

#[test]
fn events_from_ahead_stay_in_order_with_those_that_follow() {
    let folder = tempfile::tempdir().unwrap();
    // Enough for some segments to be only on disk, and for one to hold events of both times.
    let send = |shop: &Namespace| {
        let events = vec![Message::new("e"); 3000];
        shop.create_producer("h").unwrap().send_events(events).done();
    };
    let shop = open_ahead(folder.path(), MONTH);
    shop.create_hub("h", HubOptions::new().partitions(1).retention(secs(HOUR))).unwrap();
    send(&shop);
    drop(shop);
    send(&open_ahead(folder.path(), 0));

    let shop = open_ahead(folder.path(), 600);
    let reader = shop.create_reader("h", 0, StartPosition::Earliest).unwrap();
    let events = reader.try_receive_events(9000).done();
    assert_eq!(events.len(), 6000);
    assert!(events.is_sorted_by_key(|event| event.enqueued_time()));
    assert!(events[5999].enqueued_time() <= SystemTime::now());
    shop.clock().advance(secs(HOUR));
    assert!(shop.partition_properties("h", 0).unwrap().is_empty());
}

#[cfg(feature = "tokio")]
#[tokio::test(start_paused = true)]
async fn waiting_for_the_disk_takes_no_virtual_time() {
    let folder = tempfile::tempdir().unwrap();
    let clock = Clock::tokio().unwrap();
    let shop = Namespace::builder("shop").clock(clock.clone()).directory(folder.path());
    let shop = shop.build().unwrap();
    shop.create_queue("q", QueueOptions::new()).unwrap();
    let sender = shop.create_sender("q").unwrap();
    let start = clock.now();
    for _ in 0..50 {
        let send = sender.send_message(Message::new("a"));
        tokio::time::timeout(secs(3600), send).await.expect("time jumped").unwrap();
    }
    assert_eq!(clock.now(), start);
    tokio::time::sleep(secs(3600)).await;
    assert!(clock.now() >= start + secs(3600));
}
