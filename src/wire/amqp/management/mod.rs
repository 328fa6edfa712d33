//! The nodes that answer requests: `$cbs` for tokens, and `$management` for all else.
//!
//! A client attaches two links to a node. It sends requests on one, and gets replies on the other.
//! This file opens those links, and hands each request to its operation.

mod hubs;
mod messages;
mod reply;
mod request;
mod rules;
mod sessions;
mod steps;
mod tokens;

use bytes::Bytes;
use reply::{ReplyJob, StatusSpelling, encode_reply};
use request::NodeRequest;

use super::address::{bus_target, without_node};
use super::error::AmqpError;
use super::machine::{IncomingDelivery, LinkId, LinkTerms};
use super::message::Sections;
use super::peer::{AmqpPeer, LinkKind};
use super::values::raw;
use crate::error::{Result, excerpt};
use crate::tier::{KIB, MIB};
use crate::wire::auth::key::Right;

/// The name of each of Service Bus's operations begins with this.
const BUS_OPERATION_PREFIX: &str = "com.microsoft:";
/// The largest request, apart from any messages that it brings.
const MAX_PLAIN_REQUEST_BYTES: usize = 64 * KIB;
/// How much may wait on the links of a client that asks and does not listen.
const MAX_UNREAD_REPLY_BYTES: usize = 16 * MIB;

/// How well a link suits a reply. The fields are compared in their order, and the greatest wins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ReplyLinkRank {
    is_named_by_request: bool,
    is_in_same_session: bool,
    id: LinkId,
}

impl AmqpPeer {
    pub(super) fn open_requests(&mut self, id: LinkId, node: &str) -> Result<(), AmqpError> {
        self.check_may_open_node(node)?;
        let terms = LinkTerms::for_sender(self.max_request_bytes(node)?);
        self.accept(id, LinkKind::Requests, terms);
        Ok(())
    }

    /// `address` is the link's target, by which requests may name it.
    pub(super) fn open_replies(
        &mut self,
        id: LinkId,
        node: &str,
        address: Option<&str>,
    ) -> Result<(), AmqpError> {
        self.check_may_open_node(node)?;
        // This fails if the node's entity does not exist.
        self.max_request_bytes(node)?;
        let kind = LinkKind::Replies { address: address.map(str::to_owned) };
        self.accept(id, kind, LinkTerms::for_receiver());
        Ok(())
    }

    /// The namespace's own nodes are open to any client, since it brings its tokens there.
    fn check_may_open_node(&self, node: &str) -> Result<(), AmqpError> {
        if !without_node(node).is_empty() {
            self.permissions.check(bus_target(node), &[Right::Send, Right::Listen])?;
        }
        Ok(())
    }

    /// The largest request that a node takes.
    pub(super) fn max_request_bytes(&self, node: &str) -> Result<usize> {
        let owner = without_node(node);
        if owner.is_empty() || self.namespace().get_hub(owner).is_ok() {
            return Ok(MAX_PLAIN_REQUEST_BYTES);
        }
        // A request to schedule repeats each message's id and keys beside it.
        let entity = self.namespace().entity_facts(owner)?;
        Ok(MAX_PLAIN_REQUEST_BYTES + 2 * entity.max_message_bytes.max(entity.max_batch_bytes))
    }

    /// Starts on a request that came to `node` on the link `id`. It fails only if no reply can be
    /// sent. Any other error is told in the reply, and not in the outcome of the request's delivery.
    pub(super) fn start_request(
        &mut self,
        id: LinkId,
        node: &str,
        transaction_id: Option<&Bytes>,
        delivery: &IncomingDelivery,
    ) -> Result<(), AmqpError> {
        let sections = Sections::read(&delivery.payload)?;
        let [message_id, _user_id, _to, _subject, reply_to] = sections.properties.fields();
        let reply_link = self.choose_reply_link(id, node, reply_to.text())?;
        self.check_unread_replies()?;

        let request = NodeRequest::new(node, &sections);
        let operation = request.text_property("operation");
        let bus_operation = operation.strip_prefix(BUS_OPERATION_PREFIX);
        let started = match (operation, bus_operation) {
            ("put-token", _) => self.put_token(&request),
            ("READ", _) => self.read_hub(&request),
            (_, Some(operation)) => self.start_bus_operation(operation, transaction_id, &request),
            (_, None) => Err(unknown_operation(operation)),
        };

        let spelling = match bus_operation {
            Some(_) => StatusSpelling::ServiceBus,
            None => StatusSpelling::Standard,
        };
        let correlation_id = raw(message_id.whole());
        let job = async move { Ok(started?.await?) };
        self.spawn(job, move |peer, reply| {
            peer.connection.send(reply_link, [encode_reply(correlation_id, spelling, reply)]);
        });
        Ok(())
    }

