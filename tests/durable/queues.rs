use std::collections::BTreeSet;
use std::time::SystemTime;

use crate::store::*;

#[test]
fn the_ids_of_consumed_messages_survive_for_their_window() {
    for options in [
        detecting(),
        detecting().partitioned(),
        detecting().partitioned().entity_wide_duplicate_detection(),
    ] {
        let mut store = Store::empty();
        store.queue("q", options);
        let order = || message("a").with_partition_key("eu");
        let first = store.send("q", order());
        let (receiver, received) = store.receive("q");
        receiver.complete_message(&received).done();
        store.reopen_after(599);
        assert!(store.send("q", order()).is_duplicate());
        store.reopen_after(1);
        assert_eq!(
            store.send("q", order()).sequence_number(),
            first.sequence_number().map(|number| number + 1)
        );
    }
}

#[test]
fn a_longer_window_revives_no_id_after_reopening() {
    let mut store = Store::empty();
    store.queue("q", detecting());
    store.send("q", message("a"));
    store.pass(600);
    store.update_queue("q", detecting().duplicate_detection(secs(6000))).unwrap();
    store.reopen();
    assert!(!store.send("q", message("a")).is_duplicate());
}

#[test]
fn a_message_that_keeps_ending_its_process_is_dead_lettered() {
    let mut store = Store::empty();
    store.queue("q", QueueOptions::new().max_delivery_count(3));
    store.send("q", message("poison"));
    for delivery in 1..=3 {
        assert_eq!(store.receive("q").1.delivery_count(), delivery);
        store.reopen();
    }
    assert_eq!(
        store.receive("q/$DeadLetterQueue").1.dead_letter_reason(),
        Some("MaxDeliveryCountExceeded")
    );
}

/// Reopened 299 seconds after the returned time. Meanwhile one message of "q" has expired and
/// another has become due. The queue "idle" has a second left.
fn reopened_later() -> (Store, SystemTime) {
    let mut store = Store::empty();
    store.queue("morgue", QueueOptions::new());
    store.queue("idle", QueueOptions::new().auto_delete_on_idle(secs(300)));
    store.queue(
        "q",
        QueueOptions::new()
            .dead_lettering_on_message_expiration(true)
            .forward_dead_lettered_messages_to("morgue"),
    );
    let start = store.clock().now();
    store.send("q", message("expires").with_time_to_live(secs(100)));
    store.send("q", message("due").with_scheduled_enqueue_time(start + secs(200)));
    store.reopen_after(299);
    (store, start)
}

#[test]
fn time_that_passed_while_closed_is_played() {
    let (store, start) = reopened_later();
    assert_eq!(ids(store.inspect("morgue").unwrap().available()), ["expires"]);
    assert_eq!(store.receive("q").1.enqueued_time(), start + secs(200));
    store.pass(1);
    store.get_queue("idle").is(MessagingEntityNotFound, "idle");
}

#[test]
fn time_never_goes_back_at_an_opening() {
    let (mut store, start) = reopened_later();
    store.pass(1);
    store.reopen();
    assert_eq!((store.clock().now(), store.list_queues().unwrap().len()), (start + secs(300), 2));
}

/// Opens a directory four times. Each time it delivers "kept" again, and then two new messages
/// whose ids the broker and the sender generate.
fn deliveries_of_four_openings() -> Vec<ReceivedMessage> {
    let mut store = Store::empty();
    store.queue("q", QueueOptions::new());
    let mut deliveries = Vec::new();
    store.send("q", message("kept"));
    for _ in 0..4 {
        let receiver = store.create_receiver("q").unwrap();
        store.send("q", Message::new(""));
        store
            .create_sender("q")
            .unwrap()
            .with_generated_message_ids()
            .send_message(Message::new(""))
            .done();
        let received = receiver.try_receive_messages(9).done();
        receiver.complete_messages(&received[1..]).done();
        deliveries.extend(received);
        store.reopen();
    }
    deliveries
}

#[test]
fn lock_tokens_never_repeat() {
    let deliveries = deliveries_of_four_openings();
    let tokens = deliveries.iter().map(|message| message.lock_token().unwrap().as_u128());
    assert_eq!(BTreeSet::from_iter(tokens).len(), 4 * 3);
}

#[test]
fn generated_ids_never_repeat() {
    let deliveries = deliveries_of_four_openings();
    let generated = ids(&deliveries).into_iter().filter(|id| *id != "kept");
    assert_eq!(BTreeSet::from_iter(generated).len(), 4 * 2);
}

