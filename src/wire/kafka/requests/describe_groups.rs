//! DescribeGroups: one without members is `Dead`. As on Azure, every member's host is `0.0.0.0`.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use kafka_protocol::messages::describe_groups_response::{DescribedGroup, DescribedGroupMember};
use kafka_protocol::messages::{DescribeGroupsRequest, DescribeGroupsResponse};

use crate::error::Result;
use crate::hub::kafka::GroupState;
use crate::hub::kafka::endpoint::client_of;
use crate::wire::auth::key::Right;
use crate::wire::kafka::peer::{Peer, group_code};
use crate::wire::kafka::shape::Part::{Fixed, In, Many, Text};
use crate::wire::kafka::shape::{LAST, Shape};

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=5;
pub(super) const SHAPE: Shape = &[Many(&Text), In(3..=LAST, &Fixed(1))];

pub(super) async fn answer(
    peer: &mut Peer,
    request: DescribeGroupsRequest,
) -> DescribeGroupsResponse {
    let groups = BTreeSet::from_iter(request.groups).into_iter().map(|id| {
        let described = describe(peer, &id);
        let code = group_code(&described);
        described.unwrap_or_default().with_error_code(code).with_group_id(id)
    });
    DescribeGroupsResponse::default().with_groups(groups.collect())
}

fn describe(peer: &Peer, id: &str) -> Result<DescribedGroup> {
    let (state, protocol_type, protocol, roster) =
        peer.all_groups(Right::Listen)?.group(id, |group| {
            // Until the assignments are in, the last round's protocol may be about to change.
            let protocol = if group.state == GroupState::Stable {
                group.protocol.clone()
            } else {
                String::new()
            };
            Ok((group.state, group.protocol_type().to_owned(), protocol, group.roster()))
        })?;
    let members = roster.into_iter().map(|(id, instance_id, subscription, assignment)| {
        DescribedGroupMember::default()
            .with_client_id(client_of(&id).to_owned().into())
            .with_client_host("0.0.0.0".into())
            .with_member_id(id.into())
            .with_group_instance_id(instance_id.map(Into::into).filter(|_| peer.version >= 4))
            .with_member_metadata(subscription)
            .with_member_assignment(assignment)
    });
    Ok(DescribedGroup::default()
        .with_group_state(format!("{state:?}").into())
        .with_protocol_type(protocol_type.into())
        .with_protocol_data(protocol.into())
        .with_members(members.collect()))
}
