//! Kafka's commits as records. Members do not outlive the process.

use super::Coordinator;
use crate::error::Result;
use crate::hub::kafka_group::{Commit, Group};
use crate::store::{Change, Family, Key, Store};

pub(crate) fn save(store: &Store, id: &str, group: &Group) {
    let change = |(topic, partition): &(String, usize)| {
        let key = Key::of(Family::KafkaCommit).and_text(id).and_text(topic).and(*partition as u16);
        match group.committed(topic, *partition) {
            Some(commit) => Change::put(key, &(commit.offset(), commit.metadata().to_owned())),
            None => Change::Delete(key),
        }
    };
    store.write(|batch| batch.extend(group.touched.iter().map(change)));
}

impl Coordinator {
    pub(crate) fn restore(&self, store: &Store) -> Result<()> {
        store.each(
            Family::KafkaCommit,
            |(id, topic, partition): (String, String, u16), (offset, metadata): (i64, String)| {
                let commit = Commit::new(&topic, partition.into(), offset).with_metadata(metadata);
                Some(self.with(&id, |group| {
                    group.commit(None, vec![commit]).map(|()| group.touched.clear())
                }))
            },
        )
    }
}
