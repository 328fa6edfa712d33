use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn subscribed(topics: &str) -> Subscription {
    Subscription { topics: topics.chars().map(String::from).collect(), ..Subscription::default() }
}

fn counts(counts: &[usize]) -> BTreeMap<String, usize> {
    "abc".chars().map(String::from).zip(counts.iter().copied()).collect()
}

fn flat(partitions: &Partitions) -> Vec<String> {
    let named =
        partitions.iter().flat_map(|(topic, own)| own.iter().map(move |p| format!("{topic}{p}")));
    named.collect()
}

fn shown(assigned: &[Partitions]) -> Vec<String> {
    assigned.iter().map(|own| flat(own).join(" ")).collect()
}

/// Members with these subscriptions, among whom an earlier generation dealt partitions at random.
fn members(topics: &[String], owners: &[usize], sizes: &[usize]) -> Vec<Subscription> {
    let mut members: Vec<_> = topics.iter().map(|own| subscribed(own)).collect();
    let all =
        counts(sizes).into_iter().flat_map(|(topic, n)| (0..n).map(move |p| (topic.clone(), p)));
    for ((topic, partition), owner) in all.zip(owners) {
        if let Some(member) = members.get_mut(*owner) {
            member.owned.entry(topic).or_default().insert(partition);
        }
    }
    members
}

#[test]
fn range_favours_the_first_members_in_every_topic_and_round_robin_does_not() {
    let members = [subscribed("ab"), subscribed("ab")];
    let assign = |assignor: Assignor| shown(&assignor.assign(&members, &counts(&[3, 3])));
    assert_eq!(assign(Assignor::Range), ["a0 a1 b0 b1", "a2 b2"]);
    assert_eq!(assign(Assignor::RoundRobin), ["a0 a2 b1", "a1 b0 b2"]);
}

#[test]
fn round_robin_skips_those_who_do_not_subscribe() {
    let members = [subscribed("a"), subscribed("ab"), subscribed("abc")];
    let assigned = Assignor::RoundRobin.assign(&members, &counts(&[1, 2, 3]));
    assert_eq!(shown(&assigned), ["a0", "b0", "b1 c0 c1 c2"]);
}

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn equal_members_get_equal_shares_and_sticky_moves_the_least(
        count in 1..7_usize,
        sizes in prop::collection::vec(1..12_usize, 1..4),
        owners in prop::collection::vec(0..8_usize, 0..33),
    ) {
        let members = members(&vec!["abc".to_owned(); count], &owners, &sizes);
        let total: usize = sizes.iter().sum();
        for (assignor, spread) in [(Assignor::Range, sizes.len()), (Assignor::RoundRobin, 1), (Assignor::Sticky, 1)] {
            let assigned = assignor.assign(&members, &counts(&sizes));
            let loads: Vec<usize> = assigned.iter().map(|own| flat(own).len()).collect();
            prop_assert!(loads.iter().max().unwrap() - loads.iter().min().unwrap() <= spread);
            prop_assert_eq!(assigned.iter().flat_map(flat).collect::<BTreeSet<_>>().len(), total);
            prop_assert_eq!(loads.iter().sum::<usize>(), total);
        }
        let sticky = Assignor::Sticky.assign(&members, &counts(&sizes));
        let kept = |(old, new): (&Subscription, &Partitions)| flat(&old.owned).iter().filter(|p| flat(new).contains(p)).count();
        let mut held: Vec<usize> = members.iter().map(|own| flat(&own.owned).len()).collect();
        held.sort_by(|a, b| b.cmp(a));
        let quota = |rank: usize| total / count + usize::from(rank < total % count);
        let most_kept: usize = held.iter().enumerate().map(|(rank, held)| quota(rank).min(*held)).sum();
        prop_assert_eq!(members.iter().zip(&sticky).map(kept).sum::<usize>(), most_kept);
    }

    #[test]
    fn sticky_is_as_even_as_any_assignment_and_cooperative_gets_there_in_two_rounds(
        topics in prop::collection::vec("a?b?c?", 1..4),
        sizes in prop::collection::vec(1..4_usize, 3),
        owners in prop::collection::vec(0..4_usize, 0..9),
    ) {
        let (mut members, counts) = (members(&topics, &owners, &sizes), counts(&sizes));
        let mut reachable = BTreeSet::from([vec![0_usize; topics.len()]]);
        for (topic, count) in counts.iter().filter(|(topic, _)| topics.iter().any(|own| own.contains(*topic))) {
            for _ in 0..*count {
                let takers = (0..topics.len()).filter(|member| topics[*member].contains(topic));
                reachable = takers.flat_map(|taker| reachable.iter().cloned().map(move |mut loads| { loads[taker] += 1; loads })).collect();
            }
        }
        let best = reachable.iter().map(|loads| loads.iter().map(|n| n * n).sum::<usize>()).min();
        let squares = |all: &[Partitions]| Some(all.iter().map(|own| flat(own).len().pow(2)).sum::<usize>());
        prop_assert_eq!(squares(&Assignor::Sticky.assign(&members, &counts)), best);

        let first = Assignor::CooperativeSticky.assign(&members, &counts);
        for (index, assigned) in first.iter().enumerate() {
            let mut others = members.iter().enumerate().filter(|(other, _)| *other != index);
            prop_assert!(others.all(|(_, other)| flat(&other.owned).iter().all(|p| !flat(assigned).contains(p))));
            prop_assert!(assigned.keys().all(|topic| members[index].topics.contains(topic)));
        }
        members.iter_mut().zip(first).for_each(|(member, owned)| member.owned = owned);
        prop_assert_eq!(squares(&Assignor::CooperativeSticky.assign(&members, &counts)), best);
    }
}
