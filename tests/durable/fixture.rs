//! Directories of each format with every kind of record. Every later release must open them.

use std::path::Path;
use std::time::{Duration, SystemTime};

use hearthbus::kafka::{Commit, Record};
use tempfile::TempDir;

use crate::store::*;

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data");

fn at(seconds: u64) -> SystemTime {
    Clock::manual().now() + secs(seconds)
}

fn rich() -> Message {
    use PropertyValue::*;
    let values = [
        Null,
        Bool(true),
        I8(-1),
        I16(-2),
        I32(-3),
        I64(-4),
        U8(1),
        U16(2),
        U32(3),
        U64(u64::MAX),
        F32(0.5),
        F64(-0.25),
        Decimal(hearthbus::Decimal::new(-125, 2).unwrap()),
        Char('é'),
        String("text".into()),
        Binary(Bytes::from("bytes")),
        Uuid(hearthbus::Uuid::from_u128(7)),
        Timestamp(SystemTime::UNIX_EPOCH - secs(1)),
        Duration(std::time::Duration::MAX),
    ];
    let message = Message::new("body")
        .with_body_kind(BodyKind::Value)
        .with_message_id(17_u64)
        .with_partition_key("eu");
    let message = message
        .with_correlation_id(Bytes::from("c"))
        .with_subject("s")
        .with_to("to")
        .with_reply_to("r");
    let message = message
        .with_reply_to_session_id("rs")
        .with_content_type("a/b")
        .with_transaction_partition_key("via");
    let mut message = message.with_time_to_live(secs(9000)).with_annotation("note", 1);
    for (n, value) in values.into_iter().enumerate() {
        message = message.with_property(n.to_string(), value);
    }
    message
}

fn orders() -> QueueOptions {
    let options = detecting()
        .partitions(2)
        .lock_duration(secs(40))
        .max_delivery_count(4)
        .max_size_in_megabytes(7);
    options
        .max_message_size_in_kilobytes(9)
        .default_message_time_to_live(secs(99_999))
        .user_metadata("note")
}

fn rules() -> [Rule; 3] {
    let filter = SqlFilter::parse_with_parameters("qty > @least", [("@least", 10)]).unwrap();
    [
        Rule::new("a", filter).with_action(SqlAction::parse("SET large = TRUE").unwrap()),
        Rule::new("b", CorrelationFilter::new().with_subject("urgent").with_property("n", 1)),
        Rule::new("c", Filter::False),
    ]
}

fn clicks() -> HubOptions {
    let options =
        HubOptions::new().retention(secs(5000)).cleanup_policy(CleanupPolicy::DeleteOrCompact);
    options
        .tombstone_retention(secs(7))
        .max_partition_size_in_megabytes(3)
        .producer_timestamps(true)
}

fn fill_queue(shop: &Namespace) {
    shop.create_queue("orders", orders()).unwrap();
    let sender = shop.create_sender("orders").unwrap();
    let receiver = shop.create_receiver("orders").unwrap();
    let keyed = |id| message(id).with_partition_key("eu");
    sender.send_messages(["done", "dead", "deferred", "abandoned", "locked"].map(keyed)).done();
    let taken = receiver.receive_messages(5).done();
    receiver.complete_message(&taken[0]).done();
    receiver.settle_message(&taken[1], Settlement::dead_letter().with_reason("why")).done();
    receiver.defer_message(&taken[2]).done();
    receiver.settle_message(&taken[3], Settlement::abandon().with_property("tries", 1)).done();
    sender.send_message(rich()).done();
    sender.schedule_message(keyed("scheduled"), at(500)).done();
    let cancelled = sender.schedule_message(keyed("cancelled"), at(500)).done();
    sender.cancel_scheduled_message(cancelled).done();
}

fn fill_topic(shop: &Namespace) {
    shop.create_topic(
        "events",
        TopicOptions::new()
            .partitioned()
            .duplicate_detection(secs(60))
            .entity_wide_duplicate_detection(),
    )
    .unwrap();
    shop.create_subscription(
        "events",
        "Carts",
        SubscriptionOptions::new().requires_session().auto_delete_on_idle(secs(900)),
    )
    .unwrap();
    for rule in rules() {
        shop.create_rule("events", "carts", rule).unwrap();
    }
    shop.create_sender("events")
        .unwrap()
        .send_message(message("item").with_session_id("Cart-1"))
        .done();
    shop.sessions("events/Subscriptions/carts")
        .unwrap()
        .accept_next_session()
        .done()
        .set_session_state("state")
        .done();
}

