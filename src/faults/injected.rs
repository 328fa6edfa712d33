//! The effects of faults that travel with a request.

use super::rule::Effect;
use crate::error::{Reason, Result, error};

/// The effects that a shell has yet to give a request. Every call copies it, so it is kept small.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Injected {
    loses_reply: bool,
    pub(crate) loses_lock: bool,
    /// The index of the fragment or partition that the request finds down.
    down_partition: Option<u16>,
    /// The most messages or events that the request may return.
    batch_limit: Option<u32>,
}

impl Injected {
    /// Whether the request already has an effect of this kind, and a second could add nothing.
    pub(super) fn already_has(self, effect: Effect) -> bool {
        match effect {
            Effect::LoseReply => self.loses_reply,
            Effect::LoseLock => self.loses_lock,
            Effect::PartitionDown(_) => self.down_partition.is_some(),
            Effect::Fail(_) | Effect::Delay(_) | Effect::ShortBatch(_) => false,
        }
    }

    pub(super) fn add(&mut self, effect: Effect) {
        match effect {
            Effect::LoseReply => self.loses_reply = true,
            Effect::LoseLock => self.loses_lock = true,
            Effect::PartitionDown(index) => {
                let index = u16::try_from(index).expect("the index was checked at injection");
                self.down_partition = Some(index);
            }
            // A limit that does not fit is beyond any batch, and so is no limit.
            Effect::ShortBatch(limit) => self.batch_limit = u32::try_from(self.cap(limit)).ok(),
            Effect::Fail(_) | Effect::Delay(_) => unreachable!("{effect:?} acts before the work"),
        }
    }

    /// How many messages or events a request for `max` of them may return.
    pub(crate) fn cap(self, max: usize) -> usize {
        match self.batch_limit {
            Some(limit) => max.min(limit as usize),
            None => max,
        }
    }

    /// Whether the request finds the fragment or partition with this index down.
    pub(crate) fn is_down(self, index: usize) -> bool {
        self.down_partition.map(usize::from) == Some(index)
    }

    /// A call cannot wait under an outage that only it sees: it would sleep through its wake-up.
    pub(crate) fn check_may_wait(self) -> Result<()> {
        match self.down_partition {
            Some(index) => Err(error!(
                ServiceBusy,
                "partition {index} is unavailable (an injected fault), and the others have nothing"
            )),
            None => Ok(()),
        }
    }

    /// What the client is told of `result`. A success may be lost, and every error names `path`.
    #[inline]
    pub(crate) fn reply<T>(self, result: Result<T>, path: &str) -> Result<T> {
        match result {
            Ok(_) if self.loses_reply => Err(error!(
                ServiceTimeout,
                "The operation did not complete within the allocated time (an injected fault: it \
                 happened, and the reply was lost)"
            )
            .because(Reason::ReplyLost)
            .on(path)),
            Ok(value) => Ok(value),
            Err(refusal) => Err(refusal.on(path)),
        }
    }
}
