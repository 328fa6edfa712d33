use hearthbus::KafkaError::*;
use hearthbus::kafka::Assignor::{self, *};
use hearthbus::kafka::{Commit, Consumer, ConsumerOptions, GroupState};

use crate::kafka_consumer::*;
use crate::site::*;

/// The group's state, its generation and its number of members.
fn state(site: &Site) -> (GroupState, i32, usize) {
    let group = group(site);
    (group.state(), group.generation(), group.members().len())
}

#[test]
fn a_join_starts_a_generation() {
    let site = Site::new(4);
    let mut first = join(&site, member());
    let mut second = join(&site, member());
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
}

/// The group is in its second generation, and its first member has read a record.
fn two_members() -> (Site, Consumer, Consumer) {
    let site = Site::new(4);
    let mut first = join(&site, member());
    let mut second = join(&site, member());
    site.put(0, &["once"]);
    for _ in 0..2 {
        poll(&mut first);
        poll(&mut second);
    }
    (site, first, second)
}

#[test]
fn a_leave_starts_a_generation() {
    let (site, mut first, second) = two_members();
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
fn a_silent_member_is_put_out_after_its_session_timeout() {
    let site = Site::new(2);
    let mut both = [0; 2].map(|_| join(&site, member()));
    settle(&mut both);
    site.pass(44);
    assert_eq!(settle(&mut both[..1])[0].len(), 1);
    site.pass(1);
    assert_eq!(settle(&mut both[..1]), [[0, 1]]);
}

#[test]
fn a_member_that_was_put_out_cannot_commit_until_it_rejoins() {
    let site = Site::new(2);
    let mut both = [0; 2].map(|_| join(&site, member()));
    settle(&mut both);
    site.pass(44);
    settle(&mut both[..1]);
    site.pass(1);
    settle(&mut both[..1]);
    assert_eq!(code(both[1].commit().try_now()), UnknownMemberId);
    assert!(settle(&mut both).iter().all(|share| share.len() == 1));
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
    let mut members = [
        knowing(&[Sticky, Range, RoundRobin]),
        knowing(&[RoundRobin, Range]),
        knowing(&[Sticky, RoundRobin, Range]),
    ];
    settle(&mut members);
    assert_eq!(site.cluster().describe_group("g").unwrap().assignor(), Some("roundrobin"));
    assert_eq!(code(knowing(&[Sticky]).try_poll(1).try_now()), InconsistentGroupProtocol);
    assert_eq!(group(&site).state(), GroupState::Stable);
}

/// Two members share six partitions. A third has asked to join, and the first has heard of it.
/// Gives the shares from before.
fn while_a_third_joins(assignor: Assignor) -> (Site, [Consumer; 3], Vec<Vec<usize>>) {
    let site = Site::new(6);
    let mut members = [0; 3].map(|_| join(&site, member().assignors([assignor])));
    let before = settle(&mut members[..2]);
    poll(&mut members[2]);
    poll(&mut members[0]);
    (site, members, before)
}

#[test]
fn eager_members_stop_for_a_rebalance() {
    let (_site, members, _) = while_a_third_joins(Sticky);
    assert!(partitions(&members[0]).is_empty());
}

#[test]
fn cooperative_members_go_on_during_a_rebalance() {
    let (_site, members, _) = while_a_third_joins(CooperativeSticky);
    assert_eq!(partitions(&members[0]).len(), 3);
}

#[test]
fn sticky_members_give_up_only_what_the_newcomer_takes() {
    for (assignor, generations) in [(Sticky, 1), (CooperativeSticky, 2)] {
        let (site, mut members, before) = while_a_third_joins(assignor);
        let generation = group(&site).generation();
        let after = settle(&mut members);
        assert!(after.iter().all(|share| share.len() == 2));
        assert!((0..2).all(|n| after[n].iter().all(|partition| before[n].contains(partition))));
        assert_eq!(group(&site).generation() - generation, generations);
    }
}

/// Two members have settled, and the hub has just grown from 4 partitions to 8. The second member
/// refreshes its metadata in 20 seconds. Gives the shares from before.
fn just_grown(assignor: Assignor) -> (Site, [Consumer; 2], Vec<Vec<usize>>) {
    let site = Site::new(4);
    let aged = |age| join(&site, member().assignors([assignor]).metadata_max_age(secs(age)));
    let mut both = [aged(300), aged(20)];
    let before = settle(&mut both);
    site.grow(8);
    (site, both, before)
}

#[test]
fn any_members_refresh_after_growth_rebalances() {
    for assignor in [Range, RoundRobin, Sticky, CooperativeSticky] {
        let (site, mut both, before) = just_grown(assignor);
        site.pass(19);
        assert_eq!(settle(&mut both), before);
        site.pass(1);
        let after = settle(&mut both);
        assert!(after.iter().all(|share| share.len() == 4));
    }
}

#[test]
fn only_the_range_assignor_takes_partitions_away_after_growth() {
    for assignor in [Range, RoundRobin, Sticky, CooperativeSticky] {
        let (site, mut both, before) = just_grown(assignor);
        site.pass(20);
        let after = settle(&mut both);
        assert_eq!((0..2).all(|n| after[n].starts_with(&before[n])), assignor != Range);
    }
}

/// The members "a" and "b" have a partition each.
fn two_static_members() -> (Site, [Consumer; 2]) {
    let site = Site::new(2);
    let mut both = ["a", "b"].map(|id| join(&site, member().instance_id(id)));
    assert_eq!(settle(&mut both), [[0], [1]]);
    (site, both)
}

#[test]
fn a_static_member_returns_without_a_rebalance() {
    let (site, mut both) = two_static_members();
    let before = state(&site);
    both[0] = join(&site, member().instance_id("a"));
    assert_eq!(settle(&mut both), [[0], [1]]);
    assert_eq!(state(&site), before);
}

#[test]
fn a_static_member_fences_its_double() {
    let (site, mut both) = two_static_members();
    let before = state(&site);
    poll(&mut join(&site, member().instance_id("b")));
    assert_eq!(code(both[1].try_poll(1).try_now()), FencedInstanceId);
    assert_eq!(state(&site), before);
}

#[test]
fn a_group_takes_up_a_topic_that_is_created_later() {
    let site = Site::new(1);
    let mut consumer = join(&site, member().metadata_max_age(secs(10)));
    consumer.subscribe(["h", "later"]).unwrap();
    let mut waiting = Task::waiting(consumer.poll(9));
    site.cluster().create_topic("later", 1).unwrap();
    site.pass(10);
    assert!(waiting.poll().is_none());
    site.create_producer("later").unwrap().send_event(event("a")).now();
    assert_eq!(waiting.finish().unwrap()[0].topic(), "later");
}

/// The consumer has the one partition of "h" and the one of "later".
fn member_of_two_topics() -> (Site, Consumer) {
    let site = Site::new(1);
    site.cluster().create_topic("later", 1).unwrap();
    let mut consumer = join(&site, member());
    consumer.subscribe(["h", "later"]).unwrap();
    poll(&mut consumer);
    (site, consumer)
}

#[test]
fn a_group_follows_its_subscriptions() {
    let (_site, mut consumer) = member_of_two_topics();
    assert_eq!(consumer.assignment().len(), 2);
    consumer.subscribe(["later"]).unwrap();
    poll(&mut consumer);
    assert_eq!(consumer.assignment(), [("later".to_owned(), 0)]);
}

#[test]
fn closing_the_namespace_wakes_a_poll() {
    let (site, mut consumer) = member_of_two_topics();
    let waiting = Task::waiting(consumer.poll(9));
    site.close().unwrap();
    waiting.finish().is(Closed, "closed");
}

#[test]
fn groups_have_limits() {
    let site = Site::new(1);
    let cluster = site.cluster();
    let commits = [Commit::new("h", 0, 0)];
    let refuse = |options| code(cluster.create_consumer(["h"], options));
    assert_eq!(
        [5, 301].map(|n| refuse(member().session_timeout(secs(n)))),
        [InvalidSessionTimeout; 2]
    );
    assert_eq!([0, 257].map(|n| refuse(ConsumerOptions::new("g".repeat(n)))), [InvalidGroupId; 2]);
    for n in 0..1000 {
        cluster.commit_offsets(&n.to_string(), &commits).now();
    }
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
fn at_the_limit_a_group_that_was_unused_for_a_week_gives_up_its_place() {
    let site = Site::new(1);
    let cluster = site.cluster();
    let commits = [Commit::new("h", 0, 0)];
    for n in 0..1000 {
        cluster.commit_offsets(&n.to_string(), &commits).now();
    }
    site.namespace.clock().advance(secs(7 * 86_400 - 1));
    cluster.commit_offsets("7", &commits).now();
    cluster.commit_offsets("more", &commits).fails(QuotaExceeded, "unused for 7 days");
    site.namespace.clock().advance(secs(1));
    assert_eq!(cluster.describe_group("8").unwrap().commits().len(), 1);
    cluster.commit_offsets("more", &commits).now();
    let commits_of = |id| cluster.describe_group(id).unwrap().commits().len();
    assert_eq!(["7", "8", "more"].map(commits_of), [1, 0, 1]);
}

#[test]
fn a_consumer_without_partitions_outlives_its_topic() {
    let site = Site::new(1);
    let mut consumer = site.cluster().create_consumer(["later"], member()).unwrap();
    poll(&mut consumer);
    site.create_hub("later", HubOptions::new()).unwrap();
    site.create_producer("later").unwrap().send_event(Message::new("")).now();
    poll(&mut consumer);
    site.delete_hub("later").unwrap();
    poll(&mut consumer);
    site.create_hub("later", HubOptions::new()).unwrap();
    assert!(consumer.try_poll(1).now().is_empty());
}
