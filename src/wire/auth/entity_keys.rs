//! The keys that a queue or topic has of its own, which come and go while an endpoint runs.

use super::access::Permissions;
use super::key::{AccessKey, Right};
use crate::namespace::Namespace;
use crate::wire::server::listener::EndpointState;

/// Two keys for each of the entity's authorization rules, and none if there is no such entity.
pub(super) fn keys_of(namespace: &Namespace, entity: &str) -> Vec<AccessKey> {
    let Ok(entity) = namespace.describe_any(entity) else { return Vec::new() };
    let mut keys = Vec::new();
    for rule in entity.notes().authorization_rules() {
        for secret in [rule.primary_secret, rule.secondary_secret] {
            // The names may come from disk, and one that is unknown grants nothing.
            let rights = rule.rights.iter().filter_map(|name| Right::parse(name).ok());
            let key = AccessKey::new(rule.name, secret);
            keys.push(key.with_rights(rights).with_entity(entity.path()));
        }
    }
    keys
}

impl Permissions {
    /// Forgets the tokens of an entity's own keys, once the key or the entity is gone.
    pub(crate) fn forget_revoked(&mut self, endpoint: &EndpointState) {
        let Some(grants) = &mut self.grants else { return };
        grants.retain(|grant| {
            let entity = grant.key.entity.as_deref().unwrap_or_default();
            endpoint.keys_for(entity).iter().any(|key| key.is_same_as(&grant.key))
        });
    }
}
