//! Producers, readers and the processor of a hub.

use std::sync::Arc;

use crate::support::processing::{Notes, Signal};
use hearthbus::routing::Placement;
use hearthbus::*;

use crate::site::*;
use crate::support::{Refusal, secs};

crate::both_ways!(EventHubs:
    events_are_read_in_order,
    a_reader_starts_where_it_is_told,
    a_key_decides_the_partition,
    a_full_batch_of_events_is_accepted,
    a_refused_event_is_an_error,
    what_a_hub_lacks_is_named,
    an_owner_level_disconnects_a_reader_for_good,
    a_processor_goes_on_from_its_checkpoints,
    two_processors_share_the_partitions,
    a_handler_gets_each_event_in_order,
);

fn producer(site: &Site) -> Producer {
    site.client.create_producer("clicks").wait().unwrap()
}

fn reader(site: &Site, partition: usize, options: impl Into<ReaderOptions>) -> Reader {
    site.client.create_reader("clicks", partition, options).wait().unwrap()
}

fn send_to(site: &Site, partition: usize, bodies: &[&'static str]) {
    let producer = producer(site).to_partition(partition).unwrap();
    let receipts =
        producer.send_events(bodies.iter().map(|body| Message::new(*body))).wait().unwrap();
    assert!(receipts.iter().all(|receipt| receipt.partition() == partition));
}

fn events_are_read_in_order(site: &Site) {
    let reader = reader(site, 1, StartPosition::Latest);
    assert!(reader.try_receive_event().wait().unwrap().is_none());
    send_to(site, 1, &["a", "b", "c"]);
    let events = read(&reader, 3);
    assert_eq!(texts(&events), ["a", "b", "c"]);
    let last = &events[2];
    assert_eq!((last.partition(), last.sequence_number()), (1, events[0].sequence_number() + 2));
    let end = site.client.partition_properties("clicks", 1).wait().unwrap();
    assert_eq!(end.last_enqueued_sequence_number(), last.sequence_number());
    assert_eq!(
        (end.last_enqueued_offset(), end.last_enqueued_time()),
        (last.offset(), Some(last.enqueued_time()))
    );
    assert!(!end.is_empty() && end.beginning_sequence_number() <= events[0].sequence_number());
}

fn a_reader_starts_where_it_is_told(site: &Site) {
    let first_reader = reader(site, 0, StartPosition::Latest);
    for body in ["a", "b", "c"] {
        send_to(site, 0, &[body]);
        std::thread::sleep(millis(5));
    }
    let b = read(&first_reader, 3).remove(1);
    drop(first_reader);
    let starts = [
        (StartPosition::AtSequenceNumber(b.sequence_number()), "b"),
        (StartPosition::AfterSequenceNumber(b.sequence_number()), "c"),
        (StartPosition::AtOffset(b.offset()), "b"),
        (StartPosition::AfterOffset(b.offset()), "c"),
        (StartPosition::AtTime(b.enqueued_time()), "b"),
        (StartPosition::AfterTime(b.enqueued_time()), "c"),
    ];
    for (start, expected) in starts {
        assert_eq!(texts(&read(&reader(site, 0, start), 1)), [expected], "{start:?}");
    }
    let oldest =
        site.client.partition_properties("clicks", 0).wait().unwrap().beginning_sequence_number();
    assert_eq!(read(&reader(site, 0, StartPosition::Earliest), 1)[0].sequence_number(), oldest);
}

fn a_key_decides_the_partition(site: &Site) {
    let producer = producer(site);
    let placements = [
        (Placement::Service, producer.clone()),
        (Placement::BufferedProducer, producer.with_buffered_placement()),
    ];
    for (placement, producer) in placements {
        for key in ["lamp", "desk", "chair", "sofa"] {
            let reader =
                reader(site, placement.partition(key.as_bytes(), 2), StartPosition::Latest);
            let event = Message::new(key).with_partition_key(key).with_property("qty", 2);
            producer.send_event(event.clone()).wait().unwrap();
            producer.send_events([event.clone(), event.clone()]).wait().unwrap();
            assert!(read(&reader, 3).iter().all(|received| **received == event));
        }
    }
}

fn a_full_batch_of_events_is_accepted(site: &Site) {
    let reader = reader(site, 0, StartPosition::Latest);
    let producer = producer(site).to_partition(0).unwrap();
    let mut batch = producer.create_batch();
    while batch.try_add_message(&Message::new(vec![0; 900])).unwrap() {}
    let count = batch.len();
    assert!(count > 1000, "{count}");
    producer.send_events(batch).wait().unwrap();
    read(&reader, count);
}

fn a_refused_event_is_an_error(site: &Site) {
    let producer = producer(site);
    let keyed = |key| Message::new("a").with_partition_key(key);
    producer
        .send_events([keyed("a"), keyed("b")])
        .wait()
        .is(ErrorKind::InvalidOperation, "same partition key");
    producer
        .to_partition(0)
        .unwrap()
        .send_event(keyed("a"))
        .wait()
        .is(ErrorKind::Argument, "not both");
    producer
        .send_event(Message::new(vec![0; 1_100_000]))
        .wait()
        .is(ErrorKind::MessageSizeExceeded, "on 'clicks'");
    let beyond =
        producer.to_partition(9).and_then(|producer| producer.send_event(Message::new("a")).wait());
    beyond.is(ErrorKind::Argument, "on 'clicks'");
    let outcomes =
        producer.send_grouped([keyed("a"), keyed(&"k".repeat(129)), keyed("b")]).wait().unwrap();
    assert_eq!(outcomes.iter().map(Result::is_ok).collect::<Vec<_>>(), [true, false, true]);
}

fn what_a_hub_lacks_is_named(site: &Site) {
    let client = &site.client;
    let in_group = |group| ReaderOptions::new(StartPosition::Earliest).consumer_group(group);
    assert_eq!(client.partition_count("clicks").wait().unwrap(), 2);
    client.create_producer("nowhere").wait().is(ErrorKind::ResourceNotFound, "nowhere");
    client.partition_count("nowhere").wait().is(ErrorKind::ResourceNotFound, "nowhere");
    client.partition_properties("clicks", 9).wait().is(ErrorKind::Argument, "on 'clicks'");
    client
        .create_reader("clicks", 9, StartPosition::Latest)
        .wait()
        .is(ErrorKind::Argument, "on 'clicks'");
    client
        .create_reader("clicks", 0, in_group("nobody"))
        .wait()
        .is(ErrorKind::ResourceNotFound, "nobody");
}

fn an_owner_level_disconnects_a_reader_for_good(site: &Site) {
    let options = ReaderOptions::new(StartPosition::Latest).consumer_group("reports");
    let first = reader(site, 0, options.clone().owner_level(1));
    let second = reader(site, 0, options.owner_level(1));
    for _ in 0..2 {
        first
            .receive_events_with_max_wait_time(1, secs(10))
            .wait()
            .is(ErrorKind::ConsumerDisconnected, "on 'clicks'");
    }
    send_to(site, 0, &["a"]);
    assert_eq!(texts(&read(&second, 1)), ["a"]);
}

fn processor(site: &Site, store: &Arc<OwnStore>) -> Processor {
    let options =
        ProcessorOptions::new().update_interval(millis(200)).checkpoint_store(store.clone());
    site.client.create_processor("clicks", options).wait().unwrap()
}

fn a_processor_goes_on_from_its_checkpoints(site: &Site) {
    let store = OwnStore::at_the_ends(&site.client);
    send_to(site, 1, &["a", "b"]);
    let mut first = processor(site, &store);
    let events = first.receive_events_with_max_wait_time(1, PATIENCE).wait().unwrap();
    assert_eq!((texts(&events), first.owned_partitions()), (vec!["a".into()], vec![0, 1]));
    first.checkpoint(&events[0]).wait().unwrap();
    first.close().wait().unwrap();
    let mut second = processor(site, &store);
    assert_eq!(
        texts(&second.receive_events_with_max_wait_time(9, PATIENCE).wait().unwrap()),
        ["b"]
    );
}

fn two_processors_share_the_partitions(site: &Site) {
    let store = OwnStore::at_the_ends(&site.client);
    let mut processors = [processor(site, &store), processor(site, &store)];
    let mut bodies = Vec::new();
    let mut poll = |bodies: &mut Vec<String>| {
        processors.each_mut().map(|processor| {
            bodies.extend(texts(&processor.try_receive_events(9).wait().unwrap()));
            processor.owned_partitions().len()
        })
    };
    eventually("each has one partition", || poll(&mut bodies) == [1, 1]);
    send_to(site, 0, &["a"]);
    send_to(site, 1, &["b"]);
    eventually("both events have come", || poll(&mut bodies) == [1, 1] && bodies.len() >= 2);
    bodies.sort();
    assert_eq!(bodies, ["a", "b"]);
}

fn a_handler_gets_each_event_in_order(site: &Site) {
    let store = OwnStore::at_the_ends(&site.client);
    let start = store.checkpoint_of(0);
    let events = (0..250).map(|number| Message::new(number.to_string()));
    producer(site).to_partition(0).unwrap().send_events(events).wait().unwrap();
    let (seen, done) = (Notes::default(), Signal::default());
    let options = HandlerOptions::new().back_off(millis(10), millis(10));
    let (seen, done) = (&seen, &done);
    let handler = |event: ReceivedEvent| async move {
        if text(&event) == "120" && event.attempt_count() == 1 {
            return Err("not yet".into());
        }
        seen.add(text(&event));
        if text(&event) == "249" {
            done.give();
        }
        Ok(())
    };
    let options_with_long_cycle =
        ProcessorOptions::new().update_interval(secs(3000)).ownership_expiry(secs(6000));
    let processor = site
        .client
        .create_processor("clicks", options_with_long_cycle.checkpoint_store(store.clone()));
    processor.wait().unwrap().process_events(options, done.given(), handler).wait().unwrap();
    assert!(seen.take().into_iter().eq((0..250).map(|number| number.to_string())));
    assert_eq!(store.checkpoint_of(0), start + 250);
}
