//! How a group's leader shares out the partitions. These functions are pure.

mod sticky;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

/// A way to share a group's partitions among its members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Assignor {
    /// Each topic alone, in consecutive blocks.
    Range,
    /// All partitions dealt in turn.
    RoundRobin,
    /// As evenly as the subscriptions allow. Where those are equal, it moves no more than it must.
    Sticky,
    /// Like `Sticky`, but members keep reading what does not move. What does is unowned for one
    /// round and assigned in a second. A member stops everything unless this is all that it lists.
    CooperativeSticky,
}

pub(super) type PartitionsByTopic = BTreeMap<String, BTreeSet<usize>>;

/// The number of partitions in each topic.
pub(super) type PartitionCounts = BTreeMap<String, usize>;

/// What a member tells its leader.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct MemberSubscription {
    pub(super) topics: BTreeSet<String>,
    /// The partitions that it was last assigned.
    pub(super) owned: PartitionsByTopic,
    /// The generation in which it was assigned them.
    pub(super) generation: i32,
}

/// A member's position in the leader's list.
type MemberIndex = usize;

/// One topic while its partitions are being shared out.
struct TopicPlan<'a> {
    name: &'a str,
    /// The members that subscribe to the topic, in order.
    subscribers: Vec<MemberIndex>,
    /// For each partition, the member that has had it until now.
    previous_owners: Vec<Option<MemberIndex>>,
    /// For each partition, the member that is to have it.
    owners: Vec<Option<MemberIndex>>,
}

impl Assignor {
    /// Its name in Kafka's protocol.
    pub(super) fn name(self) -> &'static str {
        match self {
            Assignor::Range => "range",
            Assignor::RoundRobin => "roundrobin",
            Assignor::Sticky => "sticky",
            Assignor::CooperativeSticky => "cooperative-sticky",
        }
    }

    /// Each member's partitions, in the members' order. `counts` has every topic that exists.
    pub(super) fn assign(
        self,
        members: &[MemberSubscription],
        counts: &PartitionCounts,
    ) -> Vec<PartitionsByTopic> {
        let mut topics: Vec<TopicPlan<'_>> = counts
            .iter()
            .map(|(name, &count)| TopicPlan::new(name, count, members))
            .filter(|topic| !topic.subscribers.is_empty())
            .collect();
        match self {
            Assignor::Range => assign_in_blocks(&mut topics),
            Assignor::RoundRobin => assign_in_turn(&mut topics),
            Assignor::Sticky | Assignor::CooperativeSticky => {
                sticky::assign(&mut topics, members.len());
            }
        }
        let mut assigned = vec![PartitionsByTopic::new(); members.len()];
        for topic in &topics {
            for (partition, owner) in topic.owners.iter().enumerate() {
                let owner = owner.expect("an assignor gives every partition an owner");
                let moves = topic.previous_owners[partition].is_some_and(|old| old != owner);
                // The previous owner is still reading it, and must give it up first.
                if moves && self == Assignor::CooperativeSticky {
                    continue;
                }
                assigned[owner].entry(topic.name.to_owned()).or_default().insert(partition);
            }
        }
        assigned
    }
}

impl<'a> TopicPlan<'a> {
    fn new(name: &'a str, partition_count: usize, members: &[MemberSubscription]) -> TopicPlan<'a> {
        let mut previous_owners: Vec<Option<MemberIndex>> = vec![None; partition_count];
        let mut subscribers = Vec::new();
        for (index, member) in members.iter().enumerate() {
            if member.topics.contains(name) {
                subscribers.push(index);
            }
            let Some(owned) = member.owned.get(name) else { continue };
            for &partition in owned.range(..partition_count) {
                // Of two that claim a partition, the one from the later generation is right.
                let claimant = &mut previous_owners[partition];
                if claimant.is_none_or(|rival| members[rival].generation < member.generation) {
                    *claimant = Some(index);
                }
            }
        }
        TopicPlan { name, subscribers, previous_owners, owners: vec![None; partition_count] }
    }
}

/// Gives each subscriber a block of each topic. Where a topic does not divide evenly, the first
/// subscribers get one partition more.
fn assign_in_blocks(topics: &mut [TopicPlan<'_>]) {
    for TopicPlan { subscribers, owners, .. } in topics {
        let share = owners.len() / subscribers.len();
        let remainder = owners.len() % subscribers.len();
        let mut start = 0;
        for (rank, &member) in subscribers.iter().enumerate() {
            let size = if rank < remainder { share + 1 } else { share };
            owners[start..start + size].fill(Some(member));
            start += size;
        }
    }
}

/// Deals the partitions round the members, and passes over those who do not subscribe.
fn assign_in_turn(topics: &mut [TopicPlan<'_>]) {
    let mut turn: MemberIndex = 0;
    for TopicPlan { subscribers, owners, .. } in topics {
        for owner in owners {
            let next = subscribers.partition_point(|member| *member < turn);
            let member = subscribers[next % subscribers.len()];
            *owner = Some(member);
            turn = member + 1;
        }
    }
}
