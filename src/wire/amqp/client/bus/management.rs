//! An entity's management node, and the requests that several kinds of handle make of it.

use std::sync::Arc;

use super::claim_on;
use crate::bus::ReceivedMessage;
use crate::bus::model::tray::check_asks_for_any;
use crate::bus::remote::{Enlistment, RemoteDelivery, Within};
use crate::error::Result;
use crate::wait::Reply;
use crate::wire::amqp::client::attaches;
use crate::wire::amqp::client::broker::{Link, RemoteBroker, Repeat};
use crate::wire::amqp::client::node::{NodeReply, NodeRequest, lacks, nonsense};
use crate::wire::amqp::client::slot::Slot;
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::message::delivered::read_message;
use crate::wire::amqp::values::{Value, map};

/// Its links are attached when the first request is made.
pub(super) struct Management {
    pub(super) broker: Arc<RemoteBroker>,
    /// The path of the entity.
    pub(super) path: String,
    link: Slot<Link>,
}

/// One of Service Bus's operations, with its arguments.
pub(super) struct Operation {
    name: &'static str,
    arguments: Vec<(&'static str, Value)>,
    /// The link whose messages or session it is about.
    link_name: Option<String>,
    enlistment: Option<Enlistment>,
}

impl Operation {
    pub(super) fn new(name: &'static str) -> Operation {
        Operation { name, arguments: Vec::new(), link_name: None, enlistment: None }
    }

    pub(super) fn with(mut self, name: &'static str, value: impl Into<Value>) -> Operation {
        self.arguments.push((name, value.into()));
        self
    }

    /// Leaves out an argument that has no value.
    pub(super) fn with_optional(
        self,
        name: &'static str,
        value: Option<impl Into<Value>>,
    ) -> Operation {
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    pub(super) fn about(self, link: Option<&Link>) -> Operation {
        let link_name = link.map(|link| link.look(|state| state.link_name().to_owned()));
        Operation { link_name, ..self }
    }

    pub(super) fn within(self, within: Within<'_>) -> Operation {
        Operation { enlistment: within.cloned(), ..self }
    }

    pub(super) fn peek(from: i64, max: usize) -> Result<Operation> {
        check_asks_for_any(max)?;
        Ok(Operation::new("peek-message")
            .with("from-sequence-number", from)
            .with("message-count", count(max)))
    }
}

/// A count as a request holds it.
pub(super) fn count(count: usize) -> i32 {
    i32::try_from(count).unwrap_or(i32::MAX)
}

impl Management {
    pub(super) fn new(broker: &Arc<RemoteBroker>, path: &str) -> Result<Management> {
        broker.check_path(path)?;
        Ok(Management { broker: broker.clone(), path: path.to_owned(), link: Link::slot() })
    }

    pub(super) async fn link(&self) -> Result<Arc<Link>> {
        let open = |broker: Arc<RemoteBroker>| {
            let address = format!("{}/$management", self.path);
            async move { broker.open_link(vec![claim_on(&address)], attaches::for_node(&address)).await }
        };
        self.broker.reopen(&self.link, open).result().await
    }

    /// Makes a request within the timeout.
    pub(super) async fn request(&self, repeat: Repeat, operation: Operation) -> Result<NodeReply> {
        let request = self.prepare(operation);
        self.broker.call(repeat, || self.ask(&request)).await
    }

    pub(super) async fn ask(&self, request: &NodeRequest) -> Result<NodeReply> {
        request.ask(&*self.link().await?).await
    }

    pub(super) fn prepare(&self, operation: Operation) -> NodeRequest {
        let name = format!("com.microsoft:{}", operation.name);
        let timeout_millis = self.broker.options.timeout.as_millis() as u32;
        let request = NodeRequest::new(&name, map(operation.arguments))
            .with("com.microsoft:server-timeout", timeout_millis)
            .within(operation.enlistment);
        match operation.link_name {
            Some(link_name) => request.with("associated-link-name", link_name),
            None => request,
        }
    }

    /// The messages of a reply. `delivery_of` is given each one's entry.
    pub(super) fn messages_in(
        &self,
        reply: &NodeReply,
        delivery_of: impl Fn(Encoded<'_>) -> Result<RemoteDelivery>,
    ) -> Result<Vec<ReceivedMessage>> {
        let now = self.broker.clock.now();
        let read = |entry: Encoded<'_>| {
            let payload = entry.get("message").bytes().ok_or_else(|| lacks("message"))?;
            read_message(payload, delivery_of(entry)?, now).map_err(nonsense)
        };
        reply.get("messages").items().map(read).collect()
    }

    pub(super) fn peeked_in(&self, reply: &NodeReply) -> Result<Vec<ReceivedMessage>> {
        self.messages_in(reply, |_| Ok(RemoteDelivery::Peeked))
    }

    /// Boxes a handle's call, and names the entity in its error.
    pub(super) fn reply<'a, T>(
        &'a self,
        call: impl Future<Output = Result<T>> + Send + 'a,
    ) -> Reply<'a, T> {
        Reply::new(async move { call.await.map_err(|error| error.on(&self.path)) })
    }
}