fn fill_transfers(shop: &Namespace) {
    shop.create_queue(
        "full",
        QueueOptions::new().max_size_in_megabytes(1).duplicate_detection(secs(600)),
    )
    .unwrap();
    shop.create_queue(
        "off",
        QueueOptions::new().status(EntityStatus::SendDisabled).forward_to("full"),
    )
    .unwrap();
    shop.create_queue("via", QueueOptions::new()).unwrap();
    let mut transaction = shop.cross_entity_transaction().unwrap();
    for target in ["via", "off", "full"] {
        transaction.send_message(&shop.create_sender(target).unwrap(), message(target)).done();
    }
    shop.set_partition_available("full", 0, false).unwrap();
    transaction.commit().done();
}

fn fill_hub(shop: &Namespace) {
    shop.create_hub("clicks", clicks().partitions(1)).unwrap();
    shop.create_consumer_group("clicks", "Reports").unwrap();
    let producer = shop.create_producer("clicks").unwrap();
    producer.send_events(["old", "new"].map(|id| message(id).with_partition_key("k"))).done();
    shop.compact_hub("clicks").unwrap();
    shop.grow_hub("clicks", 2).unwrap();
    let record =
        Record::tombstone("key").with_partition(1).with_header("h", "1").with_header("h", "2");
    shop.kafka().unwrap().create_producer(Default::default()).send("clicks", record).done();
    shop.kafka()
        .unwrap()
        .commit_offsets("group", &[Commit::new("clicks", 1, 1).with_metadata("note")])
        .done();
    shop.checkpoint_store()
        .update_checkpoint(
            &CheckpointScope::new("shop", "clicks", "reports"),
            Checkpoint::new(0, 0),
        )
        .done();

    shop.create_hub("plain", HubOptions::new().partitions(1)).unwrap();
    let options = IdempotentOptions::new().producer_group_id(7).owner_level(2);
    shop.create_producer("plain")
        .unwrap()
        .idempotent(0, options)
        .unwrap()
        .send_events([rich().with_partition_key("")])
        .done();
}

fn fill(folder: &Path) -> Namespace {
    let shop = open(folder).unwrap();
    fill_queue(&shop);
    fill_topic(&shop);
    fill_transfers(&shop);
    fill_hub(&shop);
    #[cfg(feature = "amqp")]
    crate::fixture_wire::fill(&shop);
    shop.clock().advance(secs(5));
    shop.update_queue("via", QueueOptions::new()).unwrap();
    shop.update_hub("plain", shop.get_hub("plain").unwrap().to_options()).unwrap();
    shop
}

fn check_queue(shop: &Namespace) {
    assert_eq!(shop.get_queue("orders").unwrap().to_options(), orders());
    let snapshot = shop.inspect("orders").unwrap();
    let counted = |messages: &[ReceivedMessage]| {
        messages
            .iter()
            .map(|message| format!("{} {}", message.message_id(), message.delivery_count()))
            .collect::<Vec<_>>()
    };
    assert_eq!(counted(snapshot.available()), ["abandoned 1", "locked 1", "17 0"]);
    assert_eq!(
        [snapshot.deferred(), snapshot.dead_letters(), snapshot.scheduled()].map(counted),
        [["deferred 1"], ["dead 0"], ["scheduled 0"]]
    );
    assert_eq!(
        (
            snapshot.available()[0].property("tries"),
            snapshot.dead_letters()[0].dead_letter_reason()
        ),
        (Some(&1.into()), Some("why"))
    );
    let last = &snapshot.available()[2];
    assert_eq!(
        (&**last, last.enqueued_time(), last.expires_at()),
        (&rich(), at(0), Some(at(9000)))
    );
    let sender = shop.create_sender("orders").unwrap();
    sender.cancel_scheduled_message(last.sequence_number() + 2).done();
    let receipts = sender
        .send_messages(["done", "next"].map(|id| message(id).with_partition_key("eu")))
        .done();
    assert_eq!(
        (receipts[0].is_duplicate(), receipts[1].sequence_number()),
        (true, Some(last.sequence_number() + 3))
    );
}

