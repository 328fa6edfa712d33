//! Topics are named `a`, `b` and `c`, so "ab" is a subscription and "b2" is a partition.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn subscribed(topics: &str) -> MemberSubscription {
    MemberSubscription { topics: topics.chars().map(String::from).collect(), ..Default::default() }
}

fn counts(sizes: &[usize]) -> PartitionCounts {
    "abc".chars().map(String::from).zip(sizes.iter().copied()).collect()
}

fn names(assigned: &PartitionsByTopic) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for (topic, partitions) in assigned {
        names.extend(partitions.iter().map(|partition| format!("{topic}{partition}")));
    }
    names
}

fn shown(assignments: &[PartitionsByTopic]) -> Vec<String> {
    assignments.iter().map(|assigned| Vec::from_iter(names(assigned)).join(" ")).collect()
}

fn loads(assignments: &[PartitionsByTopic]) -> Vec<usize> {
    assignments.iter().map(|assigned| names(assigned).len()).collect()
}

/// The sum of the squares, which is least where the loads are most even.
fn unevenness(loads: &[usize]) -> usize {
    loads.iter().map(|load| load * load).sum()
}

/// A group among whose members an earlier generation dealt partitions at random.
#[derive(Clone, Debug)]
struct Scenario {
    members: Vec<MemberSubscription>,
    counts: PartitionCounts,
}

impl Scenario {
    /// `owners` has a member for each partition in turn. An index beyond the members is nobody.
    fn new(subscriptions: &[String], sizes: &[usize], owners: &[usize]) -> Scenario {
        let mut members: Vec<_> = subscriptions.iter().map(|topics| subscribed(topics)).collect();
        let counts = counts(sizes);
        let mut owners = owners.iter();
        for (topic, &count) in &counts {
            for partition in 0..count {
                if let Some(member) = owners.next().and_then(|owner| members.get_mut(*owner)) {
                    member.owned.entry(topic.clone()).or_default().insert(partition);
                }
            }
        }
        Scenario { members, counts }
    }

    fn assign(&self, assignor: Assignor) -> Vec<PartitionsByTopic> {
        assignor.assign(&self.members, &self.counts)
    }

    fn partition_total(&self) -> usize {
        self.counts.values().sum()
    }

    /// Tries every assignment that the subscriptions allow.
    fn least_unevenness(&self) -> usize {
        let mut possible_loads = BTreeSet::from([vec![0; self.members.len()]]);
        for (topic, &count) in &self.counts {
            let subscribers = TopicPlan::new(topic, count, &self.members).subscribers;
            if subscribers.is_empty() {
                continue;
            }
            for _ in 0..count {
                for loads in std::mem::take(&mut possible_loads) {
                    for &taker in &subscribers {
                        let mut loads = loads.clone();
                        loads[taker] += 1;
                        possible_loads.insert(loads);
                    }
                }
            }
        }
        possible_loads.iter().map(|loads| unevenness(loads)).min().unwrap()
    }

    /// How many partitions an even assignment can leave in place, if the subscriptions are equal.
    fn most_kept(&self) -> usize {
        let share = self.partition_total() / self.members.len();
        let remainder = self.partition_total() % self.members.len();
        let mut held: Vec<_> =
            self.members.iter().map(|member| names(&member.owned).len()).collect();
        held.sort();
        let quota = |rank| if rank < remainder { share + 1 } else { share };
        held.iter().rev().enumerate().map(|(rank, held)| quota(rank).min(*held)).sum()
    }
}

prop_compose! {
    fn equal_subscriptions()(
        member_count in 1..7_usize,
        sizes in prop::collection::vec(1..12_usize, 1..4),
        owners in prop::collection::vec(0..8_usize, 0..33),
    ) -> Scenario {
        Scenario::new(&vec!["abc".to_owned(); member_count], &sizes, &owners)
    }
}

prop_compose! {
    fn any_subscriptions()(
        subscriptions in prop::collection::vec("a?b?c?", 1..4),
        sizes in prop::collection::vec(1..4_usize, 3),
        owners in prop::collection::vec(0..4_usize, 0..9),
    ) -> Scenario {
        Scenario::new(&subscriptions, &sizes, &owners)
    }
}

