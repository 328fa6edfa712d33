use std::time::Duration;

use crate::site::*;

#[test]
fn each_start_position_picks_its_event() {
    let site = Site::new(1);
    for n in 0..1000 {
        site.put(0, &[&n.to_string()]);
        site.clock().advance(Duration::from_micros(1500));
    }
    let all = site.read(0, Earliest);
    assert!(all.iter().map(ReceivedEvent::sequence_number).eq(0..1000));
    assert!(all[0].offset() == 0 && all.is_sorted_by(|a, b| a.offset() < b.offset()));
    let first =
        |start| site.reader(0, start).try_receive_event().now().map(|own| own.sequence_number());
    for (n, event) in (0..).zip(&all).step_by(37) {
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
fn a_number_past_the_last_event_is_refused_and_a_time_never_is() {
    let site = Site::new(1);
    let refuse = |start| site.create_reader("h", 0, start).is(Argument, "is invalid");
    [AtSequenceNumber(0), AtOffset(0), AfterSequenceNumber(i64::MIN)].into_iter().for_each(refuse);
    site.put(0, &["a"]);
    [AtSequenceNumber(1), AfterSequenceNumber(1), AfterOffset(i64::MAX)]
        .into_iter()
        .for_each(refuse);
    site.create_reader("h", 1, Earliest).is(Argument, "between 0 and 0");

    let (latest, future) =
        (site.reader(0, Latest), site.reader(0, AtTime(site.clock().now() + secs(5))));
    site.put(0, &["b"]);
    site.pass(5);
    site.put(0, &["c"]);
    assert_eq!(bodies(&latest.receive_events(9).now()), ["b", "c"]);
    assert_eq!(bodies(&future.receive_events(9).now()), ["c"]);
}

#[test]
fn five_readers_share_a_partition_and_its_bodies() {
    let site = Site::new(2);
    let mut readers: Vec<Reader> = (0..5).map(|_| site.reader(0, Earliest)).collect();
    site.create_reader("h", 0, Earliest).is(QuotaExceeded, "which is 5");
    site.reader(1, Earliest);
    let sent = event("shared");
    site.send(sent.clone());
    assert!(
        readers.iter().all(|own| own.receive_event().now().body().as_ptr() == sent.body().as_ptr())
    );
    readers.pop();
    assert_eq!(site.bodies(0), ["shared"]);
}

#[test]
fn an_owner_level_disconnects_its_equals_and_keeps_out_the_rest() {
    let site = Site::new(2);
    site.create_consumer_group("h", "other").unwrap();
    let level = |level| ReaderOptions::new(Earliest).owner_level(level);
    let plain = site.reader(0, Earliest);
    let waiting = Task::waiting(plain.receive_event());
    let first = site.reader(0, level(-3));
    waiting.finish().is(ConsumerDisconnected, "higher epoch");

    let second = site.reader(0, level(-3));
    first.try_receive_event().fails(ConsumerDisconnected, "higher epoch");
    drop(first);
    site.create_reader("h", 0, level(-4)).is(ConsumerDisconnected, "'-3' already exists");
    site.create_reader("h", 0, Earliest)
        .is(ConsumerDisconnected, "non-epoch receiver is not allowed");
    site.reader(1, Earliest);
    site.reader(0, ReaderOptions::new(Earliest).consumer_group("other"));
    assert!(second.try_receive_event().now().is_none());

    drop(second);
    site.reader(0, Earliest);
    plain.try_receive_event().fails(ConsumerDisconnected, "higher epoch");
}

#[test]
fn a_wait_ends_with_an_event_or_its_time_and_a_dropped_one_reads_nothing() {
    let site = Site::new(1);
    let reader = site.reader(0, Earliest);
    let timed = Task::waiting(reader.receive_events_with_max_wait_time(1, secs(5)));
    site.pass(5);
    assert!(timed.finish().unwrap().is_empty());

    let (dropped, kept) =
        (Task::waiting(reader.receive_event()), Task::waiting(reader.receive_event()));
    site.put(0, &["a"]);
    drop(dropped);
    assert_eq!(kept.finish().unwrap().body(), "a");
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
