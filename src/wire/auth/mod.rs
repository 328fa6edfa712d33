//! Who may do what, for every protocol.

pub(crate) mod access;
#[cfg(feature = "amqp")]
mod entity_keys;
pub(crate) mod key;
pub(crate) mod signature;

/// Only the admin API gives entities keys, and Kafka's clients reach only hubs, which have none.
#[cfg(not(feature = "amqp"))]
mod entity_keys {
    use super::key::AccessKey;
    use crate::namespace::Namespace;

    pub(super) fn keys_of(_namespace: &Namespace, _entity: &str) -> Vec<AccessKey> {
        Vec::new()
    }
}
