//! DescribeConfigs: a topic has those that `configs` knows, and the broker none.

use std::io;
use std::ops::RangeInclusive;

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::{
    DescribeConfigsResourceResult, DescribeConfigsResult,
};
use kafka_protocol::messages::{DescribeConfigsRequest, DescribeConfigsResponse};
use kafka_protocol::protocol::Decodable;

use crate::error::Result;
use crate::wire::auth::key::Right;
use crate::wire::kafka::configs;
use crate::wire::kafka::peer::{Peer, check_topic_name, code, message};
use crate::wire::kafka::refused;
use crate::wire::kafka::shape::Part::{Each, Fixed, In, Many, Text};
use crate::wire::kafka::shape::{LAST, Shape};

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=4;
pub(super) const SHAPE: Shape =
    &[Each(&[Fixed(1), Text, Many(&Text)]), In(1..=LAST, &Fixed(1)), In(3..=LAST, &Fixed(1))];

const TOPIC: i8 = 2;
const SET_ON_THE_TOPIC: i8 = 1;

pub(super) async fn answer(
    peer: &mut Peer,
    request: DescribeConfigsRequest,
) -> DescribeConfigsResponse {
    let results = request.resources.into_iter().map(|resource| {
        let described = describe(peer, &resource);
        DescribeConfigsResult::default()
            .with_error_code(code(&described))
            .with_error_message(message(&described))
            .with_resource_type(resource.resource_type)
            .with_resource_name(resource.resource_name)
            .with_configs(described.unwrap_or_default())
    });
    DescribeConfigsResponse::default().with_results(results.collect())
}

/// Kafka 4 and `kafka-protocol` have dropped this version. Azure has it, and sarama sends it when it
/// is set up as Microsoft's sample shows.
pub(super) async fn answer_version_0(
    peer: &mut Peer,
    body: &mut Bytes,
    out: &mut BytesMut,
) -> io::Result<()> {
    // Version 1 only adds a flag at the end.
    let mut as_version_1 = Bytes::from([&std::mem::take(body)[..], &[0]].concat());
    let request =
        Decodable::decode(&mut as_version_1, 1).map_err(|_| refused("a request is malformed"))?;
    let response = answer(peer, request).await;

    out.put_i32(response.throttle_time_ms);
    out.put_i32(response.results.len() as i32);
    for result in response.results {
        out.put_i16(result.error_code);
        put_text(result.error_message.as_deref(), out);
        out.put_i8(result.resource_type);
        put_text(Some(&result.resource_name), out);
        out.put_i32(result.configs.len() as i32);
        for config in result.configs {
            put_text(Some(&config.name), out);
            put_text(config.value.as_deref(), out);
            // It is neither read-only, nor a default, nor sensitive.
            out.put_slice(&[0; 3]);
        }
    }
    Ok(())
}

fn put_text(text: Option<&str>, out: &mut BytesMut) {
    out.put_i16(text.map_or(-1, |text| text.len() as i16));
    out.put_slice(text.unwrap_or_default().as_bytes());
}

fn describe(
    peer: &Peer,
    resource: &DescribeConfigsResource,
) -> Result<Vec<DescribeConfigsResourceResult>> {
    if resource.resource_type != TOPIC {
        return Ok(Vec::new());
    }
    check_topic_name(&resource.resource_name)?;
    let config = peer.hub(&resource.resource_name, &[Right::Send, Right::Listen])?.config();
    let keys = resource.configuration_keys.as_deref().unwrap_or_default();
    let is_wanted = |name: &str| keys.is_empty() || keys.iter().any(|own| own.as_str() == name);
    let wanted = configs::all(&config.options).into_iter().filter(|(name, _)| is_wanted(name));
    let entry = |(name, value): (&'static str, String)| {
        DescribeConfigsResourceResult::default()
            .with_name(name.into())
            .with_value(Some(value.into()))
            .with_config_source(SET_ON_THE_TOPIC)
    };
    Ok(wanted.map(entry).collect())
}
