//! Requests about a queue's or subscription's messages.

use bytes::Buf;
use futures_util::FutureExt;

use super::{Job, Reply, Request, answer, done};
use crate::bus::{DESCRIPTION, REASON, ReceiveMode, ReceivedMessage, Receiver, Sender, Settlement};
use crate::error::{Result, error, excerpt};
use crate::tier::MIB;
use crate::wire::amqp::bus::{Unsettled, with_changes};
use crate::wire::amqp::dialect::Dialect;
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::message::{properties_of, read_batch};
use crate::wire::amqp::peer::Peer;
use crate::wire::amqp::refusal::Refusal;
use crate::wire::amqp::stamping::encode_message;
use crate::wire::amqp::values::{LONG, TIMESTAMP, Value, array, list, map};

/// A peek stops at the first message that starts beyond this.
const MAX_PEEK_BYTES: usize = 4 * MIB;

impl Peer {
    /// A lock belongs to its entity and to no link, unless it is a session's.
    pub(super) fn receiver_for(&self, request: &Request<'_>) -> Result<Receiver> {
        match self.endpoint.namespace.sessions(request.path) {
            Ok(_) => self.session_for(request).map(|session| Receiver::clone(&session)),
            Err(_) => self.endpoint.namespace.create_receiver(request.path),
        }
    }

    pub(super) fn peek(&self, request: &Request<'_>) -> Result<Job> {
        let from = request.required("from-sequence-number", Encoded::number)?;
        let max = request.required("message-count", Encoded::number)?;
        let dialect = self.connection.dialect;
        let reply = move |peeked: Vec<ReceivedMessage>| {
            let mut bytes = 0;
            let has_room = |own: &&ReceivedMessage| {
                let before = bytes;
                bytes += own.size();
                before < MAX_PEEK_BYTES
            };
            let count = peeked.iter().take_while(has_room).count();
            reply_with(&peeked[..count], false, dialect).unless_empty(count == 0)
        };
        let namespace = self.endpoint.namespace.clone();
        let is_in_session = request.names_a_session() && namespace.sessions(request.path).is_ok();
        if !is_in_session {
            let path = request.path.to_owned();
            return Ok(async move { namespace.peek(&path, from, max).await.map(reply) }.boxed());
        }
        let receiver = self.session_for(request)?;
        Ok(async move { receiver.peek_messages_from(from, max).await.map(reply) }.boxed())
    }
}

/// azservicebus wants a token with all that is received, locked or not, and none with a peek.
fn reply_with(messages: &[ReceivedMessage], has_tokens: bool, dialect: Dialect) -> Reply {
    let entry = |message: &ReceivedMessage| {
        let mut payload = encode_message(message, dialect);
        let encoded = ("message", payload.copy_to_bytes(payload.remaining()).into());
        let token = ("lock-token", message.lock_token().unwrap_or_default().into());
        map([encoded].into_iter().chain(has_tokens.then_some(token)))
    };
    answer([("messages", list(messages.iter().map(entry)))])
}

fn locked(receiver: &Receiver, request: &Request<'_>) -> Result<Vec<ReceivedMessage>> {
    let tokens = request.each("lock-tokens", |token| match token.to_property() {
        Value::Uuid(token) => Some(token),
        _ => None,
    });
    tokens?.into_iter().map(|token| receiver.locked_by(token)).collect()
}

pub(super) fn schedule(sender: Sender, request: &Request<'_>) -> Result<Job, Refusal> {
    let encoded = request.each("messages", |own| Some(own.get("message")))?;
    let messages = read_batch(&encoded, |count, bytes| sender.check_bulk(count, bytes))?;
    Ok(async move {
        let receipts = sender.send_messages(messages).await?;
        let numbers = receipts.iter().map(|own| own.sequence_number().unwrap_or(0).into());
        Ok(answer([("sequence-numbers", array(LONG, numbers))]))
    }
    .boxed())
}

pub(super) fn cancel(sender: Sender, request: &Request<'_>) -> Result<Job> {
    let numbers = request.each("sequence-numbers", Encoded::number)?;
    Ok(async move {
        for number in numbers {
            sender.cancel_scheduled_message(number).await?;
        }
        Ok(done())
    }
    .boxed())
}

pub(super) fn renew(receiver: Receiver, request: &Request<'_>) -> Result<Job> {
    let messages = locked(&receiver, request)?;
    Ok(async move {
        let mut ends = Vec::new();
        for message in &messages {
            ends.push(receiver.renew_message_lock(message).await?.into());
        }
        Ok(answer([("expirations", array(TIMESTAMP, ends))]))
    }
    .boxed())
}

pub(super) fn receive(receiver: Receiver, request: &Request<'_>, dialect: Dialect) -> Result<Job> {
    let numbers = request.each("sequence-numbers", Encoded::number)?;
    let mode = match request.body.get("receiver-settle-mode").number() {
        Some(0) => ReceiveMode::ReceiveAndDelete,
        _ => ReceiveMode::PeekLock,
    };
    Ok(async move {
        let received = receiver.receive_deferred_in(mode, &numbers).await?;
        let reply = reply_with(&received, true, dialect);
        Ok(Reply { held: Some(Unsettled::new(&receiver, received)), ..reply })
    }
    .boxed())
}

pub(super) fn settle(receiver: Receiver, request: &Request<'_>) -> Result<Job, Refusal> {
    let messages = locked(&receiver, request)?;
    let mut changes = properties_of(request.body.get("properties-to-modify"))?;
    for (field, name) in [("deadletter-reason", REASON), ("deadletter-description", DESCRIPTION)] {
        changes.push((name.to_owned(), request.body.get(field).text().into()));
    }
    let settlement = match request.required("disposition-status", Encoded::text)? {
        "completed" => Settlement::complete(),
        "abandoned" => with_changes(Settlement::abandon(), changes),
        "defered" => with_changes(Settlement::defer(), changes),
        "suspended" => with_changes(Settlement::dead_letter(), changes),
        other => {
            return Err(error!(Argument, "there is no disposition '{}'", excerpt(other)).into());
        }
    };
    Ok(async move {
        for message in &messages {
            receiver.settle_message(message, settlement.clone()).await?;
        }
        Ok(done())
    }
    .boxed())
}

pub(super) fn delete(receiver: Receiver, request: &Request<'_>) -> Result<Job> {
    let max = request.required("message-count", Encoded::number)?;
    let before = request.body.get("enqueued-time-utc").time();
    Ok(async move {
        let count = receiver.delete_messages(max, before).await?;
        Ok(answer([("message-count", (count as i32).into())]))
    }
    .boxed())
}
