//! The requests that are answered. Each file has its versions, its shape and its answer.

mod api_versions;
mod create_partitions;
mod create_topics;
mod delete_groups;
mod delete_topics;
mod describe_cluster;
mod describe_configs;
mod describe_groups;
mod fetch;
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

use std::io;
use std::ops::RangeInclusive;
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use kafka_protocol::messages::{ApiKey, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable};

use super::peer::{Ending, Login, Peer};
use super::refused;
use super::shape::{MAX_ITEMS, Shape, Walk};
use crate::tier::MIB;

/// For all but Produce. A group keeps some of what its members send.
const MAX_SMALL_REQUEST_BYTES: usize = 2 * MIB;

macro_rules! requests {
    ($($key:ident $module:ident)+) => {
        const ALL: &[(ApiKey, RangeInclusive<i16>, Shape)] = &[$((ApiKey::$key, $module::VERSIONS, $module::SHAPE)),+];

        async fn dispatch(peer: &mut Peer, key: ApiKey, body: &mut Bytes, out: &mut BytesMut) -> io::Result<()> {
            match key {
                ApiKey::DescribeConfigs if peer.version == 0 => describe_configs::answer_version_0(peer, body, out).await,
                $(ApiKey::$key => {
                    let request = Decodable::decode(body, peer.version).map_err(|_| refused("a request is malformed"))?;
                    $module::answer(peer, request).await.encode(out, peer.version).map_err(io::Error::other)
                })+
                _ => Err(refused(format!("{key:?} is not supported"))),
            }
        }
    };
}

requests! {
    ApiVersions api_versions
    CreatePartitions create_partitions
    CreateTopics create_topics
    DeleteGroups delete_groups
    DeleteTopics delete_topics
    DescribeCluster describe_cluster
    DescribeConfigs describe_configs
    DescribeGroups describe_groups
    Fetch fetch
    FindCoordinator find_coordinator
    Heartbeat heartbeat
    InitProducerId init_producer_id
    JoinGroup join_group
    LeaveGroup leave_group
    ListGroups list_groups
    ListOffsets list_offsets
    Metadata metadata
    OffsetCommit offset_commit
    OffsetFetch offset_fetch
    Produce produce
    SaslAuthenticate sasl_authenticate
    SaslHandshake sasl_handshake
    SyncGroup sync_group
}

/// A negative time is none.
fn millis(count: i32) -> Duration {
    Duration::from_millis(count.max(0) as u64)
}

/// Whether nothing is lost if it is dropped because its client has gone.
pub(super) fn only_waits(request: &[u8]) -> bool {
    let key = (&request[..]).try_get_i16().ok().and_then(|key| ApiKey::try_from(key).ok());
    matches!(key, Some(ApiKey::Fetch | ApiKey::JoinGroup | ApiKey::SyncGroup))
}

/// The bytes to write, which are none for a request that wants no answer.
pub(super) async fn answer(peer: &mut Peer, mut request: Bytes) -> io::Result<BytesMut> {
    let mut out = BytesMut::zeroed(4);
    if peer.login == Login::AwaitsRawBytes {
        return sasl_authenticate::log_in(peer, &request)
            .map(|()| out)
            .map_err(|own| refused(own.0));
    }
    let mut start = request.get(..8).ok_or_else(|| refused("a request has no header"))?;
    let (key, version, correlation_id) = (start.get_i16(), start.get_i16(), start.get_i32());
    let known =
        ALL.iter().find(|(own, versions, _)| *own as i16 == key && versions.contains(&version));
    let header = ResponseHeader::default().with_correlation_id(correlation_id);
    peer.ending = Ending::Answer;
    match known {
        Some(&(key, _, shape)) => {
            admit(peer, key, version, shape, &mut request)?;
            header
                .encode(&mut out, key.response_header_version(version))
                .map_err(io::Error::other)?;
            dispatch(peer, key, &mut request, &mut out).await?;
        }
        // A newer client learns from this which versions it can use.
        None if key == ApiKey::ApiVersions as i16 => {
            let encoded = header
                .encode(&mut out, 0)
                .and_then(|()| api_versions::too_new().encode(&mut out, 0));
            encoded.map_err(io::Error::other)?;
        }
        None => {
            return Err(refused(format!("version {version} of request {key} is not supported")));
        }
    }
    let size = out.len() as u32 - 4;
    (&mut out[..]).put_u32(size);
    match peer.ending {
        Ending::Answer => Ok(out),
        Ending::Silence => Ok(BytesMut::new()),
        Ending::Close => Err(refused("a batch that wanted no answer was not stored")),
    }
}

