//! Requests for the properties of an event hub or a partition.

use futures_util::FutureExt;

use super::reply::{NodeReply, ReplyJob};
use super::request::NodeRequest;
use crate::error::{error, excerpt};
use crate::hub::{HubDescription, PartitionProperties};
use crate::wire::amqp::address::MANAGEMENT_NODE;
use crate::wire::amqp::codes::type_code;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::hub::{parse_partition, partition_end};
use crate::wire::amqp::peer::AmqpPeer;
use crate::wire::amqp::values::{Value, array};
use crate::wire::auth::access::AccessTarget;
use crate::wire::auth::key::Right;

/// Without geo-replication there are no epochs, but the Rust client needs them.
const NO_EPOCH: i32 = -1;
/// The number of regions. Go's client fails on a reply without it.
const REPLICATION_FACTOR: i32 = 1;

impl AmqpPeer {
    pub(super) fn read_hub(&mut self, request: &NodeRequest<'_>) -> Result<ReplyJob, AmqpError> {
        let name = request.text_property("name");
        self.check_may_read_hub(name, request.text_property("security_token"))?;
        let hub = self.namespace().get_hub(name)?;
        let type_name = request.text_property("type");
        let mut entries = vec![("name", hub.name().into()), ("type", type_name.into())];
        match type_name {
            "com.microsoft:eventhub" => {
                entries.extend(hub_entries(&hub));
                Ok(NodeReply::of(entries).into_job())
            }
            "com.microsoft:partition" => {
                let id = request.text_property("partition").to_owned();
                let index = parse_partition(&id)?;
                let namespace = self.namespace().clone();
                let job = async move {
                    let partition = namespace.ask_partition(hub.name(), index).await?;
                    entries.extend(partition_end(&partition));
                    entries.extend(partition_entries(&id, &partition));
                    Ok(NodeReply::of(entries))
                };
                Ok(job.boxed())
            }
            unknown => {
                Err(error!(Argument, "there is no type '{}' to read", excerpt(unknown)).into())
            }
        }
    }

    fn check_may_read_hub(&mut self, name: &str, token: &str) -> Result<(), AmqpError> {
        let node = format!("{name}/{MANAGEMENT_NODE}");
        let target = AccessTarget { path: &node, entity: name };
        // The request may bring a token of its own. If that is no good, an earlier one may be.
        let _ = self.permissions.present(&self.endpoint, token, Some(target));
        Ok(self.permissions.check(target, &[Right::Send, Right::Listen])?)
    }
}

fn hub_entries(hub: &HubDescription) -> [(&'static str, Value); 4] {
    let ids = (0..hub.partition_count()).map(|id| id.to_string().into());
    [
        ("created_at", hub.created_at().into()),
        ("partition_count", (hub.partition_count() as i32).into()),
        ("georeplication_factor", REPLICATION_FACTOR.into()),
        ("partition_ids", array(type_code::STRING_32, ids)),
    ]
}

fn partition_entries(id: &str, partition: &PartitionProperties) -> [(&'static str, Value); 5] {
    [
        ("partition", id.into()),
        ("begin_sequence_number", partition.beginning_sequence_number().into()),
        ("is_partition_empty", partition.is_empty().into()),
        ("begin_sequence_number_epoch", NO_EPOCH.into()),
        ("last_enqueued_sequence_number_epoch", NO_EPOCH.into()),
    ]
}
