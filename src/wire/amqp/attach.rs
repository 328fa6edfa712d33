//! Reading what the other side says when it attaches a link.

use fe2o3_amqp_types::performatives::Attach;
use serde_amqp::Value;

/// The value of one of a link's properties, if it is an integer.
pub(super) fn number_property(attach: &Attach, name: &str) -> Option<i64> {
    match *attach.properties.as_ref()?.get(name)? {
        Value::Short(number) => Some(number.into()),
        Value::Int(number) => Some(number.into()),
        Value::Long(number) => Some(number),
        Value::Uint(number) => Some(number.into()),
        Value::Ulong(number) => number.try_into().ok(),
        _ => None,
    }
}

/// The value of one of a link's properties, if it is a string.
pub(super) fn text_property<'a>(attach: &'a Attach, name: &str) -> Option<&'a str> {
    match attach.properties.as_ref()?.get(name)? {
        Value::String(text) => Some(text),
        _ => None,
    }
}

/// The value of one of a link's filters, without its descriptor.
pub(super) fn filter_value<'a>(attach: &'a Attach, name: &str) -> Option<&'a Value> {
    match attach.source.as_ref()?.filter.as_ref()?.get(name)? {
        Value::Described(described) => Some(&described.value),
        plain => Some(plain),
    }
}

/// Whether the name of any of a link's filters contains this text.
pub(super) fn has_filter_like(attach: &Attach, text: &str) -> bool {
    let filters = attach.source.as_ref().and_then(|source| source.filter.as_ref());
    filters.is_some_and(|filters| filters.keys().any(|name| name.contains(text)))
}

pub(super) fn desires_capability(attach: &Attach, capability: &str) -> bool {
    let desired = attach.desired_capabilities.as_ref();
    desired.is_some_and(|names| names.iter().any(|name| name.as_str() == capability))
}