#[test]
fn range_favours_the_first_members_in_every_topic() {
    let members = [subscribed("ab"), subscribed("ab")];
    let assigned = Assignor::Range.assign(&members, &counts(&[3, 3]));
    assert_eq!(shown(&assigned), ["a0 a1 b0 b1", "a2 b2"]);
}

#[test]
fn round_robin_carries_its_turn_into_the_next_topic() {
    let members = [subscribed("ab"), subscribed("ab")];
    let assigned = Assignor::RoundRobin.assign(&members, &counts(&[3, 3]));
    assert_eq!(shown(&assigned), ["a0 a2 b1", "a1 b0 b2"]);
}

#[test]
fn round_robin_skips_those_who_do_not_subscribe() {
    let members = [subscribed("a"), subscribed("ab"), subscribed("abc")];
    let assigned = Assignor::RoundRobin.assign(&members, &counts(&[1, 2, 3]));
    assert_eq!(shown(&assigned), ["a0", "b0", "b1 c0 c1 c2"]);
}

proptest! {
    #![proptest_config(Config {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn every_partition_gets_exactly_one_owner(scenario in equal_subscriptions()) {
        for assignor in [Assignor::Range, Assignor::RoundRobin, Assignor::Sticky] {
            let assigned = scenario.assign(assignor);
            let distinct: BTreeSet<String> = assigned.iter().flat_map(names).collect();
            prop_assert_eq!(distinct.len(), scenario.partition_total());
            prop_assert_eq!(loads(&assigned).iter().sum::<usize>(), scenario.partition_total());
        }
    }

    #[test]
    fn equal_members_get_equal_shares(scenario in equal_subscriptions()) {
        let spread = |assignor| {
            let loads = loads(&scenario.assign(assignor));
            loads.iter().max().unwrap() - loads.iter().min().unwrap()
        };
        prop_assert!(spread(Assignor::Range) <= scenario.counts.len());
        prop_assert!(spread(Assignor::RoundRobin) <= 1);
        prop_assert!(spread(Assignor::Sticky) <= 1);
    }

    #[test]
    fn sticky_moves_the_least_among_equal_members(scenario in equal_subscriptions()) {
        let mut kept = 0;
        for (member, assigned) in scenario.members.iter().zip(scenario.assign(Assignor::Sticky)) {
            kept += names(&member.owned).intersection(&names(&assigned)).count();
        }
        prop_assert_eq!(kept, scenario.most_kept());
    }

    #[test]
    fn sticky_is_as_even_as_any_assignment(scenario in any_subscriptions()) {
        let assigned = scenario.assign(Assignor::Sticky);
        prop_assert_eq!(unevenness(&loads(&assigned)), scenario.least_unevenness());
    }

    #[test]
    fn cooperative_assigns_nothing_that_another_member_holds(scenario in any_subscriptions()) {
        for (taker, assigned) in scenario.assign(Assignor::CooperativeSticky).iter().enumerate() {
            for (holder, member) in scenario.members.iter().enumerate() {
                prop_assert!(holder == taker || names(&member.owned).is_disjoint(&names(assigned)));
            }
        }
    }

    #[test]
    fn cooperative_assigns_only_subscribed_topics(scenario in any_subscriptions()) {
        let assignments = scenario.assign(Assignor::CooperativeSticky);
        for (member, assigned) in scenario.members.iter().zip(assignments) {
            prop_assert!(assigned.keys().all(|topic| member.topics.contains(topic)));
        }
    }

    #[test]
    fn cooperative_is_as_even_as_any_after_two_rounds(mut scenario in any_subscriptions()) {
        let first_round = scenario.assign(Assignor::CooperativeSticky);
        for (member, assigned) in scenario.members.iter_mut().zip(first_round) {
            member.owned = assigned;
        }
        let second_round = scenario.assign(Assignor::CooperativeSticky);
        prop_assert_eq!(unevenness(&loads(&second_round)), scenario.least_unevenness());
    }
}
