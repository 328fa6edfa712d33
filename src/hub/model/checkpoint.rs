//! Where processors keep who owns each partition, and how far it has been processed.

use std::fmt;
use std::time::SystemTime;

use super::event::ReceivedEvent;
use crate::name::fold;
use crate::wait::Reply;

/// A store of ownerships and checkpoints. Implement it to keep them in your own database.
///
/// Each record is keyed by a [`CheckpointScope`] and a partition. To implement a method, wrap an
/// `async` block in [`Reply::new`].
pub trait CheckpointStore: Send + Sync {
    /// Every ownership of the scope, in any order.
    fn list_ownerships<'a>(&'a self, scope: &'a CheckpointScope) -> Reply<'a, Vec<Ownership>>;

    /// Stores the claim under a new etag and returns it so, but only if its etag is that of the
    /// stored record, or it has none and there is no record. The test and the write must be atomic.
    fn claim_ownership<'a>(
        &'a self,
        scope: &'a CheckpointScope,
        claim: Ownership,
    ) -> Reply<'a, Option<Ownership>>;

    /// Every checkpoint of the scope, in any order.
    fn list_checkpoints<'a>(&'a self, scope: &'a CheckpointScope) -> Reply<'a, Vec<Checkpoint>>;

    /// Stores a checkpoint in place of its partition's, even if that one is further on.
    fn update_checkpoint<'a>(
        &'a self,
        scope: &'a CheckpointScope,
        checkpoint: Checkpoint,
    ) -> Reply<'a, ()>;
}

/// One consumer group of one hub. Its names are in lower case.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CheckpointScope {
    namespace: String,
    hub: String,
    consumer_group: String,
}

impl CheckpointScope {
    /// The scope with these names, in any case.
    pub fn new(namespace: &str, hub: &str, consumer_group: &str) -> CheckpointScope {
        CheckpointScope {
            namespace: fold(namespace).into_owned(),
            hub: fold(hub).into_owned(),
            consumer_group: fold(consumer_group).into_owned(),
        }
    }

    /// The namespace's name.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The hub's name.
    pub fn hub(&self) -> &str {
        &self.hub
    }

    /// The consumer group's name.
    pub fn consumer_group(&self) -> &str {
        &self.consumer_group
    }
}

impl fmt::Debug for CheckpointScope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [&self.namespace, &self.hub, &self.consumer_group];
        f.debug_tuple("CheckpointScope").field(&names).finish()
    }
}

/// A processor's lease on a partition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ownership {
    partition: usize,
    owner_id: String,
    last_modified: SystemTime,
    etag: Option<String>,
}

impl Ownership {
    /// The owner of a partition that has been given up, or was never claimed.
    pub(crate) const NOBODY: &str = "";

    /// A record without an etag.
    pub fn new(
        partition: usize,
        owner_id: impl Into<String>,
        last_modified: SystemTime,
    ) -> Ownership {
        Ownership { partition, owner_id: owner_id.into(), last_modified, etag: None }
    }

    /// Sets the etag.
    #[must_use]
    pub fn with_etag(self, etag: impl Into<String>) -> Ownership {
        Ownership { etag: Some(etag.into()), ..self }
    }

    /// The partition.
    pub fn partition(&self) -> usize {
        self.partition
    }

    /// Its owner, or the empty string once the owner has given it up.
    pub fn owner_id(&self) -> &str {
        &self.owner_id
    }

    /// When it was claimed or last renewed, by the namespace's clock.
    pub fn last_modified(&self) -> SystemTime {
        self.last_modified
    }

    /// What tells this version of the record from every other.
    pub fn etag(&self) -> Option<&str> {
        self.etag.as_deref()
    }

    /// A claim to replace this record with one that names `owner_id`.
    pub(crate) fn passed_to(&self, owner_id: &str, now: SystemTime) -> Ownership {
        Ownership { etag: self.etag.clone(), ..Ownership::new(self.partition, owner_id, now) }
    }
}

/// The last processed event of a partition. Reading resumes after it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    partition: usize,
    sequence_number: i64,
}

impl Checkpoint {
    /// The sequence number of a checkpoint from which reading resumes at the earliest event.
    pub(crate) const BEFORE_FIRST: i64 = -1;

    /// A checkpoint at that event. At -1, reading resumes at the earliest.
    pub fn new(partition: usize, sequence_number: i64) -> Checkpoint {
        Checkpoint { partition, sequence_number }
    }

    /// The partition.
    pub fn partition(&self) -> usize {
        self.partition
    }

    /// The event's number.
    pub fn sequence_number(&self) -> i64 {
        self.sequence_number
    }
}

impl From<&ReceivedEvent> for Checkpoint {
    fn from(event: &ReceivedEvent) -> Checkpoint {
        Checkpoint::new(event.partition(), event.sequence_number())
    }
}
