//! What `reference` can tell of a namespace offline. Microsoft's own modules ask for its tier.

use std::cell::RefCell;
use std::collections::HashMap;

use super::operand::Worked;
use super::scope::Scope;
use crate::topology::json::Json;
use crate::topology::resource_path::ResourceType;

/// The `sku` of each namespace that the template has deployed so far, by its name in lower case.
#[derive(Default)]
pub(in crate::topology) struct Skus(RefCell<HashMap<String, Json>>);

impl Skus {
    /// The first one counts, so a served namespace keeps its own whatever a template says.
    pub(in crate::topology) fn add(&self, namespace: &str, sku: Json) {
        self.0.borrow_mut().entry(namespace.to_lowercase()).or_insert(sku);
    }
}

impl Scope<'_> {
    /// The `sku` of the namespace that has this id or symbolic name, if that is known.
    pub(super) fn sku_of(&self, resource: &str) -> Worked<Option<Json>> {
        let (full_type, name) = match resource.rsplit_once("/providers/") {
            Some((_scope, id)) => {
                let (full_type, name) = id.rsplit_once('/').unwrap_or_default();
                (full_type.to_owned(), name.to_owned())
            }
            None => {
                let Ok(Some(node)) = self.template.dig(&["resources", resource]) else {
                    return Ok(None);
                };
                let text = |key| self.context().read(&node.need(key)?, |value| value.text());
                (text("type")?, text("name")?)
            }
        };
        let is_namespace = ResourceType::named(&full_type).is_some_and(|it| it.parent().is_none());
        if !is_namespace {
            return Ok(None);
        }
        Ok(self.skus.0.borrow().get(&name.to_lowercase()).cloned())
    }
}
