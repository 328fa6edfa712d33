//! The ways to end a lock.

use super::dead_letter::{DESCRIPTION, REASON};
use crate::error::{Result, ensure};
use crate::message::{Entries, Message, Named, PropertyValue};

const MAX_CAUSE_CHARACTERS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Disposition {
    Complete,
    Abandon,
    Defer,
    DeadLetter,
}

/// What to do with a locked message, and which properties to set on it meanwhile.
///
/// ```
/// # use hearthbus::Settlement;
/// let retry = Settlement::abandon().with_property("last_error", "timeout");
/// let give_up = Settlement::dead_letter().with_reason("BadInvoice");
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Settlement {
    pub(crate) disposition: Disposition,
    changes: Option<Box<Entries>>,
}

impl Settlement {
    /// Removes the message.
    pub const fn complete() -> Settlement {
        Settlement { disposition: Disposition::Complete, changes: None }
    }

    /// Makes the message available again, and counts the delivery.
    pub const fn abandon() -> Settlement {
        Settlement { disposition: Disposition::Abandon, changes: None }
    }

    /// Sets the message aside, to be received by its sequence number, and counts the delivery.
    pub const fn defer() -> Settlement {
        Settlement { disposition: Disposition::Defer, changes: None }
    }

    /// Moves the message to the dead-letter queue.
    pub const fn dead_letter() -> Settlement {
        Settlement { disposition: Disposition::DeadLetter, changes: None }
    }

    /// Sets an application property on the stored message.
    pub fn with_property(
        mut self,
        name: impl Into<String>,
        value: impl Into<PropertyValue>,
    ) -> Settlement {
        self.changes.get_or_insert_default().set(Named::Property, &name.into(), value.into());
        self
    }

    /// Sets the property `DeadLetterReason`: at most 4,096 characters.
    pub fn with_reason(self, reason: impl Into<String>) -> Settlement {
        self.with_property(REASON, reason.into())
    }

    /// Sets the property `DeadLetterErrorDescription`: at most 4,096 characters.
    pub fn with_description(self, description: impl Into<String>) -> Settlement {
        self.with_property(DESCRIPTION, description.into())
    }

    /// Refuses changes that would put the message over a limit.
    #[inline]
    pub(crate) fn check_fits(&self, message: &Message) -> Result<()> {
        match &self.changes {
            None => Ok(()),
            Some(changes) => self.check_changes(changes, message),
        }
    }

    /// The properties that it sets.
    pub(crate) fn changes(&self) -> impl Iterator<Item = (&str, &PropertyValue)> {
        self.changes.iter().flat_map(|changes| changes.iter(Named::Property))
    }

    fn check_changes(&self, changes: &Entries, message: &Message) -> Result<()> {
        ensure!(
            self.disposition != Disposition::Complete,
            Argument,
            "completing a message removes it, so it cannot also set properties"
        );
        for name in [REASON, DESCRIPTION] {
            let text = changes
                .get(Named::Property, name)
                .and_then(PropertyValue::as_str)
                .unwrap_or_default();
            ensure!(
                text.encode_utf16().nth(MAX_CAUSE_CHARACTERS).is_none(),
                Argument,
                "{name} cannot be longer than {MAX_CAUSE_CHARACTERS} characters"
            );
        }
        // A cause is always allowed, or the largest messages could not be given one.
        let is_cause = |(name, value): (&str, &PropertyValue)| {
            [REASON, DESCRIPTION].contains(&name) && value.as_str().is_some()
        };
        if self.changes().all(is_cause) {
            return Ok(());
        }
        let mut changed = message.clone();
        self.write_on(&mut changed);
        changed.validate()
    }

    /// Tells whether there was anything to write.
    pub(crate) fn write_on(&self, message: &mut Message) -> bool {
        for (name, value) in self.changes() {
            message.set_property(name, value.clone());
        }
        self.changes.is_some()
    }
}
