//! A disk that runs out of room.

use super::drive::SimulatedDrive;
use super::opening::least_budget;
use super::rounds::rounds;
use crate::random::Random;
use crate::{ErrorKind, HubOptions, Message, Namespace, QueueOptions, Result, Wait};

const BATCH: usize = 20;

fn send(shop: &Namespace, body_len: usize) -> Result<()> {
    let batch = (0..BATCH).map(|_| Message::new(vec![7; body_len]));
    shop.create_sender("q")?.send_messages(batch).wait().map(drop)
}

/// Tells how many messages "q" took before it was refused.
fn fill(shop: &Namespace, body_len: usize) -> usize {
    for batches in 0.. {
        if let Err(refusal) = send(shop, body_len) {
            assert_eq!(refusal.kind(), ErrorKind::QuotaExceeded, "{refusal}");
            assert!(refusal.to_string().contains("disk is full"), "{refusal}");
            return batches * BATCH;
        }
    }
    unreachable!()
}

/// A namespace whose disk has just filled up, and how many messages "q" holds.
fn filled(room: usize, body_len: usize) -> (SimulatedDrive, Namespace, usize) {
    let drive = SimulatedDrive::default();
    let shop = drive.open_with(least_budget());
    shop.create_queue("q", QueueOptions::new()).unwrap();
    shop.create_hub("h", HubOptions::new()).unwrap();
    drive.leave_room(room);
    let count = fill(&shop, body_len);
    (drive, shop, count)
}

/// Tells how many messages it completed.
fn drain(shop: &Namespace, body_len: usize) -> usize {
    let receiver = shop.create_receiver("q").unwrap();
    let mut count = 0;
    loop {
        let messages = receiver.try_receive_messages(50).wait().unwrap();
        if messages.is_empty() {
            return count;
        }
        assert!(messages.iter().all(|message| message.body().len() == body_len));
        receiver.complete_messages(&messages).wait().unwrap();
        count += messages.len();
    }
}

#[test]
fn a_full_disk_can_be_drained_after_a_kill() {
    let mut random = Random::new(1);
    for body_len in [0, 100, 4000, 40_000].into_iter().cycle().take(rounds(4)) {
        let (drive, _shop, count) = filled(random.below(1 << 20), body_len);
        let drive = drive.after_kill();
        // Someone else takes whatever was left.
        drive.leave_room(0);
        let shop = drive.open_with(least_budget());
        assert_eq!(drain(&shop, body_len), count);
        shop.close().unwrap();
    }
}

#[test]
fn a_full_disk_refuses_events_too() {
    let (_drive, shop, _) = filled(1 << 20, 4000);
    let events = (0..2 * BATCH).map(|_| Message::new(vec![7; 4000]));
    let refusal = shop.create_producer("h").unwrap().send_events(events).wait().unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::QuotaExceeded, "{refusal}");
}

#[test]
fn each_way_of_emptying_a_full_disk_lets_sends_in_again() {
    let ways: [fn(&Namespace); 3] = [
        |shop| assert!(drain(shop, 4000) > 0),
        |shop| assert!(shop.create_receiver("q").unwrap().purge_messages(None).wait().unwrap() > 0),
        |shop| {
            shop.delete_queue("q").unwrap();
            shop.create_queue("q", QueueOptions::new()).unwrap();
        },
    ];
    for empty in ways {
        let (_drive, shop, count) = filled(4 << 20, 4000);
        empty(&shop);
        let count_again = fill(&shop, 4000);
        assert!(count_again >= count * 3 / 4, "{count}, and then {count_again}");
    }
}

#[test]
fn room_that_others_give_back_lets_sends_in_again() {
    let (drive, shop, _) = filled(0, 4000);
    drive.leave_room(8 << 20);
    send(&shop, 4000).unwrap();
}
