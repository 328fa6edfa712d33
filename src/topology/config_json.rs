//! The two formats of `Config.json`: one for queues and topics, and one for event hubs.

use std::collections::HashMap;

use super::declaration::Declaration;
use super::keys;
use super::node::{Fields, Node};
use super::remarks::{Place, Reading, printable};
use super::rules::read_rule;
use super::section::{Section, Service, Sku, by_service, check_namespace_name};
use super::settings::{read_hub_options, read_settings};
use crate::bus::Kind;
use crate::name::{DEFAULT, fold};
use crate::namespace::blueprint::{Blueprint, Wanted, WantedEntity, WantedHub, WantedSubscription};
use crate::tier::Tier;

const TIERS: [(&str, Tier); 5] = [
    ("Basic", Tier::Basic),
    ("Standard", Tier::Standard),
    ("Premium", Tier::Premium),
    ("Dedicated", Tier::Dedicated),
    ("Unrestricted", Tier::Unrestricted),
];

/// Reads at least one section. Those for queues and topics come first.
pub(super) fn read_sections(root: &Node<'_>) -> Reading<Vec<Section>> {
    let root_fields = root.fields(keys::ROOT)?;
    let config = root_fields.get("UserConfig").ok_or_else(|| {
        root.mistake("the file needs a UserConfig, or as a template its resources")
    })?;
    let fields = config.fields(keys::USER_CONFIG)?;
    let mut sections = fields.list("Namespaces", read_bus_section)?;
    sections.extend(fields.list("NamespaceConfig", read_hub_section)?);
    for rivals in by_service(&sections) {
        check_unique(rivals.iter().map(|section| (section.name.as_str(), &section.source)))?;
    }
    for key in ["Logging", "LoggingConfig"] {
        if let Some(logging) = fields.get(key) {
            // Nothing is read from it, but other keys may have strayed into it.
            let _ = logging.fields(keys::LOGGING);
        }
    }
    if sections.is_empty() {
        let text = "it needs an item in Namespaces, or for event hubs in NamespaceConfig";
        return Err(config.mistake(text));
    }
    Ok(sections)
}

fn read_namespace_name(node: &Node<'_>, fields: &Fields<'_>) -> Reading<String> {
    let name = fields.name(node)?;
    check_namespace_name(&name, &node.place)?;
    Ok(name)
}

fn read_sku(fields: &Fields<'_>) -> Reading<Option<Sku>> {
    fields.get("Tier").map(|tier| tier.choice(&TIERS).map(Sku::of)).transpose()
}

/// Refuses a name that is declared twice, in any case.
fn check_unique<'a>(declared: impl Iterator<Item = (&'a str, &'a Declaration)>) -> Reading<()> {
    let mut places: HashMap<_, &Place> = HashMap::new();
    for (name, declaration) in declared {
        if let Some(first) = places.insert(fold(name), &declaration.place) {
            let name = printable(name);
            let text = format!("the name '{name}' is also at {first}; names ignore case");
            return Err(declaration.place.mistake(text));
        }
    }
    Ok(())
}

fn read_bus_section(node: &Node<'_>) -> Reading<Section> {
    let fields = node.fields(keys::BUS_NAMESPACE)?;
    let mut entities = fields.list("Queues", |queue| read_entity(queue, Kind::Queue))?;
    entities.extend(fields.list("Topics", |topic| read_entity(topic, Kind::Topic))?);
    check_unique(entities.iter().map(|(_, entity)| (entity.name.as_str(), &entity.origin)))?;

    let section = Section {
        name: read_namespace_name(node, &fields)?,
        source: Declaration::at(node),
        service: Service::ServiceBus,
        sku: read_sku(&fields)?,
        blueprint: Blueprint { entities, hubs: Vec::new() },
    };
    section.warn_of_loose_forwards(node.document);
    Ok(section)
}

fn read_entity(node: &Node<'_>, kind: Kind) -> Reading<(Kind, WantedEntity<Declaration>)> {
    let fields = node.fields(if kind == Kind::Queue { keys::QUEUE } else { keys::TOPIC })?;
    let mut origin = Declaration::at(node);
    let settings = read_settings(kind, &fields, &mut origin)?;
    let subscriptions = fields.list("Subscriptions", read_subscription)?;
    check_unique(subscriptions.iter().map(|child| (child.name.as_str(), &child.origin)))?;
    Ok((kind, Wanted { name: fields.name(node)?, settings, children: subscriptions, origin }))
}

fn read_subscription(node: &Node<'_>) -> Reading<WantedSubscription<Declaration>> {
    let fields = node.fields(keys::SUBSCRIPTION)?;
    let mut origin = Declaration::at(node);
    let settings = read_settings(Kind::Subscription, &fields, &mut origin)?;
    let rules = fields.list("Rules", |rule| Ok((read_rule(rule)?, Declaration::at(rule))))?;
    check_unique(rules.iter().map(|(rule, declaration)| (rule.name(), declaration)))?;
    Ok(Wanted { name: fields.name(node)?, settings, children: rules, origin })
}

fn read_hub_section(node: &Node<'_>) -> Reading<Section> {
    let fields = node.fields(keys::HUB_NAMESPACE)?;
    if let Some(namespace_type) = fields.get("Type") {
        // There is only one type, so it is checked and not kept.
        namespace_type.choice(&[("EventHub", ()), ("EventHubs", ())])?;
    }
    let hubs = fields.list("Entities", read_hub)?;
    check_unique(hubs.iter().map(|hub| (hub.name.as_str(), &hub.origin)))?;
    Ok(Section {
        name: read_namespace_name(node, &fields)?,
        source: Declaration::at(node),
        service: Service::EventHubs,
        sku: read_sku(&fields)?,
        blueprint: Blueprint { entities: Vec::new(), hubs },
    })
}

fn read_hub(node: &Node<'_>) -> Reading<WantedHub<Declaration>> {
    let fields = node.fields(&keys::of_hub())?;
    let mut origin = Declaration::at(node);
    let settings = read_hub_options(&fields, &mut origin)?;
    let groups = fields
        .list("ConsumerGroups", |group| Ok((read_group_name(group)?, Declaration::at(group))))?;
    check_unique(groups.iter().map(|(name, declaration)| (name.as_str(), declaration)))?;
    Ok(Wanted { name: fields.name(node)?, settings, children: groups, origin })
}

fn read_group_name(node: &Node<'_>) -> Reading<String> {
    let name = node.fields(keys::CONSUMER_GROUP)?.name(node)?;
    if name.eq_ignore_ascii_case(DEFAULT) {
        node.warn(|| {
            format!(
                "every hub has the group {DEFAULT}, and the emulator refuses to have it declared"
            )
        });
    }
    Ok(name)
}
