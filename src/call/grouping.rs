//! Sending any mix of keys as batches that an entity takes.

use std::collections::HashMap;
use std::fmt;
use std::ops::Deref;

use crate::brief;
use crate::error::{Error, Result};
use crate::message::{Message, MessageBatch};
use crate::routing::Key;
use crate::wait::Reply;

/// What became of each message of a grouped send, in their order.
#[derive(Clone)]
#[must_use = "some of the messages may have been refused"]
pub struct Outcomes<R>(Vec<Result<R>>);

impl<R> Outcomes<R> {
    /// All the receipts, or an error whose [`failures`](Error::failures) lists the refusals.
    pub fn into_result(self) -> Result<Vec<R>> {
        let mut failures = Vec::new();
        for (position, outcome) in self.iter().enumerate() {
            if let Err(error) = outcome {
                failures.push((position, error.clone()));
            }
        }
        Error::sum_up(failures, self.len())?;
        self.0.into_iter().collect()
    }
}

impl<R> Deref for Outcomes<R> {
    type Target = [Result<R>];

    fn deref(&self) -> &[Result<R>] {
        &self.0
    }
}

impl<R> IntoIterator for Outcomes<R> {
    type Item = Result<R>;
    type IntoIter = std::vec::IntoIter<Result<R>>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// The most that one batch may hold.
pub(crate) struct Capacity {
    pub(crate) bytes: usize,
    pub(crate) messages: usize,
}

impl From<&MessageBatch> for Capacity {
    fn from(batch: &MessageBatch) -> Capacity {
        Capacity { bytes: batch.max_size(), messages: batch.max_len() }
    }
}

/// Messages that will be sent together.
struct PlannedBatch<'a> {
    /// The messages' positions in the caller's list.
    positions: Vec<usize>,
    key: Option<Key<'a>>,
    bytes: usize,
}

impl PlannedBatch<'_> {
    fn can_take(&self, key: Option<Key<'_>>, bytes: usize, capacity: &Capacity) -> bool {
        Key::agree(self.key, key)
            && self.bytes + bytes <= capacity.bytes
            && self.positions.len() < capacity.messages
    }
}

/// The batches of one key, which must be sent in order.
///
/// Keys that differ only in case may be one key, so they share a group, though not always a batch.
#[derive(Default)]
struct KeyGroup<'a> {
    batches: Vec<PlannedBatch<'a>>,
}

/// Sorts messages into groups, and each group into batches.
struct BatchPlan<'a> {
    capacity: Capacity,
    /// The groups, in the order in which their keys first appeared.
    groups: Vec<KeyGroup<'a>>,
    /// The index in `groups` for each key, in lower case.
    group_of_key: HashMap<Option<Vec<u8>>, usize>,
}

impl<'a> BatchPlan<'a> {
    fn new(capacity: Capacity) -> BatchPlan<'a> {
        BatchPlan { capacity, groups: Vec::new(), group_of_key: HashMap::new() }
    }

    fn add(&mut self, position: usize, key: Option<Key<'a>>, bytes: usize) {
        let folded_key = key.map(|key| key.as_bytes().to_ascii_lowercase());
        let index = *self.group_of_key.entry(folded_key).or_insert_with(|| {
            self.groups.push(KeyGroup::default());
            self.groups.len() - 1
        });
        let batches = &mut self.groups[index].batches;
        // Only the last batch may take the message, or it would overtake others of its key.
        match batches.last_mut() {
            Some(batch) if batch.can_take(key, bytes, &self.capacity) => {
                batch.positions.push(position);
                batch.bytes += bytes;
            }
            _ => batches.push(PlannedBatch { positions: vec![position], key, bytes }),
        }
    }
}

/// Sends the messages in batches that have one key each and are within `capacity`.
///
/// `check` gives the key and size of a message that could be sent alone, and refuses any other.
/// `send` sends one batch, and gives a receipt for each of its messages.
pub(crate) async fn send_grouped<'a, R>(
    messages: &'a [Message],
    capacity: Capacity,
    check: impl Fn(&'a Message) -> Result<(Option<Key<'a>>, usize)>,
    send: impl Fn(Vec<Message>) -> Reply<'a, Vec<R>>,
) -> Outcomes<R> {
    let mut outcomes: Vec<Option<Result<R>>> = messages.iter().map(|_| None).collect();
    let mut plan = BatchPlan::new(capacity);
    for (position, message) in messages.iter().enumerate() {
        match check(message) {
            Ok((key, bytes)) => plan.add(position, key, bytes),
            Err(error) => outcomes[position] = Some(Err(error)),
        }
    }
    for group in plan.groups {
        send_group(group, messages, &send, &mut outcomes).await;
    }
    let outcomes =
        outcomes.into_iter().map(|outcome| outcome.expect("every message was refused or sent"));
    Outcomes(outcomes.collect())
}

/// Sends a group's batches in order, and fills in the outcome of each of their messages.
async fn send_group<'a, R>(
    group: KeyGroup<'a>,
    messages: &[Message],
    send: &impl Fn(Vec<Message>) -> Reply<'a, Vec<R>>,
    outcomes: &mut [Option<Result<R>>],
) {
    let mut failure: Option<Error> = None;
    for PlannedBatch { positions, .. } in group.batches {
        // Once a batch has failed, sending the key's later ones would put its retry out of order.
        let sent = match &failure {
            Some(error) => Err(error.clone()),
            None => {
                send(positions.iter().map(|position| messages[*position].clone()).collect()).await
            }
        };
        match sent {
            Ok(receipts) => {
                for (position, receipt) in positions.into_iter().zip(receipts) {
                    outcomes[position] = Some(Ok(receipt));
                }
            }
            Err(error) => {
                for position in positions {
                    outcomes[position] = Some(Err(error.clone()));
                }
                failure = Some(error);
            }
        }
    }
}

impl<R: fmt::Debug> fmt::Debug for Outcomes<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Outcomes").field(&brief::list(self.0.iter())).finish()
    }
}
