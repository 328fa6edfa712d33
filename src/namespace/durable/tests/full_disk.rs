//! A disk that runs out of room.

use super::drive::SimulatedDrive;
use super::opening::least_budget;
use super::rounds::rounds;
use crate::random::Random;
use crate::store::disk::{GenerationSize, Sizes};
use crate::time::hours;
use crate::{
    CleanupPolicy, Clock, ErrorKind, HubOptions, Message, Namespace, QueueOptions, Result,
    SubscriptionOptions, TopicOptions, Wait,
};

const BATCH: usize = 20;

fn send(shop: &Namespace, body_len: usize) -> Result<()> {
    let batch = (0..BATCH).map(|_| Message::new(vec![7; body_len]));
    shop.create_sender("q")?.send_messages(batch).wait().map(drop)
}

/// Tells how many messages "q" took before it was refused.
fn fill(shop: &Namespace, body_len: usize) -> usize {
    BATCH * repeat_until_full(|| send(shop, body_len))
}

/// Tells how often it worked.
fn repeat_until_full<T>(mut send: impl FnMut() -> Result<T>) -> usize {
    for count in 0.. {
        if let Err(refusal) = send() {
            assert_eq!(refusal.kind(), ErrorKind::QuotaExceeded, "{refusal}");
            assert!(refusal.to_string().contains("disk is full"), "{refusal}");
            return count;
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
        // The log may have grown meanwhile, by up to a quarter of the room.
        assert!(count_again >= count / 2, "{count}, and then {count_again}");
    }
}

#[test]
fn room_that_others_give_back_lets_sends_in_again() {
    let (drive, shop, _) = filled(0, 4000);
    drive.leave_room(8 << 20);
    send(&shop, 4000).unwrap();
}

/// The least budget, with packs and a reserve that a short test can outgrow.
fn small() -> Sizes {
    let small_generation = GenerationSize { changes: 16 << 10, log: 32 << 10 };
    Sizes { pack: 256 << 10, least_reserve: 512 << 10, small_generation, ..least_budget() }
}

fn open_small(room: usize) -> (SimulatedDrive, Namespace) {
    let drive = SimulatedDrive::default();
    let shop = drive.open_with(small());
    drive.leave_room(room);
    (drive, shop)
}

#[test]
fn a_full_disk_opens_after_all_of_its_messages_have_expired() {
    let (drive, shop) = open_small(3 << 20);
    let options = QueueOptions::new().default_message_time_to_live(hours(1));
    shop.create_queue("q", options.dead_lettering_on_message_expiration(true)).unwrap();
    let count = fill(&shop, 10);
    shop.close().unwrap();
    drive.leave_room(0);

    let later = Clock::manual();
    later.advance(hours(2));
    let (shop, _store) = drive.open_on(later, small(), None).unwrap();
    assert_eq!(shop.counts("q").unwrap().dead_letter(), count);
    shop.close().unwrap();
}

#[test]
fn a_full_disk_refuses_a_send_whose_copies_would_not_fit() {
    for entrance in ["t", "front"] {
        let (_drive, shop) = open_small(6 << 20);
        shop.create_topic("t", TopicOptions::new()).unwrap();
        shop.create_queue("front", QueueOptions::new().forward_to("t")).unwrap();
        for name in 0..40 {
            shop.create_subscription("t", &name.to_string(), SubscriptionOptions::new()).unwrap();
        }
        let sender = shop.create_sender(entrance).unwrap();
        let wordy = Message::new("").with_property("note", "n".repeat(2000));
        assert!(repeat_until_full(|| sender.send_messages(vec![wordy.clone(); BATCH]).wait()) > 0);
        shop.delete_topic("t").unwrap();
        shop.close().unwrap();
    }
}

#[test]
fn deleting_one_of_two_interleaved_queues_frees_its_room() {
    let (_drive, shop) = open_small(6 << 20);
    let senders = ["q", "other"].map(|name| {
        shop.create_queue(name, QueueOptions::new()).unwrap();
        shop.create_sender(name).unwrap()
    });
    let mut turns = senders.iter().cycle();
    let message = || Message::new(vec![7; 8000]);
    let count = repeat_until_full(|| turns.next().unwrap().send_message(message()).wait());
    shop.delete_queue("other").unwrap();
    let count_again = repeat_until_full(|| senders[0].send_message(message()).wait());
    assert!(count_again >= count * 2 / 5, "{count}, and then {count_again}");
    shop.close().unwrap();
}

#[test]
fn a_queue_is_drained_while_someone_else_takes_all_room_that_comes_free() {
    let (drive, shop) = open_small(4 << 20);
    shop.create_queue("q", QueueOptions::new()).unwrap();
    let count = fill(&shop, 100);
    let receiver = shop.create_receiver("q").unwrap();
    for _ in 0..count / BATCH {
        drive.leave_room(0);
        receiver
            .complete_messages(&receiver.receive_messages(BATCH).wait().unwrap())
            .wait()
            .unwrap();
    }
    shop.close().unwrap();
}

#[test]
fn a_hub_is_compacted_on_a_full_disk() {
    let drive = SimulatedDrive::default();
    let shop = drive.open_with(least_budget());
    let options = HubOptions::new().partitions(1).cleanup_policy(CleanupPolicy::Compact);
    shop.create_hub("h", options.min_compaction_lag(hours(1))).unwrap();
    drive.leave_room(2 << 20);
    let producer = shop.create_producer("h").unwrap();
    let send = || producer.send_event(Message::new(vec![7; 40_000]).with_partition_key("k")).wait();
    let count = repeat_until_full(send);
    shop.clock().advance(hours(2));
    let count_again = repeat_until_full(send);
    assert!(count_again >= count * 3 / 4, "{count}, and then {count_again}");
}