    /// Python names no link to reply on, and JavaScript names one that does not exist. So any link
    /// from the node will do.
    fn choose_reply_link(
        &self,
        request_link: LinkId,
        node: &str,
        reply_to: Option<&str>,
    ) -> Result<LinkId, AmqpError> {
        let ranks = self.links.iter().filter_map(|(id, link)| match &link.kind {
            LinkKind::Replies { address } if link.path.eq_ignore_ascii_case(node) => {
                Some(ReplyLinkRank {
                    is_named_by_request: reply_to.is_some() && address.as_deref() == reply_to,
                    is_in_same_session: id.shares_session_with(request_link),
                    id: *id,
                })
            }
            _ => None,
        });
        match ranks.max() {
            Some(best) => Ok(best.id),
            None => Err(AmqpError::illegal_state("no link is attached for the node's replies")),
        }
    }

    fn check_unread_replies(&self) -> Result<(), AmqpError> {
        let unread_bytes: usize = self
            .links
            .iter()
            .filter(|(_, link)| matches!(link.kind, LinkKind::Replies { .. }))
            .map(|(id, _)| self.connection.backlog_bytes(*id))
            .sum();
        if unread_bytes > MAX_UNREAD_REPLY_BYTES {
            let things = "bytes of replies that it has not taken";
            return Err(AmqpError::over_limit(things, MAX_UNREAD_REPLY_BYTES));
        }
        Ok(())
    }

    fn start_bus_operation(
        &mut self,
        operation: &str,
        transaction_id: Option<&Bytes>,
        request: &NodeRequest<'_>,
    ) -> Result<ReplyJob, AmqpError> {
        let right = match operation {
            "schedule-message" | "cancel-scheduled-message" => Right::Send,
            _ => Right::Listen,
        };
        self.permissions.check(bus_target(request.node), &[right])?;
        if let Some(id) = transaction_id
            && let Some(reply) = self.add_request_as_steps(id, operation, request)?
        {
            return Ok(reply.into_job());
        }

        let namespace = self.namespace();
        let dialect = self.connection.dialect();
        let sender = || namespace.create_sender(request.entity_path);
        let receiver = || self.receiver_for(request);
        let session = || self.session_for(request);
        Ok(match operation {
            "schedule-message" => messages::schedule(sender()?, request)?,
            "cancel-scheduled-message" => messages::cancel_scheduled(sender()?, request)?,
            "peek-message" => self.peek(request)?,
            "renew-lock" => messages::renew_locks(receiver()?, request)?,
            "receive-by-sequence-number" => {
                messages::receive_deferred(receiver()?, request, dialect)?
            }
            "update-disposition" => messages::settle(receiver()?, request)?,
            "batch-delete-messages" => messages::delete(receiver()?, request)?,
            "renew-session-lock" => sessions::renew_lock(session()?),
            "get-session-state" => sessions::get_state(session()?),
            "set-session-state" => sessions::set_state(session()?, request)?,
            "get-message-sessions" => {
                sessions::enumerate(namespace.sessions(request.entity_path)?, request)
            }
            "add-rule" => rules::add(namespace, request)?,
            "remove-rule" => rules::remove(namespace, request)?,
            "enumerate-rules" => rules::enumerate(namespace, request)?,
            _ => return Err(unknown_operation(operation)),
        })
    }
}

fn unknown_operation(operation: &str) -> AmqpError {
    AmqpError::unsupported(format!("there is no operation '{}'", excerpt(operation)))
}
