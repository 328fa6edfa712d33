//! The places that messages are received from, and how they are written.

use std::sync::Arc;

use super::received::ReceiveMode;
use crate::name::is_subscriptions;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum LaneKind {
    Main,
    Dead,
    /// Messages of a transaction that pass through on their way to another entity.
    Transfer,
    TransferDead,
}

impl LaneKind {
    pub(crate) const ALL: [LaneKind; 4] =
        [LaneKind::Main, LaneKind::Dead, LaneKind::Transfer, LaneKind::TransferDead];

    pub(crate) fn suffix(self) -> &'static str {
        match self {
            LaneKind::Main => "",
            LaneKind::Dead => "/$DeadLetterQueue",
            LaneKind::Transfer => "/$Transfer",
            LaneKind::TransferDead => "/$Transfer/$DeadLetterQueue",
        }
    }
}

/// One lane of an entity. Slot zero is the queue or topic itself, and the rest are subscriptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct LaneId {
    pub(crate) slot: u32,
    pub(crate) kind: LaneKind,
}

impl LaneId {
    pub(crate) const QUEUE: LaneId = LaneId { slot: 0, kind: LaneKind::Main };
}

/// A path taken apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address<'a> {
    pub(crate) entity: &'a str,
    pub(crate) subscription: Option<&'a str>,
    pub(crate) kind: LaneKind,
}

impl<'a> Address<'a> {
    pub(crate) fn parse(path: &'a str) -> Address<'a> {
        let strip = |kind: LaneKind| {
            let (rest, end) =
                path.split_at_checked(path.len().checked_sub(kind.suffix().len())?)?;
            end.eq_ignore_ascii_case(kind.suffix()).then_some((rest, kind))
        };
        let stripped = strip(LaneKind::TransferDead).or_else(|| strip(LaneKind::Dead));
        let (path, kind) = stripped.unwrap_or((path, LaneKind::Main));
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
pub(crate) struct Source {
    pub(crate) lane: LaneId,
    /// The queue's or subscription's path, without the lane's suffix.
    pub(crate) path: Arc<str>,
    pub(crate) identity: u64,
    /// Tells this lane's messages from those of any other in the process.
    pub(crate) origin: u64,
    pub(crate) token_seed: u64,
    pub(crate) mode: ReceiveMode,
    pub(crate) session: Option<Grant>,
}

/// One lock on one session.
#[derive(Clone, Debug)]
pub(crate) struct Grant {
    pub(crate) id: Arc<str>,
    pub(crate) serial: u64,
}
