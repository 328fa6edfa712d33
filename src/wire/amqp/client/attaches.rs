//! The attaches with which a client asks for each kind of link.

use std::time::Duration;

use fe2o3_amqp_types::definitions::{Fields, ReceiverSettleMode, Role, SenderSettleMode};
use fe2o3_amqp_types::messaging::{FilterSet, Source, Target, TargetArchetype};
use fe2o3_amqp_types::performatives::Attach;
use fe2o3_amqp_types::transaction::Coordinator;
use serde_amqp::Value;
use serde_amqp::described::Described;
use serde_amqp::descriptor::Descriptor;

use super::machine::{ChannelRequest, Intake};
use crate::bus::ReceiveMode;
use crate::random::entropy;
use crate::wire::amqp::codes::{descriptor, name};

/// Which session a receiver asks for.
#[derive(Clone, Copy)]
pub(super) enum WantedSession<'a> {
    Named(&'a str),
    /// The broker holds its answer until a session has messages, or for this long.
    Next(Duration),
}

/// A name that no other container or link has.
pub(super) fn unique_name(prefix: &str) -> String {
    format!("{prefix}-{:016x}{:016x}", entropy(), entropy())
}

pub(super) fn for_sender(address: &str) -> ChannelRequest {
    ChannelRequest { sender: Some(sender(address)), receiver: None }
}

/// The link leads to `via`, and the broker passes its messages on to `destination`.
pub(super) fn for_sender_via(via: &str, destination: &str) -> ChannelRequest {
    let properties = Some(property(name::TRANSFER_DESTINATION, destination));
    ChannelRequest { sender: Some(Attach { properties, ..sender(via) }), receiver: None }
}

pub(super) fn for_coordinator() -> ChannelRequest {
    let target = Some(Box::new(TargetArchetype::Coordinator(Coordinator::default())));
    ChannelRequest { sender: Some(Attach { target, ..sender("") }), receiver: None }
}

pub(super) fn for_node(address: &str) -> ChannelRequest {
    let requests = sender(address);
    // A request names the link for its reply by the name of the link that it is sent on.
    let replies = Attach {
        target: Some(target(&requests.name)),
        snd_settle_mode: SenderSettleMode::Settled,
        ..receiver(address, None)
    };
    ChannelRequest { sender: Some(requests), receiver: Some((replies, Intake::Replies)) }
}

pub(super) fn for_receiver(
    address: &str,
    mode: ReceiveMode,
    prefetch: usize,
    session: Option<WantedSession<'_>>,
) -> ChannelRequest {
    let session_filter = |id| filter(name::SESSION_FILTER, descriptor::SESSION_FILTER, id);
    let mut attach = match session {
        None => receiver(address, None),
        Some(WantedSession::Named(id)) => receiver(address, Some(session_filter(id.into()))),
        Some(WantedSession::Next(max_wait)) => Attach {
            properties: Some(property(name::TIMEOUT, max_wait.as_millis() as u32)),
            ..receiver(address, Some(session_filter(Value::Null)))
        },
    };
    let intake = match mode {
        ReceiveMode::PeekLock => {
            // In this mode the broker answers each settlement.
            attach.rcv_settle_mode = ReceiverSettleMode::Second;
            Intake::LockedMessages { prefetch }
        }
        ReceiveMode::ReceiveAndDelete => {
            attach.snd_settle_mode = SenderSettleMode::Settled;
            Intake::DeletedMessages { prefetch }
        }
    };
    ChannelRequest { sender: None, receiver: Some((attach, intake)) }
}

pub(super) fn for_reader(
    address: &str,
    selector: String,
    owner_level: Option<i64>,
    prefetch: usize,
) -> ChannelRequest {
    let selector = filter(name::SELECTOR_FILTER, descriptor::SELECTOR_FILTER, selector.into());
    let attach = Attach {
        properties: owner_level.map(|level| property(name::OWNER_LEVEL, level)),
        snd_settle_mode: SenderSettleMode::Settled,
        ..receiver(address, Some(selector))
    };
    ChannelRequest { sender: None, receiver: Some((attach, Intake::Events { prefetch })) }
}

fn sender(address: &str) -> Attach {
    Attach {
        source: Some(Box::default()),
        target: Some(target(address)),
        initial_delivery_count: Some(0),
        ..blank(Role::Sender)
    }
}

fn receiver(address: &str, filter: Option<FilterSet>) -> Attach {
    let source = Source { address: Some(address.to_owned()), filter, ..Source::default() };
    Attach {
        source: Some(Box::new(source)),
        target: Some(Box::new(Target::default().into())),
        ..blank(Role::Receiver)
    }
}

/// The channel gives it its handle.
fn blank(role: Role) -> Attach {
    Attach {
        name: unique_name("link"),
        handle: 0.into(),
        role,
        snd_settle_mode: SenderSettleMode::Mixed,
        rcv_settle_mode: ReceiverSettleMode::First,
        source: None,
        target: None,
        unsettled: None,
        incomplete_unsettled: false,
        initial_delivery_count: None,
        max_message_size: None,
        offered_capabilities: None,
        desired_capabilities: None,
        properties: None,
    }
}

fn target(address: &str) -> Box<TargetArchetype> {
    Box::new(Target { address: Some(address.to_owned()), ..Target::default() }.into())
}

fn filter(name: &str, code: u64, value: Value) -> FilterSet {
    let described = Described { descriptor: Descriptor::Code(code), value };
    FilterSet::from_iter([(name.into(), Value::Described(Box::new(described)))])
}

fn property(name: &str, value: impl Into<Value>) -> Fields {
    Fields::from_iter([(name.into(), value.into())])
}
