//! The language of Resource Manager's templates, as far as it can be worked out offline.
//!
//! `resources` walks a template and its `modules`, and asks for the `values` that it needs. A value
//! may hold an `expression`, whose `calls` look things up in a `scope` or go to `functions`.
//!
//! Parameters and variables are worked out only when they are needed. An expression that fails
//! becomes an unknown value, and is a mistake only once something reads it. So a template loads
//! even if the resources that are skipped need Azure.

mod budget;
mod calls;
mod expression;
mod functions;
mod lambdas;
mod modules;
mod operand;
mod parameters;
mod resources;
mod scope;
mod skus;
mod types;
mod values;

use budget::Budget;
pub(super) use expression::escape;
pub use parameters::TemplateParameters;
pub(super) use resources::Resource;
use scope::Scope;
pub(super) use skus::Skus;

use super::json::Json;
use super::node::Node;
use super::remarks::Reading;

/// It stands for the id of a subscription or a tenant.
pub(crate) const NIL_ID: &str = "00000000-0000-0000-0000-000000000000";
/// It stands for the region of everything.
pub(crate) const LOCATION: &str = "local";

/// Where a template is deployed, and under what name. A module's may be unknown.
#[derive(Clone)]
pub(super) struct Destination {
    pub(super) subscription: Json,
    pub(super) group: Json,
    pub(super) deployment: Json,
}

impl Destination {
    /// The destination of a template that is loaded from a file.
    pub(super) fn placeholder() -> Destination {
        let name = Json::from("hearthbus");
        Destination { subscription: NIL_ID.into(), group: name.clone(), deployment: name }
    }
}

/// A template with its loops, conditions, modules and expressions worked out.
pub(super) struct Expansion {
    pub(super) resources: Vec<Resource>,
    /// The outputs that could be worked out, if they were asked for. A secret one has no value.
    #[cfg_attr(not(feature = "amqp"), allow(dead_code, reason = "only a deployment has outputs"))]
    pub(super) outputs: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outputs {
    Skipped,
    #[cfg(feature = "amqp")]
    Wanted,
}

pub(super) fn expand(
    template: &Node<'_>,
    parameters: &TemplateParameters,
    destination: Destination,
    skus: Skus,
    outputs: Outputs,
) -> Reading<Expansion> {
    let budget = Budget::default();
    let scope = Scope::new(
        template.clone(),
        parameters.for_template(template)?,
        destination,
        &budget,
        &skus,
    );
    let mut expansion = Expansion { resources: Vec::new(), outputs: serde_json::Map::new() };
    resources::collect(template, scope.context(), &mut expansion.resources)?;
    if outputs == Outputs::Skipped {
        return Ok(expansion);
    }

    let outputs = budget::check_value(scope.context().outputs_of(template)?);
    let outputs = outputs.map_err(|snag| snag.at(template))?;
    for (name, output) in template.document.node(&outputs, template.place.clone()).entries()? {
        let type_name = output.get("type")?.and_then(|name| name.json.scalar()).unwrap_or_default();
        if type_name.to_ascii_lowercase().starts_with("secure") {
            expansion.outputs.insert(name.to_owned(), serde_json::json!({ "type": type_name }));
        } else if let Ok(plain) = output.json.to_plain() {
            expansion.outputs.insert(name.to_owned(), plain);
        }
    }
    Ok(expansion)
}
