//! Sending to a remote queue or topic.

use std::sync::Arc;

use super::claim_on;
use super::management::{Management, Operation};
use crate::bus::remote::RemoteSender;
use crate::call::side::RemoteEntity;
use crate::clock::Clock;
use crate::error::Result;
use crate::message::{Message, MessageBatch, type_code};
use crate::wait::Reply;
use crate::wire::amqp::client::broker::{Link, RemoteBroker, Repeat};
use crate::wire::amqp::client::slot::Slot;
use crate::wire::amqp::client::{attaches, batches};
use crate::wire::amqp::message::sending::{encode_whole, own_partition_key, pack};
use crate::wire::amqp::values::{Value, array, list, map};

pub(crate) struct AmqpSender {
    management: Management,
    link: Slot<Link>,
    empty_batch: MessageBatch,
}

impl AmqpSender {
    pub(crate) async fn open(broker: &Arc<RemoteBroker>, path: &str) -> Result<AmqpSender> {
        let management = Management::new(broker, path)?;
        let link = Link::slot();
        let attached =
            management.reply(broker.call(Repeat::Always, || attach(&management, &link))).await?;
        let empty_batch = attached.look(|state| batches::for_messages(state.terms()));
        Ok(AmqpSender { management, link, empty_batch })
    }

    fn operation(&self, name: &'static str) -> Operation {
        Operation::new(name).about(self.link.held().as_deref())
    }
}

async fn attach(management: &Management, link: &Slot<Link>) -> Result<Arc<Link>> {
    let open = |broker: Arc<RemoteBroker>| {
        let path = management.path.clone();
        async move { broker.open_link(claim_on(&path), attaches::for_sender(&path)).await }
    };
    management.broker.reopen(link, open).result().await
}

impl RemoteEntity for AmqpSender {
    fn path(&self) -> &str {
        &self.management.path
    }

    fn clock(&self) -> &Clock {
        &self.management.broker.clock
    }
}

impl RemoteSender for AmqpSender {
    fn empty_batch(&self) -> MessageBatch {
        self.empty_batch.clone()
    }

    fn send(&self, messages: Vec<Message>) -> Reply<'_, ()> {
        self.management.reply(async move {
            messages.iter().try_for_each(Message::validate)?;
            let parcel = pack(&messages);
            let attempt =
                || async { attach(&self.management, &self.link).await?.send(parcel.clone()).await };
            self.management.broker.call(Repeat::IfUnsent, attempt).await
        })
    }

    fn schedule(&self, message: Message) -> Reply<'_, i64> {
        self.management.reply(async move {
            message.validate()?;
            let operation = self
                .operation("schedule-message")
                .with("messages", list([schedule_entry(&message)]));
            let reply = self.management.request(Repeat::IfUnsent, operation).await?;
            reply.required("sequence-numbers", |numbers| numbers.items().next()?.number())
        })
    }

    fn cancel_scheduled(&self, sequence_number: i64) -> Reply<'_, ()> {
        self.management.reply(async move {
            let numbers = array(type_code::LONG, [sequence_number.into()]);
            let operation =
                self.operation("cancel-scheduled-message").with("sequence-numbers", numbers);
            self.management.request(Repeat::Always, operation).await.map(drop)
        })
    }
}

/// The broker places a scheduled message by the keys that stand beside it.
fn schedule_entry(message: &Message) -> Value {
    let id = Some(message.message_id()).filter(|id| !id.is_empty());
    let keys = [
        ("session-id", message.session_id()),
        ("partition-key", own_partition_key(message)),
        ("via-partition-key", message.transaction_partition_key()),
    ];
    let keys = keys.into_iter().filter_map(|(name, key)| Some((name, key?.into())));
    map([("message", encode_whole(message).into()), ("message-id", id.into())]
        .into_iter()
        .chain(keys))
}
