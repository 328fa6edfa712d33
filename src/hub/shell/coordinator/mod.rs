//! The shell of a namespace's Kafka groups: it locks them and wakes their members.

mod stored;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use crate::call::Call;
use crate::call::services::Services;
use crate::call::{Place, WaitKey, Waiters};
use crate::error::{Result, ensure};
use crate::hub::kafka_group::{Caller, Commit, Group, TopicPartition};
use crate::shield::report;
use crate::time::Time;

pub(crate) struct Coordinator {
    services: Arc<Services>,
    max_groups: usize,
    groups: Mutex<BTreeMap<String, Group>>,
    waiters: Waiters,
}

pub(crate) fn check_group_id(id: &str) -> Result<()> {
    ensure!(
        !id.is_empty() && id.chars().nth(256).is_none(),
        Argument / InvalidGroupId,
        "a group id must have 1 to 256 characters"
    );
    Ok(())
}

impl Coordinator {
    pub(crate) fn new(services: Arc<Services>, max_groups: usize) -> Coordinator {
        Coordinator { services, max_groups, groups: Mutex::default(), waiters: Waiters::default() }
    }

    /// Runs one request on a group, after its overdue timeouts. A group appears on first use.
    pub(crate) fn with<T>(
        &self,
        id: &str,
        request: impl FnOnce(&mut Group) -> Result<T>,
    ) -> Result<T> {
        check_group_id(id)?;
        let mut call = Call::internal(&self.services);
        let mut groups = self.groups.lock();
        if let Some(group) = groups.get_mut(id) {
            let before = group.changes;
            group.advance(call.now);
            let result = request(group);
            self.save(id, group);
            if group.changes != before {
                call.wake(&self.waiters, wait_key_of(id), usize::MAX);
            }
            return result;
        }
        let mut group = Group::default();
        group.advance(call.now);
        let result = request(&mut group)?;
        if !group.is_blank() {
            if groups.len() >= self.max_groups {
                groups.values_mut().for_each(|group| group.advance(call.now));
                groups.retain(|_, group| !group.is_blank());
                call.wake_all(&self.waiters);
            }
            ensure!(
                groups.len() < self.max_groups,
                QuotaExceeded / PolicyViolation,
                "the namespace has {} Kafka groups, which is its limit",
                self.max_groups
            );
            self.save(id, &mut group);
            groups.insert(id.to_owned(), group);
        }
        Ok(result)
    }

    pub(crate) fn next_timeout(&self, id: &str) -> Result<Time> {
        self.with(id, |group| Ok(group.due()))
    }

    pub(crate) fn commit(
        &self,
        id: &str,
        caller: Option<Caller<'_>>,
        commits: Vec<Commit>,
    ) -> Result<()> {
        self.with(id, |group| group.commit(caller, commits))
    }

    pub(crate) fn committed_offset(&self, id: &str, of: &TopicPartition) -> Result<Option<i64>> {
        self.with(id, |group| Ok(group.committed(&of.topic, of.partition).map(Commit::offset)))
    }

    /// A place among those who wait for the group to change.
    pub(crate) fn watch(&self, id: &str) -> Place<'_> {
        self.waiters.join(wait_key_of(id))
    }

    pub(crate) fn group_ids(&self) -> Vec<String> {
        self.groups.lock().keys().cloned().collect()
    }

    pub(crate) fn forget_topic(&self, topic: &str) {
        for (id, group) in self.groups.lock().iter_mut() {
            group.forget_topic(topic);
            self.save(id, group);
        }
    }

    fn save(&self, id: &str, group: &mut Group) {
        if !group.touched.is_empty() {
            report!(trace, target: "hearthbus", group = id, commits = group.touched.len(), "offsets changed");
            stored::save(&self.services.store, id, group);
            group.touched.clear();
        }
    }

    pub(crate) fn clear(&self, call: &mut Call<'_>) {
        self.groups.lock().clear();
        call.wake_all(&self.waiters);
    }
}

/// Groups that collide only wake each other for nothing.
fn wait_key_of(id: &str) -> WaitKey {
    WaitKey::KafkaGroup(xxh3_64(id.as_bytes()))
}
