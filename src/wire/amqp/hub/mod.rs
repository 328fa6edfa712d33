//! Links to event hubs.

mod publisher;
mod reader;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub(super) use publisher::HubPublisher;
pub(super) use reader::HubReader;

use super::values::Value;
use crate::error::{Reason, Result, error, excerpt};
use crate::hub::PartitionProperties;

/// Where a partition ends, under the names that both deliveries and `$management` use.
pub(super) fn partition_end(partition: &PartitionProperties) -> [(&'static str, Value); 3] {
    let time = partition.last_enqueued_time().unwrap_or_else(start_of_year_one);
    [
        ("last_enqueued_sequence_number", partition.last_enqueued_sequence_number().into()),
        ("last_enqueued_offset", partition.last_enqueued_offset().to_string().into()),
        ("last_enqueued_time_utc", time.into()),
    ]
}

/// .NET's earliest time, which stands for "never". A system that cannot hold it gets 1970.
fn start_of_year_one() -> SystemTime {
    const FROM_YEAR_ONE_TO_1970: Duration = Duration::from_secs(62_135_596_800);
    UNIX_EPOCH.checked_sub(FROM_YEAR_ONE_TO_1970).unwrap_or(UNIX_EPOCH)
}

pub(super) fn parse_partition(id: &str) -> Result<usize> {
    id.parse().map_err(|_| {
        error!(Argument, "The specified partition is invalid: '{}' is not a number", excerpt(id))
            .because(Reason::NoSuchPartition)
    })
}
