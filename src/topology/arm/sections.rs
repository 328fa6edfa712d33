//! From a template's flat list of resources to a tree for each namespace.

use std::collections::HashMap;

use super::reading::{read_group, read_hub, read_rule, read_settings, read_sku};
use crate::bus::{Kind, Settings};
use crate::filter::Rule;
use crate::hub::HubOptions;
use crate::namespace::blueprint::{Blueprint, Wanted, WantedEntity, WantedHub};
use crate::topology::declaration::Declaration;
use crate::topology::json::Json;
use crate::topology::node::{Document, Node};
use crate::topology::remarks::{Reading, printable};
use crate::topology::resource_path::{ResourcePath, ResourceType};
use crate::topology::section::{Section, Sku, by_service, check_namespace_name};
use crate::topology::template::Resource;

/// What a resource asks for.
#[derive(PartialEq)]
enum Content {
    Namespace(Option<Sku>),
    Entity(Kind, Settings),
    Rule(Rule),
    Hub(HubOptions),
    ConsumerGroup,
}

struct Branch {
    name: String,
    content: Content,
    origin: Declaration,
    children: Vec<usize>,
}

/// Resources in any order, each below its parent. A branch is known by its position.
#[derive(Default)]
struct Forest {
    branches: HashMap<usize, Branch>,
    /// The keys are in lower case, since names ignore case.
    positions: HashMap<ResourcePath, usize>,
    namespaces: Vec<(ResourceType, usize)>,
}

/// Gives the sections of Service Bus first.
pub(in crate::topology) fn read_sections(
    resources: &[Resource],
    document: &Document,
) -> Reading<Vec<Section>> {
    let mut forest = Forest::default();
    for resource in resources {
        forest.declare(&resource.path, &document.node(&resource.body, resource.place.clone()))?;
    }
    let mut sections = Vec::new();
    for (resource_type, position) in std::mem::take(&mut forest.namespaces) {
        sections.push(forest.take_section(resource_type, position)?);
    }
    sections.sort_by_key(|section| section.service);
    Ok(sections)
}

fn read_content(
    path: &ResourcePath,
    node: &Node<'_>,
    origin: &mut Declaration,
) -> Reading<Content> {
    let mut entity = |kind| Ok(Content::Entity(kind, read_settings(kind, node, origin)?));
    match path.resource_type {
        ResourceType::BusNamespace | ResourceType::HubNamespace => {
            read_sku(path.resource_type.service(), node).map(Content::Namespace)
        }
        ResourceType::Queue => entity(Kind::Queue),
        ResourceType::Topic => entity(Kind::Topic),
        ResourceType::Subscription => entity(Kind::Subscription),
        ResourceType::Rule => read_rule(path.name(), node).map(Content::Rule),
        ResourceType::Hub => read_hub(node, None, origin).map(Content::Hub),
        ResourceType::ConsumerGroup => read_group(node).map(|()| Content::ConsumerGroup),
    }
}

impl Forest {
    fn declare(&mut self, path: &ResourcePath, node: &Node<'_>) -> Reading<()> {
        let mut origin = Declaration::at(node);
        let content = read_content(path, node, &mut origin)?;
        let branch = self.branch_at(path, node)?;
        if branch.origin.is_implied {
            branch.content = content;
            branch.origin = origin;
        } else if branch.content != content {
            let (name, first) = (printable(path.name()), &branch.origin.place);
            return Err(node.mistake(format!("'{name}' is also at {first}, with other settings")));
        }
        Ok(())
    }

    /// A branch that is missing is implied by `node`, and so are its parents.
    fn branch_at(&mut self, path: &ResourcePath, node: &Node<'_>) -> Reading<&mut Branch> {
        let names = path.names.iter().map(|name| name.to_ascii_lowercase()).collect();
        let key = ResourcePath { names, ..*path };
        if !self.positions.contains_key(&key) {
            let position = self.positions.len();
            self.positions.insert(key.clone(), position);
            match path.parent() {
                Some(parent) => self.branch_at(&parent, node)?.children.push(position),
                None => self.namespaces.push((path.resource_type, position)),
            }
            self.branches.insert(position, implied_branch(path, node)?);
        }
        Ok(self.branches.get_mut(&self.positions[&key]).expect("each position has a branch"))
    }

