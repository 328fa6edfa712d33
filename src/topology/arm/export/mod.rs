//! Writing a namespace's entities as a template.
//!
//! This file writes the resources. `fit` chooses their tiers, and finds what Azure lacks.

mod fit;
mod order;

use std::fmt;

use serde_json::{Map, Value as Json, json};

use super::writing::{Purpose, entity_properties, hub_properties, rule_properties, sku_name};
use crate::brief;
use crate::bus::model::setting_table::AnyDescription;
use crate::error::Result;
use crate::filter::{Filter, Rule};
use crate::hub::HubDescription;
use crate::name::DEFAULT;
use crate::namespace::Namespace;
use crate::tier::Tier;
use crate::topology::resource_path::{ResourcePath, ResourceType};
use crate::topology::section::{Service, Sku};
use crate::topology::template::escape;
use order::ForwardTargets;

const SCHEMA: &str =
    "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#";
const API_VERSION: &str = "2026-01-01";
/// Resource Manager's limit for one template.
const MAX_RESOURCES: usize = 800;
const MAX_MESSAGING_UNITS: usize = 16;

/// A namespace's entities as a Resource Manager template.
#[derive(Clone)]
#[must_use]
pub struct ExportedTemplate {
    json: String,
    differences: Vec<String>,
}

impl ExportedTemplate {
    /// Writes the queues, topics and hubs of one or more namespaces, without messages or keys.
    ///
    /// Azure keeps hubs apart from queues and topics, so a namespace that has both becomes two.
    ///
    /// ```
    /// use hearthbus::{ExportedTemplate, Namespace, QueueOptions};
    ///
    /// let shop = Namespace::builder("my-shop").build()?;
    /// shop.create_queue("orders", QueueOptions::new().partitioned())?;
    /// let template = ExportedTemplate::of([&shop])?;
    /// assert!(template.json().contains(r#""enablePartitioning": true"#));
    /// assert!(template.differences().is_empty());
    /// # Ok::<(), hearthbus::Error>(())
    /// ```
    pub fn of<'a>(namespaces: impl IntoIterator<Item = &'a Namespace>) -> Result<ExportedTemplate> {
        let mut writer = Writer::default();
        for namespace in namespaces {
            let inventory = Inventory::of(namespace)?;
            let mut hubs_name = namespace.name().to_owned();
            if !inventory.entities.is_empty() {
                writer.add_bus(namespace, &inventory)?;
                // The two services share one set of host names.
                hubs_name += "-hubs";
            }
            if !inventory.hubs.is_empty() {
                writer.add_hubs(namespace, &hubs_name, &inventory)?;
            }
            if inventory.entities.is_empty() && inventory.hubs.is_empty() {
                writer
                    .differences
                    .push(format!("{}: it has no entity, and is left out", namespace.name()));
            }
        }
        Ok(writer.finish())
    }

    /// The template, to save as a file. Its parameters are the namespaces' names and their location.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// What the namespace has and Azure lacks or would refuse, in one sentence each.
    pub fn differences(&self) -> &[String] {
        &self.differences
    }
}

/// A namespace's entities, each with its children.
struct Inventory {
    entities: Vec<(AnyDescription, Vec<Subscription>)>,
    /// The default consumer group is left out, since every hub has it.
    hubs: Vec<(HubDescription, Vec<String>)>,
}

type Subscription = (AnyDescription, Vec<Rule>);

impl Inventory {
    fn of(namespace: &Namespace) -> Result<Inventory> {
        let queues = namespace.list_queues()?.into_iter();
        let mut entities: Vec<_> = queues.map(|queue| (queue.into(), Vec::new())).collect();
        for topic in namespace.list_topics()? {
            let mut subscriptions = Vec::new();
            for subscription in namespace.list_subscriptions(topic.name())? {
                let rules = namespace.list_rules(topic.name(), subscription.name())?;
                subscriptions.push((subscription.into(), rules));
            }
            entities.push((topic.into(), subscriptions));
        }
        let mut hubs = Vec::new();
        for hub in namespace.list_hubs()? {
            let mut groups = namespace.list_consumer_groups(hub.name())?;
            groups.retain(|group| group != DEFAULT);
            hubs.push((hub, groups));
        }
        Ok(Inventory { entities, hubs })
    }
}

