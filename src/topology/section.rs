//! One namespace of a file, in any format.

use std::collections::HashSet;

use super::declaration::Declaration;
use super::node::Document;
use super::remarks::{Place, Reading, printable};
use crate::bus::model::settings::names;
use crate::name::{check_part, fold};
use crate::namespace::blueprint::Blueprint;
use crate::tier::Tier;

const LONGEST_NAMESPACE_NAME: usize = 50;

/// A namespace on Azure, or in an emulator, belongs to one of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Service {
    ServiceBus,
    EventHubs,
}

#[derive(Clone, Debug)]
pub(super) struct Section {
    pub(super) name: String,
    pub(super) source: Declaration,
    pub(super) service: Service,
    pub(super) sku: Option<Sku>,
    pub(super) blueprint: Blueprint<Declaration>,
}

/// A tier, and what was bought on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sku {
    pub(super) tier: Tier,
    pub(super) units: usize,
    /// The fragments of every queue and topic on Premium.
    pub(super) partitions: usize,
}

impl Sku {
    pub(super) fn of(tier: Tier) -> Sku {
        Sku { tier, units: 1, partitions: 1 }
    }

    /// What one namespace needs to hold both the queues of `bus` and the hubs of `hubs`.
    pub(super) fn for_both(bus: Sku, hubs: Sku) -> Sku {
        let tier = match (bus.tier, hubs.tier) {
            (tier, Tier::Basic) | (Tier::Basic, tier @ Tier::Standard) => tier,
            (Tier::Standard, Tier::Standard) => Tier::Standard,
            (Tier::Premium, Tier::Standard | Tier::Premium) => Tier::Premium,
            (Tier::Premium, Tier::Dedicated) => Tier::Dedicated,
            // Premium would refuse a queue that chooses its own partitioning.
            _ => Tier::Unrestricted,
        };
        Sku { tier, units: bus.units.max(hubs.units), partitions: bus.partitions }
    }
}

/// A forward whose target is not among its section's queues and topics.
pub(super) struct LooseForward<'a> {
    pub(super) target: &'a str,
    pub(super) place: &'a Place,
    /// What happens for as long as the target is missing.
    effect: &'static str,
}

impl Section {
    pub(super) fn blueprints<'a>(
        sections: impl IntoIterator<Item = &'a Section>,
    ) -> Vec<&'a Blueprint<Declaration>> {
        sections.into_iter().map(|section| &section.blueprint).collect()
    }

    pub(super) fn loose_forwards(&self) -> Vec<LooseForward<'_>> {
        let entities = self.blueprint.entities.iter().map(|(_, entity)| entity);
        let declared: HashSet<_> = entities.clone().map(|entity| fold(&entity.name)).collect();
        let sources = entities.flat_map(|entity| {
            let subscriptions =
                entity.children.iter().map(|child| (&child.settings, &child.origin));
            subscriptions.chain([(&entity.settings, &entity.origin)])
        });

        let mut loose = Vec::new();
        for (settings, origin) in sources {
            let dead_letter_target = &settings.forward_dead_letters_to;
            let forwards = [
                (names::FORWARD_TO, &settings.forward_to, "messages are dead-lettered"),
                (names::FORWARD_DEAD_LETTERS_TO, dead_letter_target, "dead letters stay"),
            ];
            for (setting, target, effect) in forwards {
                if let Some(target) = target
                    && !declared.contains(&*fold(target))
                {
                    let place = origin.place_of(setting).expect("the target came from the file");
                    loose.push(LooseForward { target, place, effect });
                }
            }
        }
        loose
    }

    /// The path of each topic, subscription and hub that a template only names as a parent.
    pub(super) fn implied_parents(&self) -> Vec<(String, &Place)> {
        let mut declared: Vec<(String, &Declaration)> = Vec::new();
        for (_kind, entity) in &self.blueprint.entities {
            declared.push((entity.name.clone(), &entity.origin));
            for child in &entity.children {
                let path = format!("{}/Subscriptions/{}", entity.name, child.name);
                declared.push((path, &child.origin));
            }
        }
        declared.extend(self.blueprint.hubs.iter().map(|hub| (hub.name.clone(), &hub.origin)));
        let implied = declared.into_iter().filter(|(_, origin)| origin.is_implied);
        implied.map(|(path, origin)| (path, &origin.place)).collect()
    }

    pub(super) fn warn_of_loose_forwards(&self, document: &Document) {
        for LooseForward { target, place, effect } in self.loose_forwards() {
            document.warn(place, || {
                let target = printable(target);
                format!("the file has no queue or topic '{target}'; until one exists, {effect}")
            });
        }
    }
}

/// Splits a file's sections into those of each service. Those of Service Bus come first.
pub(super) fn by_service(sections: &[Section]) -> impl Iterator<Item = &[Section]> {
    sections.chunk_by(|section, next| section.service == next.service)
}

pub(super) fn check_namespace_name(name: &str, place: &Place) -> Reading<()> {
    check_part("namespace", name, LONGEST_NAMESPACE_NAME)
        .map_err(|error| place.mistake(error.text()))
}