#[test]
fn a_generated_id_is_never_a_lock_token() {
    let deliveries = deliveries_of_four_openings();
    for delivery in &deliveries {
        let token = delivery.lock_token().unwrap().to_string();
        assert!(!ids(&deliveries).contains(&&*token));
    }
}

#[test]
fn what_is_deleted_stays_deleted() {
    let mut store = Store::empty();
    let subscribe = |store: &Store, name| {
        drop(store.create_subscription("t", name, SubscriptionOptions::new()).unwrap())
    };
    store.queue("q", detecting());
    store.create_topic("t", TopicOptions::new()).unwrap();
    for name in ["gone", "deaf", "kept"] {
        subscribe(&store, name);
    }
    for path in ["q", "t"] {
        store.send(path, message("a"));
    }
    store.reopen();
    store.delete_queue("q").unwrap();
    store.queue("q", detecting());
    store.delete_subscription("t", "gone").unwrap();
    subscribe(&store, "gone");
    store.delete_rule("t", "deaf", "$Default").unwrap();
    store.reopen();
    assert!(!store.send("q", message("a")).is_duplicate());
    store.send("t", message("b"));
    assert_eq!(
        ["gone", "deaf", "kept"]
            .map(|name| store.counts(&format!("t/Subscriptions/{name}")).unwrap().active()),
        [1, 1, 2]
    );
    store.reset().unwrap();
    store.reopen();
    assert!(store.list_topics().unwrap().is_empty());
}

#[test]
fn a_topics_copies_share_their_body_again() {
    let mut store = Store::empty();
    store.create_topic("t", TopicOptions::new()).unwrap();
    let subscriptions = ["a", "b"]
        .map(|name| store.create_subscription("t", name, SubscriptionOptions::new()).unwrap());
    store.send("t", message("shared"));
    store.reopen();
    let [first, second] = subscriptions.map(|subscription| store.receive(subscription.path()).1);
    assert_eq!(first.body().as_ptr(), second.body().as_ptr());
}

#[test]
fn a_receive_that_is_dropped_while_it_waits_for_the_disk_takes_nothing() {
    let mut store = Store::empty();
    store.queue("q", QueueOptions::new());
    for mode in [ReceiveMode::PeekLock, ReceiveMode::ReceiveAndDelete] {
        let receiver = store.create_receiver_with_mode("q", mode).unwrap();
        // The writer can win the race, and then the message was really received.
        loop {
            store.send("q", message("a"));
            match Task::new(receiver.receive_message()).poll() {
                Some(received) => drop(receiver.complete_message(&received.unwrap()).wait()),
                None => break,
            }
        }
    }
    store.reopen();
    let received = store.create_receiver("q").unwrap().try_receive_messages(9).done();
    assert!(received.iter().map(ReceivedMessage::delivery_count).eq([1, 1]));
}

#[test]
fn the_directory_stops_growing_under_steady_traffic() {
    let store = Store::cramped();
    store.queue("q", QueueOptions::new().duplicate_detection(secs(20)));
    store.create_hub("h", HubOptions::new().partitions(1).retention(secs(20))).unwrap();
    let sender = store.create_sender("q").unwrap();
    let receiver = store.create_receiver("q").unwrap();
    let producer = store.create_producer("h").unwrap();
    let mut round = |serial: usize| {
        let batch = || {
            (0..100).map(|n| Message::new(vec![0; 4000]).with_message_id(format!("{serial}-{n}")))
        };
        sender.send_messages(batch()).done();
        producer.send_events(batch()).done();
        receiver.complete_messages(&receiver.receive_messages(100).done()).done();
        store.pass(1);
        store.stored_bytes()
    };
    // What passes through makes up 160 MB. A few packs may be mostly garbage.
    let most = (0..200).map(&mut round).max().unwrap();
    assert!(most < 48 << 20, "{most}");
}

#[test]
fn a_disabled_topic_still_holds_its_scheduled_messages() {
    let mut store = Store::empty();
    store.create_topic("t", TopicOptions::new()).unwrap();
    store.create_subscription("t", "s", SubscriptionOptions::new()).unwrap();
    store.send("t", message("a").with_scheduled_enqueue_time(store.clock().now() + secs(60)));
    store.update_topic("t", TopicOptions::new().status(EntityStatus::Disabled)).unwrap();
    store.reopen();
    store.pass(120);
    assert_eq!(store.counts("t/Subscriptions/s").unwrap().active(), 0);
    store.update_topic("t", TopicOptions::new()).unwrap();
    assert_eq!(store.counts("t/Subscriptions/s").unwrap().active(), 1);
}
