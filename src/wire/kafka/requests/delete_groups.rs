//! DeleteGroups: deletes the commits of groups without members.

use std::ops::RangeInclusive;

use kafka_protocol::messages::delete_groups_response::DeletableGroupResult;
use kafka_protocol::messages::{DeleteGroupsRequest, DeleteGroupsResponse};

use crate::error::{Result, ensure};
use crate::hub::kafka::Cluster;
use crate::wire::auth::key::Right;
use crate::wire::kafka::peer::{Peer, group_code};
use crate::wire::kafka::shape::Part::{Many, Text};
use crate::wire::kafka::shape::Shape;
use crate::wire::server::listener::blocking;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=2;
pub(super) const SHAPE: Shape = &[Many(&Text)];

pub(super) async fn answer(peer: &mut Peer, request: DeleteGroupsRequest) -> DeleteGroupsResponse {
    let mut results = Vec::new();
    for id in request.groups_names {
        let (cluster, own) = (peer.all_groups(Right::Manage), id.clone());
        let deleted = blocking(move || delete(&cluster?, &own)).await;
        results.push(
            DeletableGroupResult::default().with_group_id(id).with_error_code(group_code(&deleted)),
        );
    }
    DeleteGroupsResponse::default().with_results(results)
}

fn delete(cluster: &Cluster, id: &str) -> Result<()> {
    let is_unknown = cluster.group(id, |group| Ok(group.is_blank()))?;
    ensure!(!is_unknown, InvalidOperation / GroupIdNotFound, "there is no such group");
    cluster.delete_group(id)
}
