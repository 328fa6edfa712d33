//! What a transaction may cover: one entity, one key, and two minutes.

use std::sync::Arc;
use std::time::Duration;

use crate::bus::shell::Entity;
use crate::call::Addressee;
use crate::error::{Reason, Result, ensure, error};
use crate::routing::{Key, KeySource};
use crate::time::{Time, minutes};

pub(crate) const TIME_LIMIT: Duration = minutes(2);

/// What its first step bound a transaction to.
#[derive(Clone)]
pub(crate) struct Scope {
    pub(super) entity: Arc<Entity>,
    pub(super) fragment: usize,
    /// `None` unless the entity is partitioned.
    key: Option<OwnedKey>,
    pub(crate) ends: Time,
}

#[derive(Clone)]
struct OwnedKey {
    source: KeySource,
    text: String,
}

impl Scope {
    /// The scope with one more step in it, if the step belongs there. The first step makes the scope.
    pub(super) fn with_step(
        scope: Option<Scope>,
        entity: &Arc<Entity>,
        fragment: usize,
        key: Option<Key<'_>>,
    ) -> Result<Scope> {
        let now = entity.services().clock.time();
        let key = if entity.fixed_config.fragments.is_some() { key } else { None };
        let Some(scope) = scope else {
            let key = key.map(|key| OwnedKey { source: key.source(), text: key.as_str().into() });
            let first = Scope { entity: entity.clone(), fragment, key, ends: now.plus(TIME_LIMIT) };
            return Ok(first);
        };
        scope.check_entity(entity)?;
        let bound_key = scope.key.as_ref().map(|key| Key::new(key.source, &key.text));
        ensure!(
            scope.fragment == fragment && Key::agree(bound_key, key),
            InvalidOperation,
            "Local transactions cannot span multiple entities or partitions. Give every message \
             the same session id or partition key"
        );
        Ok(scope)
    }

    /// Whether a step on that entity may still be added.
    pub(super) fn check_entity(&self, entity: &Arc<Entity>) -> Result<()> {
        self.check_time(entity.services().clock.time())?;
        ensure!(
            Arc::ptr_eq(&self.entity, entity),
            InvalidOperation,
            "Local transactions cannot span multiple top-level entities such as queue or topic. \
             This one is on '{}'; a cross-entity transaction can also send elsewhere",
            self.entity.path()
        );
        Ok(())
    }

    pub(crate) fn check_time(&self, now: Time) -> Result<()> {
        if now < self.ends {
            return Ok(());
        }
        let timeout = error!(
            ServiceTimeout,
            "the transaction timed out two minutes after its first operation; start a new one"
        );
        Err(timeout.because(Reason::TransactionTimedOut))
    }
}