/// Checks who asks and how much, and takes the header off the request.
fn admit(
    peer: &mut Peer,
    key: ApiKey,
    version: i16,
    shape: Shape,
    request: &mut Bytes,
) -> io::Result<()> {
    let is_greeting =
        matches!(key, ApiKey::ApiVersions | ApiKey::SaslHandshake | ApiKey::SaslAuthenticate);
    if !is_greeting && !peer.permissions.is_admitted() {
        return Err(refused("the client has not logged in"));
    }
    if key != ApiKey::Produce && request.len() > MAX_SMALL_REQUEST_BYTES {
        return Err(refused(format!("{key:?} may have at most {MAX_SMALL_REQUEST_BYTES} bytes")));
    }
    let header_version = key.request_header_version(version);
    if !Walk::fits(request, shape, version, header_version >= 2) {
        return Err(refused(format!("{key:?} is malformed, or has more than {MAX_ITEMS} items")));
    }
    let header = RequestHeader::decode(request, header_version)
        .map_err(|_| refused("a header is malformed"))?;
    (peer.version, peer.client_id) =
        (version, header.client_id.unwrap_or_default().to_string().into());
    Ok(())
}

/// Reads the input as a request, as far as that needs no waiting, and also as records.
#[cfg(any(test, hearthbus_fuzz))]
pub(in crate::wire) fn exercise(
    endpoint: std::sync::Arc<crate::wire::server::listener::EndpointState>,
    input: &[u8],
) {
    use futures_util::FutureExt;
    let answered = answer(&mut Peer::new(endpoint), input.to_vec().into()).now_or_never();
    let failure = answered.and_then(Result::err).map(|error| error.kind());
    assert!(
        matches!(failure, None | Some(io::ErrorKind::InvalidData)),
        "an answer could not be encoded"
    );
    if let [count, is_gzip, records @ ..] = input {
        let read = super::batch::read_sealed(*count, *is_gzip == 1, records);
        assert!(read.map_or_else(
            |error| error.kafka_error().is_some(),
            |all| all.len() == usize::from(*count)
        ));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::wire::exercise::with_door;
    use crate::wire::kafka::shape::sample;

    /// Every version of every request.
    fn samples() -> Vec<(ApiKey, i16, Vec<u8>)> {
        let of = |(key, versions, shape): &'static (ApiKey, RangeInclusive<i16>, Shape)| {
            versions.clone().map(move |version| {
                let is_flexible = key.request_header_version(version) >= 2;
                let mut bytes =
                    [(*key as i16).to_be_bytes(), version.to_be_bytes(), [0; 2], [0; 2], [0; 2]]
                        .concat();
                bytes.extend(is_flexible.then_some(0));
                sample(shape, version, is_flexible, &mut bytes);
                (*key, version, bytes)
            })
        };
        ALL.iter().flat_map(of).collect()
    }

    #[test]
    fn every_advertised_version_has_its_true_shape_and_an_answer() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        for (key, version, bytes) in samples() {
            let (mut peer, mut request) = (with_door(Peer::new), Bytes::from(bytes));
            let shape = ALL.iter().find(|own| own.0 == key).unwrap().2;
            admit(&mut peer, key, version, shape, &mut request).unwrap();
            let answered =
                runtime.block_on(dispatch(&mut peer, key, &mut request, &mut BytesMut::new()));
            assert!(
                answered.is_ok() && request.is_empty(),
                "{key:?} {version}: {answered:?}, {request:?}"
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_bytes_are_answered_or_refused(
            noise in any::<Vec<u8>>(),
            (_, _, mut request) in prop::sample::select(samples()),
            damage in prop::collection::vec(any::<(Index, u8)>(), 0..4),
        ) {
            damage.into_iter().for_each(|(index, byte)| *index.get_mut(&mut request[4..]) = byte);
            with_door(|endpoint| [noise, request].iter().for_each(|input| exercise(endpoint.clone(), input)));
        }
    }
}
