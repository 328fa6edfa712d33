//! The requests that are answered.
//!
//! Each has a file with its `VERSIONS`, its `SHAPE` and its `answer`, and a line in the table below.
//! The comments in a shape are the fields' names in Kafka's protocol guide.

mod api_versions;
mod create_partitions;
mod create_topics;
mod delete_groups;
mod delete_topics;
mod describe_cluster;
mod describe_configs;
mod describe_groups;
#[cfg(any(test, hearthbus_fuzz))]
pub(super) mod exercise;
mod fetch;
mod fields;
mod find_coordinator;
mod heartbeat;
mod init_producer_id;
mod join_group;
mod leave_group;
mod list_groups;
mod list_offsets;
mod metadata;
mod offset_commit;
mod offset_fetch;
mod produce;
mod sasl_authenticate;
mod sasl_handshake;
mod sync_group;
#[cfg(test)]
mod tests;

use std::io;
use std::ops::RangeInclusive;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use kafka_protocol::messages::{ApiKey, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable};

use super::connection::{KafkaConnection, RequestEnding, SaslState};
use super::refused;
use super::shape::{self, FieldEncoding, MAX_ITEMS, Shape};
use crate::tier::MIB;

/// The limit on every request but Produce. It is low, as a group keeps some of what members send.
const MAX_SMALL_REQUEST_BYTES: usize = 2 * MIB;

/// Every answer starts with its size, in this many bytes.
const SIZE_BYTES: usize = 4;

/// A kind of request that is answered.
struct SupportedApi {
    key: ApiKey,
    versions: RangeInclusive<i16>,
    shape: Shape,
}

/// Defines `SUPPORTED_APIS` and `dispatch` from a table of keys and their files.
macro_rules! requests {
    ($($key:ident => $module:ident,)+) => {
        const SUPPORTED_APIS: &[SupportedApi] = &[$(
            SupportedApi { key: ApiKey::$key, versions: $module::VERSIONS, shape: $module::SHAPE },
        )+];

        /// Decodes the body of a supported request, and appends the body of its answer.
        async fn dispatch(
            connection: &mut KafkaConnection,
            key: ApiKey,
            body: &mut Bytes,
            out: &mut BytesMut,
        ) -> io::Result<()> {
            let version = connection.version;
            match key {
                ApiKey::DescribeConfigs if version == 0 => {
                    describe_configs::answer_version_0(connection, body, out).await
                }
                $(ApiKey::$key => {
                    let response = $module::answer(connection, decode(body, version)?).await;
                    encode(&response, version, out)
                })+
                _ => unreachable!("{key:?} was found among the supported requests"),
            }
        }
    };
}

requests! {
    ApiVersions => api_versions,
    CreatePartitions => create_partitions,
    CreateTopics => create_topics,
    DeleteGroups => delete_groups,
    DeleteTopics => delete_topics,
    DescribeCluster => describe_cluster,
    DescribeConfigs => describe_configs,
    DescribeGroups => describe_groups,
    Fetch => fetch,
    FindCoordinator => find_coordinator,
    Heartbeat => heartbeat,
    InitProducerId => init_producer_id,
    JoinGroup => join_group,
    LeaveGroup => leave_group,
    ListGroups => list_groups,
    ListOffsets => list_offsets,
    Metadata => metadata,
    OffsetCommit => offset_commit,
    OffsetFetch => offset_fetch,
    Produce => produce,
    SaslAuthenticate => sasl_authenticate,
    SaslHandshake => sasl_handshake,
    SyncGroup => sync_group,
}

/// Whether nothing is lost if the request is dropped because its client has gone.
pub(super) fn only_waits(mut request: &[u8]) -> bool {
    let key = request.try_get_i16().ok().and_then(|key| ApiKey::try_from(key).ok());
    matches!(key, Some(ApiKey::Fetch | ApiKey::JoinGroup | ApiKey::SyncGroup))
}