fn check_topic(shop: &Namespace) {
    assert_eq!(shop.list_rules("events", "carts").unwrap()[1..], rules());
    assert!(
        shop.create_sender("events").unwrap().send_message(message("item")).done().is_duplicate()
    );
    let session = shop
        .sessions("events/Subscriptions/carts")
        .unwrap()
        .try_accept_next_session()
        .done()
        .unwrap();
    assert_eq!(
        (session.session_id(), session.session_state().done()),
        ("Cart-1", Some("state".into()))
    );
    assert_eq!(ids(&session.receive_messages(9).done()), ["item"]);
}

fn check_transfers(shop: &Namespace) {
    assert_eq!(ids(shop.inspect("via").unwrap().transfer_dead_letters()), ["off"]);
    assert_eq!(ids(shop.inspect("full").unwrap().available()), ["full"], "the transfer went on");
    assert_eq!(shop.get_queue("off").unwrap().forward_to(), Some("full"));
}

fn check_hub(shop: &Namespace) {
    assert_eq!(shop.get_hub("clicks").unwrap().to_options(), clicks().partitions(2));
    assert_eq!(shop.list_consumer_groups("clicks").unwrap(), ["$Default", "Reports"]);
    let mut processor = shop
        .create_processor(
            "clicks",
            ProcessorOptions::new().consumer_group("reports").ordered_growth(),
        )
        .unwrap();
    let event = processor.try_receive_events(9).done().remove(0);
    assert_eq!(
        (event.message_id(), event.sequence_number(), event.is_last_before_growth()),
        ("new", 1, true)
    );
    processor.checkpoint(&event).done();
    let record = processor.try_receive_events(9).done().remove(0);
    assert_eq!(
        (record.body_kind(), record.properties().count(), record.enqueued_time()),
        (BodyKind::Null, 2, at(0))
    );
    assert_eq!(
        shop.kafka().unwrap().describe_group("group").unwrap().commits(),
        [Commit::new("clicks", 1, 1).with_metadata("note")]
    );

    let resume = |level| {
        shop.create_producer("plain")?
            .idempotent(0, IdempotentOptions::new().producer_group_id(7).owner_level(level))
    };
    resume(1).is(ProducerDisconnected, "level 2");
    assert_eq!(resume(2).unwrap().next_number(), 1);
    assert_eq!(
        *shop.create_reader("plain", 0, StartPosition::Earliest).unwrap().receive_event().done(),
        rich().with_partition_key("")
    );
}

pub fn check(shop: &Namespace) {
    assert_eq!(shop.clock().now().duration_since(at(0)).unwrap(), Duration::from_secs(5));
    let queue = shop.get_queue("via").unwrap();
    let hub = shop.get_hub("plain").unwrap();
    assert_eq!(
        [(queue.created_at(), queue.updated_at()), (hub.created_at(), hub.updated_at())],
        [(at(0), at(5)); 2]
    );
    check_queue(shop);
    check_topic(shop);
    check_transfers(shop);
    check_hub(shop);
}

/// A copy of one of the stored directories.
pub fn copy(name: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    copy_files(&Path::new(DATA).join(name), folder.path());
    folder
}

#[test]
fn every_stored_directory_opens_whole() {
    for name in ["format-1", "format-2", "format-2-killed"] {
        let folder = copy(name);
        let shop = open(folder.path()).unwrap();
        check(&shop);
        #[cfg(feature = "amqp")]
        crate::fixture_wire::check(&shop, name);
    }
}

#[test]
fn an_upgraded_directory_opens_whole_again() {
    let folder = copy("format-1");
    open(folder.path()).unwrap().close().unwrap();
    check(&open(folder.path()).unwrap());
}

#[test]
fn an_opening_that_is_refused_does_not_upgrade() {
    let folder = copy("format-1");
    builder(Tier::Basic).directory(folder.path()).build().unwrap_err();
    assert_eq!(crate::records::read_records(folder.path())[&[0][..]][..4], 1_u32.to_be_bytes());
    check(&open(folder.path()).unwrap());
}

/// `HEARTHBUS_FIXTURE` keeps what it writes, as the fixtures of a new format.
#[test]
fn every_kind_of_record_survives() {
    let folder = tempfile::tempdir().unwrap();
    let kept = std::env::var("HEARTHBUS_FIXTURE");
    let shop = fill(folder.path());
    if let Ok(kept) = &kept {
        copy_files(folder.path(), format!("{kept}-killed").as_ref());
    }
    shop.close().unwrap();
    if let Ok(kept) = &kept {
        copy_files(folder.path(), kept.as_ref());
    }
    open(folder.path()).unwrap().close().unwrap();
    check(&open(folder.path()).unwrap());
}
