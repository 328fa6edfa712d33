use std::time::Duration;

use crate::site::*;

#[test]
fn each_start_position_picks_its_event() {
    let site = Site::new(1);
    for n in 0..1000 {
        site.put(0, &[&n.to_string()]);
        site.clock().advance(Duration::from_micros(1500));
    }
    let events = site.read(0, Earliest);
    assert!(events.iter().map(ReceivedEvent::sequence_number).eq(0..1000));
    assert_eq!(events[0].offset(), 0);
    assert!(events.is_sorted_by(|a, b| a.offset() < b.offset()));
    let first = |start| {
        site.reader(0, start).try_receive_event().now().map(|event| event.sequence_number())
    };
    for (n, event) in (0..).zip(&events).step_by(37) {
        let within = event.enqueued_time() + Duration::from_micros(999);
        let at = [AtSequenceNumber(n), AtOffset(event.offset()), AtTime(within)];
        let after =
            [AfterSequenceNumber(n), AfterOffset(event.offset()), AfterTime(event.enqueued_time())];
        assert_eq!(at.map(first), [Some(n); 3]);
        assert_eq!(after.map(first), [(n < 999).then_some(n + 1); 3]);
    }
    assert_eq!(
        [AfterOffset(-1), AfterSequenceNumber(-1), Latest].map(first),
        [Some(0), Some(0), None]
    );
}

#[test]
fn a_number_past_the_last_event_is_refused() {
    let site = Site::new(1);
    let refuse = |start| site.create_reader("h", 0, start).is(Argument, "is invalid");
    for start in [AtSequenceNumber(0), AtOffset(0), AfterSequenceNumber(i64::MIN)] {
        refuse(start);
    }
    site.put(0, &["a"]);
    for start in [AtSequenceNumber(1), AfterSequenceNumber(1), AfterOffset(i64::MAX)] {
        refuse(start);
    }
    site.create_reader("h", 1, Earliest).is(Argument, "between 0 and 0");
}

#[test]
fn a_reader_can_start_at_the_end_or_at_a_later_time() {
    let site = Site::new(1);
    site.put(0, &["a"]);
    let latest = site.reader(0, Latest);
    let future = site.reader(0, AtTime(site.clock().now() + secs(5)));
    site.put(0, &["b"]);
    site.pass(5);
    site.put(0, &["c"]);
    assert_eq!(bodies(&latest.receive_events(9).now()), ["b", "c"]);
    assert_eq!(bodies(&future.receive_events(9).now()), ["c"]);
}

#[test]
fn five_readers_share_a_partition() {
    let site = Site::new(2);
    let mut readers: Vec<Reader> = (0..5).map(|_| site.reader(0, Earliest)).collect();
    site.create_reader("h", 0, Earliest).is(QuotaExceeded, "which is 5");
    site.reader(1, Earliest);
    site.put(0, &["shared"]);
    readers.pop();
    assert_eq!(site.bodies(0), ["shared"]);
}

#[test]
fn readers_share_an_events_body() {
    let site = Site::new(2);
    let readers: Vec<Reader> = (0..5).map(|_| site.reader(0, Earliest)).collect();
    let sent = event("shared");
    site.send(sent.clone());
    for reader in readers {
        assert_eq!(reader.receive_event().now().body().as_ptr(), sent.body().as_ptr());
    }
}

fn level(level: i64) -> ReaderOptions {
    ReaderOptions::new(Earliest).owner_level(level)
}

#[test]
fn an_owner_level_disconnects_plain_readers_for_good() {
    let site = Site::new(2);
    let plain = site.reader(0, Earliest);
    let waiting = Task::waiting(plain.receive_event());
    let first = site.reader(0, level(-3));
    waiting.finish().is(ConsumerDisconnected, "higher epoch");
    drop(first);
    site.reader(0, Earliest);
    plain.try_receive_event().fails(ConsumerDisconnected, "higher epoch");
}

#[test]
fn an_owner_level_disconnects_its_equals() {
    let site = Site::new(2);
    let first = site.reader(0, level(-3));
    let second = site.reader(0, level(-3));
    first.try_receive_event().fails(ConsumerDisconnected, "higher epoch");
    drop(first);
    assert!(second.try_receive_event().now().is_none());
}

#[test]
fn an_owner_level_keeps_out_lower_readers_while_it_lasts() {
    let site = Site::new(2);
    site.create_consumer_group("h", "other").unwrap();
    let first = site.reader(0, level(-3));
    let second = site.reader(0, level(-3));
    drop(first);
    site.create_reader("h", 0, level(-4)).is(ConsumerDisconnected, "'-3' already exists");
    site.create_reader("h", 0, Earliest)
        .is(ConsumerDisconnected, "non-epoch receiver is not allowed");
    site.reader(1, Earliest);
    site.reader(0, ReaderOptions::new(Earliest).consumer_group("other"));
    assert!(second.try_receive_event().now().is_none());

    drop(second);
    site.reader(0, Earliest);
}

#[test]
fn a_wait_ends_when_its_time_is_up() {
    let site = Site::new(1);
    let reader = site.reader(0, Earliest);
    let timed = Task::waiting(reader.receive_events_with_max_wait_time(1, secs(5)));
    site.pass(5);
    assert!(timed.finish().unwrap().is_empty());
}

#[test]
fn a_dropped_wait_leaves_the_event_to_another() {
    let site = Site::new(1);
    let reader = site.reader(0, Earliest);
    let dropped = Task::waiting(reader.receive_event());
    let kept = Task::waiting(reader.receive_event());
    site.put(0, &["a"]);
    drop(dropped);
    assert_eq!(kept.finish().unwrap().body(), "a");
}

#[test]
fn a_read_asks_for_at_least_one_event() {
    let site = Site::new(1);
    let reader = site.reader(0, Earliest);
    reader.try_receive_events(0).fails(Argument, "at least one");
}

#[cfg(feature = "stream")]
#[test]
fn a_stream_yields_events_until_its_hub_goes() {
    use futures_util::StreamExt;
    let site = Site::new(1);
    let mut stream = site.reader(0, Earliest).stream();
    site.put(0, &["a"]);
    assert_eq!(stream.next().wait().unwrap().unwrap().body(), "a");
    site.delete_hub("h").unwrap();
    stream.next().wait().unwrap().is(ResourceNotFound, "'h'");
    assert!(stream.next().wait().is_none());
}

#[test]
fn every_call_can_be_spawned() {
    fn is_send(_: impl Send) {}
    let site = Site::new(1);
    is_send(site.producer.send_event(event("a")));
    is_send(site.reader(0, Earliest).receive_event());
    is_send(site.processor(processing()).receive_events(1));
    is_send(site.processor(processing()).close());
    is_send(site.cluster().create_producer(Default::default()).send("h", kafka::Record::new("a")));
    let mut consumer =
        site.cluster().create_consumer(["h"], kafka::ConsumerOptions::new("g")).unwrap();
    is_send(consumer.poll(1));
    is_send(consumer.commit());
    assert!(site.partition_properties("h", 0).unwrap().is_empty(), "calls are lazy");
}

#[test]
fn a_reader_without_an_owner_level_is_refused_in_azures_words() {
    let site = Site::new(1);
    let _owner = site.reader(0, ReaderOptions::new(StartPosition::Latest).owner_level(2));
    let hub = site.list_hubs().unwrap().remove(0);
    site.create_reader(hub.name(), 0, StartPosition::Latest)
        .is(ConsumerDisconnected, "epoch of '2', and so non-epoch receiver is not allowed");
}
