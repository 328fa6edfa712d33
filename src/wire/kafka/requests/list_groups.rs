//! ListGroups: as on Azure, one without members is not listed.

use std::ops::RangeInclusive;

use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::{GroupId, ListGroupsRequest, ListGroupsResponse};

use crate::hub::kafka::endpoint::Group;
use crate::wire::auth::key::Right;
use crate::wire::kafka::peer::{Peer, group_code};
use crate::wire::kafka::shape::Part::{In, Many, Text};
use crate::wire::kafka::shape::{LAST, Shape};

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=4;
pub(super) const SHAPE: Shape = &[In(4..=LAST, &Many(&Text))];

pub(super) async fn answer(peer: &mut Peer, request: ListGroupsRequest) -> ListGroupsResponse {
    let (ids, wanted) =
        (peer.all_groups(Right::Listen).and_then(|own| own.list_groups()), request.states_filter);
    let listed = |id: &String| {
        let describe = |group: &mut Group| Ok((group.state, group.protocol_type().to_owned()));
        let (state, protocol_type) =
            peer.all_groups(Right::Listen).ok()?.group(id, describe).ok()?;
        let state = format!("{state:?}");
        let is_wanted =
            wanted.is_empty() || wanted.iter().any(|own| own.eq_ignore_ascii_case(&state));
        let group = ListedGroup::default().with_group_id(GroupId(id.clone().into()));
        is_wanted
            .then(|| group.with_protocol_type(protocol_type.into()).with_group_state(state.into()))
    };
    ListGroupsResponse::default()
        .with_error_code(group_code(&ids))
        .with_groups(ids.iter().flatten().filter_map(listed).collect())
}
