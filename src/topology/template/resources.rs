//! Finding a template's queues, topics and hubs, through its loops, conditions and modules.

use super::expression::inside_brackets;
use super::modules::{MODULE_TYPE, nested_template};
use super::scope::{Context, Round};
use crate::topology::json::{Json, Value};
use crate::topology::node::Node;
use crate::topology::remarks::{Place, Reading, printable};
use crate::topology::resource_path::{ResourcePath, ResourceType};

const MAX_RESOURCES: usize = 100_000;
/// A type that is this few letters from one of ours is probably misspelt.
const MAX_TYPOS: usize = 2;
/// What a resource of ours may have.
const RESOURCE_KEYS: &[&str] = &[
    "apiVersion",
    "comments",
    "condition",
    "copy",
    "dependsOn",
    "existing",
    "identity",
    "location",
    "metadata",
    "name",
    "properties",
    "resources",
    "scale",
    "scope",
    "sku",
    "tags",
    "type",
];

/// A resource of Service Bus or Event Hubs that a template deploys.
pub(in crate::topology) struct Resource {
    pub(in crate::topology) path: ResourcePath,
    /// An object with its `sku` and its `properties`, worked out.
    pub(in crate::topology) body: Json,
    pub(in crate::topology) place: Place,
}

/// The resource that another is written in.
struct Parent {
    full_type: String,
    /// It may be unknown, if the parent is of no interest itself.
    full_name: Json,
}

/// A resource as a template has it. From language version 2, each has a symbolic name.
pub(super) type Declared<'a> = (Option<&'a str>, Node<'a>);

/// Adds to `found` the resources of a template.
pub(super) fn collect(
    template: &Node<'_>,
    context: Context<'_>,
    found: &mut Vec<Resource>,
) -> Reading<()> {
    collect_within(template, None, context, found)
}

fn collect_within(
    owner: &Node<'_>,
    parent: Option<&Parent>,
    context: Context<'_>,
    found: &mut Vec<Resource>,
) -> Reading<()> {
    for (_symbol, node) in context.resources_in(owner)? {
        // Nothing of another resource is worked out, so what only it needs may be missing.
        if !is_of_interest(&node, parent.map(|parent| parent.full_type.as_str()), context)? {
            continue;
        }
        for round in context.rounds_of_resource(&node)? {
            let rounds = context.rounds_with(round);
            collect_one(&node, parent, Context { rounds: &rounds, ..context }, found)?;
        }
    }
    Ok(())
}

