//! Which entities must exist before another, since Azure refuses a forward to a missing target.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Inventory;
use crate::bus::Kind;
use crate::bus::model::setting_table::AnyDescription;
use crate::name::fold;
use crate::topology::resource_path::{ResourcePath, ResourceType};

pub(super) struct ForwardTargets {
    /// Every queue and topic, by its name.
    paths: HashMap<String, ResourcePath>,
    /// The queues whose forwards lead to a circle. No order of creation serves them.
    circling: HashSet<String>,
}

impl ForwardTargets {
    pub(super) fn of(namespace: &ResourcePath, inventory: &Inventory) -> ForwardTargets {
        let mut paths = HashMap::new();
        for (entity, _) in &inventory.entities {
            let path = namespace.child(ResourceType::of(entity.kind()), entity.name());
            paths.insert(entity.name().to_owned(), path);
        }
        let circling = find_circling(inventory, &paths);
        ForwardTargets { paths, circling }
    }

    pub(super) fn needed_by(
        &self,
        entity: &AnyDescription,
        differences: &mut Vec<String>,
    ) -> Vec<ResourcePath> {
        let source = entity.path();
        let mut needs = Vec::new();
        for target in targets_of(entity) {
            match self.paths.get(&target) {
                None => differences.push(format!(
                    "{source}: it forwards to '{target}', which does not exist. Azure refuses that"
                )),
                Some(_) if entity.kind() == Kind::Queue && self.circling.contains(&target) => {
                    differences.push(format!(
                        "{source}: its forward to '{target}' leads to a circle, which Azure cannot \
                         create in one deployment. Add that forward in a second one"
                    ));
                }
                Some(path) => needs.push(path.clone()),
            }
        }
        needs
    }
}

fn targets_of(entity: &AnyDescription) -> BTreeSet<String> {
    let settings = entity.settings();
    let targets = settings.forward_to.iter().chain(&settings.forward_dead_letters_to);
    targets.map(|target| fold(target).into_owned()).collect()
}

/// Pretends to create each entity once its targets exist, and gives those that are left.
fn find_circling(inventory: &Inventory, paths: &HashMap<String, ResourcePath>) -> HashSet<String> {
    let mut missing_targets: HashMap<&str, usize> = HashMap::new();
    let mut sources: HashMap<String, Vec<&str>> = HashMap::new();
    let mut ready = Vec::new();
    for (entity, _) in &inventory.entities {
        let mut targets = targets_of(entity);
        targets.retain(|target| paths.contains_key(target));
        if targets.is_empty() {
            ready.push(entity.name());
        }
        missing_targets.insert(entity.name(), targets.len());
        for target in targets {
            sources.entry(target).or_default().push(entity.name());
        }
    }
    while let Some(created) = ready.pop() {
        missing_targets.remove(created);
        for source in sources.remove(created).unwrap_or_default() {
            let count = missing_targets.get_mut(source).expect("it waited for this target");
            *count -= 1;
            if *count == 0 {
                ready.push(source);
            }
        }
    }
    missing_targets.into_keys().map(str::to_owned).collect()
}
