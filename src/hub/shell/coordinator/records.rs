//! Stored records. Never change one: `codec` says how a record gains a field.
//!
//! Only a group's commits are stored. Its members do not outlive the process.

use crate::codec::fields;
use crate::hub::kafka_group::Commit;

/// The key of a commit, after its family.
pub(super) struct CommitKeyV1 {
    pub(super) group_id: String,
    pub(super) topic: String,
    pub(super) partition: u16,
}

fields!(CommitKeyV1 { group_id, topic, partition });

pub(super) struct CommitV1 {
    offset: i64,
    metadata: String,
}

fields!(CommitV1 { offset, metadata });

impl From<&Commit> for CommitV1 {
    fn from(commit: &Commit) -> CommitV1 {
        CommitV1 { offset: commit.offset(), metadata: commit.metadata().to_owned() }
    }
}

#[cfg(feature = "durable")]
impl CommitV1 {
    pub(super) fn into_commit(self, key: &CommitKeyV1) -> Commit {
        Commit::new(&key.topic, key.partition.into(), self.offset).with_metadata(self.metadata)
    }
}