/// In its paths, a namespace's name is that of the parameter which holds the real one.
#[derive(Default)]
struct Writer {
    parameters: Map<String, Json>,
    resources: Vec<Json>,
    differences: Vec<String>,
}

impl Writer {
    fn add_bus(&mut self, namespace: &Namespace, inventory: &Inventory) -> Result<()> {
        let sku =
            fit::choose_sku(Service::ServiceBus, namespace, inventory, &mut self.differences)?;
        let root = self.add_namespace(Service::ServiceBus, namespace.name(), sku);
        let targets = ForwardTargets::of(&root, inventory);
        for (entity, subscriptions) in &inventory.entities {
            let path = root.child(ResourceType::of(entity.kind()), entity.name());
            self.add_entity(&path, entity, &targets);
            for (subscription, rules) in subscriptions {
                let path = path.child(ResourceType::Subscription, subscription.name());
                self.add_entity(&path, subscription, &targets);
                self.add_rules(&path, rules);
            }
        }
        Ok(())
    }

    fn add_entity(
        &mut self,
        path: &ResourcePath,
        entity: &AnyDescription,
        targets: &ForwardTargets,
    ) {
        let needs = targets.needed_by(entity, &mut self.differences);
        self.add(path, entity_properties(entity, Purpose::Template).into(), needs);
    }

    fn add_rules(&mut self, subscription: &ResourcePath, rules: &[Rule]) {
        if rules == [Rule::new(DEFAULT, Filter::True)] {
            return;
        }
        // A subscription on Azure starts with a rule, and a template cannot delete one.
        let takes_nothing = [Rule::new(DEFAULT, Filter::False)];
        let rules = if rules.is_empty() { &takes_nothing } else { rules };
        let path_of = |rule: &Rule| subscription.child(ResourceType::Rule, rule.name());
        for rule in rules {
            // The first other rule takes the default one's place, so that one must come later.
            let others = rules.iter().filter(|other| other.name() != DEFAULT);
            let needs =
                if rule.name() == DEFAULT { others.map(path_of).collect() } else { Vec::new() };
            self.add(&path_of(rule), rule_properties(rule), needs);
        }
    }

    fn add_hubs(&mut self, namespace: &Namespace, name: &str, inventory: &Inventory) -> Result<()> {
        let sku = fit::choose_sku(Service::EventHubs, namespace, inventory, &mut self.differences)?;
        let root = self.add_namespace(Service::EventHubs, name, sku);
        for (hub, groups) in &inventory.hubs {
            let path = root.child(ResourceType::Hub, hub.name());
            self.add(
                &path,
                hub_properties(&hub.to_options(), Purpose::Template).into(),
                Vec::new(),
            );
            for group in groups {
                self.add(&path.child(ResourceType::ConsumerGroup, group), json!({}), Vec::new());
            }
        }
        Ok(())
    }

