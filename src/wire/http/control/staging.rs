//! The clock, outages and the reset.

use serde_json::{Value, json};

use super::fields::Fields;
use crate::clock::Clock;
use crate::error::Result;
use crate::time::rfc3339;
use crate::wire::server::listener::EndpointState;

pub(super) fn clock(endpoint: &EndpointState, fields: Fields) -> Result<Value> {
    fields.finish()?;
    Ok(describe(endpoint.namespace.clock()))
}

pub(super) fn advance(endpoint: &EndpointState, mut fields: Fields) -> Result<Value> {
    let span = fields.required("seconds")?;
    fields.finish()?;
    let clock = endpoint.namespace.clock();
    clock.advance(span);
    Ok(describe(clock))
}

fn describe(clock: &Clock) -> Value {
    json!({ "now": rfc3339(clock.now()), "manual": clock.is_manual() })
}

pub(super) fn reset(endpoint: &EndpointState, fields: Fields) -> Result<Value> {
    fields.finish()?;
    endpoint.namespace.clear_between_tests()?;
    Ok(json!({}))
}

pub(super) fn set_availability(endpoint: &EndpointState, mut fields: Fields) -> Result<Value> {
    let entity: String = fields.required("entity")?;
    let partition = fields.required("partition")?;
    let is_available = fields.required("available")?;
    fields.finish()?;
    endpoint.namespace.set_partition_available(&entity, partition, is_available)?;
    Ok(json!({}))
}
