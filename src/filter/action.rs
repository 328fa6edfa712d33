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
        let mut copy = message.clone();
        self.apply_on(&mut copy, &Arrival::NONE, &mut Random::new(entropy()))?;
        Ok(copy)
    }

    /// When a statement fails, the copy has what the earlier ones set.
    pub(crate) fn apply_on(
        &self,
        copy: &mut Message,
        arrival: &Arrival,
        random: &mut Random,
    ) -> Result<()> {
        let sent = copy.clone();
        let run = |statement| execute(statement, copy, &sent, arrival, random);
        let result = self.0.tree.iter().try_for_each(run);
        restore_senders_fields(copy, &sent, arrival);
        result
    }
}

fn execute(
    statement: &Statement,
    copy: &mut Message,
    sent: &Message,
    arrival: &Arrival,
    random: &mut Random,
) -> Result<()> {
    match statement {
        Statement::Set(target, value) => {
            let value = Evaluation { message: copy, arrival, random }.value(value)?.to_value();
            let value =
                value.ok_or_else(|| error!(InvalidOperation, "the time is out of range"))?;
            match target {
                Property::User(name) => set_user(copy, name, value),
                Property::System(system) => set_system(copy, sent, *system, value),
            }
        }
        Statement::Remove(name) => {
            copy.properties_mut().remove(name);
            Ok(())
        }
        Statement::RemoveSystem => {
            Err(error!(InvalidOperation, "a system property cannot be removed"))
        }
    }
}

/// Later statements read what an action assigns to these fields, but where the sender gave a
/// value, Azure delivers the sender's.
fn restore_senders_fields(copy: &mut Message, sent: &Message, arrival: &Arrival) {
    use Field::{CorrelationId, ReplyTo, ReplyToSessionId, SessionId, To};
    for field in [To, ReplyTo, CorrelationId, ReplyToSessionId, SessionId] {
        if let Some(text) = sent.field(field)
            && copy.field(field) != Some(text)
        {
            copy.set_field(field, Some(text.to_owned()));
        }
    }
    let has_senders_id = !sent.id_bytes().is_empty() && !arrival.has_generated_id;
    if has_senders_id {
        copy.set_message_id_from(sent);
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
    let text = match convert(value, &like)? {
        PropertyValue::String(text) => text,
        PropertyValue::Timestamp(time) => {
            copy.set_scheduled_enqueue_time(time);
            return Ok(());
        }
        PropertyValue::Duration(span) => {
            ensure!(!span.is_zero(), InvalidOperation, "a time to live must be above zero");
            copy.set_time_to_live(span);
            return Ok(());
        }
        // On Azure, assigning null to a system property changes nothing.
        _ => return Ok(()),
    };
    if target.is_id_or_key() {
        check_id_length("an id or key", &text)?;
    }
    match target {
        SystemProperty::PartitionKey => copy.set_partition_key(Some(&text)),
        SystemProperty::MessageId if !text.is_empty() => copy.set_message_id(text.as_str().into()),
        SystemProperty::Text(Field::SessionId) => {
            // The key follows the new id. It must be written out where the sender's id will stay.
            copy.set_partition_key(sent.session_id().is_some().then_some(&text));
            copy.set_field(Field::SessionId, Some(text));
        }
        SystemProperty::Text(field) => copy.set_field(field, Some(text)),
        _ => {}
    }
    Ok(())
}
