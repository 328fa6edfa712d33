//! A consumer's side of the group protocol: join, sync, heartbeat, and again.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::Consumer;
use crate::error::{KafkaError, Result};
use crate::hub::kafka::assignor::{Assignor, Partitions, Subscription};
use crate::hub::kafka::protocol::{self, Basis};
use crate::hub::kafka_group::{Caller, Group, Join, Joined, TopicPartition};
use crate::message::Uuid;
use crate::time::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    MustJoin,
    Joining,
    /// With whether the group's assignor needs a second round to hand over what moves.
    Syncing {
        is_cooperative: bool,
    },
    Stable,
}

impl Consumer {
    pub(super) fn group<T>(&self, request: impl FnOnce(&mut Group) -> Result<T>) -> Result<T> {
        self.cluster.hubs().coordinator.with(&self.options.group_id, request)
    }

    pub(super) fn caller(&self) -> Caller<'_> {
        let instance_id = self.options.instance_id.as_deref();
        Caller { member_id: &self.member_id, instance_id, generation: self.subscription.generation }
    }

    pub(super) fn join_request(&self, subscription: &Subscription) -> Join {
        let bytes = protocol::encode_subscription(subscription);
        let offer = |assignor: &Assignor| (assignor.name().to_owned(), bytes.clone());
        Join {
            protocol_type: "consumer".to_owned(),
            instance_id: self.options.instance_id.clone(),
            protocols: self.options.assignors.iter().map(offer).collect(),
            session_timeout: self.options.session_timeout,
            rebalance_timeout: self.options.max_poll_interval,
        }
    }

    /// Does all that the group is waiting for from this member.
    pub(super) fn coordinate(&mut self, now: Time) -> Result<()> {
        if now.since(std::mem::replace(&mut self.last_poll, now)) > self.options.max_poll_interval {
            self.leave();
        }
        loop {
            let error = match self.step(now) {
                Ok(true) => continue,
                Ok(false) => return Ok(()),
                Err(error) => error,
            };
            match error.kafka_error() {
                Some(KafkaError::RebalanceInProgress) => self.stage = Stage::MustJoin,
                Some(KafkaError::IllegalGeneration) => self.lose_partitions(),
                Some(KafkaError::UnknownMemberId) => self.forget_membership(),
                _ => return Err(error),
            }
        }
    }

    /// Tells whether there may be more to do.
    fn step(&mut self, now: Time) -> Result<bool> {
        let caller = self.caller();
        match self.stage {
            Stage::MustJoin => self.join(now)?,
            Stage::Joining => {
                let joined = self.group(|own| own.joined(caller.member_id, caller.instance_id))?;
                let Some(joined) = joined else { return Ok(false) };
                let is_cooperative = joined.protocol == Assignor::CooperativeSticky.name();
                (self.subscription.generation, self.stage) =
                    (joined.generation, Stage::Syncing { is_cooperative });
                let assignments = self.assign(joined);
                self.group(|own| own.sync(self.caller(), assignments))?;
            }
            Stage::Syncing { is_cooperative } => {
                let Some(bytes) = self.group(|own| own.sync(caller, BTreeMap::new()))? else {
                    return Ok(false);
                };
                let (assigned, basis) = protocol::decode_assignment(&bytes).unwrap_or_default();
                self.adopt(assigned, is_cooperative);
                // A static member is handed what its predecessor had, which may be out of date.
                if basis.is_some_and(|basis| self.knows_more_than(&basis)) {
                    self.stage = Stage::MustJoin;
                }
            }
            Stage::Stable => {
                self.group(|own| own.heartbeat(caller))?;
                let is_due = now >= self.metadata_fetched.plus(self.options.metadata_max_age);
                if !(is_due && self.refresh_metadata(now)) {
                    return Ok(false);
                }
                self.stage = Stage::MustJoin;
            }
        }
        Ok(true)
    }

    fn knows_more_than(&self, basis: &Basis) -> bool {
        let is_larger =
            |(topic, count): (&String, &usize)| basis.get(topic).is_some_and(|seen| seen < count);
        !basis.keys().eq(&self.subscription.topics) || self.partition_counts.iter().any(is_larger)
    }

    /// Tells whether a topic or partition has come or gone.
    fn refresh_metadata(&mut self, now: Time) -> bool {
        let counts = self.cluster.partition_counts(self.subscription.topics.iter());
        self.metadata_fetched = now;
        std::mem::replace(&mut self.partition_counts, counts) != self.partition_counts
    }

    fn join(&mut self, now: Time) -> Result<()> {
        self.auto_commit();
        self.refresh_metadata(now);
        let (topics, is_cooperative) = (&self.subscription.topics, self.options.is_cooperative());
        self.positions.retain(|assigned, _| is_cooperative && topics.contains(&assigned.topic));
        self.subscription.owned.retain(|topic, _| topics.contains(topic));
        let is_new = self.member_id.is_empty();
        let member_id = if is_new {
            Uuid::from_u128(self.random.next_u128()).to_string()
        } else {
            self.member_id.clone()
        };
        let request = self.join_request(&self.subscription);
        self.group(|own| own.join(&member_id, is_new, request))?;
        (self.member_id, self.stage) = (member_id, Stage::Joining);
        Ok(())
    }

    /// The leader's work. Anyone else is told of no members.
    fn assign(
        &self,
        Joined { protocol: name, mut members, .. }: Joined,
    ) -> BTreeMap<String, Bytes> {
        members.sort_by_cached_key(|(id, instance, _)| {
            (instance.is_none(), instance.clone(), id.clone())
        });
        let decode =
            |(.., bytes): &(_, _, Bytes)| protocol::decode_subscription(bytes).unwrap_or_default();
        let subscriptions: Vec<Subscription> = members.iter().map(decode).collect();
        let counts =
            self.cluster.partition_counts(subscriptions.iter().flat_map(|own| &own.topics));
        let assignor = self.options.assignors.iter().find(|own| own.name() == name);
        let assigned = assignor.map(|own| own.assign(&subscriptions, &counts)).unwrap_or_default();
        let basis = |own: &Subscription| -> Basis {
            own.topics
                .iter()
                .map(|topic| (topic.clone(), counts.get(topic).copied().unwrap_or(0)))
                .collect()
        };
        let encoded = assigned
            .iter()
            .zip(&subscriptions)
            .map(|(all, own)| protocol::encode_assignment(all, &basis(own)));
        members.into_iter().map(|(id, ..)| id).zip(encoded).collect()
    }

    fn adopt(&mut self, assigned: Partitions, is_cooperative: bool) {
        let keeps = |topic: &str, partition: &usize| {
            assigned.get(topic).is_some_and(|own| own.contains(partition))
        };
        let mut owned = self.subscription.owned.iter();
        let gives_up = owned.any(|(topic, all)| all.iter().any(|own| !keeps(topic, own)));
        if gives_up {
            self.auto_commit();
        }
        self.positions.retain(|assigned, _| keeps(&assigned.topic, &assigned.partition));
        for (topic, partitions) in &assigned {
            for &partition in partitions {
                self.positions
                    .entry(TopicPartition { topic: topic.clone(), partition })
                    .or_default();
            }
        }

        self.stage = if gives_up && is_cooperative { Stage::MustJoin } else { Stage::Stable };
        self.subscription.owned = assigned;
    }

    /// The group has moved on without this member, so it can no longer commit.
    fn lose_partitions(&mut self) {
        self.positions.clear();
        self.subscription.owned.clear();
        self.stage = Stage::MustJoin;
    }

    fn forget_membership(&mut self) {
        self.lose_partitions();
        self.member_id.clear();
    }

    /// A static member stays until its session times out.
    pub(super) fn leave(&mut self) {
        if self.options.instance_id.is_none() && !self.member_id.is_empty() {
            // It may have been put out already, which is as good.
            let _ = self.group(|own| own.leave(&self.member_id, None));
            self.forget_membership();
        }
    }
}
