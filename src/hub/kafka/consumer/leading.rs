//! The work of the consumer that leads its group.

use super::{Consumer, protocol};
use crate::hub::kafka::assignor::{MemberSubscription, PartitionCounts};
use crate::hub::kafka_group::{Assignments, JoinReply, JoinedMember};

impl Consumer {
    /// Shares the partitions among the members in the reply. Only the leader is told of any.
    pub(super) fn make_assignments(&self, reply: JoinReply) -> Assignments {
        let JoinReply { protocol, mut members, .. } = reply;
        let assignor = self.options.assignors.iter().find(|known| known.name() == protocol);
        // A client of the endpoint may have joined under this member's id, with other assignors.
        let Some(assignor) = assignor else { return Assignments::new() };
        // Static members come first, by instance id, so that a restart does not change the order.
        members.sort_by_cached_key(|JoinedMember { member_id, instance_id, .. }| {
            (instance_id.is_none(), instance_id.clone(), member_id.clone())
        });
        let subscriptions: Vec<MemberSubscription> = members
            .iter()
            .map(|member| protocol::decode_subscription(&member.subscription).unwrap_or_default())
            .collect();
        let topics = subscriptions.iter().flat_map(|subscription| &subscription.topics);
        let counts = self.cluster.partition_counts(topics);
        let shares = assignor.assign(&subscriptions, &counts);

        let mut assignments = Assignments::new();
        for (index, member) in members.into_iter().enumerate() {
            let basis = basis_of(&subscriptions[index], &counts);
            assignments
                .insert(member.member_id, protocol::encode_assignment(&shares[index], basis));
        }
        assignments
    }
}

/// The counts of a member's topics. A topic that does not exist has no partitions.
fn basis_of(subscription: &MemberSubscription, counts: &PartitionCounts) -> PartitionCounts {
    let count_of = |topic: &String| counts.get(topic).copied().unwrap_or(0);
    subscription.topics.iter().map(|topic| (topic.clone(), count_of(topic))).collect()
}
