use proptest::prelude::*;

use crate::site::*;

/// Partition 0's first and last sequence numbers, and whether it is empty.
fn span(site: &Site) -> (i64, i64, bool) {
    let partition = site.partition_properties("h", 0).unwrap();
    (
        partition.beginning_sequence_number(),
        partition.last_enqueued_sequence_number(),
        partition.is_empty(),
    )
}

#[test]
fn an_unused_partition_has_no_numbers() {
    let site = Site::new(1);
    let unused = site.partition_properties("h", 0).unwrap();
    assert_eq!(
        (span(&site), unused.last_enqueued_offset(), unused.last_enqueued_time()),
        ((-1, -1, true), -1, None)
    );
}

#[test]
fn events_expire_on_time() {
    let site = Site::new(1);
    site.put(0, &["old"; 300]);
    let slow = site.reader(0, Earliest);
    site.pass(1);
    site.put(0, &["new"]);
    site.pass(HOUR - 2);
    assert_eq!(span(&site), (0, 300, false));
    site.pass(1);
    assert_eq!(span(&site), (300, 300, false));
    assert_eq!(bodies(&site.read(0, AtSequenceNumber(5))), ["new"]);
    assert_eq!(slow.receive_event().now().sequence_number(), 300);
    site.pass(1);
    assert_eq!(span(&site), (300, 300, true));
}

#[test]
fn the_numbers_of_expired_events_are_never_reused() {
    let site = Site::new(1);
    site.put(0, &["old"; 301]);
    site.pass(HOUR);
    site.put(0, &["next"]);
    assert_eq!(span(&site), (301, 301, false));
}

/// Raises the retention to five hours, when "a" has just expired and "b" is half an hour old.
fn with_raised_retention() -> Site {
    let site = Site::new(1);
    site.put(0, &["a"]);
    site.pass(HOUR / 2);
    site.put(0, &["b"]);
    site.pass(HOUR / 2);
    site.change(|options| options.retention(secs(5 * HOUR)));
    site
}

#[test]
fn a_new_retention_revives_no_event() {
    assert_eq!(with_raised_retention().bodies(0), ["b"]);
}

#[test]
fn a_new_retention_applies_to_stored_events() {
    let site = with_raised_retention();
    site.pass(2 * HOUR);
    assert_eq!(site.bodies(0), ["b"]);
    site.change(|options| options.retention(secs(HOUR)));
    assert!(site.bodies(0).is_empty());
}

#[test]
fn expired_bodies_are_freed_with_nobody_calling() {
    let site = Site::new(1);
    let body = Bytes::from(vec![0; 100]);
    site.producer.send_events(vec![Message::new(body.clone()); 1000]).now();
    assert!(!body.is_unique());
    site.pass(HOUR);
    assert!(body.is_unique());
}

fn large() -> Message {
    Message::new(vec![0; 600_000])
}

/// Partition 0 of two is full, and the producer sends to it.
fn with_a_full_partition() -> (Site, Producer) {
    let site = Site::of(namespace(Tier::Standard), hub(2).max_partition_size_in_megabytes(1));
    let direct = site.producer.to_partition(0).unwrap();
    direct.send_event(large()).now();
    direct.send_event(large()).now();
    (site, direct)
}

#[test]
fn a_full_partition_refuses_sends_rather_than_lose_events() {
    let (site, direct) = with_a_full_partition();
    direct.send_event(event("a")).fails(QuotaExceeded, "limit of 1 MiB");
    assert_eq!(span(&site), (0, 1, false));
}

#[test]
fn keyless_sends_go_round_a_full_partition() {
    let (site, _) = with_a_full_partition();
    assert_eq!([site.send(large()), site.send(large())], [1, 1]);
    site.producer.send_event(event("a")).fails(QuotaExceeded, "limit of 1 MiB");
    assert_eq!(span(&site), (0, 1, false));
}

#[test]
fn a_full_partition_takes_sends_once_its_events_expire() {
    let (site, direct) = with_a_full_partition();
    direct.send_event(event("a")).fails(QuotaExceeded, "limit of 1 MiB");
    site.pass(HOUR);
    direct.send_event(event("a")).now();
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Send { key: u8 },
    Pass { seconds: u64 },
    Grow,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        6 => (1..12_u8).prop_map(|key| Step::Send { key }),
        3 => (1..12_u64).prop_map(|eighths| Step::Pass { seconds: eighths * HOUR / 8 }),
        1 => Just(Step::Grow),
    ];
    prop::collection::vec(step, 1..60)
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn partitions_stay_consistent_whatever_cleans_them_up(steps in steps()) {
        let site = Site::of(
            namespace(Tier::Premium),
            hub(1).cleanup_policy(CleanupPolicy::DeleteOrCompact),
        );
        let mut partitions = 1;
        for step in steps {
            match step {
                // Three such events fill a segment.
                Step::Send { key } => {
                    site.send(Message::new(vec![0; 100_000]).with_partition_key(key.to_string()));
                }
                Step::Pass { seconds } => site.pass(seconds),
                Step::Grow => {
                    partitions += 1;
                    site.grow(partitions);
                }
            }
            site.check_invariants().unwrap();
        }
    }
}

#[test]
fn tiny_events_fill_a_partition_by_their_memory() {
    let site = namespace(Tier::Unrestricted);
    site.create_hub("h", HubOptions::new().partitions(1).max_partition_size_in_megabytes(1))
        .unwrap();
    let producer = site.create_producer("h").unwrap();
    while producer.send_event(Message::new("")).wait().is_ok() {}
    assert!(site.partition_properties("h", 0).unwrap().last_enqueued_offset() < 700_000);
    site.clock().advance(secs(3601));
    producer.send_event(Message::new("")).now();
}
