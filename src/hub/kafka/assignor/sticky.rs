//! The sticky assignors: as even as the subscriptions allow, and with few moves.

use std::collections::VecDeque;

use super::{MemberIndex, TopicPlan};

/// Keeps every partition where it is, gives the free ones to the lightest, and then evens out.
/// A member's load is the number of partitions that it is to have.
pub(super) fn assign(topics: &mut [TopicPlan<'_>], member_count: usize) {
    let mut loads = vec![0; member_count];
    keep_previous_owners(topics, &mut loads);
    give_out_free_partitions(topics, &mut loads);
    even_out(topics, &mut loads);
}

fn keep_previous_owners(topics: &mut [TopicPlan<'_>], loads: &mut [usize]) {
    for TopicPlan { subscribers, previous_owners, owners, .. } in topics {
        for (owner, previous) in owners.iter_mut().zip(previous_owners) {
            if let Some(member) = *previous
                && subscribers.binary_search(&member).is_ok()
            {
                *owner = Some(member);
                loads[member] += 1;
            }
        }
    }
}

fn give_out_free_partitions(topics: &mut [TopicPlan<'_>], loads: &mut [usize]) {
    for TopicPlan { subscribers, owners, .. } in topics {
        for owner in owners.iter_mut().filter(|owner| owner.is_none()) {
            let lightest = subscribers.iter().min_by_key(|member| loads[**member]);
            let lightest = *lightest.expect("only topics with subscribers are planned");
            *owner = Some(lightest);
            loads[lightest] += 1;
        }
    }
}

/// Has the heaviest member shed a partition, again and again, until no member can.
fn even_out(topics: &mut [TopicPlan<'_>], loads: &mut [usize]) {
    let mut candidates: Vec<MemberIndex> = (0..loads.len()).collect();
    while let Some((position, &heaviest)) =
        candidates.iter().enumerate().max_by_key(|(_, member)| loads[**member])
    {
        // A member that cannot shed a partition never can later, since loads only come closer.
        if !shed(topics, loads, heaviest) {
            candidates.remove(position);
        }
    }
}

/// Passes a partition from `heavy` to the lightest member that it can reach, through others if
/// their subscriptions differ. It does so only if that evens the loads, and tells whether it did.
fn shed(topics: &mut [TopicPlan<'_>], loads: &mut [usize], heavy: MemberIndex) -> bool {
    let is_worth_a_move = |load: usize| load + 2 <= loads[heavy];
    if !loads.iter().copied().any(is_worth_a_move) {
        return false;
    }
    let Reach { handovers, lightest } = Reach::search(topics, loads, heavy);
    if !is_worth_a_move(loads[lightest]) {
        return false;
    }
    // Each member between the two takes one partition and gives one, so its load stays.
    loads[heavy] -= 1;
    loads[lightest] += 1;
    let mut taker = lightest;
    while let Some(Handover { giver, topic }) = handovers[taker] {
        move_partition(&mut topics[topic], giver, taker);
        taker = giver;
    }
    true
}

/// A way for a member to get a partition: `giver` has one of a topic that the member subscribes to.
#[derive(Clone, Copy)]
struct Handover {
    giver: MemberIndex,
    /// The topic's position among the plans.
    topic: usize,
}

/// The members to which a chain of handovers leads from one member.
struct Reach {
    /// For each member that is reached, the last handover of the shortest chain.
    handovers: Vec<Option<Handover>>,
    lightest: MemberIndex,
}

impl Reach {
    /// Searches breadth first, and follows each topic once.
    fn search(topics: &[TopicPlan<'_>], loads: &[usize], start: MemberIndex) -> Reach {
        let mut reach = Reach { handovers: vec![None; loads.len()], lightest: start };
        let mut givers = VecDeque::from([start]);
        let mut is_followed = vec![false; topics.len()];
        while let Some(giver) = givers.pop_front() {
            for (topic, plan) in topics.iter().enumerate() {
                if is_followed[topic] || !plan.owners.contains(&Some(giver)) {
                    continue;
                }
                is_followed[topic] = true;
                for &taker in &plan.subscribers {
                    if taker == start || reach.handovers[taker].is_some() {
                        continue;
                    }
                    reach.handovers[taker] = Some(Handover { giver, topic });
                    givers.push_back(taker);
                    if loads[taker] < loads[reach.lightest] {
                        reach.lightest = taker;
                    }
                }
            }
        }
        reach
    }
}

/// Moves one of the giver's partitions. It prefers one that is new to the giver, and so is moving
/// anyway.
fn move_partition(topic: &mut TopicPlan<'_>, giver: MemberIndex, taker: MemberIndex) {
    let partition = (0..topic.owners.len())
        .filter(|partition| topic.owners[*partition] == Some(giver))
        .max_by_key(|partition| topic.previous_owners[*partition] != Some(giver))
        .expect("the search saw the giver own a partition, and a chain uses a topic once");
    topic.owners[partition] = Some(taker);
}
