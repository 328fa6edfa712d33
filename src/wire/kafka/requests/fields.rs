//! Fields that several requests or answers have.

use std::time::Duration;

use crate::error::{Result, error};
use crate::hub::kafka::GroupState;

/// What an answer has in place of an offset that is not known.
pub(super) const NO_OFFSET: i64 = -1;
/// What an answer has in place of a time that is not known.
pub(super) const NO_TIMESTAMP: i64 = -1;

/// A negative time is none.
pub(super) fn duration_of(millis: i32) -> Duration {
    Duration::from_millis(millis.max(0) as u64)
}

pub(super) fn partition_of(index: i32) -> Result<usize> {
    index
        .try_into()
        .map_err(|_| error!(Argument / UnknownTopicOrPartition, "there is no partition {index}"))
}

pub(super) fn state_name(state: GroupState) -> &'static str {
    match state {
        GroupState::Dead => "Dead",
        GroupState::PreparingRebalance => "PreparingRebalance",
        GroupState::CompletingRebalance => "CompletingRebalance",
        GroupState::Stable => "Stable",
    }
}
