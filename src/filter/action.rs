//! SQL actions.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use super::convert::convert;
use super::evaluate::Evaluation;
use super::parser::parse_action;
use super::sql::{Compiled, collect};
use super::syntax::{Property, Statement};
use super::system::{Arrival, SystemProperty};
use crate::error::{Result, ensure, error};
use crate::message::{Field, Message, PropertyValue, check_id_length};
use crate::random::{Random, entropy};

/// Compiled `SET` and `REMOVE` statements, which change a rule's copy of a message.
///
/// ```
/// use hearthbus::{Message, SqlAction};
///
/// let action = SqlAction::parse("SET qty = qty * 2; SET sys.Label = 'bulk'")?;
/// let copy = action.apply(&Message::new("").with_property("qty", 6))?;
/// assert_eq!((copy.property("qty"), copy.subject()), (Some(&12.into()), Some("bulk")));
/// # Ok::<(), hearthbus::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SqlAction(Arc<Compiled<Vec<Statement>>>);

impl SqlAction {
    /// Compiles at most 32 statements in at most 1,024 characters.
    ///
    /// # Errors
    /// `Argument`, with the position of the problem.
    pub fn parse(expression: &str) -> Result<SqlAction> {
        Compiled::new(expression, Vec::new(), parse_action).map(SqlAction)
    }

    /// Compiles statements with values for their `@name` parameters, each of which must be used.
    ///
    /// # Errors
    /// As for [`parse`](SqlAction::parse).
    pub fn parse_with_parameters<N: Into<String>, V: Into<PropertyValue>>(
        expression: &str,
        parameters: impl IntoIterator<Item = (N, V)>,
    ) -> Result<SqlAction> {
        Compiled::new(expression, collect(parameters), parse_action).map(SqlAction)
    }

    /// The text that was compiled.
    pub fn expression(&self) -> &str {
        &self.0.expression
    }

    /// The parameters, as they were given.
    pub fn parameters(&self) -> &[(String, PropertyValue)] {
        &self.0.parameters
    }

    /// A copy of the message with the statements applied in order.
    ///
    /// # Errors
    /// `InvalidOperation` if a value cannot be computed or does not fit its property, and
    /// `Argument` for an id or key that is too long.
    pub fn apply(&self, message: &Message) -> Result<Message> {
        self.apply_on(message.clone(), &Arrival::NONE, &mut Random::new(entropy()))
    }

    pub(crate) fn apply_on(
        &self,
        mut copy: Message,
        arrival: &Arrival,
        random: &mut Random,
    ) -> Result<Message> {
        let mut sent = copy.clone();
        if arrival.has_generated_id {
            sent.set_message_id("".into());
        }
        for statement in &self.0.tree {
            let (target, value) = match statement {
                Statement::Set(target, value) => (target, value),
                Statement::Remove(Property::User(name)) => {
                    copy.properties_mut().remove(name);
                    continue;
                }
                Statement::Remove(Property::System(_)) => {
                    return Err(error!(InvalidOperation, "a system property cannot be removed"));
                }
            };
            let value = Evaluation { message: &copy, arrival, random }.value(value)?.to_value();
            let value =
                value.ok_or_else(|| error!(InvalidOperation, "the time is out of range"))?;
            match target {
                Property::User(name) => set_user(&mut copy, name, value)?,
                Property::System(system) => set_system(&mut copy, &sent, *system, value)?,
            }
        }
        Ok(copy)
    }
}

fn set_user(copy: &mut Message, name: &str, value: PropertyValue) -> Result<()> {
    let (name, value) = match copy.find_property(name) {
        Some((name, existing)) => (name.to_owned(), convert(value, existing)?),
        None => (name.to_owned(), value),
    };
    copy.properties_mut().set(name, value);
    Ok(())
}

fn set_system(
    copy: &mut Message,
    sent: &Message,
    target: SystemProperty,
    value: PropertyValue,
) -> Result<()> {
    let like = match target {
        SystemProperty::TimeToLive => Duration::ZERO.into(),
        SystemProperty::ScheduledEnqueueTime => UNIX_EPOCH.into(),
        _ => "".into(),
    };
    let value = convert(value, &like)?;
    let text = value.as_str();
    let id = || check_id_length("an id or key", text.unwrap_or_default()).map(|()| text);
    match (target, &value) {
        (_, PropertyValue::Timestamp(time)) => copy.set_scheduled_enqueue_time(*time),
        (_, PropertyValue::Duration(span)) => {
            ensure!(!span.is_zero(), InvalidOperation, "a time to live must be above zero");
            copy.set_time_to_live(*span);
        }
        (SystemProperty::PartitionKey, _) => copy.set_partition_key(id()?),
        // Azure lets an action overwrite only these two of the text fields.
        (SystemProperty::Text(field @ (Field::Subject | Field::ContentType)), _) => {
            copy.set_field(field, text.map(str::to_owned));
        }
        (SystemProperty::Text(field), _) if sent.field(field).is_none() => {
            let is_id = matches!(field, Field::SessionId | Field::ReplyToSessionId);
            copy.set_field(field, if is_id { id()? } else { text }.map(str::to_owned));
        }
        (SystemProperty::MessageId, _) if sent.message_id().is_empty() => {
            if let Some(id) = id()?.filter(|id| !id.is_empty()) {
                copy.set_message_id(id.into());
            }
        }
        (SystemProperty::TimeToLive | SystemProperty::ScheduledEnqueueTime, _) => {
            return Err(error!(InvalidOperation, "a system property's time cannot be null"));
        }
        _ => {}
    }
    Ok(())
}
