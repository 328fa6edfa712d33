//! The places that messages are received from, and how they are written.

use std::sync::Arc;

use super::received::ReceiveMode;
use crate::name::is_subscriptions;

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
        let strip = |kind: SubQueueKind| {
            let (rest, end) =
                path.split_at_checked(path.len().checked_sub(kind.suffix().len())?)?;
            end.eq_ignore_ascii_case(kind.suffix()).then_some((rest, kind))
        };
        let stripped = strip(SubQueueKind::TransferDead).or_else(|| strip(SubQueueKind::Dead));
        let (path, kind) = stripped.unwrap_or((path, SubQueueKind::Main));
        let mut parts = path.rsplitn(3, '/');
        match (parts.next(), parts.next(), parts.next()) {
            (subscription, Some(middle), Some(entity)) if is_subscriptions(middle) => {
                Address { entity, subscription, kind }
            }
            _ => Address { entity: path, subscription: None, kind },
        }
    }
}

/// Who is asking: what a fragment must know about a receiver.
#[derive(Clone, Debug)]
pub(crate) struct Requester {
    pub(crate) subqueue: SubQueueId,
    /// The queue's or subscription's path, without the subqueue's suffix.
    pub(crate) path: Arc<str>,
    pub(crate) identity: u64,
    /// Tells this subqueue's messages from those of any other in the process.
    pub(crate) origin: u64,
    pub(crate) token_seed: u64,
    pub(crate) mode: ReceiveMode,
    pub(crate) session: Option<SessionLease>,
}

/// One lock on one session.
#[derive(Clone, Debug)]
pub(crate) struct SessionLease {
    pub(crate) id: Arc<str>,
    pub(crate) serial: u64,
}
