//! Requests for the properties of an event hub or a partition.

use std::time::SystemTime;

use super::{Job, Reply, Request, ready};
use crate::error::{error, excerpt};
use crate::wire::amqp::hub::{end_of, partition_of};
use crate::wire::amqp::peer::Peer;
use crate::wire::amqp::refusal::Refusal;
use crate::wire::amqp::values::{LONG_STRING, Value, array, map};
use crate::wire::auth::access::Target;
use crate::wire::auth::key::Right;

impl Peer {
    pub(super) fn read_hub(&mut self, request: &Request<'_>) -> Result<Job, Refusal> {
        let text = |name| request.properties.get(name).text().unwrap_or_default();
        let (name, kind) = (text("name"), text("type"));
        // The request may bring a token of its own. If that is no good, an earlier one may be.
        let node = format!("{name}/$management");
        let target = Target { path: &node, entity: name };
        let _ = self.permissions.present(&self.endpoint, text("security_token"), Some(target));
        self.permissions.check(target, &[Right::Send, Right::Listen])?;
        let hub = self.endpoint.namespace.hub(name)?;
        let mut entries = vec![("name", Value::from(&*hub.name)), ("type", kind.into())];
        match kind {
            "com.microsoft:eventhub" => {
                let config = hub.config();
                let count = config.options.partitions;
                entries.extend([
                    ("created_at", SystemTime::from(config.dates.created).into()),
                    ("partition_count", (count as i32).into()),
                    // The number of regions. Go's client fails on a reply without it.
                    ("georeplication_factor", 1.into()),
                    (
                        "partition_ids",
                        array(LONG_STRING, (0..count).map(|id| id.to_string().into())),
                    ),
                ]);
            }
            "com.microsoft:partition" => {
                let partition = hub.partition_properties(partition_of(text("partition"))?)?;
                entries.extend(end_of(&partition));
                entries.extend([
                    ("partition", text("partition").into()),
                    ("begin_sequence_number", partition.beginning_sequence_number().into()),
                    ("is_partition_empty", partition.is_empty().into()),
                    // Without geo-replication there are no epochs, but the Rust client needs them.
                    ("begin_sequence_number_epoch", (-1).into()),
                    ("last_enqueued_sequence_number_epoch", (-1).into()),
                ]);
            }
            other => {
                return Err(
                    error!(Argument, "there is no type '{}' to read", excerpt(other)).into()
                );
            }
        }
        Ok(ready(Reply::of(200, map(entries))))
    }
}
