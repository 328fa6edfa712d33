//! Requests about a queue's or subscription's messages.

use bytes::Buf;
use futures_util::FutureExt;

use super::reply::{NodeReply, ReplyJob};
use super::request::NodeRequest;
use crate::bus::endpoint::{DESCRIPTION, REASON};
use crate::bus::{Receipt, ReceiveMode, ReceivedMessage, Receiver, Sender, Settlement};
use crate::error::{Result, error, excerpt};
use crate::message::Message;
use crate::tier::MIB;
use crate::wire::amqp::bus::{Unsettled, with_changes};
use crate::wire::amqp::codes::{status, type_code};
use crate::wire::amqp::dialect::Dialect;
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::message::{encode_message, read_batch, read_properties};
use crate::wire::amqp::peer::AmqpPeer;
use crate::wire::amqp::values::{Value, array, list, map};

/// A peek stops at the first message that starts beyond this.
const MAX_PEEK_BYTES: usize = 4 * MIB;
/// The `receiver-settle-mode` of a client that wants no locks.
const RECEIVE_AND_DELETE: u32 = 0;

impl AmqpPeer {
    /// A lock belongs to its entity and to no link, so any receiver will do. The exception is an
    /// entity with sessions, where it must be the receiver that holds the session.
    pub(super) fn receiver_for(&self, request: &NodeRequest<'_>) -> Result<Receiver> {
        if self.has_sessions(request.entity_path) {
            let session = self.session_for(request)?;
            Ok(Receiver::clone(&session))
        } else {
            self.namespace().create_receiver(request.entity_path)
        }
    }

    fn has_sessions(&self, entity_path: &str) -> bool {
        self.namespace().sessions(entity_path).is_ok()
    }

    pub(super) fn peek(&self, request: &NodeRequest<'_>) -> Result<ReplyJob> {
        let from = request.required("from-sequence-number", Encoded::number)?;
        let max_count = request.required("message-count", Encoded::number)?;
        let dialect = self.connection.dialect();
        if request.names_a_session() && self.has_sessions(request.entity_path) {
            let session = self.session_for(request)?;
            return Ok(async move {
                let peeked = session.peek_messages_from(from, max_count).await?;
                Ok(reply_to_peek(&peeked, dialect))
            }
            .boxed());
        }
        let namespace = self.namespace().clone();
        let path = request.entity_path.to_owned();
        Ok(async move {
            let peeked = namespace.peek(&path, from, max_count).await?;
            Ok(reply_to_peek(&peeked, dialect))
        }
        .boxed())
    }
}

/// azservicebus wants no lock token with a message that it peeks.
fn reply_to_peek(peeked: &[ReceivedMessage], dialect: Dialect) -> NodeReply {
    let mut entries = Vec::new();
    let mut bytes = 0;
    for message in peeked {
        if bytes >= MAX_PEEK_BYTES {
            break;
        }
        bytes += message.size();
        entries.push(map([("message", as_binary(message, dialect))]));
    }
    let status = if entries.is_empty() { status::NO_CONTENT } else { status::OK };
    NodeReply::of([("messages", list(entries))]).with_status(status)
}

/// azservicebus wants a lock token with every message that it receives, locked or not.
fn reply_to_receive(received: &[ReceivedMessage], dialect: Dialect) -> NodeReply {
    let entry = |message: &ReceivedMessage| {
        let token = message.lock_token().unwrap_or_default();
        map([("message", as_binary(message, dialect)), ("lock-token", token.into())])
    };
    NodeReply::of([("messages", list(received.iter().map(entry)))])
}

fn as_binary(message: &ReceivedMessage, dialect: Dialect) -> Value {
    let mut payload = encode_message(message, dialect);
    Value::Binary(payload.copy_to_bytes(payload.remaining()))
}

/// The messages that a request names by their lock tokens.
pub(super) fn locked_messages(
    receiver: &Receiver,
    request: &NodeRequest<'_>,
) -> Result<Vec<ReceivedMessage>> {
    let tokens = request.required_list("lock-tokens", |token| match token.to_value() {
        Value::Uuid(token) => Some(token),
        _ => None,
    })?;
    tokens.into_iter().map(|token| receiver.locked_by(token)).collect()
}

