//! The shell of a namespace's Kafka groups: it locks them, saves their commits and wakes their
//! members. `requests` has what clients ask of it.

mod records;
#[cfg(feature = "kafka")]
mod remote;
mod requests;
#[cfg(feature = "durable")]
mod restoring;
mod saving;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use crate::call::services::Services;
use crate::call::{Call, Place, Waiters};
use crate::error::{Result, ensure};
use crate::hub::kafka_group::Group;
use crate::wait_key::WaitKey;

const MAX_GROUP_ID_CHARS: usize = 256;

pub(crate) struct Coordinator {
    services: Arc<Services>,
    max_groups: usize,
    groups: Mutex<GroupsById>,
    waiters: Waiters,
}

type GroupsById = BTreeMap<String, Group>;

pub(crate) fn check_group_id(id: &str) -> Result<()> {
    ensure!(
        !id.is_empty() && id.chars().nth(MAX_GROUP_ID_CHARS).is_none(),
        Argument / InvalidGroupId,
        "a group id must have 1 to {MAX_GROUP_ID_CHARS} characters"
    );
    Ok(())
}

impl Coordinator {
    pub(crate) fn new(services: Arc<Services>, max_groups: usize) -> Coordinator {
        Coordinator { services, max_groups, groups: Mutex::default(), waiters: Waiters::default() }
    }

    /// Runs one operation on a group, after its overdue timeouts.
    fn with_group<T>(
        &self,
        id: &str,
        operation: impl FnOnce(&mut Group) -> Result<T>,
    ) -> Result<T> {
        check_group_id(id)?;
        let mut call = Call::internal(&self.services);
        let mut groups = self.groups.lock();
        let Some(group) = groups.get_mut(id) else {
            return self.with_new_group(id, &mut groups, &mut call, operation);
        };
        let revision = group.revision();
        group.advance(call.now);
        let result = operation(group);
        self.save_commits(id, group);
        if group.revision() != revision {
            call.wake(&self.waiters, wait_key_of(id), usize::MAX);
        }
        result
    }

    /// A group appears on first use, and is kept only if that gave it a member or a commit.
    fn with_new_group<T>(
        &self,
        id: &str,
        groups: &mut GroupsById,
        call: &mut Call<'_>,
        operation: impl FnOnce(&mut Group) -> Result<T>,
    ) -> Result<T> {
        let mut group = Group::default();
        group.advance(call.now);
        let answer = operation(&mut group)?;
        if !group.is_blank() {
            self.make_room(groups, call)?;
            self.save_commits(id, &mut group);
            groups.insert(id.to_owned(), group);
        }
        Ok(answer)
    }

    /// At the limit, drops the groups that have become blank or been abandoned. It fails if that frees
    /// no place. Below the limit an abandoned group stays, since its consumer may yet come back.
    fn make_room(&self, groups: &mut GroupsById, call: &mut Call<'_>) -> Result<()> {
        if groups.len() >= self.max_groups {
            for (id, group) in groups.iter_mut() {
                group.advance(call.now);
                if group.is_abandoned() {
                    group.forget_commits();
                    self.save_commits(id, group);
                }
            }
            groups.retain(|_, group| !group.is_blank());
            // The timeouts that were just played may have changed any of the groups.
            call.wake_all(&self.waiters);
        }
        ensure!(
            groups.len() < self.max_groups,
            QuotaExceeded / PolicyViolation,
            "the namespace has {} Kafka groups, which is its limit. Delete one, or wait until one has \
             been unused for 7 days since the namespace was opened",
            self.max_groups
        );
        Ok(())
    }

    /// A place among the callers who wait for the group to change.
    pub(crate) fn watch(&self, id: &str) -> Place<'_> {
        self.waiters.join(wait_key_of(id))
    }

    /// The ids of all the groups, sorted. Some may have no members.
    pub(crate) fn group_ids(&self) -> Vec<String> {
        self.groups.lock().keys().cloned().collect()
    }

    /// Deletes every group's commits in a topic.
    pub(crate) fn forget_topic(&self, topic: &str) {
        for (id, group) in self.groups.lock().iter_mut() {
            group.forget_topic(topic);
            self.save_commits(id, group);
        }
    }

    /// Deletes every group's commits. Its members stay.
    pub(crate) fn forget_commits(&self) {
        for (id, group) in self.groups.lock().iter_mut() {
            group.forget_commits();
            self.save_commits(id, group);
        }
    }

    /// Drops every group from memory. It leaves the store alone.
    pub(crate) fn clear(&self, call: &mut Call<'_>) {
        self.groups.lock().clear();
        call.wake_all(&self.waiters);
    }
}

/// Groups whose hashes collide only wake each other for nothing.
fn wait_key_of(id: &str) -> WaitKey {
    WaitKey::KafkaGroup(xxh3_64(id.as_bytes()))
}
