use crate::site::*;

fn compacted(options: HubOptions) -> Site {
    Site::of(namespace(Tier::Standard), options.cleanup_policy(CleanupPolicy::Compact))
}

fn tombstone(key: &str) -> Message {
    keyed("", key).with_body_kind(BodyKind::Null)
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
    let place = |event: &ReceivedEvent| (event.sequence_number(), event.offset());
    assert!(site.read(0, Earliest).iter().map(place).eq([3, 998, 999].map(|n| place(&before[n]))));
    assert_eq!(bodies(&site.read(0, AtSequenceNumber(500))), ["998", "999"]);
    site.producer.send_event(event("no key")).fails(InvalidOperation, "with a key");
}

/// The key "gone" has a tombstone at 2, and the key "empty" has an empty body at 3.
fn with_a_tombstone() -> Site {
    let site = compacted(hub(1));
    for event in [keyed("v", "gone"), keyed("v", "empty"), tombstone("gone"), keyed("", "empty")] {
        site.send(event);
    }
    site
}

fn left_by_compaction(site: &Site) -> Vec<i64> {
    site.compact_hub("h").unwrap();
    site.read(0, Earliest).iter().map(ReceivedEvent::sequence_number).collect()
}

#[test]
fn a_tombstone_removes_its_key() {
    assert_eq!(left_by_compaction(&with_a_tombstone()), [2, 3]);
}

#[test]
fn a_tombstone_goes_after_a_day() {
    let site = with_a_tombstone();
    site.pass(24 * HOUR - 1);
    assert_eq!(left_by_compaction(&site), [2, 3]);
    site.pass(1);
    assert_eq!(left_by_compaction(&site), [3]);
}

/// One key has two events, in a hub that also deletes and that spares events for a minute.
fn with_two_young_events() -> Site {
    let options =
        hub(1).cleanup_policy(CleanupPolicy::DeleteOrCompact).min_compaction_lag(secs(60));
    let site = Site::of(namespace(Tier::Standard), options);
    for body in ["a", "b"] {
        site.send(keyed(body, "k"));
    }
    site
}

#[test]
fn compaction_spares_the_young() {
    let site = with_two_young_events();
    assert_eq!(site.compact_hub("h").unwrap(), 0);
    site.pass(60);
    assert_eq!(site.compact_hub("h").unwrap(), 1);
}

#[test]
fn what_compaction_leaves_can_expire() {
    let site = with_two_young_events();
    site.pass(60);
    site.compact_hub("h").unwrap();
    site.pass(HOUR);
    assert!(site.bodies(0).is_empty());
}

#[test]
fn a_full_partition_compacts_itself() {
    let site = compacted(hub(1).max_partition_size_in_megabytes(1));
    for _ in 0..100 {
        site.send(Message::new(vec![0; 100_000]).with_partition_key("k"));
    }
    assert!(site.read(0, Earliest).len() <= 11);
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

/// Sends 20 MB under ten keys, and gives the sequence numbers that are left.
fn left_after_rewriting_ten_keys(site: &Site) -> Vec<i64> {
    for n in 0..2000 {
        site.send(Message::new(vec![0; 10_000]).with_partition_key((n % 10).to_string()));
    }
    site.read(0, Earliest).iter().map(ReceivedEvent::sequence_number).collect()
}

#[test]
fn a_partition_that_is_far_from_full_stays_near_its_live_size() {
    let left = left_after_rewriting_ten_keys(&compacted(hub(1)));
    assert!(left.len() < 300, "{}", left.len());
    assert!(left.ends_with(&Vec::from_iter(1990..2000)));
}

#[test]
fn compaction_by_itself_repeats_on_a_manual_clock() {
    let [first, second] = [(); 2].map(|()| left_after_rewriting_ten_keys(&compacted(hub(1))));
    assert_eq!(first, second);
}

/// It has enough for a compaction to be due, and too little for a send to help with it.
fn send_one_key_until_due(producer: &Producer) {
    for _ in 0..120 {
        producer.send_event(Message::new(vec![0; 10_000]).with_partition_key("k")).now();
    }
}

#[test]
fn a_manual_clock_compacts_when_it_is_advanced() {
    let site = compacted(hub(1));
    send_one_key_until_due(&site.producer);
    assert_eq!(site.read(0, Earliest).len(), 120);
    site.pass(1);
    assert_eq!(site.read(0, Earliest).len(), 1);
}

#[test]
fn a_real_clock_compacts_with_no_further_call() {
    let options = hub(1).cleanup_policy(CleanupPolicy::Compact);
    let site = Site::of(Namespace::builder("site").build().unwrap(), options);
    send_one_key_until_due(&site.producer);
    while site.read(0, Earliest).len() > 30 {
        std::thread::yield_now();
    }
}

#[test]
fn the_cleanup_policy_is_fixed() {
    let site = Site::new(1);
    site.update_hub("h", hub(1).cleanup_policy(CleanupPolicy::Compact))
        .is(Argument, "fixed at creation");
    site.compact_hub("h").is(InvalidOperation, "Delete");
}

#[test]
fn basic_cannot_compact() {
    let compact = hub(1).cleanup_policy(CleanupPolicy::Compact);
    namespace(Tier::Basic).create_hub("h", compact).is(Argument, "no compaction");
}
