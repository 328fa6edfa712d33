//! Links on which the client sends to a queue or topic.

use fe2o3_amqp_types::performatives::Attach;
use futures_util::FutureExt;

use super::check_entity_type;
use crate::bus::Sender;
use crate::wire::amqp::attach::text_property;
use crate::wire::amqp::codes::name::MAX_BATCH_SIZE;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::machine::{IncomingDelivery, LinkId, LinkTerms};
use crate::wire::amqp::message::unpack;
use crate::wire::amqp::peer::{AmqpPeer, LinkKind, SendJob};

const TRANSFER_DESTINATION: &str = "com.microsoft:transfer-destination-address";

impl AmqpPeer {
    pub(crate) fn open_bus_sender(
        &mut self,
        id: LinkId,
        path: &str,
        attach: &Attach,
    ) -> Result<(), AmqpError> {
        // Its messages would otherwise stay in the entity that they are only meant to pass through.
        if text_property(attach, TRANSFER_DESTINATION).is_some() {
            return Err(AmqpError::unsupported(
                "hearthbus cannot send via another entity over AMQP",
            ));
        }
        let entity = self.namespace().entity_facts(path)?;
        check_entity_type(attach, entity.kind)?;
        let sender = self.namespace().create_sender(path)?;
        let max_message_bytes = sender.check_link()?;
        let terms = LinkTerms::for_sender(max_message_bytes)
            .with_property(MAX_BATCH_SIZE, entity.max_batch_bytes as u64);
        self.accept(id, LinkKind::BusSender(sender), terms);
        Ok(())
    }
}

pub(crate) fn send(sender: &Sender, delivery: &IncomingDelivery) -> Result<SendJob, AmqpError> {
    let messages = unpack(delivery.format, &delivery.payload, |batch| {
        sender.check_batch_totals(batch.count, batch.bytes)
    })?
    .messages;
    let sender = sender.clone();
    Ok(async move { sender.send_messages(messages).await.map(drop) }.boxed())
}
