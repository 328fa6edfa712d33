//! Connected producers, readers and processors while their hub gains partitions.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use hearthbus::*;

use crate::proxy::{Direction, Proxy};
use crate::site::*;
use crate::support::Refusal;

#[test]
fn growth_loses_or_doubles_no_event() {
    let served = Served::new(Tier::Unrestricted);
    let client = served.client();
    let producer = client.create_producer("clicks").wait().unwrap().to_partition(0).unwrap();
    let reader = client.create_reader("clicks", 0, StartPosition::Latest).wait().unwrap();
    let mut bodies = Vec::new();
    for count in 3..6 {
        producer
            .send_events(["a", "b"].map(|body| Message::new(format!("{body}{count}"))))
            .wait()
            .unwrap();
        bodies.extend(texts(&read(&reader, 1)));
        served.shop.grow_hub("clicks", count).unwrap();
    }
    producer.send_event(Message::new("end")).wait().unwrap();
    bodies.extend(texts(&read(&reader, 4)));
    assert_eq!(bodies, ["a3", "b3", "a4", "b4", "a5", "b5", "end"]);
    assert_eq!((producer.reopen_count(), reader.reopen_count()), (3, 3));
    assert_eq!(client.partition_count("clicks").wait().unwrap(), 5);
}

#[test]
fn without_retry_the_first_call_after_growth_fails() {
    let served = Served::new(Tier::Unrestricted);
    let client = served.client();
    let producer = client.create_producer("clicks").wait().unwrap().without_retry();
    let options = ReaderOptions::new(StartPosition::Earliest).without_retry();
    let reader = client.create_reader("clicks", 0, options).wait().unwrap();
    served.shop.grow_hub("clicks", 3).unwrap();
    producer
        .send_event(Message::new("a"))
        .wait()
        .is(ErrorKind::ServiceCommunicationProblem, "partitions were added");
    reader
        .receive_event()
        .wait()
        .is(ErrorKind::ServiceCommunicationProblem, "partitions were added");
    producer.to_partition(0).unwrap().send_event(Message::new("b")).wait().unwrap();
    assert_eq!(texts(&read(&reader, 1)), ["b"]);
}

#[test]
fn another_break_is_not_taken_for_growth() {
    let served = Served::new(Tier::Unrestricted);
    served.shop.grow_hub("clicks", 3).unwrap();
    let producer =
        served.client().create_producer("clicks").wait().unwrap().to_partition(2).unwrap();
    served
        .shop
        .inject(
            Fault::fail(ErrorKind::ServiceCommunicationProblem).during(Operation::Send).times(1),
        )
        .unwrap();
    producer
        .send_event(Message::new("a"))
        .wait()
        .is(ErrorKind::ServiceCommunicationProblem, "may or may not");
    assert!(served.shop.partition_properties("clicks", 2).unwrap().is_empty());
}

#[test]
fn only_a_processor_that_discovers_sees_a_new_partition() {
    let served = Served::new(Tier::Unrestricted);
    let client = served.client();
    let options = |group| {
        let options = ProcessorOptions::new().consumer_group(group).update_interval(millis(100));
        options.checkpoint_store(Arc::new(OwnStore::default()))
    };
    let mut fixed = client.create_processor("clicks", options("$Default")).wait().unwrap();
    let mut discovering =
        client.create_processor("clicks", options("reports").discover_partitions()).wait().unwrap();
    assert!(discovering.try_receive_events(1).wait().unwrap().is_empty());
    served.shop.grow_hub("clicks", 3).unwrap();
    served
        .shop
        .create_producer("clicks")
        .unwrap()
        .to_partition(2)
        .unwrap()
        .send_event(Message::new("a"))
        .wait()
        .unwrap();
    assert_eq!(
        texts(&discovering.receive_events_with_max_wait_time(1, PATIENCE).wait().unwrap()),
        ["a"]
    );
    assert!(fixed.try_receive_events(1).wait().unwrap().is_empty());
    assert_eq!(fixed.owned_partitions(), [0, 1]);
}

#[test]
fn a_send_that_growth_leaves_unanswered_is_not_made_again() {
    let served = Served::new(Tier::Unrestricted);
    let shop = served.shop.clone();
    let has_grown = AtomicBool::new(false);
    // The first send's acceptance is hidden, as if it were still waiting for the disk.
    let proxy = Proxy::meddling(served.endpoint.address(), move |chunk| {
        let is_stored = !shop.partition_properties("clicks", 0).unwrap().is_empty();
        if chunk.direction == Direction::ToClient && is_stored && !has_grown.load(SeqCst) {
            chunk.bytes.clear();
            shop.grow_hub("clicks", 3).unwrap();
            has_grown.store(true, SeqCst);
        }
    });
    let client = served.client_through(&proxy, ClientOptions::new());
    let producer = client.create_producer("clicks").wait().unwrap().to_partition(0).unwrap();
    std::thread::scope(|scope| {
        let first = scope.spawn(|| producer.send_event(Message::new("a")).wait());
        eventually("it has grown", || served.shop.partition_properties("clicks", 2).is_ok());
        std::thread::sleep(millis(50));
        producer.send_event(Message::new("b")).wait().unwrap();
        first.join().unwrap().is(ErrorKind::ServiceCommunicationProblem, "may or may not");
    });
    let reader = served.shop.create_reader("clicks", 0, StartPosition::Earliest).unwrap();
    assert_eq!(texts(&reader.try_receive_events(9).wait().unwrap()), ["a", "b"]);
}
