use hearthbus::StartPosition::*;
use proptest::prelude::*;

use crate::store::*;

const EVENTS: i64 = 6000;

/// More segments than stay in memory.
fn long_log(options: HubOptions) -> (Store, Bytes) {
    let store = Store::cramped();
    let body = Bytes::from(vec![7; 10]);
    store.create_hub("h", options.partitions(1)).unwrap();
    let producer = store.create_producer("h").unwrap();
    for first in (0..EVENTS).step_by(100) {
        let event = |n: i64| {
            Message::new(if n == 0 { body.clone() } else { Bytes::new() })
                .with_partition_key((first % 700).to_string())
        };
        producer.send_events((first..first + 100).map(event)).done();
        store.pass(1);
    }
    (store, body)
}

fn numbers(store: &Store, start: StartPosition) -> Vec<i64> {
    let events = store.create_reader("h", 0, start).unwrap().try_receive_events(usize::MAX).done();
    events.iter().map(ReceivedEvent::sequence_number).collect()
}

#[test]
fn old_events_leave_memory() {
    let (_store, body) = long_log(HubOptions::new());
    assert!(body.is_unique());
}

#[test]
fn old_events_are_read_back() {
    let (mut store, body) = long_log(HubOptions::new());
    for _ in 0..2 {
        assert!(numbers(&store, Earliest).into_iter().eq(0..EVENTS));
        assert!(
            numbers(&store, AtTime(Clock::manual().now() + secs(13))).into_iter().eq(1300..EVENTS)
        );
        assert_eq!(
            store.create_reader("h", 0, Earliest).unwrap().receive_event().done().body(),
            &body
        );
        store.reopen();
    }
}

/// The first 600 events had expired when the retention was raised to 100 seconds.
fn reopened_with_raised_retention() -> Store {
    let (mut store, _) = long_log(HubOptions::new().retention(secs(70)));
    store.pass(15);
    store.update_hub("h", HubOptions::new().partitions(1).retention(secs(100))).unwrap();
    store.reopen();
    store
}

#[test]
fn a_longer_retention_revives_nothing() {
    let store = reopened_with_raised_retention();
    assert_eq!(store.partition_properties("h", 0).unwrap().beginning_sequence_number(), 600);
}

#[test]
fn expiry_reaches_the_disk() {
    let mut store = reopened_with_raised_retention();
    store.reopen_after(100);
    store.reopen();
    assert!(numbers(&store, Earliest).is_empty());
    let receipt = store.create_producer("h").unwrap().send_event(message("a")).done();
    assert_eq!(receipt.sequence_number(), Some(EVENTS));
}

#[test]
fn compaction_reaches_the_disk() {
    let (mut store, _) = long_log(HubOptions::new().cleanup_policy(CleanupPolicy::Compact));
    assert_eq!(store.compact_hub("h").unwrap() as i64, EVENTS - 7);
    store.reopen();
    assert!(numbers(&store, Earliest).into_iter().eq((5399..EVENTS).step_by(100)));
}

#[test]
fn a_deleted_hub_or_group_leaves_nothing_to_its_namesake() {
    let mut store = Store::empty();
    let create = |store: &Store| store.create_hub("h", HubOptions::new().partitions(1)).unwrap();
    let lag = |store: &Store| {
        [
            store.consumer_lag("h", "g").unwrap(),
            store.kafka().unwrap().consumer_lag("h", "k").unwrap(),
        ]
        .concat()
    };
    let consume = |store: &Store| {
        store
            .checkpoint_store()
            .update_checkpoint(&CheckpointScope::new("shop", "h", "g"), Checkpoint::new(0, 0))
            .done();
        store.kafka().unwrap().commit_offsets("k", &[kafka::Commit::new("h", 0, 1)]).done();
    };
    for deletes_hub in [false, true] {
        create(&store);
        store.create_consumer_group("h", "g").unwrap();
        store.create_producer("h").unwrap().send_event(message("a")).done();
        consume(&store);
        store.reopen();
        assert_eq!(lag(&store), [0, 0]);
        if deletes_hub {
            store.delete_hub("h").unwrap();
            create(&store);
            store.create_producer("h").unwrap().send_event(message("b")).done();
        } else {
            store.delete_consumer_group("h", "g").unwrap();
            store.kafka().unwrap().delete_group("k").unwrap();
        }
        store.create_consumer_group("h", "g").unwrap();
        store.reopen();
        assert_eq!(lag(&store), [1, 1]);
        store.delete_hub("h").unwrap();
    }
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Grow { more: usize },
    Reopen { minutes: u64 },
    Send { key: u8 },
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        1 => (0..3_usize).prop_map(|more| Step::Grow { more }),
        // Seven never divides an hour, so no event is exactly at its limit.
        1 => (0..4_u64).prop_map(|sevens| Step::Reopen { minutes: sevens * 7 }),
        4 => (0..50_u8).prop_map(|key| Step::Send { key }),
    ];
    prop::collection::vec(step, 0..50)
}

