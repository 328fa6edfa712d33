//! DescribeConfigs: a topic has those that `configs` knows, and the broker none.

use std::ops::RangeInclusive;

use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::{
    DescribeConfigsResourceResult, DescribeConfigsResult,
};
use kafka_protocol::messages::{DescribeConfigsRequest, DescribeConfigsResponse};

use crate::error::Result;
use crate::wire::kafka::configs;
use crate::wire::kafka::peer::{Peer, code, message};
use crate::wire::kafka::shape::Part::{Each, Fixed, In, Many, Text};
use crate::wire::kafka::shape::{LAST, Shape};
use crate::wire::key::Right;

pub(super) const VERSIONS: RangeInclusive<i16> = 1..=4;
pub(super) const SHAPE: Shape =
    &[Each(&[Fixed(1), Text, Many(&Text)]), Fixed(1), In(3..=LAST, &Fixed(1))];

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

fn describe(
    peer: &Peer,
    resource: &DescribeConfigsResource,
) -> Result<Vec<DescribeConfigsResourceResult>> {
    if resource.resource_type != TOPIC {
        return Ok(Vec::new());
    }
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
