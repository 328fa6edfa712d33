//! Heartbeat: also how a member learns of a rebalance.

use std::ops::RangeInclusive;

use kafka_protocol::messages::{HeartbeatRequest, HeartbeatResponse};

use crate::hub::kafka::endpoint::Caller;
use crate::wire::kafka::peer::{Peer, group_code};
use crate::wire::kafka::shape::Part::{Fixed, In, Text};
use crate::wire::kafka::shape::{LAST, Shape};

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=4;
pub(super) const SHAPE: Shape = &[Text, Fixed(4), Text, In(3..=LAST, &Text)];

pub(super) async fn answer(peer: &mut Peer, request: HeartbeatRequest) -> HeartbeatResponse {
    let caller = Caller {
        member_id: &request.member_id,
        instance_id: request.group_instance_id.as_deref(),
        generation: request.generation_id,
    };
    let heard =
        peer.groups().and_then(|own| own.group(&request.group_id, |group| group.heartbeat(caller)));
    HeartbeatResponse::default().with_error_code(group_code(&heard))
}
