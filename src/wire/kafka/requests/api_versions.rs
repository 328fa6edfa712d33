//! ApiVersions: what is answered here.

use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, ApiVersionsResponse};

use super::ALL;
use crate::wire::kafka::peer::Peer;
use crate::wire::kafka::shape::Part::{In, Text};
use crate::wire::kafka::shape::{LAST, Shape};

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=4;
pub(super) const SHAPE: Shape = &[In(3..=LAST, &Text), In(3..=LAST, &Text)];

pub(super) async fn answer(_: &mut Peer, _: ApiVersionsRequest) -> ApiVersionsResponse {
    too_new().with_error_code(0)
}

pub(super) fn too_new() -> ApiVersionsResponse {
    let offer = |(key, versions, _): &(ApiKey, RangeInclusive<i16>, Shape)| {
        // Unless Produce is offered from 0, librdkafka stops compressing without a word.
        let first = if *key == ApiKey::Produce { 0 } else { *versions.start() };
        ApiVersion::default()
            .with_api_key(*key as i16)
            .with_min_version(first)
            .with_max_version(*versions.end())
    };
    ApiVersionsResponse::default()
        .with_error_code(ResponseError::UnsupportedVersion.code())
        .with_api_keys(ALL.iter().map(offer).collect())
}
