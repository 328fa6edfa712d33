//! What a client has proved that it may do.

use std::time::SystemTime;

use super::key::{AccessKey, Right};
use super::listener::Door;
use crate::error::excerpt;

/// Why a client was not let in. It never holds a secret.
#[derive(Debug)]
pub(super) struct Denied(pub(super) String);

/// Rights to a path and all that is below it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Grant {
    pub(super) scope: String,
    /// Its key is for this entity alone.
    pub(super) entity: Option<String>,
    pub(super) rights: Vec<Right>,
    /// In real time, which is what clients sign with.
    pub(super) expires: Option<SystemTime>,
}

impl Grant {
    pub(super) fn of(key: &AccessKey) -> Grant {
        Grant {
            scope: String::new(),
            entity: key.entity.clone(),
            rights: key.rights.clone(),
            expires: None,
        }
    }

    pub(super) fn covers(&self, path: &str) -> bool {
        is_within(path, &self.scope)
            && self.entity.as_deref().is_none_or(|own| is_part_of(path, own))
    }

    fn is_live(&self) -> bool {
        self.expires.is_none_or(|expires| SystemTime::now() < expires)
    }

    fn has(&self, right: Right) -> bool {
        self.rights.contains(&right) || self.rights.contains(&Right::Manage)
    }
}

/// A name may have slashes, so not all that is below an entity's path belongs to it.
fn is_part_of(path: &str, entity: &str) -> bool {
    let is_own = |part: &str| {
        part.starts_with('$')
            || ["Subscriptions", "Partitions", "ConsumerGroups"]
                .iter()
                .any(|own| own.eq_ignore_ascii_case(part))
    };
    is_within(path, entity) && path[entity.len()..].split('/').nth(1).is_none_or(is_own)
}

fn is_within(path: &str, scope: &str) -> bool {
    path.split_at_checked(scope.len()).is_some_and(|(start, rest)| {
        start.eq_ignore_ascii_case(scope)
            && (scope.is_empty() || rest.is_empty() || rest.starts_with('/'))
    })
}

/// The name and the secret in SASL's PLAIN mechanism.
pub(super) fn plain_login(response: &[u8]) -> (String, String) {
    let text = String::from_utf8_lossy(response);
    let mut parts = text.splitn(3, '\0').skip(1).map(str::to_owned);
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}

/// The grants of one connection or request.
#[derive(Clone, Debug)]
pub(super) struct Pass {
    /// `None` at an endpoint without keys, where everything is allowed.
    grants: Option<Vec<Grant>>,
}

impl Pass {
    pub(super) fn new(door: &Door) -> Pass {
        Pass { grants: (!door.options.keys.is_empty()).then(Vec::new) }
    }

    pub(super) fn is_checked(&self) -> bool {
        self.grants.is_some()
    }

    /// Whether it has a grant that has not expired, or needs none.
    pub(super) fn is_admitted(&self) -> bool {
        self.grants.as_ref().is_none_or(|all| all.iter().any(Grant::is_live))
    }

    pub(super) fn add(&mut self, grant: Grant) -> Result<(), Denied> {
        const MAX_GRANTS: usize = 4096;
        let Some(all) = &mut self.grants else { return Ok(()) };
        all.retain(|own| {
            own.is_live()
                && (&own.scope, &own.entity, &own.rights)
                    != (&grant.scope, &grant.entity, &grant.rights)
        });
        if all.len() == MAX_GRANTS {
            return Err(Denied(format!("a connection may hold at most {MAX_GRANTS} tokens")));
        }
        all.push(grant);
        Ok(())
    }

    /// Proves one of the endpoint's keys by its secret.
    pub(super) fn log_in(&mut self, door: &Door, name: &str, secret: &str) -> Result<(), Denied> {
        let mut keys = door.options.keys.iter();
        match keys.find(|key| key.name == name && key.has_secret(secret)) {
            Some(key) => self.add(Grant::of(key)),
            None if self.is_checked() => Err(Denied("no key has that name and secret".into())),
            None => Ok(()),
        }
    }

    #[cfg(feature = "amqp")]
    pub(super) fn check_if(&self, path: &str, right: Option<Right>) -> Result<(), Denied> {
        right.map_or(Ok(()), |right| self.check(path, &[right]))
    }

    /// Any one of the rights will do.
    pub(super) fn check(&self, path: &str, rights: &[Right]) -> Result<(), Denied> {
        let allows = |grant: &Grant| {
            grant.covers(path) && rights.iter().any(|own| grant.has(*own)) && grant.is_live()
        };
        if self.grants.as_ref().is_none_or(|all| all.iter().any(allows)) {
            return Ok(());
        }
        let rights: Vec<&str> = rights.iter().map(|right| right.name()).collect();
        Err(Denied(format!(
            "Unauthorized access. '{}' claim(s) are required to perform this operation. Resource: \
             '{}'. The token is missing, has expired, or is for another path",
            rights.join(","),
            excerpt(path)
        )))
    }
}