/// The bytes to write, which are none for a request that wants no answer.
pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: Bytes,
) -> io::Result<BytesMut> {
    let mut out = BytesMut::zeroed(SIZE_BYTES);
    connection.ending = RequestEnding::Answer;
    if connection.sasl == SaslState::AwaitsRawBytes {
        // An empty frame tells the client that it is in.
        sasl_authenticate::log_in(connection, &request).map_err(|denied| refused(denied.0))?;
    } else {
        write_response(connection, request, &mut out).await?;
    }
    let size = out.len() - SIZE_BYTES;
    (&mut out[..SIZE_BYTES]).put_u32(size as u32);
    match connection.ending {
        RequestEnding::Answer => Ok(out),
        RequestEnding::Silence => Ok(BytesMut::new()),
        RequestEnding::Close => Err(refused("a batch that wanted no answer was not stored")),
    }
}

/// The fields with which the header of every request starts, whatever its version.
struct HeaderStart {
    key: i16,
    version: i16,
    correlation_id: i32,
}

impl HeaderStart {
    fn peek(mut request: &[u8]) -> Option<HeaderStart> {
        Some(HeaderStart {
            key: request.try_get_i16().ok()?,
            version: request.try_get_i16().ok()?,
            correlation_id: request.try_get_i32().ok()?,
        })
    }
}

/// Appends the header and the body of the answer.
async fn write_response(
    connection: &mut KafkaConnection,
    mut request: Bytes,
    out: &mut BytesMut,
) -> io::Result<()> {
    let HeaderStart { key, version, correlation_id } =
        HeaderStart::peek(&request).ok_or_else(|| refused("a request has no header"))?;
    let header = ResponseHeader::default().with_correlation_id(correlation_id);
    let api =
        SUPPORTED_APIS.iter().find(|api| api.key as i16 == key && api.versions.contains(&version));
    match api {
        Some(api) => {
            admit(connection, api, version, &mut request)?;
            encode(&header, api.key.response_header_version(version), out)?;
            dispatch(connection, api.key, &mut request, out).await
        }
        // A newer client learns from an answer in version 0 which versions it can use.
        None if key == ApiKey::ApiVersions as i16 => {
            encode(&header, 0, out)?;
            encode(&api_versions::unsupported_version(), 0, out)
        }
        None => Err(refused(format!("version {version} of request {key} is not supported"))),
    }
}

/// Checks who asks and how much, and takes the header off the request.
fn admit(
    connection: &mut KafkaConnection,
    api: &SupportedApi,
    version: i16,
    request: &mut Bytes,
) -> io::Result<()> {
    let key = api.key;
    let is_greeting =
        matches!(key, ApiKey::ApiVersions | ApiKey::SaslHandshake | ApiKey::SaslAuthenticate);
    if !is_greeting && !connection.is_admitted() {
        return Err(refused("the client has not logged in"));
    }
    if key != ApiKey::Produce && request.len() > MAX_SMALL_REQUEST_BYTES {
        return Err(refused(format!("{key:?} may have at most {MAX_SMALL_REQUEST_BYTES} bytes")));
    }
    let header_version = key.request_header_version(version);
    if !shape::fits(request, api.shape, version, FieldEncoding::of_header_version(header_version)) {
        return Err(refused(format!("{key:?} is malformed, or has more than {MAX_ITEMS} items")));
    }
    let header = RequestHeader::decode(request, header_version)
        .map_err(|_| refused("a header is malformed"))?;
    connection.version = version;
    // The id is copied, so that it does not keep the whole request alive.
    connection.client_id = header.client_id.unwrap_or_default().to_string();
    Ok(())
}

fn decode<T: Decodable>(body: &mut Bytes, version: i16) -> io::Result<T> {
    T::decode(body, version).map_err(|_| refused("a request is malformed"))
}

fn encode(message: &impl Encodable, version: i16, out: &mut BytesMut) -> io::Result<()> {
    message.encode(out, version).map_err(io::Error::other)
}
