//! Links on which the client sends to a queue or topic.

use bytes::Bytes;
use fe2o3_amqp_types::performatives::Attach;
use futures_util::FutureExt;

use super::check_entity_type;
use crate::bus::Sender;
use crate::bus::endpoint::Step;
use crate::name::path_of_address;
use crate::wire::amqp::address::bus_target;
use crate::wire::amqp::attach::text_property;
use crate::wire::amqp::codes::name::{MAX_BATCH_SIZE, TRANSFER_DESTINATION};
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::machine::{IncomingDelivery, LinkId, LinkTerms};
use crate::wire::amqp::message::unpack;
use crate::wire::amqp::peer::{AmqpPeer, LinkKind, SendJob};
use crate::wire::auth::key::Right;

#[derive(Clone)]
pub(crate) struct BusSender {
    pub(crate) sender: Sender,
    /// The entity that its messages pass through in a transaction. Outside one they go straight on.
    pub(crate) via: Option<Sender>,
}

impl AmqpPeer {
    pub(crate) fn open_bus_sender(
        &mut self,
        id: LinkId,
        path: &str,
        attach: &Attach,
    ) -> Result<(), AmqpError> {
        let (destination, via) = match text_property(attach, TRANSFER_DESTINATION) {
            Some(address) => {
                let destination = path_of_address(address);
                self.permissions.check(bus_target(destination), &[Right::Send])?;
                (destination, Some(self.namespace().create_sender(path)?))
            }
            None => {
                check_entity_type(attach, self.namespace().entity_facts(path)?.kind)?;
                (path, None)
            }
        };
        let max_batch_bytes = self.namespace().entity_facts(destination)?.max_batch_bytes;
        let sender = self.namespace().create_sender(destination)?;
        let terms = LinkTerms::for_sender(sender.check_link()?)
            .with_property(MAX_BATCH_SIZE, max_batch_bytes as u64);
        self.transactions.note_entity(id, path);
        self.accept(id, LinkKind::BusSender(BusSender { sender, via }), terms);
        Ok(())
    }

    /// Gives the job that stores the messages, unless they only join a transaction.
    pub(crate) fn send(
        &mut self,
        BusSender { sender, via }: BusSender,
        transaction_id: Option<&Bytes>,
        delivery: &IncomingDelivery,
    ) -> Result<Option<SendJob>, AmqpError> {
        let messages = unpack(delivery.format, &delivery.payload, |batch| {
            sender.check_batch_totals(batch.count, batch.bytes)
        })?
        .messages;
        let Some(id) = transaction_id else {
            return Ok(Some(async move { sender.send_messages(messages).await.map(drop) }.boxed()));
        };
        self.add_step(id, Step::Send(&sender, messages), via)?;
        Ok(None)
    }
}
