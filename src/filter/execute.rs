//! Running an action's statements on a rule's copy of a message.

use std::time::{Duration, UNIX_EPOCH};

use super::convert::convert;
use super::evaluate::Evaluation;
use super::syntax::{Property, Statement, Term};
use super::system::{RuleContext, SystemProperty};
use crate::error::{Result, ensure, error};
use crate::message::{Field, Message, PropertyValue, check_id_length};
use crate::random::Random;

/// The text fields in which a value from the sender outlasts one from an action.
const SENDERS_FIELDS: [Field; 5] =
    [Field::To, Field::ReplyTo, Field::CorrelationId, Field::ReplyToSessionId, Field::SessionId];

/// Runs the statements in order. When one fails, the copy keeps what the earlier ones set.
pub(super) fn execute(
    statements: &[Statement],
    copy: &mut Message,
    arrival: &RuleContext,
    random: &mut Random,
) -> Result<()> {
    let mut execution = Execution { sent: copy.clone(), copy, arrival, random };
    let result = statements.iter().try_for_each(|statement| execution.run(statement));
    execution.restore_senders_fields();
    result
}

struct Execution<'a> {
    /// The message as it was before the first statement.
    sent: Message,
    copy: &'a mut Message,
    arrival: &'a RuleContext,
    random: &'a mut Random,
}

impl Execution<'_> {
    fn run(&mut self, statement: &Statement) -> Result<()> {
        match statement {
            Statement::Set { target, value } => {
                let value = self.evaluate(value)?;
                match target {
                    Property::User(name) => self.set_user_property(name, value),
                    Property::System(property) => self.set_system_property(*property, value),
                }
            }
            Statement::RemoveUser(name) => {
                self.copy.remove_property(name);
                Ok(())
            }
            Statement::RemoveSystem => {
                Err(error!(InvalidOperation, "a system property cannot be removed"))
            }
        }
    }

    fn evaluate(&mut self, term: &Term) -> Result<PropertyValue> {
        let mut evaluation =
            Evaluation { message: self.copy, arrival: self.arrival, random: self.random };
        let value = evaluation.term(term)?.to_value();
        value.ok_or_else(|| error!(InvalidOperation, "the time is out of range"))
    }

    /// A property that exists keeps its type and the spelling of its name.
    fn set_user_property(&mut self, name: &str, value: PropertyValue) -> Result<()> {
        if let Some((existing_name, existing_value)) = self.copy.find_property(name) {
            let name = existing_name.to_owned();
            let value = convert(value, existing_value)?;
            self.copy.set_property(&name, value);
        } else {
            self.copy.set_property(name, value);
        }
        Ok(())
    }

    fn set_system_property(&mut self, target: SystemProperty, value: PropertyValue) -> Result<()> {
        let example_of_type = match target {
            SystemProperty::TimeToLive => PropertyValue::Duration(Duration::ZERO),
            SystemProperty::ScheduledEnqueueTime => PropertyValue::Timestamp(UNIX_EPOCH),
            _ => PropertyValue::String(String::new()),
        };
        match convert(value, &example_of_type)? {
            // On Azure, assigning null to a system property changes nothing.
            PropertyValue::Null => {}
            PropertyValue::Duration(span) => {
                ensure!(!span.is_zero(), InvalidOperation, "a time to live must be above zero");
                self.copy.set_time_to_live(span);
            }
            PropertyValue::Timestamp(time) => self.copy.set_scheduled_enqueue_time(time),
            PropertyValue::String(text) => self.set_system_text(target, text)?,
            converted => unreachable!("{converted:?} is neither null nor of the example's type"),
        }
        Ok(())
    }

    fn set_system_text(&mut self, target: SystemProperty, text: String) -> Result<()> {
        if target.is_id_or_key() {
            check_id_length("an id or key", &text)?;
        }
        match target {
            // An empty id is none, and an action cannot take a message's id away.
            SystemProperty::MessageId if text.is_empty() => {}
            SystemProperty::MessageId => self.copy.set_message_id(text.into()),
            SystemProperty::PartitionKey => self.copy.set_partition_key(Some(&text)),
            SystemProperty::Text(Field::SessionId) => self.set_session_id(text),
            SystemProperty::Text(field) => self.copy.set_field(field, &text),
            _ => unreachable!("the parser refuses to set {target:?}"),
        }
        Ok(())
    }

    /// The partition key follows the new session id, as it does by itself when it is unset. But a
    /// session id from the sender will be restored, and then the key must be written out.
    fn set_session_id(&mut self, session_id: String) {
        if self.sent.session_id().is_some() {
            self.copy.set_partition_key(Some(&session_id));
        } else {
            self.copy.set_partition_key(None);
        }
        self.copy.set_field(Field::SessionId, &session_id);
    }

    /// Later statements read what an action assigns to the id and to `SENDERS_FIELDS`. But where
    /// the sender gave a value, Azure delivers the sender's.
    fn restore_senders_fields(&mut self) {
        for field in SENDERS_FIELDS {
            if let Some(text) = self.sent.field(field)
                && self.copy.field(field) != Some(text)
            {
                self.copy.set_field(field, text);
            }
        }
        let has_senders_id = self.sent.has_id() && !self.arrival.has_generated_id;
        if has_senders_id {
            self.copy.set_message_id_from(&self.sent);
        }
    }
}
