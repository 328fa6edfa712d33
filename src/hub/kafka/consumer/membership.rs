//! A consumer's side of the group protocol: join, sync, heartbeat, and again.

use super::{Consumer, protocol};
use crate::error::{Error, KafkaError, Result};
use crate::hub::kafka::assignor::{Assignor, PartitionCounts, PartitionsByTopic};
use crate::hub::kafka_group::{
    Assignments, Caller, JoinRequest, Joiner, OfferedProtocol, TopicPartition,
};
use crate::hub::shell::coordinator::Coordinator;
use crate::message::Uuid;
use crate::time::Time;

/// How far a consumer has come in the group's protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MembershipStage {
    MustJoin,
    /// It has joined, and waits for the others to.
    Joining,
    /// It waits for its assignment.
    Syncing(RebalanceStyle),
    Stable,
}

/// How the assignor that the group chose hands over the partitions that move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RebalanceStyle {
    /// They go to their new owners at once.
    Eager,
    /// Their old owners give them up, and join again so that a second round can assign them.
    Cooperative,
}

/// What a step of the protocol leaves to do.
enum NextStep {
    Now,
    /// Nothing can be done until the group or the time has moved on.
    Later,
}

impl Consumer {
    pub(super) fn coordinator(&self) -> &Coordinator {
        self.cluster.coordinator()
    }

    pub(super) fn group_id(&self) -> &str {
        &self.options.group_id
    }

