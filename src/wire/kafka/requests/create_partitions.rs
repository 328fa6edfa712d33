//! CreatePartitions: grows a hub to a new total.

use std::ops::RangeInclusive;

use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use kafka_protocol::messages::create_partitions_response::CreatePartitionsTopicResult;
use kafka_protocol::messages::{CreatePartitionsRequest, CreatePartitionsResponse};

use crate::error::{Result, ensure};
use crate::hub::kafka::Cluster;
use crate::wire::auth::key::Right;
use crate::wire::kafka::peer::{Peer, code, message};
use crate::wire::kafka::shape::Part::{Each, Fixed, Many, Text};
use crate::wire::kafka::shape::Shape;
use crate::wire::server::listener::blocking;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=3;
pub(super) const SHAPE: Shape = &[Each(&[Text, Fixed(4), Each(&[Many(&Fixed(4))])]), Fixed(5)];

pub(super) async fn answer(
    peer: &mut Peer,
    request: CreatePartitionsRequest,
) -> CreatePartitionsResponse {
    let mut results = Vec::new();
    for topic in request.topics {
        let (cluster, name) = (peer.allowed(&topic.name, &[Right::Manage]), topic.name.clone());
        let grown = blocking(move || grow(&cluster?, &topic, request.validate_only)).await;
        results.push(
            CreatePartitionsTopicResult::default()
                .with_name(name)
                .with_error_code(code(&grown))
                .with_error_message(message(&grown)),
        );
    }
    CreatePartitionsResponse::default().with_results(results)
}

fn grow(cluster: &Cluster, topic: &CreatePartitionsTopic, is_dry: bool) -> Result<()> {
    let assigns = topic.assignments.as_ref().is_some_and(|all| !all.is_empty());
    ensure!(!assigns, Argument / InvalidRequest, "there are no replicas to assign");
    let total = topic.count.max(0) as usize;
    if is_dry {
        cluster.check_new_partitions(&topic.name, total)
    } else {
        cluster.create_partitions(&topic.name, total)
    }
}
