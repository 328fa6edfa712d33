use std::time::Duration;

use crate::site::*;

struct TierLimits {
    tier: Tier,
    partitions: usize,
    groups: usize,
    days: u64,
    bytes: usize,
}

const TIERS: [TierLimits; 4] = [
    TierLimits { tier: Tier::Basic, partitions: 32, groups: 1, days: 1, bytes: 256 << 10 },
    TierLimits { tier: Tier::Standard, partitions: 32, groups: 20, days: 7, bytes: 1 << 20 },
    TierLimits { tier: Tier::Premium, partitions: 100, groups: 100, days: 90, bytes: 1 << 20 },
    TierLimits { tier: Tier::Dedicated, partitions: 1024, groups: 1000, days: 90, bytes: 20 << 20 },
];

#[test]
fn each_tier_limits_partitions() {
    for TierLimits { tier, partitions, .. } in TIERS {
        let site = Site::of(namespace(tier), hub(partitions));
        for count in [0, partitions + 1] {
            site.create_hub("x", hub(count)).is(Argument, &format!("1 to {partitions} partitions"));
        }
    }
}

#[test]
fn each_tier_limits_retention() {
    for TierLimits { tier, days, .. } in TIERS {
        let site = Site::of(namespace(tier), hub(1).retention(secs(days * 24 * HOUR)));
        site.create_hub("x", hub(1).retention(secs((days * 24 + 1) * HOUR)))
            .is(Argument, "at most");
    }
}

#[test]
fn each_tier_limits_consumer_groups() {
    for TierLimits { tier, groups, .. } in TIERS {
        let site = Site::of(namespace(tier), hub(1));
        for n in 1..groups {
            site.create_consumer_group("h", &format!("g{n}")).unwrap();
        }
        site.create_consumer_group("h", "more").is(QuotaExceeded, &format!("at most {groups} "));
    }
}

#[test]
fn each_tier_limits_the_size_of_an_event() {
    for TierLimits { tier, bytes, .. } in TIERS {
        let site = Site::of(namespace(tier), hub(1));
        site.send(Message::new(vec![0; bytes - 8]));
        site.producer.send_event(Message::new(vec![0; bytes])).fails(MessageSizeExceeded, "event");
    }
}

#[test]
fn a_namespace_limits_its_hubs() {
    let standard = namespace(Tier::Standard);
    for n in 0..10 {
        standard.create_hub(&format!("h{n}"), hub(1)).unwrap();
    }
    standard.create_hub("more", hub(1)).is(QuotaExceeded, "at most 10 event hubs");
}

#[test]
fn a_namespace_limits_the_partitions_of_all_its_hubs() {
    let site = Site::new(100);
    site.create_hub("second", hub(99)).unwrap();
    site.create_hub("third", hub(2)).is(Argument, "at most 200");
    site.create_hub("third", hub(1)).unwrap();
    site.grow_hub("third", 2).is(Argument, "at most 200");
    site.delete_hub("second").unwrap();
    assert_eq!(site.grow_hub("third", 100).unwrap().partition_count(), 100);
}

#[test]
fn retention_is_in_whole_hours() {
    let standard = namespace(Tier::Standard);
    assert_eq!(standard.create_hub("h", HubOptions::new()).unwrap().retention(), secs(HOUR));
    standard.create_hub("x", hub(1).retention(secs(60))).is(Argument, "at least");
    standard.create_hub("x", hub(1).retention(secs(HOUR + 1))).is(Argument, "whole hours");
}

#[test]
fn retention_can_be_unlimited_only_above_standard() {
    namespace(Tier::Standard)
        .create_hub("x", hub(1).retention(Duration::MAX))
        .is(Argument, "at most");
    let site = Site::of(namespace(Tier::Premium), hub(1).retention(Duration::MAX));
    site.put(0, &["a"]);
    site.clock().advance(Duration::MAX);
    assert_eq!(site.bodies(0), ["a"]);
}

#[test]
fn names_ignore_case() {
    let site = Site::new(1);
    site.create_hub("H", hub(1)).is(MessagingEntityAlreadyExists, "'h'");
}

#[test]
fn hubs_share_their_names_with_queues() {
    let site = Site::new(1);
    site.create_queue("H", QueueOptions::new()).is(MessagingEntityAlreadyExists, "'h'");
    site.create_queue("q", QueueOptions::new()).unwrap();
    site.create_hub("Q", hub(1)).is(MessagingEntityAlreadyExists, "'q'");
    site.create_producer("Q").is(ResourceNotFound, "that is a Queue");
    site.get_hub("q").is(ResourceNotFound, "'q' could not be found");
    assert!(site.list_hubs().unwrap().iter().map(|hub| hub.name()).eq(["h"]));
}

#[test]
fn bad_names_are_refused() {
    let site = Site::new(1);
    site.create_hub(&"A".repeat(256), hub(1)).unwrap();
    site.create_hub(&"a".repeat(257), hub(1)).is(Argument, "1 to 256");
    site.create_hub("a/b", hub(1)).is(Argument, "not allowed");
    assert!(site.list_hubs().unwrap().iter().map(|hub| hub.name().len()).eq([256, 1]));
}

