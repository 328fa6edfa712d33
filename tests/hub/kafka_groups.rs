use hearthbus::KafkaError::*;
use hearthbus::kafka::Assignor::{self, *};
use hearthbus::kafka::{Commit, Consumer, ConsumerOptions, GroupState, OffsetReset};

use crate::site::*;

fn member() -> ConsumerOptions {
    ConsumerOptions::new("g").offset_reset(OffsetReset::Earliest)
}

fn join(site: &Site, options: ConsumerOptions) -> Consumer {
    site.cluster().create_consumer(["H"], options).unwrap()
}

fn poll(consumer: &mut Consumer) -> Vec<String> {
    consumer.try_poll(99).now().iter().map(|own| text(own.value().unwrap())).collect()
}

fn partitions(consumer: &Consumer) -> Vec<usize> {
    consumer.assignment().into_iter().map(|(_, partition)| partition).collect()
}

fn settle(consumers: &mut [Consumer]) -> Vec<Vec<usize>> {
    (0..5).for_each(|_| consumers.iter_mut().for_each(|own| _ = poll(own)));
    consumers.iter().map(partitions).collect()
}

fn state(site: &Site) -> (GroupState, i32, usize) {
    let group = site.cluster().describe_group("g").unwrap();
    (group.state(), group.generation(), group.members().len())
}

#[test]
fn a_join_and_a_leave_each_start_a_generation() {
    let site = Site::new(4);
    let (mut first, mut second) = (join(&site, member()), join(&site, member()));
    site.put(0, &["once"]);
    assert_eq!(poll(&mut first), ["once"]);
    assert_eq!(state(&site), (GroupState::Stable, 1, 1));
    poll(&mut second);
    assert_eq!(state(&site), (GroupState::PreparingRebalance, 1, 2));
    assert!(poll(&mut first).is_empty() && poll(&mut second).is_empty());
    assert_eq!(state(&site), (GroupState::Stable, 2, 2));
    let mut shares = [partitions(&first), partitions(&second)];
    shares.sort();
    assert_eq!(shares, [[0, 1], [2, 3]]);

    let waiting = Task::waiting(first.poll(9));
    site.put(partitions(&second)[0], &["unread"]);
    drop(second);
    assert_eq!(waiting.finish().unwrap()[0].value().unwrap(), "unread");
    assert_eq!(
        (first.generation(), site.cluster().list_groups().unwrap()),
        (3, vec!["g".to_owned()])
    );
    first.close().now();
    assert_eq!(state(&site), (GroupState::Dead, 4, 0));
    assert!(site.cluster().list_groups().unwrap().is_empty());
    assert!(poll(&mut join(&site, member())).is_empty(), "the commits remain");
}

#[test]
fn a_silent_member_is_put_out_and_cannot_commit() {
    let site = Site::new(2);
    let mut both = [0; 2].map(|_| join(&site, member()));
    settle(&mut both);
    site.pass(44);
    assert_eq!(settle(&mut both[..1])[0].len(), 1);
    site.pass(1);
    assert_eq!(settle(&mut both[..1]), [[0, 1]]);
    assert_eq!(code(both[1].commit().try_now()), UnknownMemberId);
    assert!(settle(&mut both).iter().all(|own| own.len() == 1));
}

#[test]
fn a_member_that_polls_too_seldom_leaves() {
    let site = Site::new(1);
    let mut consumer = join(&site, member().max_poll_interval(secs(10)));
    site.put(0, &["slow"]);
    poll(&mut consumer);
    site.pass(11);
    assert_eq!(poll(&mut consumer), ["slow"]);
}

#[test]
fn members_vote_among_the_assignors_that_all_know() {
    let site = Site::new(3);
    let knowing = |assignors: &[Assignor]| join(&site, member().assignors(assignors.to_vec()));
    let mut all = [
        knowing(&[Sticky, Range, RoundRobin]),
        knowing(&[RoundRobin, Range]),
        knowing(&[Sticky, RoundRobin, Range]),
    ];
    settle(&mut all);
    assert_eq!(site.cluster().describe_group("g").unwrap().assignor(), Some("roundrobin"));
    assert_eq!(code(knowing(&[Sticky]).try_poll(1).try_now()), InconsistentGroupProtocol);
    assert_eq!(state(&site).0, GroupState::Stable);
}

#[test]
fn eager_members_stop_for_a_rebalance_and_cooperative_ones_do_not() {
    for (assignor, meanwhile) in [(Sticky, 0), (CooperativeSticky, 3)] {
        let site = Site::new(6);
        let mut all = [0; 3].map(|_| join(&site, member().assignors([assignor])));
        let before = settle(&mut all[..2]);
        poll(&mut all[2]);
        poll(&mut all[0]);
        assert_eq!(partitions(&all[0]).len(), meanwhile);
        let generation = state(&site).1;
        let after = settle(&mut all);
        assert!(after.iter().all(|own| own.len() == 2));
        assert!((0..2).all(|n| after[n].iter().all(|own| before[n].contains(own))));
        assert_eq!(state(&site).1 - generation, if assignor == Sticky { 1 } else { 2 });
    }
}

#[test]
fn any_members_refresh_after_growth_rebalances_and_sticky_keeps_all() {
    for assignor in [Range, RoundRobin, Sticky, CooperativeSticky] {
        let site = Site::new(4);
        let aged = |age| join(&site, member().assignors([assignor]).metadata_max_age(secs(age)));
        let mut both = [aged(300), aged(20)];
        let before = settle(&mut both);
        site.grow(8);
        site.pass(19);
        assert_eq!(settle(&mut both), before);
        site.pass(1);
        let after = settle(&mut both);
        assert!(after.iter().all(|own| own.len() == 4));
        assert_eq!((0..2).all(|n| after[n].starts_with(&before[n])), assignor != Range);
    }
}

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

