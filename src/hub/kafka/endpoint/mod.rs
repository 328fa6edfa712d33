//! The broker's side of the requests of a Kafka client that is in another process.
//!
//! Besides the public handles, this is all that `wire::kafka` uses of the broker.

mod fetch;
mod groups;
mod offsets;
mod produce;
mod topics;

pub(crate) use fetch::{FetchLimits, Fetched, FetchedContent, PartitionFetch};
pub(crate) use groups::client_id_of;
pub(crate) use offsets::{FoundOffset, OffsetQuery};
pub(crate) use produce::{
    BatchLimits, BatchNumbering, ProducedBatch, StoredBatch, no_transactions,
};
pub(crate) use topics::{KafkaTopic, check_topic_name, new_topic_options, no_replicas};

pub(crate) use super::record::{RecordHeader, TimestampType};
pub(crate) use crate::hub::kafka_group::remote::{
    BelievedProtocol, GroupDetails, MemberDetails, RemoteJoinReply,
};
pub(crate) use crate::hub::kafka_group::{
    Caller, JoinRequest, JoinedMember, Joiner, OfferedProtocol,
};