fn reading(group: &str) -> ReaderOptions {
    ReaderOptions::new(Earliest).consumer_group(group)
}

#[test]
fn a_consumer_group_must_exist_to_be_read() {
    let site = Site::new(1);
    site.create_reader("h", 0, reading("audit")).is(ResourceNotFound, "h/ConsumerGroups/audit");
    site.create_processor("h", processing().consumer_group("audit")).is(ResourceNotFound, "audit");
}

#[test]
fn a_consumer_group_needs_a_new_name_of_up_to_50_characters() {
    let site = Site::new(1);
    site.create_consumer_group("h", "Audit").unwrap();
    site.create_consumer_group("h", "audit").is(MessagingEntityAlreadyExists, "audit");
    site.create_consumer_group("h", "$default").is(MessagingEntityAlreadyExists, "default");
    site.create_consumer_group("h", &"g".repeat(51)).is(Argument, "1 to 50");
    assert_eq!(site.list_consumer_groups("h").unwrap(), ["$Default", "Audit"]);
}

#[test]
fn the_default_consumer_group_stays() {
    let site = Site::new(1);
    site.delete_consumer_group("h", "$DEFAULT").is(InvalidOperation, "cannot be deleted");
}

#[test]
fn deleting_a_consumer_group_wakes_its_readers() {
    let site = Site::new(1);
    site.create_consumer_group("h", "Audit").unwrap();
    let reader = site.reader(0, reading("AUDIT"));
    let waiting = Task::waiting(reader.receive_event());
    site.delete_consumer_group("h", "audit").unwrap();
    waiting.finish().is(ResourceNotFound, "Audit");
}

#[test]
fn the_status_switches_sending_off() {
    use EntityStatus::*;
    let site = Site::new(1);
    for (status, refusal) in [
        (Disabled, Some(ResourceNotFound)),
        (SendDisabled, Some(ResourceNotFound)),
        (ReceiveDisabled, None),
        (Active, None),
    ] {
        site.change(|options| options.status(status));
        let sent = site.producer.send_event(event("a")).try_now();
        assert_eq!(sent.err().map(|error| error.kind()), refusal);
    }
}

#[test]
fn the_status_switches_reading_off() {
    use EntityStatus::*;
    let site = Site::new(1);
    let reader = site.reader(0, Earliest);
    site.put(0, &["a"]);
    for (status, refusal) in [
        (Disabled, Some(ResourceNotFound)),
        (SendDisabled, None),
        (ReceiveDisabled, Some(ResourceNotFound)),
        (Active, None),
    ] {
        site.change(|options| options.status(status));
        assert_eq!(reader.try_receive_event().try_now().err().map(|error| error.kind()), refusal);
        assert_eq!(site.create_reader("h", 0, Earliest).is_ok(), refusal.is_none());
    }
}

#[test]
fn deleting_or_closing_wakes_every_kind_of_reader() {
    for closes in [false, true] {
        let site = Site::new(1);
        site.create_consumer_group("h", "g").unwrap();
        let reader = site.reader(0, Earliest);
        let mut processor = site.processor(processing().consumer_group("g"));
        let read = Task::waiting(reader.receive_events(1));
        let processed = Task::waiting(processor.receive_events(1));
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

fn throttled() -> Site {
    Site::of(builder(Tier::Standard).throttling().build().unwrap(), hub(1))
}

#[test]
fn throttling_refuses_more_than_1000_events_a_second() {
    let site = throttled();
    for _ in 0..5 {
        site.pass(1);
        site.put(0, &["a"; 1000]);
        site.producer.send_event(event("a")).fails(ServiceBusy, "throttled");
    }
}

#[test]
fn throttling_slows_reads() {
    let site = throttled();
    for _ in 0..5 {
        site.pass(1);
        site.put(0, &["a"; 1000]);
    }
    let reader = site.reader(0, Earliest);
    assert_eq!(reader.receive_events(5000).now().len(), 4096);
    let waiting = Task::waiting(reader.receive_events(5000));
    site.pass(1);
    assert_eq!(waiting.finish().unwrap().len(), 904);
}

#[test]
fn throttling_refuses_more_than_a_megabyte_a_second() {
    let site = throttled();
    site.send(Message::new(vec![0; 600_000]));
    site.producer.send_event(Message::new(vec![0; 600_000])).fails(ServiceBusy, "throttled");
}

#[test]
fn each_capacity_unit_adds_throughput() {
    let throttled = builder(Tier::Standard).capacity_units(2).throttling().build().unwrap();
    let site = Site::of(throttled, hub(1));
    site.put(0, &["a"; 1000]);
    site.put(0, &["a"; 1000]);
    site.producer.send_event(event("a")).fails(ServiceBusy, "throttled");
}
