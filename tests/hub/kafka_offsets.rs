//! Where a Kafka consumer starts to read, and what it may commit.

use hearthbus::KafkaError::*;
use hearthbus::kafka::{Commit, Consumer, ConsumerOptions, GroupState, OffsetReset};

use crate::kafka_consumer::*;
use crate::site::*;

#[test]
fn latest_skips_what_reached_a_new_partition_before_its_assignment() {
    let site = Site::new(1);
    let mut consumer = join(&site, ConsumerOptions::new("g").metadata_max_age(secs(1)));
    poll(&mut consumer);
    site.grow(2);
    site.put(1, &["skipped"]);
    site.pass(1);
    assert!(poll(&mut consumer).is_empty());
    site.put(1, &["read"]);
    assert_eq!(poll(&mut consumer), ["read"]);
}

/// The event at offset 0 has expired, and offset 1 has "kept".
fn with_an_expired_event() -> Site {
    let site = Site::new(1);
    site.put(0, &["expired"]);
    site.pass(HOUR);
    site.put(0, &["kept"]);
    site
}

#[test]
fn a_missing_or_expired_offset_fails_if_it_may_not_be_reset() {
    let site = with_an_expired_event();
    let mut strict = join(&site, member().offset_reset(OffsetReset::Fail));
    assert_eq!(code(strict.try_poll(1).try_now()), OffsetOutOfRange);
    strict.seek("h", 0, 0).unwrap();
    strict.try_poll(1).fails(Argument, "starts at 1");
}

#[test]
fn an_offset_past_the_end_waits() {
    let site = with_an_expired_event();
    let mut strict = join(&site, member().offset_reset(OffsetReset::Fail));
    assert_eq!(code(strict.try_poll(1).try_now()), OffsetOutOfRange);
    strict.seek("h", 0, 3).unwrap();
    site.put(0, &["passed over", "awaited"]);
    assert_eq!(
        (poll(&mut strict).concat().as_str(), strict.position("h", 0)),
        ("awaited", Some(4))
    );
}

#[test]
fn only_an_assigned_partition_can_be_sought() {
    let site = Site::new(1);
    let mut consumer = join(&site, member());
    poll(&mut consumer);
    consumer.seek("h", 1, 0).is(InvalidOperation, "not assigned");
}

#[test]
fn an_expired_offset_is_reset() {
    let site = with_an_expired_event();
    let mut former = join(&site, member());
    poll(&mut former);
    drop(former);
    site.cluster().commit_offsets("g", &[Commit::new("h", 0, 0)]).now();
    assert_eq!(poll(&mut join(&site, member()))[0], "kept");
}

#[test]
fn compaction_does_not_put_an_offset_out_of_range() {
    let site = Site::of(namespace(Tier::Standard), hub(1).cleanup_policy(CleanupPolicy::Compact));
    let mut consumer = join(&site, ConsumerOptions::new("g"));
    poll(&mut consumer);
    for body in ["old", "new"] {
        site.send(keyed(body, "k"));
    }
    site.compact_hub("h").unwrap();
    assert_eq!(poll(&mut consumer), ["new"]);
}

/// The first two consumers share the hub's two partitions. The third has not yet polled.
fn two_members_of_three() -> (Site, [Consumer; 3]) {
    let site = Site::new(2);
    let mut consumers = [0; 3].map(|_| join(&site, member().auto_commit(None)));
    settle(&mut consumers[..2]);
    (site, consumers)
}

fn commits_to_both_partitions() -> [Commit; 2] {
    [0, 1].map(|partition| Commit::new("h", partition, 5).with_metadata("note"))
}

fn commit(consumer: &Consumer, commit: Commit) -> Result<()> {
    consumer.commit_offsets(&[commit]).try_now()
}

#[test]
fn only_members_commit_for_a_running_group() {
    let (site, _consumers) = two_members_of_three();
    let committed = site.cluster().commit_offsets("g", &commits_to_both_partitions()).try_now();
    assert_eq!(code(committed), UnknownMemberId);
}

#[test]
fn a_member_may_commit_a_partition_that_it_does_not_have() {
    let (site, consumers) = two_members_of_three();
    consumers[0].commit_offsets(&commits_to_both_partitions()).now();
    assert_eq!(group(&site).commits(), commits_to_both_partitions());
}

#[test]
fn a_bad_commit_is_refused() {
    let (_site, consumers) = two_members_of_three();
    assert_eq!(
        code(commit(&consumers[0], Commit::new("h", 0, 1).with_metadata("x".repeat(1025)))),
        OffsetMetadataTooLarge
    );
    assert_eq!(code(commit(&consumers[0], Commit::new("h", 2, 1))), UnknownTopicOrPartition);
}

#[test]
fn commits_are_checked_against_the_rebalance() {
    let (site, mut consumers) = two_members_of_three();
    poll(&mut consumers[2]);
    poll(&mut consumers[0]);
    commit(&consumers[1], Commit::new("h", 0, 1)).expect("it may commit while the others rejoin");
    poll(&mut consumers[1]);
    assert_eq!(group(&site).state(), GroupState::CompletingRebalance);
    assert_eq!(code(commit(&consumers[1], Commit::new("h", 0, 2))), RebalanceInProgress);
    assert_eq!(code(commit(&consumers[0], Commit::new("h", 0, 2))), IllegalGeneration);
}

#[test]
fn commits_go_with_their_topic() {
    let (site, consumers) = two_members_of_three();
    consumers[0].commit_offsets(&commits_to_both_partitions()).now();
    site.delete_hub("h").unwrap();
    assert_eq!(group(&site).commits(), []);
}

#[test]
fn auto_commit_covers_only_what_earlier_polls_returned() {
    let site = Site::new(1);
    let mut consumer = join(&site, member());
    let committed =
        || site.cluster().describe_group("g").unwrap().commits().first().map(Commit::offset);
    for (seconds, expected) in [(0, None), (4, None), (1, Some(2))] {
        site.pass(seconds);
        site.put(0, &["a"]);
        poll(&mut consumer);
        assert_eq!(committed(), expected);
    }
}

#[test]
fn offsets_do_not_carry_over_to_a_new_topic_of_the_same_name() {
    let site = Site::new(1);
    let mut consumer = join(&site, member());
    site.put(0, &["a", "b", "c"]);
    poll(&mut consumer);
    site.delete_hub("h").unwrap();
    let site = Site::of(site.namespace, hub(1));
    site.put(0, &["new"]);
    consumer.commit().now();
    assert_eq!(site.cluster().consumer_lag("h", "g").unwrap(), [1]);
    assert_eq!(poll(&mut consumer), ["new"]);
    site.pass(60);
    assert_eq!(code(consumer.close().try_now()), UnknownMemberId);
}
