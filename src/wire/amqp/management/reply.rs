//! A node's replies, and their encoding.

use bytes::{Buf, Bytes};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::error::Result;
use crate::wire::amqp::bus::Unsettled;
use crate::wire::amqp::codes::descriptor::{APPLICATION_PROPERTIES, PROPERTIES, VALUE};
use crate::wire::amqp::codes::status;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::machine::OutgoingDelivery;
use crate::wire::amqp::values::{Value, described, list, map, symbol};

/// A call that carries out a request.
pub(super) type ReplyJob = BoxFuture<'static, Result<NodeReply>>;

/// The reply to a request that has succeeded.
pub(super) struct NodeReply {
    status: i32,
    body: Value,
    /// The messages that it hands over. They are taken back if the reply never leaves.
    messages: Option<Unsettled>,
}

impl NodeReply {
    /// A reply without a body.
    pub(super) fn done() -> NodeReply {
        NodeReply { status: status::OK, body: Value::Null, messages: None }
    }

    /// A reply whose body is a map.
    pub(super) fn of(entries: impl IntoIterator<Item = (&'static str, Value)>) -> NodeReply {
        NodeReply { body: map(entries), ..NodeReply::done() }
    }

    pub(super) fn with_status(self, status: i32) -> NodeReply {
        NodeReply { status, ..self }
    }

    pub(super) fn handing_over(self, messages: Unsettled) -> NodeReply {
        NodeReply { messages: Some(messages), ..self }
    }

    /// A job that has nothing left to do.
    pub(super) fn into_job(self) -> ReplyJob {
        std::future::ready(Ok(self)).boxed()
    }
}

/// Service Bus names the properties of a status one way, and every other node another. Python reads
/// only the names that it expects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StatusSpelling {
    ServiceBus,
    Standard,
}

struct StatusNames {
    code: &'static str,
    description: &'static str,
    condition: &'static str,
}

const SERVICE_BUS_NAMES: StatusNames = StatusNames {
    code: "statusCode",
    description: "statusDescription",
    condition: "errorCondition",
};
const STANDARD_NAMES: StatusNames = StatusNames {
    code: "status-code",
    description: "status-description",
    condition: "error-condition",
};

pub(super) fn encode_reply(
    correlation_id: Value,
    spelling: StatusSpelling,
    reply: Result<NodeReply, AmqpError>,
) -> OutgoingDelivery<Unsettled> {
    let status = status_section(spelling, &reply);
    let (body, messages) = match reply {
        Ok(reply) => (reply.body, reply.messages),
        Err(_) => (Value::Null, None),
    };
    let mut sections = Vec::new();
    described(PROPERTIES, properties_section(correlation_id)).put_amqp(&mut sections);
    described(APPLICATION_PROPERTIES, status).put_amqp(&mut sections);
    described(VALUE, body).put_amqp(&mut sections);
    OutgoingDelivery {
        tag: Bytes::new(),
        payload: Bytes::from(sections).chain(Bytes::new()).chain(Bytes::new()),
        messages,
        is_final: true,
    }
}

/// Every field but the correlation id is null.
fn properties_section(correlation_id: Value) -> Value {
    const FIELD_COUNT: usize = 13;
    const CORRELATION_ID_FIELD: usize = 5;
    let mut fields = [const { Value::Null }; FIELD_COUNT];
    fields[CORRELATION_ID_FIELD] = correlation_id;
    list(fields)
}

fn status_section(spelling: StatusSpelling, reply: &Result<NodeReply, AmqpError>) -> Value {
    let names = match spelling {
        StatusSpelling::ServiceBus => SERVICE_BUS_NAMES,
        StatusSpelling::Standard => STANDARD_NAMES,
    };
    let (code, description) = match reply {
        Ok(reply) => (reply.status, "OK"),
        Err(error) => (error.condition.status(), error.description.as_str()),
    };
    let mut entries = vec![(names.code, code.into()), (names.description, description.into())];
    if let Err(error) = reply {
        entries.push((names.condition, symbol(error.condition.name())));
    }
    // Python's Event Hubs client looks for the description under Service Bus's name all the same.
    if spelling == StatusSpelling::Standard {
        entries.push((SERVICE_BUS_NAMES.description, description.into()));
    }
    map(entries)
}
