//! Clearing a namespace that is on disk.

use crate::store::*;

fn clear_and_reopen(store: &mut Store) {
    store.clear().unwrap();
    store.reopen();
    store.check_invariants().unwrap();
}

/// The topic "t" detects duplicates, and had the message "a".
fn with_a_cleared_topic() -> Store {
    let mut store = Store::empty();
    store.create_topic("t", TopicOptions::new().duplicate_detection(secs(600))).unwrap();
    store.create_subscription("t", "s", SubscriptionOptions::new()).unwrap();
    store.send("t", message("a"));
    clear_and_reopen(&mut store);
    store
}

#[test]
fn messages_stay_forgotten() {
    let store = with_a_cleared_topic();
    assert!(store.inspect_messages("t/Subscriptions/s", 0, 9).unwrap().is_empty());
}

#[test]
fn ids_stay_forgotten() {
    let store = with_a_cleared_topic();
    assert!(!store.send("t", message("a")).is_duplicate());
}

#[test]
fn message_numbers_go_on() {
    let store = with_a_cleared_topic();
    assert_eq!(store.send("t", message("a")).sequence_number(), Some(2));
    let page = store.inspect_messages("t/Subscriptions/s", 0, 9).unwrap();
    assert!(page.iter().map(ReceivedMessage::sequence_number).eq([2]));
}

#[test]
fn what_is_sent_afterwards_is_kept() {
    let mut store = Store::empty();
    store.queue("q", detecting());
    store.send("q", message("before"));
    store.clear().unwrap();
    store.send("q", message("after"));
    store.reopen();
    assert!(store.send("q", message("after")).is_duplicate());
    assert_eq!(ids(&store.inspect_messages("q", 0, 9).unwrap()), ["after"]);
}

#[test]
fn session_state_stays_forgotten() {
    let mut store = Store::empty();
    store.queue("q", QueueOptions::new().requires_session());
    store.sessions("q").unwrap().accept_session("s").done().set_session_state("cart").done();
    clear_and_reopen(&mut store);
    assert!(store.inspect("q").unwrap().sessions().is_empty());
}

#[test]
fn a_receive_that_is_dropped_afterwards_brings_nothing_back() {
    let store = Store::empty();
    store.queue("q", QueueOptions::new());
    let receiver = store.create_receiver_with_mode("q", ReceiveMode::ReceiveAndDelete).unwrap();
    // The writer can win the race, and then the message was really received.
    let waiting_for_the_disk = loop {
        store.send("q", message("a"));
        let mut receive = Task::new(receiver.receive_message());
        if receive.poll().is_none() {
            break receive;
        }
    };
    store.clear().unwrap();
    drop(waiting_for_the_disk);
    assert_eq!(store.counts("q").unwrap().total(), 0);
}

/// The hub "h", with far more segments than stay in memory.
fn with_a_long_log() -> Store {
    let store = Store::empty();
    store.create_hub("h", HubOptions::new().partitions(1)).unwrap();
    let producer = store.create_producer("h").unwrap();
    for _ in 0..10 {
        producer.send_events((0..400).map(|_| Message::new("event"))).done();
    }
    store
}

fn with_a_cleared_long_log() -> Store {
    let mut store = with_a_long_log();
    assert_eq!(store.inspect_events("h", 0, 0, usize::MAX).unwrap().len(), 4000);
    clear_and_reopen(&mut store);
    store
}

#[test]
fn events_stay_forgotten() {
    let store = with_a_cleared_long_log();
    assert!(store.inspect_events("h", 0, 0, 9).unwrap().is_empty());
}

#[test]
fn event_numbers_go_on() {
    let store = with_a_cleared_long_log();
    store.create_producer("h").unwrap().send_event(Message::new("after")).done();
    let page = store.inspect_events("h", 0, 0, 9).unwrap();
    assert!(page.iter().map(ReceivedEvent::sequence_number).eq([4000]));
}

#[test]
fn checkpoints_stay_forgotten() {
    let mut store = Store::empty();
    store.create_hub("h", HubOptions::new()).unwrap();
    let scope = CheckpointScope::new("shop", "h", "$Default");
    store.checkpoint_store().update_checkpoint(&scope, Checkpoint::new(0, 5)).done();
    clear_and_reopen(&mut store);
    assert!(store.checkpoint_store().list_checkpoints(&scope).done().is_empty());
}

#[test]
fn commits_stay_forgotten() {
    let mut store = Store::empty();
    store.create_hub("h", HubOptions::new()).unwrap();
    store.kafka().unwrap().commit_offsets("g", &[kafka::Commit::new("h", 0, 5)]).done();
    clear_and_reopen(&mut store);
    assert!(store.kafka().unwrap().list_groups().unwrap().is_empty());
}
