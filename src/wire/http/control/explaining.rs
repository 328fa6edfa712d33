//! Reading the decision log.

use serde_json::{Value, json};

use super::fields::Fields;
use crate::error::{Result, ensure};
use crate::explain::Decision;
use crate::namespace::Namespace;
use crate::time::rfc3339;
use crate::wire::server::listener::EndpointState;

const DEFAULT_PAGE: usize = 100;
const LONGEST_PAGE: usize = 1000;

/// Gives the latest, oldest first.
pub(super) fn warnings(endpoint: &EndpointState, mut fields: Fields) -> Result<Value> {
    let max = fields.max(DEFAULT_PAGE, LONGEST_PAGE)?;
    fields.finish()?;
    let all = with_log(endpoint)?.warnings();
    let latest: Vec<Value> = all[all.len().saturating_sub(max)..].iter().map(describe).collect();
    Ok(json!({ "warnings": latest, "total": all.len() }))
}

pub(super) fn decisions(endpoint: &EndpointState, mut fields: Fields) -> Result<Value> {
    let after: Option<u64> = fields.optional("after")?;
    let max = fields.max(DEFAULT_PAGE, LONGEST_PAGE)?;
    fields.finish()?;
    let page = with_log(endpoint)?.decision_feed(after, max);
    let latest = endpoint.namespace.decision_cursor();
    ensure!(
        after <= Some(latest),
        Argument,
        "'after' is beyond the log's end; the server has restarted"
    );
    let cursor = page.last().map(|(cursor, _)| *cursor).or(after).unwrap_or(0);
    let missed = page.first().zip(after).map_or(0, |((first, _), after)| first - after - 1);
    let decisions: Vec<Value> = page.iter().map(|(_, decision)| describe(decision)).collect();
    Ok(json!({ "decisions": decisions, "cursor": cursor, "missed": missed }))
}

pub(super) fn history(endpoint: &EndpointState, mut fields: Fields) -> Result<Value> {
    let id: String = fields.required("id")?;
    fields.finish()?;
    let history = with_log(endpoint)?.history(&id);
    let decisions: Vec<Value> = history.iter().map(describe).collect();
    Ok(json!({ "decisions": decisions, "remark": history.remark() }))
}

/// A test that found no warnings in a log that is off would pass for no reason.
fn with_log(endpoint: &EndpointState) -> Result<&Namespace> {
    ensure!(
        endpoint.namespace.keeps_decisions(),
        InvalidOperation,
        "the decision log is off. Turn it on with 'serve --decisions', or \
         NamespaceBuilder::decision_log"
    );
    Ok(&endpoint.namespace)
}

fn describe(decision: &Decision) -> Value {
    json!({
        "kind": format!("{:?}", decision.kind()),
        "warning": decision.kind().is_warning(),
        "time": rfc3339(decision.time()),
        "entity": decision.entity(),
        "message_id": decision.message_id(),
        "key": decision.key(),
        "partition": decision.partition(),
        "sequence_number": decision.sequence_number().map(|number| number.to_string()),
        "detail": decision.detail(),
    })
}
