//! The size of a message, and the limits that hold on every entity.

use super::text::Text;
use super::{Extras, Field, Message, Properties};
use crate::error::{Result, ensure, excerpt};
use crate::tier::KIB;

const MAX_ID_CHARACTERS: usize = 128;
const MAX_PROPERTY_BYTES: usize = 32 * KIB;
const MAX_HEADER_BYTES: usize = 64 * KIB;

impl Message {
    /// The bytes that count against size limits: the body, and the names and values of all
    /// properties. Azure also counts a few bytes of encoding for each, so leave a margin.
    pub fn size(&self) -> usize {
        self.0.body.len() + self.header_size()
    }

    fn header_size(&self) -> usize {
        self.0.id.len()
            + self.0.partition_key.as_ref().map_or(0, Text::len)
            + if let Some(extras) = &self.0.extras { extras.size() } else { 0 }
    }

    pub(crate) fn has_oversized_header(&self) -> bool {
        self.header_size() > MAX_HEADER_BYTES
    }

    /// Refuses a message that no entity would take.
    pub(crate) fn validate(&self) -> Result<()> {
        if let Text::Shared(id) = &self.0.id {
            check_id_length("MessageId", id)?;
        }
        if let Some(Text::Shared(key)) = &self.0.partition_key {
            check_id_length("PartitionKey", key)?;
        }
        match &self.0.extras {
            None => Ok(()),
            Some(extras) => self.validate_extras(extras),
        }
    }

    fn validate_extras(&self, extras: &Extras) -> Result<()> {
        for field in [Field::SessionId, Field::ReplyToSessionId, Field::TransactionPartitionKey] {
            self.field(field)
                .map_or(Ok(()), |text| check_id_length(format_args!("{field:?}"), text))?;
        }
        if let (Some(session), Some(key)) = (self.session_id(), &self.0.partition_key) {
            ensure!(
                session == key.as_str(),
                InvalidOperation,
                "The fields 'partitionKey' and 'sessionId' cannot have different values: {key:?} \
                 and {session:?}. Set only the session id"
            );
        }
        ensure!(
            extras.time_to_live.is_none_or(|span| !span.is_zero()),
            Argument,
            "a time to live must be above zero; leave it unset for the entity's default"
        );
        check_properties(&extras.properties)?;
        check_header_size(self.header_size())
    }
}

impl Extras {
    #[inline(never)]
    fn size(&self) -> usize {
        let fields: usize = self.fields.iter().map(|(_, text)| text.len()).sum();
        let times = usize::from(self.time_to_live.is_some())
            + usize::from(self.scheduled_enqueue_time.is_some());
        let carried: usize = self.carried.iter().map(|(_, value)| value.size()).sum();
        fields + carried + 8 * times + self.properties.size() + self.annotations.size()
    }
}

/// Characters are UTF-16 units, as .NET counts them.
pub(crate) fn check_id_length(what: impl std::fmt::Display, id: &str) -> Result<()> {
    ensure!(
        id.len() <= MAX_ID_CHARACTERS || id.encode_utf16().nth(MAX_ID_CHARACTERS).is_none(),
        Argument,
        "{what} cannot be longer than {MAX_ID_CHARACTERS} characters; shorten or hash '{}'",
        excerpt(id)
    );
    Ok(())
}

fn check_properties(properties: &Properties) -> Result<()> {
    for (name, value) in properties.iter() {
        ensure!(
            name.len() + value.size() <= MAX_PROPERTY_BYTES,
            MessageSizeExceeded,
            "the property '{}' exceeds the limit ({MAX_PROPERTY_BYTES} bytes) of one property; \
             move it to the body",
            excerpt(name)
        );
    }
    Ok(())
}

fn check_header_size(bytes: usize) -> Result<()> {
    ensure!(
        bytes <= MAX_HEADER_BYTES,
        MessageSizeExceeded,
        "the properties take {bytes} bytes, which exceeds the limit ({MAX_HEADER_BYTES} bytes) \
         for all of them together; move some to the body"
    );
    Ok(())
}