#[test]
fn an_expired_or_missing_offset_is_reset_and_one_past_the_end_waits() {
    let site = Site::new(1);
    site.put(0, &["expired"]);
    site.pass(HOUR);
    site.put(0, &["kept"]);
    let mut strict = join(&site, member().offset_reset(OffsetReset::Fail));
    assert_eq!(code(strict.try_poll(1).try_now()), OffsetOutOfRange);
    strict.seek("h", 0, 0).unwrap();
    strict.try_poll(1).fails(Argument, "starts at 1");
    strict.seek("h", 0, 3).unwrap();
    site.put(0, &["passed over", "awaited"]);
    assert_eq!(
        (poll(&mut strict).concat().as_str(), strict.position("h", 0)),
        ("awaited", Some(4))
    );
    strict.seek("h", 1, 0).is(InvalidOperation, "not assigned");
    drop(strict);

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

#[test]
fn commits_are_checked_against_membership_and_not_ownership() {
    let site = Site::new(2);
    let (cluster, commits) =
        (site.cluster(), [0, 1].map(|own| Commit::new("h", own, 5).with_metadata("note")));
    let mut all = [0; 3].map(|_| join(&site, member().auto_commit(None)));
    settle(&mut all[..2]);
    assert_eq!(code(cluster.commit_offsets("g", &commits).try_now()), UnknownMemberId);
    all[0].commit_offsets(&commits).now();
    assert_eq!(cluster.describe_group("g").unwrap().commits(), commits);
    let commit = |consumer: &Consumer, own: Commit| consumer.commit_offsets(&[own]).try_now();
    assert_eq!(
        code(commit(&all[0], Commit::new("h", 0, 1).with_metadata("x".repeat(1025)))),
        OffsetMetadataTooLarge
    );
    assert_eq!(code(commit(&all[0], Commit::new("h", 2, 1))), UnknownTopicOrPartition);

    poll(&mut all[2]);
    poll(&mut all[0]);
    commit(&all[1], Commit::new("h", 0, 1)).expect("it may commit while the others rejoin");
    poll(&mut all[1]);
    assert_eq!(state(&site).0, GroupState::CompletingRebalance);
    assert_eq!(code(commit(&all[1], Commit::new("h", 0, 2))), RebalanceInProgress);
    assert_eq!(code(commit(&all[0], Commit::new("h", 0, 2))), IllegalGeneration);
    site.delete_hub("h").unwrap();
    assert_eq!(cluster.describe_group("g").unwrap().commits(), []);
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
fn a_static_member_returns_without_a_rebalance_and_fences_its_double() {
    let site = Site::new(2);
    let named = |id: &str| join(&site, member().instance_id(id));
    let mut both = [named("a"), named("b")];
    assert_eq!(settle(&mut both), [[0], [1]]);
    let before = state(&site);
    both[0] = named("a");
    assert_eq!(settle(&mut both), [[0], [1]]);
    poll(&mut named("b"));
    assert_eq!(code(both[1].try_poll(1).try_now()), FencedInstanceId);
    assert_eq!(state(&site), before);
}

#[test]
fn a_group_spans_topics_and_follows_its_subscriptions() {
    let site = Site::new(1);
    let mut consumer = join(&site, member().metadata_max_age(secs(10)));
    consumer.subscribe(["h", "later"]).unwrap();
    let mut waiting = Task::waiting(consumer.poll(9));
    site.cluster().create_topic("later", 1).unwrap();
    site.pass(10);
    assert!(waiting.poll().is_none());
    site.create_producer("later").unwrap().send_event(event("a")).now();
    assert_eq!(waiting.finish().unwrap()[0].topic(), "later");
    consumer.subscribe(["later"]).unwrap();
    poll(&mut consumer);
    assert_eq!(consumer.assignment(), [("later".to_owned(), 0)]);
    let waiting = Task::waiting(consumer.poll(9));
    site.close().unwrap();
    waiting.finish().is(Closed, "closed");
}

#[test]
fn groups_have_limits() {
    let site = Site::new(1);
    let (cluster, commits) = (site.cluster(), [Commit::new("h", 0, 0)]);
    let refuse = |options| code(cluster.create_consumer(["h"], options));
    assert_eq!(
        [5, 301].map(|n| refuse(member().session_timeout(secs(n)))),
        [InvalidSessionTimeout; 2]
    );
    assert_eq!([0, 257].map(|n| refuse(ConsumerOptions::new("g".repeat(n)))), [InvalidGroupId; 2]);
    (0..1000).for_each(|n| cluster.commit_offsets(&n.to_string(), &commits).now());
    cluster.commit_offsets("more", &commits).fails(QuotaExceeded, "1000 Kafka groups");
    cluster.delete_group("7").unwrap();
    let mut consumer = join(&site, member());
    poll(&mut consumer);
    assert_eq!(code(cluster.delete_group("g")), NonEmptyGroup);
}

#[test]
fn a_static_member_that_returns_to_more_partitions_or_topics_gets_them() {
    let site = Site::new(1);
    let named = || [join(&site, member().instance_id("i"))];
    settle(&mut named());
    site.grow(2);
    assert_eq!(settle(&mut named()), [[0, 1]]);
    site.cluster().create_topic("t", 1).unwrap();
    let mut wider = named();
    wider[0].subscribe(["h", "t"]).unwrap();
    assert_eq!(settle(&mut wider), [[0, 1, 0]]);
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
