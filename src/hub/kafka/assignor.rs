//! How a group's leader shares out the partitions. These functions are pure.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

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

/// Partitions by topic.
pub(super) type Partitions = BTreeMap<String, BTreeSet<usize>>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Subscription {
    pub(super) topics: BTreeSet<String>,
    /// What it was assigned, and in which generation.
    pub(super) owned: Partitions,
    pub(super) generation: i32,
}

/// One topic that somebody subscribes to.
struct Topic<'a> {
    name: &'a str,
    subscribers: Vec<usize>,
    /// For each partition, the member that has it now, and the one that is to have it.
    previous: Vec<Option<usize>>,
    owners: Vec<Option<usize>>,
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

    /// The members' partitions, in their order. `counts` has every topic that exists.
    pub(super) fn assign(
        self,
        members: &[Subscription],
        counts: &BTreeMap<String, usize>,
    ) -> Vec<Partitions> {
        let topics = counts.iter().map(|(name, count)| Topic::new(name, *count, members));
        let mut topics: Vec<Topic<'_>> = topics.filter(|own| !own.subscribers.is_empty()).collect();
        match self {
            Assignor::Range => topics.iter_mut().for_each(in_blocks),
            Assignor::RoundRobin => in_turn(&mut topics),
            Assignor::Sticky | Assignor::CooperativeSticky => sticky(&mut topics, members.len()),
        }
        let mut assigned = vec![Partitions::new(); members.len()];
        for topic in &topics {
            for (partition, (owner, previous)) in
                topic.owners.iter().zip(&topic.previous).enumerate()
            {
                let must_wait =
                    self == Assignor::CooperativeSticky && previous.is_some() && previous != owner;
                if let Some(owner) = owner.filter(|_| !must_wait) {
                    assigned[owner].entry(topic.name.to_owned()).or_default().insert(partition);
                }
            }
        }
        assigned
    }
}

impl<'a> Topic<'a> {
    fn new(name: &'a str, count: usize, members: &[Subscription]) -> Topic<'a> {
        let mut previous: Vec<Option<usize>> = vec![None; count];
        for (index, member) in members.iter().enumerate() {
            for &partition in member.owned.get(name).into_iter().flat_map(|own| own.range(..count))
            {
                // Of two that claim a partition, the one from the later generation is right.
                if previous[partition]
                    .is_none_or(|other| members[other].generation < member.generation)
                {
                    previous[partition] = Some(index);
                }
            }
        }
        let subscribers =
            (0..members.len()).filter(|own| members[*own].topics.contains(name)).collect();
        Topic { name, subscribers, previous, owners: vec![None; count] }
    }
}

fn in_blocks(topic: &mut Topic<'_>) {
    let (count, members) = (topic.owners.len(), topic.subscribers.len());
    let block = |(rank, member): (usize, &usize)| {
        std::iter::repeat_n(Some(*member), count / members + usize::from(rank < count % members))
    };
    topic.owners = topic.subscribers.iter().enumerate().flat_map(block).collect();
}

fn in_turn(topics: &mut [Topic<'_>]) {
    let mut turn = 0;
    for Topic { subscribers, owners, .. } in topics {
        for owner in owners {
            let next = subscribers.partition_point(|member| *member < turn) % subscribers.len();
            (*owner, turn) = (Some(subscribers[next]), subscribers[next] + 1);
        }
    }
}

/// Keeps every partition where it is, gives the free ones to the lightest, and then evens out.
fn sticky(topics: &mut [Topic<'_>], members: usize) {
    let mut loads = vec![0; members];
    for Topic { subscribers, previous, owners, .. } in topics.iter_mut() {
        let kept =
            |owner: &Option<usize>| owner.filter(|own| subscribers.binary_search(own).is_ok());
        *owners = previous.iter().map(kept).collect();
        owners.iter().flatten().for_each(|owner| loads[*owner] += 1);
    }
    for Topic { subscribers, owners, .. } in topics.iter_mut() {
        for owner in owners.iter_mut().filter(|owner| owner.is_none()) {
            *owner = subscribers.iter().copied().min_by_key(|member| loads[*member]);
            owner.iter().for_each(|owner| loads[*owner] += 1);
        }
    }
    // A member that cannot shed a partition never can later, since loads only come closer.
    let mut may_shed: Vec<usize> = (0..members).collect();
    while let Some(position) = (0..may_shed.len()).max_by_key(|own| loads[may_shed[*own]]) {
        if !shed(topics, &mut loads, may_shed[position]) {
            may_shed.remove(position);
        }
    }
}

/// Passes a partition from `heavy` to the lightest member that it can reach, through others if
/// their subscriptions differ. It tells whether there was one that had at least two fewer.
fn shed(topics: &mut [Topic<'_>], loads: &mut [usize], heavy: usize) -> bool {
    if loads.iter().all(|load| load + 2 > loads[heavy]) {
        return false;
    }
    // For each member reached: who can give it a partition, and of which topic.
    let mut givers: Vec<Option<(usize, usize)>> = vec![None; loads.len()];
    let (mut queue, mut is_offered) = (VecDeque::from([heavy]), vec![false; topics.len()]);
    let mut lightest = heavy;
    while let Some(giver) = queue.pop_front() {
        for (index, topic) in topics.iter().enumerate() {
            if is_offered[index] || !topic.owners.contains(&Some(giver)) {
                continue;
            }
            is_offered[index] = true;
            for &taker in topic.subscribers.iter().filter(|taker| **taker != heavy) {
                if givers[taker].is_none() {
                    givers[taker] = Some((giver, index));
                    queue.push_back(taker);
                    lightest = if loads[taker] < loads[lightest] { taker } else { lightest };
                }
            }
        }
    }
    if loads[lightest] + 2 > loads[heavy] {
        return false;
    }
    (loads[heavy], loads[lightest]) = (loads[heavy] - 1, loads[lightest] + 1);
    let mut taker = lightest;
    while let Some((giver, index)) = givers[taker] {
        let Topic { owners, previous, .. } = &mut topics[index];
        let held = (0..owners.len()).filter(|partition| owners[*partition] == Some(giver));
        if let Some(partition) = held.max_by_key(|partition| previous[*partition] != Some(giver)) {
            owners[partition] = Some(taker);
        }
        taker = giver;
    }
    true
}

#[cfg(test)]
mod tests;
