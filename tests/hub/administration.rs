use std::time::Duration;

use crate::site::*;

#[test]
fn each_tier_limits_partitions_groups_retention_and_size() {
    let tiers = [
        (Tier::Basic, 32, 1, 1, 256 << 10),
        (Tier::Standard, 32, 20, 7, 1 << 20),
        (Tier::Premium, 100, 100, 90, 1 << 20),
        (Tier::Dedicated, 1024, 1000, 90, 20 << 20),
    ];
    for (tier, partitions, groups, days, bytes) in tiers {
        let site = Site::of(namespace(tier), hub(partitions).retention(secs(days * 24 * HOUR)));
        for count in [0, partitions + 1] {
            site.create_hub("x", hub(count)).is(Argument, &format!("1 to {partitions} partitions"));
        }
        site.create_hub("x", hub(1).retention(secs((days * 24 + 1) * HOUR)))
            .is(Argument, "at most");
        (1..groups).for_each(|n| site.create_consumer_group("h", &format!("g{n}")).unwrap());
        site.create_consumer_group("h", "more").is(QuotaExceeded, &format!("at most {groups} "));
        site.send(Message::new(vec![0; bytes - 8]));
        site.producer.send_event(Message::new(vec![0; bytes])).fails(MessageSizeExceeded, "event");
    }
}

#[test]
fn a_namespace_limits_its_hubs_and_their_partitions() {
    let standard = namespace(Tier::Standard);
    (0..10).for_each(|n| drop(standard.create_hub(&format!("h{n}"), hub(1)).unwrap()));
    standard.create_hub("more", hub(1)).is(QuotaExceeded, "at most 10 event hubs");

    let site = Site::new(100);
    site.create_hub("second", hub(99)).unwrap();
    site.create_hub("third", hub(2)).is(Argument, "at most 200");
    site.create_hub("third", hub(1)).unwrap();
    site.grow_hub("third", 2).is(Argument, "at most 200");
    site.delete_hub("second").unwrap();
    assert_eq!(site.grow_hub("third", 100).unwrap().partition_count(), 100);
}

#[test]
fn retention_is_whole_hours_and_unlimited_only_above_standard() {
    let (standard, premium) = (namespace(Tier::Standard), namespace(Tier::Premium));
    assert_eq!(standard.create_hub("h", HubOptions::new()).unwrap().retention(), secs(HOUR));
    standard.create_hub("x", hub(1).retention(secs(60))).is(Argument, "at least");
    standard.create_hub("x", hub(1).retention(secs(HOUR + 1))).is(Argument, "whole hours");
    standard.create_hub("x", hub(1).retention(Duration::MAX)).is(Argument, "at most");
    let site = Site::of(premium, hub(1).retention(Duration::MAX));
    site.put(0, &["a"]);
    site.clock().advance(Duration::MAX);
    assert_eq!(site.bodies(0), ["a"]);
}

#[test]
fn names_ignore_case_and_are_shared_with_queues() {
    let site = Site::new(1);
    site.create_hub("H", hub(1)).is(MessagingEntityAlreadyExists, "'h'");
    site.create_queue("H", QueueOptions::new()).is(MessagingEntityAlreadyExists, "'h'");
    site.create_queue("q", QueueOptions::new()).unwrap();
    site.create_hub("Q", hub(1)).is(MessagingEntityAlreadyExists, "'q'");
    site.create_producer("Q").is(ResourceNotFound, "that is a Queue");
    site.create_hub(&"A".repeat(256), hub(1)).unwrap();
    site.create_hub(&"a".repeat(257), hub(1)).is(Argument, "1 to 256");
    site.create_hub("a/b", hub(1)).is(Argument, "not allowed");
    assert!(site.list_hubs().unwrap().iter().map(|own| own.name().len()).eq([256, 1]));
    site.get_hub("q").is(ResourceNotFound, "'q' could not be found");
}

