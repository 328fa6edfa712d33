//! Why the broker dead-letters a message, in Azure's words.

use crate::error::{Error, Reason};
use crate::message::{Message, PropertyValue};

pub(crate) const REASON: &str = "DeadLetterReason";
pub(crate) const DESCRIPTION: &str = "DeadLetterErrorDescription";

pub(crate) struct Cause {
    reason: String,
    description: Option<String>,
}

impl Cause {
    fn new(reason: impl Into<String>, description: impl Into<String>) -> Cause {
        Cause { reason: reason.into(), description: Some(description.into()) }
    }

    pub(crate) fn too_many_deliveries(most: u32) -> Cause {
        let text = format!("Message could not be consumed after {most} delivery attempts.");
        Cause::new("MaxDeliveryCountExceeded", text)
    }

    pub(crate) fn expired() -> Cause {
        Cause::new("TTLExpiredException", "The message expired and was dead lettered.")
    }

    pub(crate) fn no_session() -> Cause {
        let text =
            "Session enabled entity doesn't allow a message whose session identifier is null.";
        Cause::new("Session id is null.", text)
    }

    pub(crate) fn too_many_hops() -> Cause {
        Cause { reason: "MaxTransferHopCountExceeded".into(), description: None }
    }

    pub(crate) fn header_too_large() -> Cause {
        Cause::new("HeaderSizeExceeded", "The size quota for this stream has been exceeded.")
    }

    pub(crate) fn filter_failed(error: &Error) -> Cause {
        Cause::new("FilterException", error.text())
    }

    pub(crate) fn action_failed(error: &Error) -> Cause {
        Cause::new("RuleActionException", error.text())
    }

    pub(crate) fn session_elsewhere() -> Cause {
        let text = "The action set a session id that belongs to another fragment. Set the session \
                    id or an equal partition key when sending.";
        Cause::new("RuleActionException", text)
    }

    /// Azure has no such reason.
    pub(crate) fn damaged_body() -> Cause {
        Cause::new("BodyDamaged", "The message's body is damaged on disk, and is left out.")
    }

    /// The target of a forward refused the message.
    pub(crate) fn refused(error: &Error) -> Cause {
        if error.reason() == Some(Reason::MissingSessionId) {
            return Cause::no_session();
        }
        // Azure gives the name of the exception, which is the name of the kind.
        Cause::new(format!("{:?}", error.kind()), error.text())
    }

    pub(crate) fn write_on(self, message: &mut Message) {
        message.set_property(REASON, self.reason.into());
        match self.description {
            Some(description) => message.set_property(DESCRIPTION, description.into()),
            None => message.remove_property(DESCRIPTION),
        }
    }

    /// Takes the reason and the description off a message.
    pub(crate) fn erase_from(message: &mut Message) {
        for name in [REASON, DESCRIPTION] {
            // Asking first spares copying a message that has neither.
            if message.property(name).is_some() {
                message.remove_property(name);
            }
        }
    }

    /// The cause that is written on a dead letter, as one line.
    pub(crate) fn read(message: &Message) -> String {
        let part = |name| message.property(name).and_then(PropertyValue::as_str);
        let reason = part(REASON).unwrap_or("no reason was given");
        part(DESCRIPTION)
            .map_or(reason.to_owned(), |description| format!("{reason}: {description}"))
    }
}
