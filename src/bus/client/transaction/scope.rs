//! What a transaction may cover: one entity, one key, and two minutes.

use std::sync::Arc;
use std::time::Duration;

use crate::bus::shell::Entity;
use crate::call::Addressee;
use crate::error::{Result, ensure};
use crate::routing::{Key, KeySource};
use crate::time::{Time, minutes};

const TIME_LIMIT: Duration = minutes(2);

/// What its first step bound a transaction to.
#[derive(Clone)]
pub(super) struct Scope {
    pub(super) entity: Arc<Entity>,
    pub(super) fragment: usize,
    /// `None` unless the entity is partitioned.
    key: Option<OwnedKey>,
    ends: Time,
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
        scope.check_time(now)?;
        ensure!(
            Arc::ptr_eq(&scope.entity, entity),
            InvalidOperation,
            "Local transactions cannot span multiple top-level entities such as queue or topic. \
             This one is on '{}'; a cross-entity transaction can also send elsewhere",
            scope.entity.path()
        );
        let bound_key = scope.key.as_ref().map(|key| Key::new(key.source, &key.text));
        ensure!(
            scope.fragment == fragment && Key::agree(bound_key, key),
            InvalidOperation,
            "Local transactions cannot span multiple entities or partitions. Give every message \
             the same session id or partition key"
        );
        Ok(scope)
    }

    pub(super) fn check_time(&self, now: Time) -> Result<()> {
        ensure!(
            now < self.ends,
            ServiceTimeout,
            "the transaction timed out two minutes after its first operation; start a new one"
        );
        Ok(())
    }
}
