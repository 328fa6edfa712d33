//! The hashes by which a topic finds correlation filters.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::correlation::CORRELATED_FIELDS;
use crate::message::{Message, PropertyValue, folded_name};

/// The hash of a message's id, or of one field or property with its value.
pub(super) type Fingerprint = u64;

/// One fingerprint for each value that a correlation filter could ask of the message. A message
/// that matches a filter has all of the filter's fingerprints.
pub(super) fn fingerprints(message: &Message) -> impl Iterator<Item = Fingerprint> {
    let id = message.id_bytes();
    let of_id = if id.is_empty() { None } else { Some(hash(id)) };
    let of_fields = CORRELATED_FIELDS.into_iter().filter_map(|field| {
        let text = message.field(field)?;
        Some(hash((field, text)))
    });
    let of_properties =
        message.properties().map(|(name, value)| hash((hash_name(name), hash_value(value))));
    of_id.into_iter().chain(of_fields).chain(of_properties)
}

/// Names that differ only in case have one hash.
fn hash_name(name: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    for character in folded_name(name) {
        character.hash(&mut hasher);
    }
    hasher.finish()
}

/// Values that a correlation filter takes for equal have one hash.
fn hash_value(value: &PropertyValue) -> u64 {
    match value {
        PropertyValue::String(text) => hash(text),
        // Adding zero turns a negative zero into the positive zero that it equals.
        PropertyValue::F32(number) => (number + 0.0).to_bits().into(),
        PropertyValue::F64(number) => (number + 0.0).to_bits(),
        // Equal decimals can have different mantissas, as 1.5 and 1.50 do.
        PropertyValue::Decimal(number) => hash(number.rounded()),
        _ => match value.as_integer() {
            Some(integer) => hash(integer),
            None => hash(value.to_string()),
        },
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
