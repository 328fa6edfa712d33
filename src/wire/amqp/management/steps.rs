//! Requests that are made in a transaction.

use bytes::Bytes;

use super::messages::{locked_messages, read_scheduled, read_settlement, reply_to_schedule};
use super::reply::NodeReply;
use super::request::NodeRequest;
use super::sessions::read_state;
use crate::bus::Receipt;
use crate::bus::endpoint::Step;
use crate::error::error;
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::peer::AmqpPeer;

impl AmqpPeer {
    /// `None` for a request that only reads or locks, and so is made at once. .NET names its ambient
    /// transaction in those too.
    pub(super) fn add_request_as_steps(
        &mut self,
        id: &Bytes,
        operation: &str,
        request: &NodeRequest<'_>,
    ) -> Result<Option<NodeReply>, AmqpError> {
        match operation {
            "schedule-message" => {
                let sender = self.namespace().create_sender(request.entity_path)?;
                let messages = read_scheduled(&sender, request)?;
                // A message gets its number at the commit.
                let reply = reply_to_schedule(&vec![Receipt::UNKNOWN; messages.len()]);
                self.add_step(id, Step::Send(&sender, messages), None)?;
                return Ok(Some(reply));
            }
            "cancel-scheduled-message" => {
                let sender = self.namespace().create_sender(request.entity_path)?;
                let numbers = request.required_list("sequence-numbers", Encoded::number)?;
                self.add_steps(
                    id,
                    numbers.into_iter().map(|number| Step::Cancel(&sender, number)),
                )?;
            }
            "update-disposition" => {
                let receiver = self.receiver_for(request)?;
                let settlement = read_settlement(request)?;
                let messages = locked_messages(&receiver, request)?;
                let settle = |message| Step::Settle(&receiver, message, settlement.clone());
                self.add_steps(id, messages.iter().map(settle))?;
            }
            "set-session-state" => {
                let session = self.session_for(request)?;
                self.add_step(id, Step::SetState(&session, read_state(request)?), None)?;
            }
            "batch-delete-messages" | "add-rule" | "remove-rule" => {
                let error =
                    error!(InvalidOperation, "'{operation}' cannot be part of a transaction");
                return Err(error.into());
            }
            _ => return Ok(None),
        }
        Ok(Some(NodeReply::done()))
    }
}
