//! ApiVersions: the requests that are answered here, and their versions.

use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, ApiVersionsResponse};

use super::{SUPPORTED_APIS, SupportedApi};
use crate::wire::kafka::connection::KafkaConnection;
use crate::wire::kafka::shape::FieldType::{Since, Text};
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=4;
pub(super) const SHAPE: Shape = &[
    Since(3, &Text), // client_software_name
    Since(3, &Text), // client_software_version
];

pub(super) async fn answer(_: &mut KafkaConnection, _: ApiVersionsRequest) -> ApiVersionsResponse {
    offers()
}

/// The answer to a version of this request that is too new. It lists the versions all the same.
pub(super) fn unsupported_version() -> ApiVersionsResponse {
    offers().with_error_code(ResponseError::UnsupportedVersion.code())
}

fn offers() -> ApiVersionsResponse {
    ApiVersionsResponse::default().with_api_keys(SUPPORTED_APIS.iter().map(offer).collect())
}

fn offer(api: &SupportedApi) -> ApiVersion {
    // Unless Produce is offered from 0, librdkafka stops compressing without a word.
    let min_version = if api.key == ApiKey::Produce { 0 } else { *api.versions.start() };
    ApiVersion::default()
        .with_api_key(api.key as i16)
        .with_min_version(min_version)
        .with_max_version(*api.versions.end())
}