    pub(super) fn caller(&self) -> Caller<'_> {
        Caller {
            member_id: self.member_id.as_deref().unwrap_or_default(),
            instance_id: self.options.instance_id.as_deref(),
            generation: self.subscription.generation,
        }
    }

    pub(super) fn join_request(&self) -> JoinRequest {
        let subscription = protocol::encode_subscription(&self.subscription);
        let offer = |assignor: &Assignor| OfferedProtocol {
            name: assignor.name().to_owned(),
            subscription: subscription.clone(),
        };
        JoinRequest {
            protocol_type: "consumer".to_owned(),
            instance_id: self.options.instance_id.clone(),
            protocols: self.options.assignors.iter().map(offer).collect(),
            session_timeout: self.options.session_timeout,
            rebalance_timeout: self.options.max_poll_interval,
        }
    }

    /// Does all that the group is waiting for from this member.
    pub(super) fn coordinate(&mut self, now: Time) -> Result<()> {
        let pause = now.since(self.last_poll);
        self.last_poll = now;
        if pause > self.options.max_poll_interval {
            self.leave();
        }
        loop {
            let step = match self.stage {
                MembershipStage::MustJoin => self.join(now),
                MembershipStage::Joining => self.finish_joining(),
                MembershipStage::Syncing(style) => self.collect_assignment(style),
                MembershipStage::Stable => self.heartbeat(now),
            };
            match step {
                Ok(NextStep::Now) => {}
                Ok(NextStep::Later) => return Ok(()),
                Err(error) => self.recover_from(error)?,
            }
        }
    }

    /// Prepares to join again, if that answers the group's refusal. Any other error is passed on.
    fn recover_from(&mut self, error: Error) -> Result<()> {
        match error.kafka_error() {
            Some(KafkaError::RebalanceInProgress) => self.stage = MembershipStage::MustJoin,
            Some(KafkaError::IllegalGeneration) => self.lose_partitions(),
            Some(KafkaError::UnknownMemberId) => self.forget_membership(),
            _ => return Err(error),
        }
        Ok(())
    }

    fn join(&mut self, now: Time) -> Result<NextStep> {
        self.auto_commit();
        self.refresh_metadata(now);
        self.release_before_joining();
        let new_id;
        let joiner = match &self.member_id {
            Some(member_id) => Joiner::Known(member_id),
            None => {
                new_id = Uuid::from_u128(self.random.next_u128()).to_string();
                Joiner::New(&new_id)
            }
        };
        self.coordinator().join(self.group_id(), joiner, self.join_request())?;
        self.member_id = Some(joiner.member_id().to_owned());
        self.stage = MembershipStage::Joining;
        Ok(NextStep::Now)
    }

    /// A cooperative consumer reads on in the topics that it still wants. Any other stops reading.
    fn release_before_joining(&mut self) {
        let topics = &self.subscription.topics;
        if self.options.is_cooperative() {
            self.positions.retain(|assigned, _| topics.contains(&assigned.topic));
        } else {
            self.positions.clear();
        }
        self.subscription.owned.retain(|topic, _| topics.contains(topic));
    }

    /// Once every member has joined, enters the new generation and sends its sync.
    fn finish_joining(&mut self) -> Result<NextStep> {
        let Some(reply) = self.coordinator().join_reply(self.group_id(), self.caller())? else {
            return Ok(NextStep::Later);
        };
        let style = if reply.protocol == Assignor::CooperativeSticky.name() {
            RebalanceStyle::Cooperative
        } else {
            RebalanceStyle::Eager
        };
        self.subscription.generation = reply.generation;
        self.stage = MembershipStage::Syncing(style);
        let assignments = self.make_assignments(reply);
        self.coordinator().sync(self.group_id(), self.caller(), assignments)?;
        Ok(NextStep::Now)
    }

    fn collect_assignment(&mut self, style: RebalanceStyle) -> Result<NextStep> {
        let synced = self.coordinator().sync(self.group_id(), self.caller(), Assignments::new())?;
        let Some(bytes) = synced else { return Ok(NextStep::Later) };
        // A leader in another process may have sent nothing, or nonsense.
        let assignment = protocol::decode_assignment(&bytes).unwrap_or_default();
        let gives_up_partitions = !self.keeps_every_partition(&assignment.partitions);
        if gives_up_partitions {
            self.auto_commit();
        }
        self.adopt(assignment.partitions);

        let needs_second_round = gives_up_partitions && style == RebalanceStyle::Cooperative;
        // A static member is handed what its predecessor had, which may be out of date.
        let is_out_of_date = assignment.basis.is_some_and(|basis| self.knows_more_than(&basis));
        self.stage = if needs_second_round || is_out_of_date {
            MembershipStage::MustJoin
        } else {
            MembershipStage::Stable
        };
        Ok(NextStep::Now)
    }

    fn keeps_every_partition(&self, assignment: &PartitionsByTopic) -> bool {
        self.subscription.owned.iter().all(|(topic, partitions)| {
            partitions.iter().all(|partition| includes(assignment, topic, *partition))
        })
    }

    /// Makes these its partitions. It keeps its position in those that it was reading already.
    fn adopt(&mut self, assignment: PartitionsByTopic) {
        self.positions.retain(|held, _| includes(&assignment, &held.topic, held.partition));
        for (topic, partitions) in &assignment {
            for &partition in partitions {
                let assigned = TopicPartition { topic: topic.clone(), partition };
                self.positions.entry(assigned).or_default();
            }
        }
        self.news.clear();
        self.subscription.owned = assignment;
    }

    /// Whether an assignment was made for other topics, or for fewer partitions than it knows of.
    fn knows_more_than(&self, basis: &PartitionCounts) -> bool {
        let has_other_topics = !basis.keys().eq(&self.subscription.topics);
        let has_grown =
            |(topic, count): (&String, &usize)| basis.get(topic).is_some_and(|seen| seen < count);
        has_other_topics || self.partition_counts.iter().any(has_grown)
    }

    /// Also refreshes its metadata when that is due, and joins again if it has changed.
    fn heartbeat(&mut self, now: Time) -> Result<NextStep> {
        self.coordinator().heartbeat(self.group_id(), self.caller())?;
        let is_refresh_due = now >= self.last_refresh.plus(self.options.metadata_max_age);
        if is_refresh_due && self.refresh_metadata(now) {
            self.stage = MembershipStage::MustJoin;
            return Ok(NextStep::Now);
        }
        Ok(NextStep::Later)
    }

    /// Tells whether a topic or partition has come or gone.
    fn refresh_metadata(&mut self, now: Time) -> bool {
        let counts = self.cluster.partition_counts(&self.subscription.topics);
        let has_changed = counts != self.partition_counts;
        self.partition_counts = counts;
        self.last_refresh = now;
        has_changed
    }

    /// The group has moved on without this member, so it can no longer commit.
    fn lose_partitions(&mut self) {
        self.positions.clear();
        self.subscription.owned.clear();
        self.stage = MembershipStage::MustJoin;
    }

    fn forget_membership(&mut self) {
        self.lose_partitions();
        self.member_id = None;
    }

    /// A static member does not leave: it stays until its session times out.
    pub(super) fn leave(&mut self) {
        if self.options.instance_id.is_none()
            && let Some(member_id) = &self.member_id
        {
            // It may have been put out already, which is as good.
            let _ = self.coordinator().leave(self.group_id(), member_id, None);
            self.forget_membership();
        }
    }
}

fn includes(assignment: &PartitionsByTopic, topic: &str, partition: usize) -> bool {
    assignment.get(topic).is_some_and(|partitions| partitions.contains(&partition))
}
