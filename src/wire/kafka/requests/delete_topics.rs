//! DeleteTopics: deletes hubs, with their events and commits.

use std::ops::RangeInclusive;

use kafka_protocol::messages::delete_topics_response::DeletableTopicResult;
use kafka_protocol::messages::{DeleteTopicsRequest, DeleteTopicsResponse};

use crate::wire::auth::key::Right;
use crate::wire::kafka::peer::{Peer, code, message};
use crate::wire::kafka::shape::Part::{Fixed, Many, Text};
use crate::wire::kafka::shape::Shape;
use crate::wire::server::listener::blocking;

pub(super) const VERSIONS: RangeInclusive<i16> = 1..=5;
pub(super) const SHAPE: Shape = &[Many(&Text), Fixed(4)];

pub(super) async fn answer(peer: &mut Peer, request: DeleteTopicsRequest) -> DeleteTopicsResponse {
    let mut results = Vec::new();
    for name in request.topic_names {
        let (hub, namespace) = (peer.hub(&name, &[Right::Manage]), peer.endpoint.namespace.clone());
        let deleted = blocking(move || namespace.delete_hub(&hub?.name)).await;
        results.push(
            DeletableTopicResult::default()
                .with_name(Some(name))
                .with_error_code(code(&deleted))
                .with_error_message(message(&deleted)),
        );
    }
    DeleteTopicsResponse::default().with_responses(results)
}