    fn add_namespace(&mut self, service: Service, name: &str, sku: Sku) -> ResourcePath {
        let parameter = &self.unused_name(match service {
            Service::ServiceBus => "serviceBusNamespace",
            Service::EventHubs => "eventHubsNamespace",
        });
        self.differences.extend(fit::doubt_of_name(name, parameter));
        let path = ResourcePath::namespace(service, parameter);
        let mut resource = json!({
            "type": path.resource_type.name(),
            "apiVersion": API_VERSION,
            "name": self.add_parameter(parameter, name),
            "location": self.add_parameter("location", "[resourceGroup().location]"),
            "sku": { "name": sku_name(sku.tier) },
        });
        match service {
            Service::ServiceBus if sku.tier.is_premium() => {
                // Units are sold in powers of two, and each partition needs one of its own.
                resource["sku"]["capacity"] = sku
                    .units
                    .max(sku.partitions)
                    .next_power_of_two()
                    .min(MAX_MESSAGING_UNITS)
                    .into();
                resource["properties"]["premiumMessagingPartitions"] = sku.partitions.into();
            }
            Service::ServiceBus => {}
            Service::EventHubs if sku.tier == Tier::Dedicated => {
                // A namespace in a cluster is called Standard.
                resource["sku"] =
                    json!({ "name": sku_name(Tier::Standard), "capacity": sku.units });
                let cluster = format!("[resourceId('Microsoft.EventHub/clusters', '{name}')]");
                let parameter = self.unused_name("clusterId");
                resource["properties"]["clusterArmId"] = self.add_parameter(&parameter, &cluster);
            }
            Service::EventHubs => resource["sku"]["capacity"] = sku.units.into(),
        }
        self.resources.push(resource);
        path
    }

    /// A name for a parameter. A second of its kind has a number.
    fn unused_name(&self, kind: &str) -> String {
        let earlier = self.parameters.keys().filter(|name| name.starts_with(kind)).count();
        if earlier == 0 { kind.to_owned() } else { format!("{kind}{}", earlier + 1) }
    }

    /// Gives the expression for the parameter's value.
    fn add_parameter(&mut self, name: &str, default: &str) -> Json {
        self.parameters
            .insert(name.to_owned(), json!({ "type": "string", "defaultValue": default }));
        format!("[parameters('{name}')]").into()
    }

    /// `needs` are the resources that must exist first, beside its parent.
    fn add(&mut self, path: &ResourcePath, properties: Json, needs: Vec<ResourcePath>) {
        let parent = path.parent().expect("only a namespace has no parent");
        let needs = needs.iter().filter(|need| **need != parent).chain([&parent]);
        let holes: Vec<String> =
            (0..path.names.len()).map(|index| format!("{{{index}}}")).collect();
        self.resources.push(json!({
            "type": path.resource_type.name(),
            "apiVersion": API_VERSION,
            "name": format!("[format('{}', {})]", holes.join("/"), name_arguments(path)),
            "dependsOn": needs.map(id_expression).collect::<Vec<String>>(),
            "properties": escaped(properties),
        }));
    }

    fn finish(mut self) -> ExportedTemplate {
        let count = self.resources.len();
        if count > MAX_RESOURCES {
            self.differences.push(format!(
                "the template has {count} resources, and Azure takes {MAX_RESOURCES} in one; split it"
            ));
        }
        let template = json!({
            "$schema": SCHEMA,
            "contentVersion": "1.0.0.0",
            "parameters": self.parameters,
            "resources": self.resources,
        });
        ExportedTemplate { json: format!("{template:#}\n"), differences: self.differences }
    }
}

/// A path's names as the arguments of a function. No entity's name has a quote in it.
fn name_arguments(path: &ResourcePath) -> String {
    let mut arguments = format!("parameters('{}')", path.names[0]);
    for name in path.written_names().skip(1) {
        arguments += &format!(", '{name}'");
    }
    arguments
}

fn id_expression(path: &ResourcePath) -> String {
    format!("[resourceId('{}', {})]", path.resource_type.name(), name_arguments(path))
}

/// Keeps a user's text, such as the filter `[a] = [b]`, from being taken for an expression.
fn escaped(json: Json) -> Json {
    match json {
        Json::String(text) => escape(&text).into(),
        Json::Object(object) => {
            object.into_iter().map(|(key, value)| (escape(&key), escaped(value))).collect()
        }
        other => other,
    }
}

impl fmt::Debug for ExportedTemplate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ExportedTemplate")
            .field("differences", &brief::list(self.differences.iter()))
            .finish_non_exhaustive()
    }
}
