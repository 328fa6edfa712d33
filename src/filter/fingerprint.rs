//! The hashes by which a topic finds correlation filters.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::message::{Message, PropertyValue, folded_name};
use crate::name::fold;

/// The hash of a message's id, or of one field or property with its value.
pub(super) type Fingerprint = u64;

/// One fingerprint for each value that a correlation filter could ask of the message. A message
/// that matches a filter has all of the filter's fingerprints.
pub(super) fn fingerprints(message: &Message) -> impl Iterator<Item = Fingerprint> {
    let id = message.id_bytes();
    let of_id = if id.is_empty() { None } else { Some(xxh3_64(id)) };
    // The seed zero is the id's.
    let of_fields =
        message.fields().map(|(field, text)| xxh3_64_with_seed(text.as_bytes(), field as u64 + 1));
    let of_properties =
        message.properties().map(|(name, value)| hash_value(value, hash_name(name)));
    of_id.into_iter().chain(of_fields).chain(of_properties)
}

/// Names that differ only in case have one hash.
fn hash_name(name: &str) -> u64 {
    let folded = if name.is_ascii() { fold(name) } else { folded_name(name).collect() };
    xxh3_64(folded.as_bytes())
}

/// Values that a correlation filter takes for equal have one hash.
fn hash_value(value: &PropertyValue, seed: u64) -> u64 {
    let hash = |bytes: &[u8]| xxh3_64_with_seed(bytes, seed);
    match value {
        PropertyValue::String(text) => hash(text.as_bytes()),
        // Adding zero turns a negative zero into the positive zero that it equals.
        PropertyValue::F32(number) => hash(&(number + 0.0).to_ne_bytes()),
        PropertyValue::F64(number) => hash(&(number + 0.0).to_ne_bytes()),
        // Equal decimals can have different mantissas, as 1.5 and 1.50 do.
        PropertyValue::Decimal(number) => hash(&number.rounded().to_ne_bytes()),
        _ => match value.as_integer() {
            Some(integer) => hash(&integer.to_ne_bytes()),
            None => hash(value.to_string().as_bytes()),
        },
    }
}
