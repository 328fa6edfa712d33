//! How a namespace's entities fit on Azure: the tier for them, and what it lacks.

use super::Inventory;
use crate::bus::model::setting_table::{AnyDescription, settings_of};
use crate::bus::{Kind, QueueOptions, Settings, SubscriptionOptions, TopicOptions};
use crate::clock::Clock;
use crate::error::Result;
use crate::filter::{Filter, Rule};
use crate::namespace::Namespace;
use crate::tier::Tier;
use crate::topology::remarks::printable;
use crate::topology::section::{Service, Sku};

const NAME_LENGTHS: std::ops::RangeInclusive<usize> = 6..=50;

/// The tier on which a service's entities go, with what differs there added to `differences`.
pub(super) fn choose_sku(
    service: Service,
    namespace: &Namespace,
    inventory: &Inventory,
    differences: &mut Vec<String>,
) -> Result<Sku> {
    let plan = namespace.plan();
    let mut sku = Sku { tier: plan.tier, units: plan.units, partitions: plan.premium_fragments };
    if plan.is_unrestricted() {
        let refusals;
        (sku.tier, refusals) = cheapest_tier(service, sku, inventory)?;
        let entities = if service == Service::EventHubs { "hubs" } else { "queues and topics" };
        let tier = sku.tier;
        differences
            .push(format!("Azure has no Unrestricted tier, so the {entities} are on {tier:?}"));
        differences.extend(refusals);
    }
    match service {
        Service::ServiceBus => note_bus_features(inventory, differences),
        Service::EventHubs => note_hub_features(sku.tier, inventory, differences),
    }
    Ok(sku)
}

/// The lowest of the tiers that refuse the least, and what it refuses.
fn cheapest_tier(service: Service, sku: Sku, inventory: &Inventory) -> Result<(Tier, Vec<String>)> {
    let tiers: &[Tier] = match service {
        Service::ServiceBus => &[Tier::Standard, Tier::Premium],
        Service::EventHubs => &[Tier::Standard, Tier::Premium, Tier::Dedicated],
    };
    let mut trials = Vec::new();
    for &tier in tiers {
        let builder = Namespace::builder("trial").tier(tier).capacity_units(sku.units);
        let trial = builder.clock(Clock::manual()).build()?;
        let refusals = match service {
            Service::ServiceBus => try_entities(&trial, inventory),
            Service::EventHubs => try_hubs(&trial, inventory),
        };
        trials.push((tier, refusals));
    }
    Ok(trials.into_iter().min_by_key(|(_, refusals)| refusals.len()).expect("there are tiers"))
}

/// Notes a refusal of the thing at `path`, and tells whether it was created.
fn note<T>(path: &str, created: Result<T>, refusals: &mut Vec<String>) -> bool {
    let Err(error) = created else { return true };
    refusals.push(format!("{path}: {}", error.text_for_clients()));
    false
}

fn try_entities(trial: &Namespace, inventory: &Inventory) -> Vec<String> {
    // Forwards are judged apart, and their targets may not have been created yet.
    let settings_for = |entity: &AnyDescription| Settings {
        forward_to: None,
        forward_dead_letters_to: None,
        ..entity.settings().clone()
    };
    let mut refusals = Vec::new();
    for (entity, subscriptions) in &inventory.entities {
        let (name, settings) = (entity.name(), settings_for(entity));
        let created = match entity.kind() {
            Kind::Queue => trial.create_queue(name, QueueOptions { settings }).map(drop),
            _ => trial.create_topic(name, TopicOptions { settings }).map(drop),
        };
        if !note(name, created, &mut refusals) {
            // A plain topic stands in, so that its subscriptions can be tried too.
            let _ = trial.create_topic(name, TopicOptions::new());
        }
        for (subscription, _rules) in subscriptions {
            let options = SubscriptionOptions { settings: settings_for(subscription), rule: None };
            let created = trial.create_subscription(name, subscription.name(), options);
            note(subscription.path(), created, &mut refusals);
        }
    }
    refusals
}

fn try_hubs(trial: &Namespace, inventory: &Inventory) -> Vec<String> {
    let mut refusals = Vec::new();
    for (hub, groups) in &inventory.hubs {
        let mut options = hub.to_options();
        options.partition_megabytes = None;
        if note(hub.name(), trial.create_hub(hub.name(), options), &mut refusals) {
            let created =
                groups.iter().try_for_each(|group| trial.create_consumer_group(hub.name(), group));
            note(hub.name(), created, &mut refusals);
        }
    }
    refusals
}

fn note_bus_features(inventory: &Inventory, differences: &mut Vec<String>) {
    for (entity, subscriptions) in &inventory.entities {
        let path = entity.path();
        for setting in settings_of(entity.kind()) {
            if setting.arm.is_none() && setting.is_set_on(entity) {
                differences.push(format!("{path}: Azure has no {}", setting.name));
            }
        }
        if entity.notes().authorization_rules().next().is_some() {
            differences.push(format!("{path}: its own keys are secrets, and are left out"));
        }
        for (subscription, rules) in subscriptions {
            for rule in rules {
                let path = format!("{}/Rules/{}", subscription.path(), rule.name());
                differences
                    .extend(lacks_of_rule(rule).iter().map(|lack| format!("{path}: {lack}")));
            }
        }
    }
}

fn lacks_of_rule(rule: &Rule) -> Vec<String> {
    let mut lacks = Vec::new();
    let mut has_parameters = rule.action().is_some_and(|action| !action.parameters().is_empty());
    match rule.filter() {
        Filter::Sql(filter) => has_parameters |= !filter.parameters().is_empty(),
        Filter::Correlation(filter) => {
            for (name, value) in filter.required().properties() {
                if value.as_str().is_none() {
                    lacks.push(format!(
                        "a template can only compare '{}' with a text, which a value of its present \
                         type never matches. Use a SQL filter",
                        printable(name)
                    ));
                }
            }
        }
        Filter::True | Filter::False => {}
    }
    if has_parameters {
        lacks.push("a template's SQL has no parameters. Write their values into it".to_owned());
    }
    lacks
}

fn note_hub_features(tier: Tier, inventory: &Inventory, differences: &mut Vec<String>) {
    if tier == Tier::Dedicated {
        let text = "Dedicated hubs need a cluster. Create one, and pass its id as clusterId";
        differences.push(text.to_owned());
    }
    for (hub, _groups) in &inventory.hubs {
        if hub.to_options().partition_megabytes.is_some() {
            differences.push(format!("{}: on Azure, the tier sets a partition's size", hub.name()));
        }
    }
}

/// Azure is stricter about a namespace's name than hearthbus is.
pub(super) fn doubt_of_name(name: &str, parameter: &str) -> Option<String> {
    let is_allowed = NAME_LENGTHS.contains(&name.len())
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    (!is_allowed).then(|| {
        format!(
            "Azure refuses the name '{name}'. Pass 6 to 50 letters, digits and hyphens, with a letter \
             first, as {parameter}"
        )
    })
}
