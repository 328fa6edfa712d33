//! What a client has proved that it may do.

use std::time::SystemTime;

use super::entity_keys;
use super::key::{AccessKey, Right};
use crate::error::excerpt;
use crate::wire::server::listener::EndpointState;

/// The most tokens that one connection may hold.
const MAX_GRANTS: usize = 4096;

/// Why a client was not let in. It never holds a secret.
#[derive(Debug)]
pub(crate) struct Denied(pub(crate) String);

/// What a client wants to reach. A name may have slashes, so the path alone does not say which
/// entity that is: each protocol resolves it as it will when it serves the client.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AccessTarget<'a> {
    pub(crate) path: &'a str,
    /// The queue, topic or hub that the path belongs to. Empty for the namespace itself.
    pub(crate) entity: &'a str,
}

impl<'a> AccessTarget<'a> {
    pub(crate) fn entity(name: &'a str) -> AccessTarget<'a> {
        AccessTarget { path: name, entity: name }
    }
}

/// Rights to a path and all that is below it.
#[derive(Clone, Debug)]
pub(super) struct Grant {
    pub(super) scope: String,
    pub(super) key: AccessKey,
    /// The expiry is in real time, which is what clients sign with.
    pub(super) expires: Option<SystemTime>,
}

impl Grant {
    /// All that the key allows, for ever.
    fn of(key: &AccessKey) -> Grant {
        Grant { scope: String::new(), key: key.clone(), expires: None }
    }

    pub(super) fn covers(&self, target: AccessTarget<'_>) -> bool {
        let is_target = |entity: &str| entity.eq_ignore_ascii_case(target.entity);
        is_within(target.path, &self.scope) && self.key.entity.as_deref().is_none_or(is_target)
    }

    fn is_live(&self) -> bool {
        self.expires.is_none_or(|expires| SystemTime::now() < expires)
    }

    fn has(&self, right: Right) -> bool {
        self.key.rights.contains(&right) || self.key.rights.contains(&Right::Manage)
    }
}

/// Whether `path` is `scope` or lies below it, in any case. The empty scope holds every path.
fn is_within(path: &str, scope: &str) -> bool {
    let Some((start, below)) = path.split_at_checked(scope.len()) else { return false };
    let is_at_boundary = scope.is_empty() || below.is_empty() || below.starts_with('/');
    start.eq_ignore_ascii_case(scope) && is_at_boundary
}

/// The name and the secret in SASL's PLAIN mechanism.
pub(crate) fn plain_login(response: &[u8]) -> Login {
    let text = String::from_utf8_lossy(response);
    // The first part is the identity to act as, which no client of Azure needs.
    let mut parts = text.splitn(3, '\0').skip(1).map(str::to_owned);
    let name = parts.next().unwrap_or_default();
    let secret = parts.next().unwrap_or_default();
    Login { name, secret }
}

pub(crate) struct Login {
    pub(crate) name: String,
    pub(crate) secret: String,
}

impl EndpointState {
    /// The endpoint's keys, and those that a queue or topic of that name has of its own.
    pub(super) fn keys_for(&self, entity: &str) -> Vec<AccessKey> {
        let mut keys = self.options.keys.clone();
        keys.extend(entity_keys::keys_of(&self.namespace, entity));
        keys
    }
}

/// The grants of one connection or request.
#[derive(Clone, Debug)]
pub(crate) struct Permissions {
    /// `None` at an endpoint without keys, where everything is allowed.
    pub(super) grants: Option<Vec<Grant>>,
}

impl Permissions {
    pub(crate) fn new(endpoint: &EndpointState) -> Permissions {
        Permissions { grants: (!endpoint.options.keys.is_empty()).then(Vec::new) }
    }

    /// Whether the endpoint has keys, so that clients must prove one.
    pub(crate) fn is_checked(&self) -> bool {
        self.grants.is_some()
    }

    /// Whether it has a grant that has not expired, or needs none.
    pub(crate) fn is_admitted(&self) -> bool {
        self.grants.as_ref().is_none_or(|grants| grants.iter().any(Grant::is_live))
    }

    /// A grant replaces an earlier one of the same key and scope, which is how a token is renewed.
    pub(super) fn add(&mut self, grant: Grant) -> Result<(), Denied> {
        let Some(grants) = &mut self.grants else { return Ok(()) };
        let is_replaced = |old: &Grant| old.scope == grant.scope && old.key.is_same_as(&grant.key);
        grants.retain(|old| old.is_live() && !is_replaced(old));
        if grants.len() == MAX_GRANTS {
            return Err(Denied(format!("a connection may hold at most {MAX_GRANTS} tokens")));
        }
        grants.push(grant);
        Ok(())
    }

    /// Proves one of the endpoint's keys by its secret.
    pub(crate) fn log_in(
        &mut self,
        endpoint: &EndpointState,
        name: &str,
        secret: &str,
    ) -> Result<(), Denied> {
        let mut keys = endpoint.options.keys.iter();
        match keys.find(|key| key.name == name && key.has_secret(secret)) {
            Some(key) => self.add(Grant::of(key)),
            None if self.is_checked() => Err(Denied("no key has that name and secret".into())),
            None => Ok(()),
        }
    }

    /// Refuses a client that has none of these rights to the target.
    pub(crate) fn check(&self, target: AccessTarget<'_>, rights: &[Right]) -> Result<(), Denied> {
        let allows = |grant: &Grant| {
            grant.covers(target) && rights.iter().any(|right| grant.has(*right)) && grant.is_live()
        };
        if self.grants.as_ref().is_none_or(|grants| grants.iter().any(allows)) {
            return Ok(());
        }
        let rights: Vec<&str> = rights.iter().map(|right| right.name()).collect();
        Err(Denied(format!(
            "Unauthorized access. '{}' claim(s) are required to perform this operation. Resource: \
             '{}'. The token is missing, has expired, or is for another path",
            rights.join(","),
            excerpt(target.path)
        )))
    }
}
