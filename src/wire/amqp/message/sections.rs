//! Taking an encoded message apart into its sections.

use crate::wire::amqp::codes::descriptor::{
    APPLICATION_PROPERTIES, DATA, DELIVERY_ANNOTATIONS, FOOTER, HEADER, MESSAGE_ANNOTATIONS,
    PROPERTIES, SEQUENCE, VALUE,
};
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::error::AmqpError;

/// The most sections in a body, and the most items in a list that a request brings.
pub(crate) const MAX_PARTS: usize = 1_000_000;
/// The most entries in a section that is a map.
const MAX_ENTRIES: usize = 100_000;

/// A message taken apart. A section that it lacks is null.
pub(crate) struct Sections<'a> {
    pub(super) header: Encoded<'a>,
    pub(super) delivery_annotations: Encoded<'a>,
    pub(crate) message_annotations: Encoded<'a>,
    pub(crate) properties: Encoded<'a>,
    pub(crate) application_properties: Encoded<'a>,
    pub(super) body: BodySections<'a>,
    pub(super) footer: Encoded<'a>,
}

pub(super) struct BodySections<'a> {
    /// `DATA`, `SEQUENCE` or `VALUE`, which all of the parts share.
    pub(super) descriptor: u64,
    pub(super) parts: Vec<Encoded<'a>>,
}

impl<'a> Sections<'a> {
    /// The sections may come in any order, since Python puts its delivery annotations last.
    pub(crate) fn read(mut bytes: &'a [u8]) -> Result<Sections<'a>, AmqpError> {
        let mut sections = Sections {
            header: Encoded::NULL,
            delivery_annotations: Encoded::NULL,
            message_annotations: Encoded::NULL,
            properties: Encoded::NULL,
            application_properties: Encoded::NULL,
            body: BodySections { descriptor: VALUE, parts: Vec::new() },
            footer: Encoded::NULL,
        };
        let not_a_section = || AmqpError::malformed("a message has a part that is no section");
        while !bytes.is_empty() {
            let section = Encoded::take(&mut bytes)?.described().ok_or_else(not_a_section)?;
            let descriptor = section.code().ok_or_else(not_a_section)?;
            if !is_section(descriptor, section.value) {
                return Err(not_a_section());
            }
            sections.add(descriptor, section.value)?;
        }
        Ok(sections)
    }

    /// The first section of the body. A request has no other.
    pub(crate) fn body_value(&self) -> Encoded<'a> {
        self.body.parts.first().copied().unwrap_or(Encoded::NULL)
    }

    fn add(&mut self, descriptor: u64, value: Encoded<'a>) -> Result<(), AmqpError> {
        let is_body = matches!(descriptor, DATA | SEQUENCE | VALUE);
        if is_body && !self.body.may_continue_with(descriptor) {
            return Err(AmqpError::malformed("a message has more than one kind of body"));
        }
        if value.is_null() {
            return Ok(());
        }
        let is_oversized_map = !is_body && value.is_map() && value.items().len() > 2 * MAX_ENTRIES;
        if is_oversized_map || self.body.parts.len() == MAX_PARTS {
            return Err(AmqpError::malformed(format!(
                "a message may have {MAX_PARTS} sections, and {MAX_ENTRIES} entries in each"
            )));
        }
        match descriptor {
            HEADER => self.header = value,
            DELIVERY_ANNOTATIONS => self.delivery_annotations = value,
            MESSAGE_ANNOTATIONS => self.message_annotations = value,
            PROPERTIES => self.properties = value,
            APPLICATION_PROPERTIES => self.application_properties = value,
            FOOTER => self.footer = value,
            DATA | SEQUENCE | VALUE => {
                self.body.descriptor = descriptor;
                self.body.parts.push(value);
            }
            _ => unreachable!("only a section is added"),
        }
        Ok(())
    }
}

impl BodySections<'_> {
    /// A body is one value, or any number of data sections, or any number of sequences.
    fn may_continue_with(&self, descriptor: u64) -> bool {
        self.parts.is_empty() || (descriptor == self.descriptor && descriptor != VALUE)
    }
}

/// Whether the descriptor is that of a section, and the value is null or of that section's type.
fn is_section(descriptor: u64, value: Encoded<'_>) -> bool {
    let has_its_type = match descriptor {
        HEADER | PROPERTIES | SEQUENCE => value.is_list(),
        DELIVERY_ANNOTATIONS | MESSAGE_ANNOTATIONS | APPLICATION_PROPERTIES | FOOTER => {
            value.is_map()
        }
        DATA => value.bytes().is_some(),
        VALUE => true,
        _ => return false,
    };
    has_its_type || value.is_null()
}
