//! Writing a group's commits to the store.

use super::Coordinator;
use super::records::{CommitKeyV1, CommitV1};
use crate::hub::kafka_group::{Group, TopicPartition};
use crate::shield::report;
use crate::store::{Change, Family, RecordKey};

impl Coordinator {
    /// Queues the commits that have changed. Call it before the group is unlocked.
    pub(super) fn save_commits(&self, id: &str, group: &mut Group) {
        let changed = group.take_changed_commits();
        if changed.is_empty() {
            return;
        }
        report!(trace, target: "hearthbus", group = id, commits = changed.len(), "offsets changed");
        self.services.store.write(|batch| {
            for TopicPartition { topic, partition } in changed {
                let commit = group.committed(&topic, partition);
                let key = key_of(id, topic, partition);
                batch.push(match commit {
                    Some(commit) => Change::put(key, &CommitV1::from(commit)),
                    None => Change::Delete(key),
                });
            }
        });
    }
}

fn key_of(group_id: &str, topic: String, partition: usize) -> RecordKey {
    let partition = partition as u16;
    RecordKey::of(Family::KafkaCommit).and(CommitKeyV1 {
        group_id: group_id.to_owned(),
        topic,
        partition,
    })
}