#[derive(Clone)]
struct Sent {
    id: String,
    minute: u64,
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_hub_matches_its_model_however_often_it_is_reopened(steps in steps()) {
        let mut store = Store::empty();
        let mut minute = 0;
        store.create_hub("h", HubOptions::new().partitions(2).retention(secs(3600))).unwrap();
        let mut model: Vec<Vec<Sent>> = vec![Vec::new(); 2];
        for (number, step) in steps.into_iter().enumerate() {
            match step {
                Step::Grow { more } => {
                    model.resize(model.len() + more, Vec::new());
                    store.grow_hub("h", model.len()).unwrap();
                }
                Step::Reopen { minutes } => {
                    minute += minutes;
                    store.reopen_after(minutes * 60);
                }
                Step::Send { key } => {
                    let key = key.to_string();
                    let id = number.to_string();
                    let event = message(&id).with_partition_key(&key);
                    let receipt = store.create_producer("h").unwrap().send_event(event).done();
                    let partition = routing::Placement::Service.partition(&key, model.len());
                    prop_assert_eq!(receipt.sequence_number(), Some(model[partition].len() as i64));
                    model[partition].push(Sent { id, minute });
                }
            }
            store.check_invariants()?;
        }
        for (partition, events) in model.iter().enumerate() {
            let reader = store.create_reader("h", partition, Earliest).unwrap();
            let read = reader.try_receive_events(99).done();
            let kept = events.iter().filter(|sent| minute - sent.minute < 60).map(|sent| &*sent.id);
            prop_assert!(read.iter().map(|event| event.message_id()).eq(kept));
        }
    }
}

#[test]
fn compaction_on_disk_leaves_what_it_leaves_in_memory() {
    let left_in = |shop: &Namespace| {
        let options = HubOptions::new().partitions(1).cleanup_policy(CleanupPolicy::Compact);
        shop.create_hub("h", options).unwrap();
        let producer = shop.create_producer("h").unwrap();
        for n in 0..600 {
            let event = Message::new(vec![0; 20_000]).with_partition_key((n * n % 311).to_string());
            producer.send_event(event).done();
            if n % 250 == 0 {
                shop.clock().advance(secs(1));
            }
        }
        let events = shop.create_reader("h", 0, Earliest).unwrap().try_receive_events(600).done();
        Vec::from_iter(events.iter().map(ReceivedEvent::sequence_number))
    };
    let in_memory = left_in(&namespace(Tier::Unrestricted));
    assert!(in_memory.len() < 400, "{}", in_memory.len());
    assert_eq!(left_in(&Store::cramped()), in_memory);
}

#[test]
fn events_that_expire_after_an_opening_give_their_room_back_with_no_further_call() {
    let folder = tempfile::tempdir().unwrap();
    let builder = Namespace::builder("shop").tier(Tier::Unrestricted).directory(folder.path());
    let shop = builder.clone().build().unwrap();
    shop.create_hub("h", HubOptions::new().partitions(1).retention(secs(1))).unwrap();
    let events = (0..40).map(|_| Message::new(vec![7; 100_000]));
    shop.create_producer("h").unwrap().send_events(events).done();
    shop.close().unwrap();
    let store = Store { shop: builder.build().unwrap(), folder };
    while store.stored_bytes() > 1 << 20 {
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
}
