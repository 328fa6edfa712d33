use hearthbus::StartPosition::*;
use proptest::prelude::*;

use crate::store::*;

const EVENTS: i64 = 6000;

/// Far more segments than stay in memory.
fn long_log(options: HubOptions) -> (Store, Bytes) {
    let (store, body) = (Store::empty(), Bytes::from(vec![7; 10]));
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
fn old_events_leave_memory_and_are_read_back() {
    let (mut store, body) = long_log(HubOptions::new());
    assert!(body.is_unique());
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

#[test]
fn expiry_reaches_the_disk_and_a_longer_retention_revives_nothing() {
    let (mut store, _) = long_log(HubOptions::new().retention(secs(70)));
    store.pass(15);
    store.update_hub("h", HubOptions::new().partitions(1).retention(secs(100))).unwrap();
    store.reopen();
    assert_eq!(store.partition_properties("h", 0).unwrap().beginning_sequence_number(), 600);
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

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_hub_matches_its_model_through_growth_expiry_and_reopening(
        steps in prop::collection::vec((0..6_u8, 0..50_usize), 0..50),
    ) {
        let (mut store, mut minute) = (Store::empty(), 0);
        store.create_hub("h", HubOptions::new().partitions(2).retention(secs(3600))).unwrap();
        // For each partition, every event's body and minute.
        let mut model: Vec<Vec<(String, usize)>> = vec![Vec::new(); 2];
        for (number, (kind, pick)) in steps.into_iter().enumerate() {
            match kind {
                0 => {
                    model.resize(model.len() + pick % 3, Vec::new());
                    store.grow_hub("h", model.len()).unwrap();
                }
                // Seven never divides an hour, so no event is exactly at its limit.
                1 => {
                    minute += pick % 4 * 7;
                    store.reopen_after((pick % 4 * 7 * 60) as u64);
                }
                _ => {
                    let (key, id) = (pick.to_string(), number.to_string());
                    let event = message(&id).with_partition_key(&key);
                    let receipt = store.create_producer("h").unwrap().send_event(event).done();
                    let partition = routing::Placement::Service.partition(&key, model.len());
                    prop_assert_eq!(receipt.sequence_number(), Some(model[partition].len() as i64));
                    model[partition].push((id, minute));
                }
            }
            store.check_invariants()?;
        }
        for (partition, events) in model.iter().enumerate() {
            let read = store.create_reader("h", partition, Earliest).unwrap().try_receive_events(99).done();
            let kept = events.iter().filter(|own| minute - own.1 < 60).map(|own| &*own.0);
            prop_assert!(read.iter().map(|own| own.message_id()).eq(kept));
        }
    }
}
