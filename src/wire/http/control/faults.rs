//! Injecting, listing and removing faults.

use serde_json::{Value, json};

use super::fields::{Choice, Fields, must_be, present};
use crate::error::{ErrorKind, Result, ensure};
use crate::faults::{Fault, ListedFault, Operation};
use crate::filter::SqlFilter;
use crate::namespace::Namespace;
use crate::wire::server::listener::EndpointState;

#[derive(Clone, Copy)]
enum Effect {
    Fail,
    LoseReply,
    Delay,
    LoseLock,
    ShortBatch,
    PartitionDown,
}

impl Choice for Effect {
    const NAMED: &[(&str, Effect)] = &[
        ("fail", Effect::Fail),
        ("lose_reply", Effect::LoseReply),
        ("delay", Effect::Delay),
        ("lose_lock", Effect::LoseLock),
        ("short_batch", Effect::ShortBatch),
        ("partition_down", Effect::PartitionDown),
    ];
}

impl Choice for Operation {
    const NAMED: &[(&str, Operation)] = &[
        ("send", Operation::Send),
        ("receive", Operation::Receive),
        ("peek", Operation::Peek),
        ("settle", Operation::Settle),
        ("renew", Operation::Renew),
        ("session", Operation::Session),
        ("commit", Operation::Commit),
        ("checkpoint", Operation::Checkpoint),
    ];
}

impl Choice for ErrorKind {
    const NAMED: &[(&str, ErrorKind)] = &[
        ("ServiceBusy", ErrorKind::ServiceBusy),
        ("ServiceTimeout", ErrorKind::ServiceTimeout),
        ("ServiceCommunicationProblem", ErrorKind::ServiceCommunicationProblem),
        ("GeneralError", ErrorKind::GeneralError),
        ("QuotaExceeded", ErrorKind::QuotaExceeded),
        ("MessageLockLost", ErrorKind::MessageLockLost),
        ("SessionLockLost", ErrorKind::SessionLockLost),
        ("SessionCannotBeLocked", ErrorKind::SessionCannotBeLocked),
        ("MessageNotFound", ErrorKind::MessageNotFound),
        ("MessageSizeExceeded", ErrorKind::MessageSizeExceeded),
        ("MessagingEntityNotFound", ErrorKind::MessagingEntityNotFound),
        ("MessagingEntityAlreadyExists", ErrorKind::MessagingEntityAlreadyExists),
        ("MessagingEntityDisabled", ErrorKind::MessagingEntityDisabled),
        ("ResourceNotFound", ErrorKind::ResourceNotFound),
        ("ConsumerDisconnected", ErrorKind::ConsumerDisconnected),
        ("ProducerDisconnected", ErrorKind::ProducerDisconnected),
        ("InvalidClientState", ErrorKind::InvalidClientState),
        ("InvalidOperation", ErrorKind::InvalidOperation),
        ("Argument", ErrorKind::Argument),
        ("Unauthorized", ErrorKind::Unauthorized),
        ("Closed", ErrorKind::Closed),
        ("Storage", ErrorKind::Storage),
        ("AddressUnavailable", ErrorKind::AddressUnavailable),
    ];
}

pub(super) fn inject(endpoint: &EndpointState, mut fields: Fields) -> Result<Value> {
    let fault = read_effect(&mut fields)?;
    let fault = narrow(fault, &mut fields, &endpoint.namespace)?;
    fields.finish()?;
    let handle = endpoint.namespace.inject(fault.clone())?;
    Ok(describe(ListedFault { id: handle.id, fault, hits: handle.hits() }))
}

fn read_effect(fields: &mut Fields) -> Result<Fault> {
    let effect = fields.required("fault")?;
    let mut kind = fields.optional("error")?;
    let mut span = fields.optional("seconds")?;
    let mut at_most = fields.optional("at_most")?;
    let mut partition = fields.optional("partition")?;
    let fault = match effect {
        Effect::Fail => Fault::fail(present("error", kind.take())?),
        Effect::LoseReply => Fault::lose_reply(),
        Effect::Delay => Fault::delay(present("seconds", span.take())?),
        Effect::LoseLock => Fault::lose_lock(),
        Effect::ShortBatch => Fault::short_batch(present("at_most", at_most.take())?),
        Effect::PartitionDown => Fault::partition_down(present("partition", partition.take())?),
    };
    for (name, is_left, owner) in [
        ("error", kind.is_some(), "fail"),
        ("seconds", span.is_some(), "delay"),
        ("at_most", at_most.is_some(), "short_batch"),
        ("partition", partition.is_some(), "partition_down"),
    ] {
        ensure!(!is_left, Argument, "'{name}' is only for the fault {owner}");
    }
    Ok(fault)
}

fn narrow(mut fault: Fault, fields: &mut Fields, namespace: &Namespace) -> Result<Fault> {
    if let Some(entity) = fields.optional::<String>("on")? {
        // A misspelt name would let a test pass for no reason.
        if namespace.get_hub(&entity).is_err() && namespace.entity_facts(&entity).is_err() {
            return Err(must_be("on", "an entity that exists"));
        }
        fault = fault.on(entity);
    }
    if let Some(operation) = fields.optional("during")? {
        fault = fault.during(operation);
    }
    if let Some(expression) = fields.optional::<String>("matching")? {
        let filter = SqlFilter::parse(&expression)
            .map_err(|cause| must_be("matching", &format!("a SQL filter: {}", cause.text())))?;
        fault = fault.matching(filter);
    }
    if let Some(calls) = fields.optional("after")? {
        fault = fault.after(calls);
    }
    if let Some(times) = fields.optional("times")? {
        ensure!(times > 0, Argument, "'times' must be at least 1");
        fault = fault.times(times);
    }
    if let Some(rate) = fields.optional("rate")? {
        fault = fault.at_rate(rate);
    }
    Ok(fault)
}

pub(super) fn list(endpoint: &EndpointState, fields: Fields) -> Result<Value> {
    fields.finish()?;
    Ok(in_place(endpoint))
}

/// Without an id it removes them all. One that is used up is gone already, which is no error.
pub(super) fn remove(endpoint: &EndpointState, mut fields: Fields) -> Result<Value> {
    let id = fields.optional("id")?;
    fields.finish()?;
    match id {
        Some(id) => endpoint.namespace.remove_fault(id),
        None => endpoint.namespace.remove_faults(),
    }
    Ok(in_place(endpoint))
}

fn in_place(endpoint: &EndpointState) -> Value {
    let faults: Vec<Value> = endpoint.namespace.list_faults().into_iter().map(describe).collect();
    json!({ "faults": faults })
}

fn describe(ListedFault { id, fault, hits }: ListedFault) -> Value {
    json!({ "id": id, "description": fault.to_string(), "hits": hits })
}