pub(super) fn read_scheduled(
    sender: &Sender,
    request: &NodeRequest<'_>,
) -> Result<Vec<Message>, AmqpError> {
    let encoded = request.required_list("messages", |entry| Some(entry.get("message")))?;
    read_batch(&encoded, |batch| sender.check_batch_totals(batch.count, batch.bytes))
}

pub(super) fn reply_to_schedule(receipts: &[Receipt]) -> NodeReply {
    let numbers = receipts.iter().map(|receipt| receipt.sequence_number().unwrap_or(0).into());
    NodeReply::of([("sequence-numbers", array(type_code::LONG, numbers))])
}

pub(super) fn schedule(sender: Sender, request: &NodeRequest<'_>) -> Result<ReplyJob, AmqpError> {
    let messages = read_scheduled(&sender, request)?;
    Ok(async move { Ok(reply_to_schedule(&sender.send_messages(messages).await?)) }.boxed())
}

pub(super) fn cancel_scheduled(sender: Sender, request: &NodeRequest<'_>) -> Result<ReplyJob> {
    let numbers = request.required_list("sequence-numbers", Encoded::number)?;
    Ok(async move {
        for number in numbers {
            sender.cancel_scheduled_message(number).await?;
        }
        Ok(NodeReply::done())
    }
    .boxed())
}

pub(super) fn renew_locks(receiver: Receiver, request: &NodeRequest<'_>) -> Result<ReplyJob> {
    let messages = locked_messages(&receiver, request)?;
    Ok(async move {
        let mut expirations = Vec::new();
        for message in &messages {
            expirations.push(receiver.renew_message_lock(message).await?.into());
        }
        Ok(NodeReply::of([("expirations", array(type_code::TIMESTAMP, expirations))]))
    }
    .boxed())
}

pub(super) fn receive_deferred(
    receiver: Receiver,
    request: &NodeRequest<'_>,
    dialect: Dialect,
) -> Result<ReplyJob> {
    let numbers = request.required_list("sequence-numbers", Encoded::number)?;
    let mode = match request.argument("receiver-settle-mode").number() {
        Some(RECEIVE_AND_DELETE) => ReceiveMode::ReceiveAndDelete,
        _ => ReceiveMode::PeekLock,
    };
    Ok(async move {
        let received = receiver.receive_deferred_in(mode, &numbers).await?;
        let reply = reply_to_receive(&received, dialect);
        Ok(reply.handing_over(Unsettled::new(&receiver, received)))
    }
    .boxed())
}

pub(super) fn settle(receiver: Receiver, request: &NodeRequest<'_>) -> Result<ReplyJob, AmqpError> {
    let messages = locked_messages(&receiver, request)?;
    let settlement = read_settlement(request)?;
    Ok(async move {
        for message in &messages {
            receiver.settle_message(message, settlement.clone()).await?;
        }
        Ok(NodeReply::done())
    }
    .boxed())
}

pub(super) fn read_settlement(request: &NodeRequest<'_>) -> Result<Settlement, AmqpError> {
    let mut changes = read_properties(request.argument("properties-to-modify"))?;
    let reason = request.argument("deadletter-reason").text();
    let description = request.argument("deadletter-description").text();
    changes.push((REASON.to_owned(), reason.into()));
    changes.push((DESCRIPTION.to_owned(), description.into()));
    match request.required("disposition-status", Encoded::text)? {
        "completed" => Ok(Settlement::complete()),
        "abandoned" => Ok(with_changes(Settlement::abandon(), changes)),
        // The protocol spells it so.
        "defered" => Ok(with_changes(Settlement::defer(), changes)),
        "suspended" => Ok(with_changes(Settlement::dead_letter(), changes)),
        unknown => Err(error!(Argument, "there is no disposition '{}'", excerpt(unknown)).into()),
    }
}

pub(super) fn delete(receiver: Receiver, request: &NodeRequest<'_>) -> Result<ReplyJob> {
    let max_count = request.required("message-count", Encoded::number)?;
    let enqueued_before = request.argument("enqueued-time-utc").time();
    Ok(async move {
        let count = receiver.delete_messages(max_count, enqueued_before).await?;
        Ok(NodeReply::of([("message-count", (count as i32).into())]))
    }
    .boxed())
}
