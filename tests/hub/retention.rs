use proptest::prelude::*;

use crate::site::*;

fn span(site: &Site) -> (i64, i64, bool) {
    let own = site.partition_properties("h", 0).unwrap();
    (own.beginning_sequence_number(), own.last_enqueued_sequence_number(), own.is_empty())
}

fn compacted(options: HubOptions) -> Site {
    Site::of(namespace(Tier::Standard), options.cleanup_policy(CleanupPolicy::Compact))
}

fn tombstone(key: &str) -> Message {
    keyed("", key).with_body_kind(BodyKind::Null)
}

#[test]
fn events_expire_on_time_and_their_numbers_are_never_reused() {
    let site = Site::new(1);
    let unused = site.partition_properties("h", 0).unwrap();
    assert_eq!(
        (span(&site), unused.last_enqueued_offset(), unused.last_enqueued_time()),
        ((-1, -1, true), -1, None)
    );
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
    site.put(0, &["next"]);
    assert_eq!(span(&site), (301, 301, false));
}

#[test]
fn a_new_retention_applies_to_stored_events_and_revives_none() {
    let site = Site::new(1);
    site.put(0, &["a"]);
    site.pass(HOUR / 2);
    site.put(0, &["b"]);
    site.pass(HOUR / 2);
    site.change(|options| options.retention(secs(5 * HOUR)));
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

#[test]
fn a_full_partition_refuses_sends_and_loses_nothing() {
    let site = Site::of(namespace(Tier::Standard), hub(2).max_partition_size_in_megabytes(1));
    let large = || Message::new(vec![0; 600_000]);
    let direct = site.producer.to_partition(0).unwrap();
    (0..2).for_each(|_| _ = direct.send_event(large()).now());
    direct.send_event(event("a")).fails(QuotaExceeded, "limit of 1 MiB");
    assert_eq!([site.send(large()), site.send(large())], [1, 1]);
    site.producer.send_event(event("a")).fails(QuotaExceeded, "limit of 1 MiB");
    assert_eq!(span(&site), (0, 1, false));
    site.pass(HOUR);
    direct.send_event(event("a")).now();
}

#[test]
fn compaction_keeps_the_newest_of_each_key_in_its_place() {
    let site = compacted(hub(1));
    for n in 0..1000 {
        site.send(keyed(&n.to_string(), if n == 3 { "K" } else { ["k", "j"][n % 2] }));
    }
    let before = site.read(0, Earliest);
    site.pass(100 * HOUR);
    assert_eq!(site.compact_hub("h").unwrap(), 997);
    let place = |own: &ReceivedEvent| (own.sequence_number(), own.offset());
    assert!(site.read(0, Earliest).iter().map(place).eq([3, 998, 999].map(|n| place(&before[n]))));
    assert_eq!(bodies(&site.read(0, AtSequenceNumber(500))), ["998", "999"]);
    site.producer.send_event(event("no key")).fails(InvalidOperation, "with a key");
}

#[test]
fn a_tombstone_removes_its_key_and_then_goes_itself() {
    let site = compacted(hub(1));
    for own in [keyed("v", "gone"), keyed("v", "empty"), tombstone("gone"), keyed("", "empty")] {
        site.send(own);
    }
    let left = || {
        site.compact_hub("h").unwrap();
        site.read(0, Earliest).iter().map(|own| own.sequence_number()).collect::<Vec<_>>()
    };
    site.pass(24 * HOUR - 1);
    assert_eq!(left(), [2, 3]);
    site.pass(1);
    assert_eq!(left(), [3]);
}

#[test]
fn compaction_spares_the_young_and_can_go_with_expiry() {
    let options =
        hub(1).cleanup_policy(CleanupPolicy::DeleteOrCompact).min_compaction_lag(secs(60));
    let site = Site::of(namespace(Tier::Standard), options);
    for body in ["a", "b"] {
        site.send(keyed(body, "k"));
    }
    assert_eq!(site.compact_hub("h").unwrap(), 0);
    site.pass(60);
    assert_eq!(site.compact_hub("h").unwrap(), 1);
    site.pass(HOUR);
    assert!(site.bodies(0).is_empty());
}

#[test]
fn a_full_partition_compacts_itself() {
    let site = compacted(hub(1).max_partition_size_in_megabytes(1));
    (0..100).for_each(|_| _ = site.send(Message::new(vec![0; 100_000]).with_partition_key("k")));
    assert!(site.read(0, Earliest).len() <= 11);
}

#[test]
fn the_cleanup_policy_is_fixed_and_basic_cannot_compact() {
    let (site, compact) = (Site::new(1), || hub(1).cleanup_policy(CleanupPolicy::Compact));
    site.update_hub("h", compact()).is(Argument, "fixed at creation");
    site.compact_hub("h").is(InvalidOperation, "Delete");
    namespace(Tier::Basic).create_hub("h", compact()).is(Argument, "no compaction");
}

#[test]
fn a_full_partition_compacts_itself_again_once_its_events_have_aged() {
    let site = compacted(hub(1).max_partition_size_in_megabytes(1).min_compaction_lag(secs(60)));
    let send = || {
        site.producer.send_event(Message::new(vec![0; 100_000]).with_partition_key("k")).try_now()
    };
    while send().is_ok() {}
    site.pass(60);
    send().unwrap();
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn partitions_stay_consistent_through_expiry_compaction_and_growth(
        steps in prop::collection::vec((0..10_u8, 1..12_u64), 1..60),
    ) {
        let site = Site::of(
            namespace(Tier::Premium),
            hub(1).cleanup_policy(CleanupPolicy::DeleteOrCompact),
        );
        let mut partitions = 1;
        for (action, amount) in steps {
            match action {
                // Three such events fill a segment.
                0..6 => {
                    site.send(Message::new(vec![0; 100_000]).with_partition_key(amount.to_string()));
                }
                6..9 => site.pass(amount * HOUR / 8),
                _ => {
                    partitions += 1;
                    site.grow(partitions);
                }
            }
            site.check_invariants().unwrap();
        }
    }
}
