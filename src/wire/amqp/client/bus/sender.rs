//! Sending to a remote queue or topic.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::claim_on;
use super::management::{Management, Operation};
use crate::bus::remote::{RemoteSender, Within};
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
    /// The links for transactions on other entities, by the path of each.
    via_links: Mutex<BTreeMap<String, Arc<Slot<Link>>>>,
    empty_batch: MessageBatch,
}

impl AmqpSender {
    pub(crate) async fn open(broker: &Arc<RemoteBroker>, path: &str) -> Result<AmqpSender> {
        let management = Management::new(broker, path)?;
        let link = Link::slot();
        let attached =
            management.reply(broker.call(Repeat::Always, || attach(&management, &link))).await?;
        let empty_batch = attached.look(|state| batches::for_messages(state.terms()));
        Ok(AmqpSender { management, link, via_links: Mutex::default(), empty_batch })
    }

    async fn link_for(&self, within: Within<'_>) -> Result<Arc<Link>> {
        let Some(via) = within.and_then(|enlistment| enlistment.via.as_ref()) else {
            return attach(&self.management, &self.link).await;
        };
        let new_slot = || Arc::new(Link::slot());
        let slot = self.via_links.lock().entry(via.clone()).or_insert_with(new_slot).clone();
        let open = |broker: Arc<RemoteBroker>| {
            let claims = vec![claim_on(via), claim_on(self.path())];
            let request = attaches::for_sender_via(via, self.path());
            async move { broker.open_link(claims, request).await }
        };
        self.management.broker.reopen(&slot, open).result().await
    }

    fn operation(&self, name: &'static str) -> Operation {
        Operation::new(name).about(self.link.held().as_deref())
    }
}

async fn attach(management: &Management, link: &Slot<Link>) -> Result<Arc<Link>> {
    let open = |broker: Arc<RemoteBroker>| {
        let path = management.path.clone();
        async move { broker.open_link(vec![claim_on(&path)], attaches::for_sender(&path)).await }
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

    fn send<'a>(&'a self, messages: Vec<Message>, within: Within<'a>) -> Reply<'a, ()> {
        self.management.reply(async move {
            messages.iter().try_for_each(Message::validate)?;
            let parcel = pack(&messages);
            let attempt =
                || async { self.link_for(within).await?.send(parcel.clone(), within).await };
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

    fn cancel_scheduled<'a>(&'a self, sequence_number: i64, within: Within<'a>) -> Reply<'a, ()> {
        self.management.reply(async move {
            let numbers = array(type_code::LONG, [sequence_number.into()]);
            let operation =
                self.operation("cancel-scheduled-message").with("sequence-numbers", numbers);
            self.management
                .request(Repeat::unless_step(within), operation.within(within))
                .await
                .map(drop)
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
