//! DescribeConfigs: a topic has the configs that `configs` knows, and the broker has none.

use std::io;
use std::ops::RangeInclusive;

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::{
    DescribeConfigsResourceResult, DescribeConfigsResult,
};
use kafka_protocol::messages::{DescribeConfigsRequest, DescribeConfigsResponse};

use crate::error::Result;
use crate::hub::kafka::endpoint::check_topic_name;
use crate::wire::kafka::codes::{error_message, topic_code};
use crate::wire::kafka::configs::{TopicConfig, configs_of};
use crate::wire::kafka::connection::{KafkaConnection, SEND_OR_LISTEN};
use crate::wire::kafka::shape::FieldType::{Array, Bool, Int8, Since, Structs, Text};
use crate::wire::kafka::shape::Shape;

pub(super) const VERSIONS: RangeInclusive<i16> = 0..=4;
pub(super) const SHAPE: Shape = &[
    Structs(RESOURCE), // resources
    Since(1, &Bool),   // include_synonyms
    Since(3, &Bool),   // include_documentation
];
const RESOURCE: Shape = &[
    Int8,         // resource_type
    Text,         // resource_name
    Array(&Text), // configuration_keys
];

/// The `resource_type` of a topic.
const TOPIC_RESOURCE: i8 = 2;
/// The `config_source` of a value that is the topic's own, and no default.
const SET_ON_THE_TOPIC: i8 = 1;

pub(super) async fn answer(
    connection: &mut KafkaConnection,
    request: DescribeConfigsRequest,
) -> DescribeConfigsResponse {
    let mut results = Vec::new();
    for resource in request.resources {
        let described = describe(connection, &resource);
        results.push(
            DescribeConfigsResult::default()
                .with_error_code(topic_code(&described))
                .with_error_message(error_message(&described))
                .with_resource_type(resource.resource_type)
                .with_resource_name(resource.resource_name)
                .with_configs(described.unwrap_or_default()),
        );
    }
    DescribeConfigsResponse::default().with_results(results)
}

fn describe(
    connection: &KafkaConnection,
    resource: &DescribeConfigsResource,
) -> Result<Vec<DescribeConfigsResourceResult>> {
    if resource.resource_type != TOPIC_RESOURCE {
        return Ok(Vec::new());
    }
    check_topic_name(&resource.resource_name)?;
    let topic = connection.topic(&resource.resource_name, SEND_OR_LISTEN)?;
    let hub = connection.endpoint.namespace.get_hub(topic.name())?;
    // A client that names no configs wants them all.
    let keys = resource.configuration_keys.as_deref().unwrap_or_default();
    let is_wanted = |config: &TopicConfig| {
        keys.is_empty() || keys.iter().any(|key| key.as_str() == config.name)
    };
    Ok(configs_of(&hub).into_iter().filter(is_wanted).map(config_result).collect())
}

fn config_result(config: TopicConfig) -> DescribeConfigsResourceResult {
    DescribeConfigsResourceResult::default()
        .with_name(config.name.into())
        .with_value(Some(config.value.into()))
        .with_config_source(SET_ON_THE_TOPIC)
}

/// Kafka 4 and `kafka-protocol` have dropped this version. Azure has it, and sarama sends it when it
/// is set up as Microsoft's sample shows.
pub(super) async fn answer_version_0(
    connection: &mut KafkaConnection,
    body: &mut Bytes,
    out: &mut BytesMut,
) -> io::Result<()> {
    // Version 1 only adds `include_synonyms` at the end.
    let mut as_version_1 = Vec::from(std::mem::take(body));
    as_version_1.put_u8(0);
    let request = super::decode(&mut as_version_1.into(), 1)?;
    encode_version_0(answer(connection, request).await, out);
    Ok(())
}

fn encode_version_0(response: DescribeConfigsResponse, out: &mut BytesMut) {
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
}

fn put_text(text: Option<&str>, out: &mut BytesMut) {
    const NULL_LENGTH: i16 = -1;
    match text {
        Some(text) => {
            out.put_i16(text.len() as i16);
            out.put_slice(text.as_bytes());
        }
        None => out.put_i16(NULL_LENGTH),
    }
}
