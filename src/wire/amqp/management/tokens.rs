//! The request by which a client presents a token.

use percent_encoding::percent_decode_str;

use super::reply::{NodeReply, ReplyJob};
use super::request::NodeRequest;
use crate::error::Error;
use crate::name::path_of_url;
use crate::wire::amqp::address::Destination;
use crate::wire::amqp::codes::status;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::peer::AmqpPeer;

impl AmqpPeer {
    pub(super) fn put_token(&mut self, request: &NodeRequest<'_>) -> Result<ReplyJob, AmqpError> {
        let audience = request.text_property("name");
        let path = percent_decode_str(path_of_url(audience)).decode_utf8_lossy();
        let destination = Destination::of(&path, self.namespace());
        let token = request.body.text().unwrap_or_default();
        self.permissions.present(&self.endpoint, token, Some(destination.target))?;

        // Azure says here that an entity is missing, and each SDK has an error of its own for that.
        let names_entity = audience.contains("://") && !destination.target.entity.is_empty();
        if names_entity {
            let namespace = self.namespace();
            let note = |error: &Error| namespace.note_refusal(&path, error.text());
            destination.check_exists(namespace).inspect_err(note)?;
        }
        // The Rust clients refuse 200.
        Ok(NodeReply::done().with_status(status::ACCEPTED).into_job())
    }
}