    fn take(&mut self, position: usize) -> Branch {
        self.branches.remove(&position).expect("a branch has one parent, and is taken once")
    }

    fn take_section(&mut self, resource_type: ResourceType, position: usize) -> Reading<Section> {
        let Branch { name, content, origin, children } = self.take(position);
        let Content::Namespace(sku) = content else { unreachable!("a root is a namespace") };
        check_namespace_name(&name, &origin.place)?;
        let mut blueprint = Blueprint { entities: Vec::new(), hubs: Vec::new() };
        for child in children {
            let branch = self.take(child);
            match branch.content {
                Content::Entity(kind, _) => blueprint.entities.push((kind, self.entity(branch))),
                _ => blueprint.hubs.push(self.hub(branch)),
            }
        }
        Ok(Section { name, source: origin, service: resource_type.service(), sku, blueprint })
    }

    fn entity(&mut self, branch: Branch) -> WantedEntity<Declaration> {
        self.with_settings(branch, |forest, subscription| {
            forest.with_settings(subscription, |_, branch| match branch.content {
                Content::Rule(rule) => (rule, branch.origin),
                _ => unreachable!("a subscription has only rules"),
            })
        })
    }

    /// A queue, topic or subscription, with what `child` makes of each of its children.
    fn with_settings<C>(
        &mut self,
        branch: Branch,
        child: impl Fn(&mut Forest, Branch) -> C,
    ) -> Wanted<Settings, C, Declaration> {
        let Branch { name, content, origin, children } = branch;
        let Content::Entity(_, settings) = content else { unreachable!("its type has settings") };
        let mut wanted = Wanted { name, settings, children: Vec::new(), origin };
        for position in children {
            let branch = self.take(position);
            wanted.children.push(child(self, branch));
        }
        wanted
    }

    fn hub(&mut self, branch: Branch) -> WantedHub<Declaration> {
        let Branch { name, content, origin, children } = branch;
        let Content::Hub(settings) = content else { unreachable!("its namespace has only hubs") };
        let groups = children.into_iter().map(|position| self.take(position));
        let children = groups.map(|group| (group.name, group.origin)).collect();
        Wanted { name, settings, children, origin }
    }
}

fn implied_branch(path: &ResourcePath, child: &Node<'_>) -> Reading<Branch> {
    let nothing = Json::object::<&str>([]);
    let node = child.document.node(&nothing, child.place.clone());
    let mut origin = Declaration::at(&node);
    origin.is_implied = true;
    let content = read_content(path, &node, &mut origin)?;
    Ok(Branch { name: path.name().to_owned(), content, origin, children: Vec::new() })
}

/// Warns of what a loaded template expects of a namespace, and of tiers that one cannot have both.
pub(in crate::topology) fn warn_of_gaps(sections: &[Section], root: &Node<'_>) {
    let document = root.document;
    for section in sections {
        section.warn_of_loose_forwards(document);
        for (path, place) in section.implied_parents() {
            document.warn(place, || {
                let path = printable(&path);
                format!("the template does not deploy '{path}'; if it is missing, it gets defaults")
            });
        }
    }
    let implied = sections.iter().filter(|section| section.source.is_implied);
    let names: Vec<&str> = implied.map(|section| section.name.as_str()).collect();
    if !names.is_empty() {
        root.warn(|| {
            let names = printable(&names.join(" or "));
            format!("the template does not deploy {names}, so Standard is assumed unless you give a tier")
        });
    }
    for second in by_service(sections).filter_map(|rivals| rivals.get(1)) {
        document.warn(&second.source.place, || {
            format!(
                "'{}' is a second namespace of its service, and only one that you name is served",
                second.name
            )
        });
    }
    if let [[bus], [hubs]] = by_service(sections).collect::<Vec<_>>()[..]
        && let (Some(bus_sku), Some(hub_sku)) = (bus.sku, hubs.sku)
        && bus_sku.tier != hub_sku.tier
    {
        document.warn(&hubs.source.place, || {
            format!(
                "its hubs are on {:?} and its queues on {:?}; served together, both are on {:?}",
                hub_sku.tier,
                bus_sku.tier,
                Sku::for_both(bus_sku, hub_sku).tier
            )
        });
    }
}
