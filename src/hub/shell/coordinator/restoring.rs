//! Reading the groups' commits back when a namespace is opened.

use super::Coordinator;
use super::records::{CommitKeyV1, CommitV1};
use crate::error::Result;
use crate::hub::kafka_group::Commit;
use crate::store::{Family, Store};

impl Coordinator {
    pub(crate) fn restore(&self, store: &Store) -> Result<()> {
        store.each(Family::KafkaCommit, |key: CommitKeyV1, record: CommitV1| {
            Some(self.restore_commit(&key.group_id, record.into_commit(&key)))
        })
    }

    fn restore_commit(&self, id: &str, commit: Commit) -> Result<()> {
        self.with_group(id, |group| {
            group.commit(None, vec![commit])?;
            // The commit came from the store, so it need not be saved.
            group.take_changed_commits();
            Ok(())
        })
    }
}