/// Whether a resource is one of ours, or has one in it.
fn is_of_interest(
    node: &Node<'_>,
    parent_type: Option<&str>,
    context: Context<'_>,
) -> Reading<bool> {
    let _step = context.step_at(node)?;
    let type_node = node.need("type")?;
    let written_type = type_node.json.scalar().unwrap_or_default();
    if inside_brackets(written_type).is_some() {
        return Ok(true);
    }
    let full_type = full_type(parent_type, &context.read(&type_node, |name| name.text())?);
    if ResourceType::named(&full_type).is_some() {
        return Ok(true);
    }
    warn_if_misspelt(&full_type, &type_node);
    let (inner, inner_parent) = if full_type.eq_ignore_ascii_case(MODULE_TYPE) {
        let Some(template) = nested_template(node)? else { return Ok(false) };
        (context.resources_in(&template)?, None)
    } else {
        (context.resources_in(node)?, Some(full_type.as_str()))
    };
    for (_symbol, child) in inner {
        if is_of_interest(&child, inner_parent, context)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn warn_if_misspelt(full_type: &str, node: &Node<'_>) {
    let is_near = |name: &&str| {
        full_type.len().abs_diff(name.len()) <= MAX_TYPOS
            && strsim::levenshtein(&full_type.to_lowercase(), &name.to_lowercase()) <= MAX_TYPOS
    };
    if let Some(meant) = ResourceType::ALL.map(ResourceType::name).into_iter().find(is_near) {
        node.warn(|| format!("this resource is skipped; did you mean {meant}?"));
    }
}

/// A child may leave out its parent's type and name. A whole type starts with a provider, which
/// has a dot.
fn is_relative(written_type: &str) -> bool {
    !written_type.split('/').next().is_some_and(|provider| provider.contains('.'))
}

fn full_type(parent_type: Option<&str>, written_type: &str) -> String {
    let written_type = written_type.trim_matches('/');
    match parent_type {
        Some(parent_type) if is_relative(written_type) => format!("{parent_type}/{written_type}"),
        _ => written_type.to_owned(),
    }
}

fn collect_one(
    node: &Node<'_>,
    parent: Option<&Parent>,
    context: Context<'_>,
    found: &mut Vec<Resource>,
) -> Reading<()> {
    let _step = context.step_at(node)?;
    let written_type = context.read(&node.need("type")?, |name| name.text())?;
    let full_type = full_type(parent.map(|parent| parent.full_type.as_str()), &written_type);
    if full_type.eq_ignore_ascii_case(MODULE_TYPE) {
        if context.is_deployed(node)? {
            context.enter_module(node, |template, inner| collect(template, inner, found))?;
        }
        return Ok(());
    }

    let name_node = node.need("name")?;
    let full_name = context.or_unknown(context.read(&name_node, |name| match parent {
        Some(parent) if is_relative(&written_type) => {
            let parent_name = parent.full_name.as_text().map_err(|snag| snag.at(node))?;
            Ok(format!("{parent_name}/{}", name.text()?).into())
        }
        _ => Ok(name.text()?.into()),
    }))?;
    context.scope.budget.spend(full_name.extent().bytes).map_err(|snag| snag.at(node))?;
    if let Some(resource_type) = ResourceType::named(&full_type)
        && context.is_deployed(node)?
    {
        if found.len() == MAX_RESOURCES {
            return Err(node.mistake(format!("a template may deploy {MAX_RESOURCES} resources")));
        }
        let path = path_of(resource_type, &full_name, &name_node)?;
        let body = body_of(node, context)?;
        if let ([namespace], Ok(Some(sku))) = (&path.names[..], body.part(&"sku".into())) {
            context.scope.skus.add(namespace, sku.clone());
        }
        found.push(Resource { path, body, place: node.place.clone() });
    }
    // As on Azure, a parent's condition does not hold for its children.
    collect_within(node, Some(&Parent { full_type, full_name }), context, found)
}

fn path_of(
    resource_type: ResourceType,
    full_name: &Json,
    node: &Node<'_>,
) -> Reading<ResourcePath> {
    let full_name = full_name.as_text().map_err(|snag| snag.at(node))?;
    ResourcePath::new(resource_type, full_name.split('/')).ok_or_else(|| {
        node.mistake(format!(
            "the name '{}' does not fit {}, which needs {} parts with slashes between them. \
             Within a part, write ~ for a slash",
            printable(full_name),
            resource_type.name(),
            resource_type.levels().count()
        ))
    })
}

fn body_of(node: &Node<'_>, context: Context<'_>) -> Reading<Json> {
    // Only a loop's first round needs to warn of a misspelt key.
    if context.rounds.iter().all(|round| round.index == 0) {
        node.fields(RESOURCE_KEYS)?;
    }
    let mut entries = Vec::new();
    for key in ["sku", "properties"] {
        if let Some(value) = node.get(key)? {
            entries.push((key, context.value_of(&value)?));
        }
    }
    let body = Json::object(entries);
    // The body is read later, at a cost that does not depend on what it shares.
    context.scope.budget.spend(body.extent().bytes).map_err(|snag| snag.at(node))?;
    Ok(body)
}

impl Context<'_> {
    /// The `resources` of a template, or the children of a resource.
    pub(super) fn resources_in<'a>(self, owner: &Node<'a>) -> Reading<Vec<Declared<'a>>> {
        let Some(resources) = owner.get("resources")? else { return Ok(Vec::new()) };
        let declared: Vec<Declared<'a>> = match resources.json.value {
            Value::Object(_) => {
                resources.entries()?.map(|(name, node)| (Some(name), node)).collect()
            }
            _ => resources.items()?.map(|node| (None, node)).collect(),
        };
        for (_symbol, node) in &declared {
            self.step_at(node)?;
        }
        Ok(declared)
    }

    /// A resource without a loop is deployed once, in no round.
    pub(super) fn rounds_of_resource(self, node: &Node<'_>) -> Reading<Vec<Option<Round>>> {
        let Some(copy) = node.get("copy")? else { return Ok(vec![None]) };
        Ok(self.rounds_of(&copy, true)?.into_iter().map(Some).collect())
    }

    pub(super) fn is_deployed(self, node: &Node<'_>) -> Reading<bool> {
        let flag = |key, default| match node.get(key)? {
            Some(value) => self.read(&value, |flag| flag.flag()),
            None => Ok(default),
        };
        Ok(!flag("existing", false)? && flag("condition", true)?)
    }
}
