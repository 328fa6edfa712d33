//! What the store reads and writes, and on whose thread.

use super::drive::{Access, AccessKind, SimulatedDrive, is_pack};
use super::opening::least_budget;
use crate::store::disk::Sizes;
use crate::store::disk::volume::names;
use crate::time::hours;
use crate::{
    Clock, HubOptions, Message, Namespace, QueueOptions, StartPosition, SubscriptionOptions,
    TopicOptions, Wait,
};

const BODY_BYTES: usize = 4096;
const MESSAGES: usize = 1000;
const ALL_BODIES: usize = MESSAGES * BODY_BYTES;

fn batch(count: usize) -> impl Iterator<Item = Message> {
    (0..count).map(|_| Message::new(vec![7; BODY_BYTES]))
}

fn pack_traffic(drive: &SimulatedDrive, kind: AccessKind) -> Vec<Access> {
    let mut traffic = drive.take_traffic();
    traffic.retain(|access| access.kind == kind && is_pack(&access.file));
    traffic
}

fn bytes(traffic: &[Access]) -> usize {
    traffic.iter().map(|access| access.bytes).sum()
}

fn pack_bytes(drive: &SimulatedDrive) -> usize {
    drive.files().iter().filter(|(name, _)| is_pack(name)).map(|(_, bytes)| bytes.len()).sum()
}

/// A namespace whose queue "q" and hub "h" each hold several times its budget.
fn with_backlog() -> (SimulatedDrive, Namespace) {
    let drive = SimulatedDrive::default();
    let shop = drive.open_with(Sizes { pack: 256 << 10, ..least_budget() });
    shop.create_queue("q", QueueOptions::new()).unwrap();
    shop.create_hub("h", HubOptions::new().partitions(1)).unwrap();
    for _ in 0..MESSAGES / 20 {
        shop.create_sender("q").unwrap().send_messages(batch(20)).wait().unwrap();
        shop.create_producer("h").unwrap().send_events(batch(20)).wait().unwrap();
    }
    drive.take_traffic();
    (drive, shop)
}

#[test]
fn opening_reads_no_body_or_event() {
    let (drive, shop) = with_backlog();
    shop.close().unwrap();
    drive.take_traffic();
    let shop = drive.open_with(least_budget());
    assert_eq!(shop.counts("q").unwrap().active(), MESSAGES);
    let mut reads = drive.take_traffic();
    reads.retain(|access| access.kind == AccessKind::Read);
    assert!(!reads.iter().any(|read| is_pack(&read.file)));
    assert!(bytes(&reads) < ALL_BODIES / 4, "{}", bytes(&reads));
}

#[test]
fn what_is_beyond_the_budget_is_read_on_another_thread() {
    let (drive, shop) = with_backlog();
    let receiver = shop.create_receiver("q").unwrap();
    let reader = shop.create_reader("h", 0, StartPosition::Earliest).unwrap();
    for _ in 0..MESSAGES {
        assert_eq!(receiver.receive_message().wait().unwrap().body().len(), BODY_BYTES);
        assert_eq!(reader.receive_event().wait().unwrap().body().len(), BODY_BYTES);
    }
    let reads = pack_traffic(&drive, AccessKind::Read);
    assert!(bytes(&reads) >= 2 * ALL_BODIES - (1 << 20), "{}", bytes(&reads));
    assert!(reads.iter().all(|read| read.thread != std::thread::current().id()));
}

#[test]
fn readers_at_many_places_do_not_evict_each_other() {
    let (drive, shop) = with_backlog();
    shop.close().unwrap();
    let shop = drive.open();
    let reader_at = |place: usize| {
        shop.create_reader("h", 0, StartPosition::AtSequenceNumber(place as i64 * 100)).unwrap()
    };
    let readers: Vec<_> = (0..10).map(reader_at).collect();
    for reader in readers.iter().cycle().take(MESSAGES) {
        reader.receive_event().wait().unwrap();
    }
    let read = bytes(&pack_traffic(&drive, AccessKind::Read));
    assert!(read < ALL_BODIES * 11 / 10, "{read}");
}

#[test]
fn a_body_is_written_once_wherever_it_goes() {
    let drive = SimulatedDrive::default();
    let shop = drive.open_with(least_budget());
    shop.create_topic("t", TopicOptions::new()).unwrap();
    for name in ["a", "b", "c", "d"] {
        shop.create_queue(name, QueueOptions::new()).unwrap();
        shop.create_subscription("t", name, SubscriptionOptions::new().forward_to(name)).unwrap();
    }
    for _ in 0..MESSAGES / 20 {
        shop.create_sender("t").unwrap().send_messages(batch(20)).wait().unwrap();
    }
    let receiver = shop.create_receiver("a").unwrap();
    while let Some(message) = receiver.try_receive_message().wait().unwrap() {
        receiver.dead_letter_message(&message).wait().unwrap();
    }
    shop.close().unwrap();
    let written = bytes(&pack_traffic(&drive, AccessKind::Write));
    assert!((ALL_BODIES..ALL_BODIES * 11 / 10).contains(&written), "{written}");
}

#[test]
fn a_message_that_is_soon_completed_reaches_no_pack() {
    let drive = SimulatedDrive::default();
    let shop = drive.open();
    shop.create_queue("q", QueueOptions::new()).unwrap();
    let receiver = shop.create_receiver("q").unwrap();
    for _ in 0..MESSAGES {
        shop.create_sender("q").unwrap().send_messages(batch(1)).wait().unwrap();
        receiver.complete_message(&receiver.receive_message().wait().unwrap()).wait().unwrap();
    }
    shop.close().unwrap();
    // Each checkpoint may catch one message on its way.
    let written = bytes(&pack_traffic(&drive, AccessKind::Write));
    assert!(written < ALL_BODIES / 20, "{written}");
}

#[test]
fn room_comes_back_while_the_namespace_runs() {
    let (drive, shop) = with_backlog();
    shop.create_receiver("q").unwrap().purge_messages(None).wait().unwrap();
    shop.delete_hub("h").unwrap();
    // These calls bring the checkpoints that would otherwise come with time.
    let receiver = shop.create_receiver("q").unwrap();
    for _ in 0..MESSAGES / 5 {
        shop.create_sender("q").unwrap().send_messages(batch(1)).wait().unwrap();
        receiver.complete_message(&receiver.receive_message().wait().unwrap()).wait().unwrap();
    }
    assert!(pack_bytes(&drive) < ALL_BODIES / 10, "{}", pack_bytes(&drive));
}

#[test]
fn an_opening_that_finds_everything_expired_keeps_to_its_budget() {
    let drive = SimulatedDrive::default();
    let shop = drive.open_with(least_budget());
    shop.create_queue("q", QueueOptions::new().default_message_time_to_live(hours(1))).unwrap();
    for _ in 0..100 {
        let messages = (0..100).map(|_| Message::new(""));
        shop.create_sender("q").unwrap().send_messages(messages).wait().unwrap();
    }
    shop.close().unwrap();
    let later = Clock::manual();
    later.advance(hours(2));
    drive.take_traffic();
    let (shop, _store) = drive.open_on(later, least_budget(), None).unwrap();
    // Each checkpoint syncs the table, and no more than the backlog's limit waits for one.
    let is_checkpoint =
        |access: &&Access| access.kind == AccessKind::Sync && access.file == names::TABLE;
    assert!(drive.take_traffic().iter().filter(is_checkpoint).count() > 8);
    assert_eq!(shop.counts("q").unwrap().active(), 0);
}