#[test]
fn consumer_groups_must_exist_and_the_default_one_stays() {
    let site = Site::new(1);
    let reading = |group: &str| ReaderOptions::new(Earliest).consumer_group(group);
    site.create_reader("h", 0, reading("audit")).is(ResourceNotFound, "h/ConsumerGroups/audit");
    site.create_processor("h", processing().consumer_group("audit")).is(ResourceNotFound, "audit");
    site.create_consumer_group("h", "Audit").unwrap();
    site.create_consumer_group("h", "audit").is(MessagingEntityAlreadyExists, "audit");
    site.create_consumer_group("h", "$default").is(MessagingEntityAlreadyExists, "default");
    site.create_consumer_group("h", &"g".repeat(51)).is(Argument, "1 to 50");
    assert_eq!(site.list_consumer_groups("h").unwrap(), ["$Default", "Audit"]);
    site.delete_consumer_group("h", "$DEFAULT").is(InvalidOperation, "cannot be deleted");

    let reader = site.reader(0, reading("AUDIT"));
    let waiting = Task::waiting(reader.receive_event());
    site.delete_consumer_group("h", "audit").unwrap();
    waiting.finish().is(ResourceNotFound, "Audit");
}

#[test]
fn the_status_switches_sending_and_reading_off() {
    use EntityStatus::*;
    let site = Site::new(1);
    let reader = site.reader(0, Earliest);
    for (status, sends, reads) in [
        (Disabled, false, false),
        (SendDisabled, false, true),
        (ReceiveDisabled, true, false),
        (Active, true, true),
    ] {
        site.change(|options| options.status(status));
        let refusal = |allowed: bool| (!allowed).then_some(ResourceNotFound);
        let sent = site.producer.send_event(event("a")).try_now();
        assert_eq!(sent.err().map(|error| error.kind()), refusal(sends));
        assert_eq!(
            reader.try_receive_event().try_now().err().map(|error| error.kind()),
            refusal(reads)
        );
        assert_eq!(site.create_reader("h", 0, Earliest).is_ok(), reads);
    }
}

#[test]
fn deleting_or_closing_wakes_every_kind_of_reader() {
    for closes in [false, true] {
        let site = Site::new(1);
        site.create_consumer_group("h", "g").unwrap();
        let (reader, mut processor) =
            (site.reader(0, Earliest), site.processor(processing().consumer_group("g")));
        let (read, processed) =
            (Task::waiting(reader.receive_events(1)), Task::waiting(processor.receive_events(1)));
        let kind = if closes { Closed } else { ResourceNotFound };
        if closes {
            site.close().unwrap()
        } else {
            site.delete_hub("h").unwrap()
        }
        assert_eq!(site.create_hub("h", hub(1)).is_err(), closes);
        read.finish().is(kind, "");
        processed.finish().is(kind, "");
        site.producer.send_event(event("a")).fails(kind, "");
    }
}

#[test]
fn throttling_refuses_sends_and_slows_reads() {
    let throttled = builder(Tier::Standard).throttling().build().unwrap();
    let site = Site::of(throttled, hub(1));
    for _ in 0..5 {
        site.pass(1);
        site.put(0, &["a"; 1000]);
        site.producer.send_event(event("a")).fails(ServiceBusy, "throttled");
    }
    let reader = site.reader(0, Earliest);
    assert_eq!(reader.receive_events(5000).now().len(), 4096);
    let waiting = Task::waiting(reader.receive_events(5000));
    site.pass(1);
    assert_eq!(waiting.finish().unwrap().len(), 904);

    site.send(Message::new(vec![0; 600_000]));
    site.producer.send_event(Message::new(vec![0; 600_000])).fails(ServiceBusy, "throttled");
}

#[test]
fn each_capacity_unit_adds_throughput() {
    let throttled = builder(Tier::Standard).capacity_units(2).throttling().build().unwrap();
    let site = Site::of(throttled, hub(1));
    (0..2).for_each(|_| site.put(0, &["a"; 1000]));
    site.producer.send_event(event("a")).fails(ServiceBusy, "throttled");
}
