//! The places that messages are received from, and how they are written.

use std::borrow::Cow;
use std::sync::Arc;

use super::received::ReceiveMode;
use crate::name::is_subscriptions;

/// The parts of a queue or subscription that each have an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum SubQueueKind {
    Main,
    Dead,
    /// Messages of a transaction that pass through on their way to another entity.
    Transfer,
    TransferDead,
}

impl SubQueueKind {
    pub(crate) const ALL: [SubQueueKind; 4] = [
        SubQueueKind::Main,
        SubQueueKind::Dead,
        SubQueueKind::Transfer,
        SubQueueKind::TransferDead,
    ];

    /// The address of this subqueue of the queue or subscription at `path`.
    pub(crate) fn address_in(self, path: &str) -> Cow<'_, str> {
        match self {
            SubQueueKind::Main => path.into(),
            _ => format!("{path}{}", self.suffix()).into(),
        }
    }

    pub(crate) fn suffix(self) -> &'static str {
        match self {
            SubQueueKind::Main => "",
            SubQueueKind::Dead => "/$DeadLetterQueue",
            SubQueueKind::Transfer => "/$Transfer",
            SubQueueKind::TransferDead => "/$Transfer/$DeadLetterQueue",
        }
    }
}

/// One subqueue of an entity. Slot zero is the queue or topic itself, and the rest are subscriptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SubQueueId {
    pub(crate) slot: u32,
    pub(crate) kind: SubQueueKind,
}

impl SubQueueId {
    pub(crate) const QUEUE: SubQueueId = SubQueueId { slot: 0, kind: SubQueueKind::Main };
}

/// A path taken apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address<'a> {
    pub(crate) entity: &'a str,
    pub(crate) subscription: Option<&'a str>,
    pub(crate) kind: SubQueueKind,
}

impl<'a> Address<'a> {
    pub(crate) fn parse(path: &'a str) -> Address<'a> {
        let (path, kind) = [SubQueueKind::TransferDead, SubQueueKind::Dead]
            .into_iter()
            .find_map(|kind| Some((without_suffix(path, kind.suffix())?, kind)))
            .unwrap_or((path, SubQueueKind::Main));
        if let Some((parent, subscription)) = path.rsplit_once('/')
            && let Some((topic, word)) = parent.rsplit_once('/')
            && is_subscriptions(word)
        {
            return Address { entity: topic, subscription: Some(subscription), kind };
        }
        Address { entity: path, subscription: None, kind }
    }
}

/// The path without a suffix that it has in any case of letters.
fn without_suffix<'a>(path: &'a str, suffix: &str) -> Option<&'a str> {
    let (start, end) = path.split_at_checked(path.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(start)
}

/// Who is asking: what a fragment must know about a receiver.
#[derive(Clone, Debug)]
pub(crate) struct Requester {
    pub(crate) subqueue: SubQueueId,
    /// The queue's or subscription's path, without the subqueue's suffix.
    pub(crate) path: Arc<str>,
    /// The identity of the queue or subscription, since a slot is used again after a deletion.
    pub(crate) identity: u64,
    /// Tells this subqueue's messages from those of any other in the process.
    pub(crate) origin: u64,
    /// Scrambles its lock tokens.
    pub(crate) token_seed: u64,
    pub(crate) mode: ReceiveMode,
    pub(crate) session: Option<SessionLease>,
}

impl Requester {
    /// The path with the subqueue's suffix.
    pub(crate) fn address(&self) -> Cow<'_, str> {
        self.subqueue.kind.address_in(&self.path)
    }
}

/// One lock on one session.
#[derive(Clone, Debug)]
pub(crate) struct SessionLease {
    pub(crate) id: Arc<str>,
    /// Tells this lock from earlier and later locks on the same session.
    pub(crate) serial: u64,
}
