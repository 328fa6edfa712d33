//! Reading what a client asks for when it attaches a link.

use fe2o3_amqp_types::performatives::Attach;

/// The value of one of a link's properties, if it is an integer.
pub(super) fn number_in(attach: &Attach, name: &str) -> Option<i64> {
    use serde_amqp::Value::*;
    match *attach.properties.as_ref()?.get(name)? {
        Short(number) => Some(number.into()),
        Int(number) => Some(number.into()),
        Long(number) => Some(number),
        Uint(number) => Some(number.into()),
        Ulong(number) => number.try_into().ok(),
        _ => None,
    }
}

/// One of a link's filters, without its descriptor.
pub(super) fn filter_in<'a>(attach: &'a Attach, name: &str) -> Option<&'a serde_amqp::Value> {
    match attach.source.as_ref()?.filter.as_ref()?.get(name)? {
        serde_amqp::Value::Described(described) => Some(&described.value),
        plain => Some(plain),
    }
}

/// Whether the name of any of a link's filters has this part.
pub(super) fn has_filter_like(attach: &Attach, part: &str) -> bool {
    let filters = attach.source.as_ref().and_then(|source| source.filter.as_ref());
    filters.is_some_and(|all| all.keys().any(|name| name.contains(part)))
}

/// The value of one of a link's properties, if it is a string.
pub(super) fn text_in<'a>(attach: &'a Attach, name: &str) -> Option<&'a str> {
    match attach.properties.as_ref()?.get(name)? {
        serde_amqp::Value::String(text) => Some(text),
        _ => None,
    }
}

pub(super) fn desires(attach: &Attach, capability: &str) -> bool {
    let mut desired = attach.desired_capabilities.iter().flat_map(|all| all.iter());
    desired.any(|name| name.as_str() == capability)
}
