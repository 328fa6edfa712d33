//! Sending any mix of keys as batches that an entity takes.

use std::collections::HashMap;
use std::ops::Deref;

use crate::error::{Error, Result};
use crate::message::Message;
use crate::routing::Key;
use crate::wait::Reply;

/// What became of each message of a grouped send, in their order.
#[derive(Clone, Debug)]
#[must_use = "some of the messages may have been refused"]
pub struct Outcomes<R>(Vec<Result<R>>);

impl<R> Outcomes<R> {
    /// All the receipts, or an error whose [`failures`](Error::failures) lists the refusals.
    pub fn into_result(self) -> Result<Vec<R>> {
        let failures =
            self.iter().enumerate().filter_map(|(at, own)| Some((at, own.as_ref().err()?.clone())));
        Error::unless_none(failures.collect(), self.len())?;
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

/// The positions of one batch's messages.
struct Batch<'a> {
    positions: Vec<usize>,
    key: Option<Key<'a>>,
    bytes: usize,
}

/// `check` gives the key and size of a message that could be sent alone.
pub(crate) async fn send_grouped<'a, R>(
    messages: &'a [Message],
    capacity: Capacity,
    check: impl Fn(&'a Message) -> Result<(Option<Key<'a>>, usize)>,
    send: impl Fn(Vec<Message>) -> Reply<'a, Vec<R>>,
) -> Outcomes<R> {
    let mut outcomes: Vec<(usize, Result<R>)> = Vec::with_capacity(messages.len());
    // Keys that differ only in case may be one, so they share a line, though not always a batch.
    let (mut lines, mut line_of): (Vec<Vec<Batch<'a>>>, HashMap<_, usize>) = Default::default();
    for (position, message) in messages.iter().enumerate() {
        let (key, size) = match check(message) {
            Ok(checked) => checked,
            Err(error) => {
                outcomes.push((position, Err(error)));
                continue;
            }
        };
        let index = *line_of
            .entry(key.map(|key| key.as_bytes().to_ascii_lowercase()))
            .or_insert(lines.len());
        lines.resize_with(lines.len().max(index + 1), Vec::new);
        let fits = |own: &&mut Batch<'a>| {
            Key::agree(own.key, key)
                && own.bytes + size <= capacity.bytes
                && own.positions.len() < capacity.messages
        };
        match lines[index].last_mut().filter(fits) {
            Some(batch) => {
                batch.positions.push(position);
                batch.bytes += size;
            }
            None => lines[index].push(Batch { positions: vec![position], key, bytes: size }),
        }
    }
    for line in lines {
        // Once a batch has failed, sending the key's later ones would put its retry out of order.
        let mut failure: Option<Error> = None;
        for Batch { positions, .. } in line {
            if failure.is_none() {
                match send(positions.iter().map(|at| messages[*at].clone()).collect()).await {
                    Ok(receipts) => {
                        outcomes.extend(positions.iter().copied().zip(receipts.into_iter().map(Ok)))
                    }
                    Err(error) => failure = Some(error),
                }
            }
            if let Some(error) = &failure {
                outcomes.extend(positions.into_iter().map(|at| (at, Err(error.clone()))));
            }
        }
    }
    outcomes.sort_by_key(|(position, _)| *position);
    Outcomes(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
}
