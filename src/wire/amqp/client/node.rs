//! Requests to a node, and their replies.

use std::pin::pin;

use bytes::Bytes;

use super::attaches::unique_name;
use super::machine::mark_if_in_doubt;
use super::wire::Channel;
use crate::bus::remote::Enlistment;
use crate::error::{Error, Result, error};
use crate::handling::{First, first_of};
use crate::wire::amqp::codes::ErrorCondition;
use crate::wire::amqp::codes::descriptor::{APPLICATION_PROPERTIES, PROPERTIES, VALUE};
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::message::Sections;
use crate::wire::amqp::message::sending::Parcel;
use crate::wire::amqp::values::{Value, described, list, map};

#[derive(Clone)]
pub(super) struct NodeRequest {
    properties: Vec<(&'static str, Value)>,
    body: Value,
    enlistment: Option<Enlistment>,
}

impl NodeRequest {
    pub(super) fn new(operation: &str, body: Value) -> NodeRequest {
        NodeRequest { properties: vec![("operation", operation.into())], body, enlistment: None }
    }

    pub(super) fn with(mut self, name: &'static str, value: impl Into<Value>) -> NodeRequest {
        self.properties.push((name, value.into()));
        self
    }

    pub(super) fn within(self, enlistment: Option<Enlistment>) -> NodeRequest {
        NodeRequest { enlistment, ..self }
    }

    /// Sends it once, on a node's channel.
    pub(super) async fn ask(&self, node: &Channel) -> Result<NodeReply> {
        let message_id = unique_name("request");
        let parcel = self.pack(&message_id, &node.look(|state| state.link_name().to_owned()));
        let reply = node.ask(|state, ticket| {
            state.live_receiver()?.expect_reply(message_id, ticket);
            Ok(())
        })?;
        // A broker may reply before it accepts the request.
        let mut reply = pin!(reply.get());
        let sending = node.send(parcel, self.enlistment.as_ref());
        let payload = match first_of(pin!(sending), reply.as_mut()).await {
            First::Left(outcome) => {
                outcome?;
                reply.await?
            }
            First::Right(payload) => payload?,
        };
        NodeReply::read(&payload)
    }

    fn pack(&self, message_id: &str, reply_to: &str) -> Parcel {
        let [user_id, to, subject] = [const { Value::Null }; 3];
        let fields = list([message_id.into(), user_id, to, subject, reply_to.into()]);
        let mut payload = Vec::new();
        described(PROPERTIES, fields).put_amqp(&mut payload);
        described(APPLICATION_PROPERTIES, map(self.properties.clone())).put_amqp(&mut payload);
        if self.body != Value::Null {
            described(VALUE, self.body.clone()).put_amqp(&mut payload);
        }
        Parcel::single(payload)
    }
}

/// The reply to a request that has succeeded.
pub(super) struct NodeReply {
    /// One value, which is known to be well formed.
    body: Bytes,
}

impl NodeReply {
    fn read(payload: &Bytes) -> Result<NodeReply> {
        let sections = Sections::read(payload).map_err(nonsense)?;
        // Service Bus names these properties one way, and every other node another.
        let property = |names: [&str; 2]| {
            let values = names.map(|name| sections.application_properties.get(name));
            values[0].unless_null().unwrap_or(values[1])
        };
        let code: i32 =
            property(["statusCode", "status-code"]).number().ok_or_else(|| lacks("status"))?;
        if (200..300).contains(&code) {
            return Ok(NodeReply { body: Bytes::copy_from_slice(sections.body_value().whole()) });
        }
        let condition = property(["errorCondition", "error-condition"]).text();
        let description = property(["statusDescription", "status-description"]).text();
        let description = description.map_or_else(|| format!("status {code}"), str::to_owned);
        let error =
            AmqpError::told(condition, &description, ErrorCondition::of_status(code)).into_error();
        Err(mark_if_in_doubt(error))
    }

    /// What the reply's map has under a name, or null.
    pub(super) fn get(&self, name: &str) -> Encoded<'_> {
        Encoded::take(&mut &self.body[..]).unwrap_or(Encoded::NULL).get(name)
    }

    /// A value that must be there, and that `read` must accept.
    pub(super) fn required<'a, T>(
        &'a self,
        name: &str,
        read: impl FnOnce(Encoded<'a>) -> Option<T>,
    ) -> Result<T> {
        read(self.get(name)).ok_or_else(|| lacks(name))
    }
}

/// The error for a reply that lacks a value, or has one of the wrong type.
pub(super) fn lacks(name: &str) -> Error {
    error!(GeneralError, "the broker sent nonsense: a reply has no valid '{name}'")
}

/// The error for a message or reply that cannot be read.
pub(super) fn nonsense(cause: AmqpError) -> Error {
    error!(GeneralError, "the broker sent nonsense: {}", cause.description)
}
