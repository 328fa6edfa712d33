//! Nested deployments, which Bicep makes of modules: their parameters, and their outputs.

use super::Destination;
use super::operand::Worked;
use super::parameters::TemplateParameters;
use super::scope::{Context, Round, Scope, Subject};
use crate::topology::json::Json;
use crate::topology::node::Node;
use crate::topology::remarks::{Reading, printable};

pub(super) const MODULE_TYPE: &str = "Microsoft.Resources/deployments";

/// The template that a module holds. One that it only links to gets a warning.
pub(super) fn nested_template<'a>(module: &Node<'a>) -> Reading<Option<Node<'a>>> {
    let template = module.dig(&["properties", "template"])?;
    if template.is_none() {
        module.warn(|| {
            "hearthbus fetches no linked template, so any entity in this one is missing".to_owned()
        });
    }
    Ok(template)
}

impl Context<'_> {
    /// Calls `work` with a module's template, and the context of the expressions in it.
    pub(super) fn enter_module<T>(
        self,
        module: &Node<'_>,
        work: impl FnOnce(&Node<'_>, Context<'_>) -> Reading<T>,
    ) -> Reading<T> {
        let properties = module.need("properties")?;
        let template = properties.need("template")?;
        if !self.has_own_scope(&properties)? {
            return work(&template, self);
        }
        let parameters = match properties.get("parameters")? {
            Some(entries) => self.read(&entries, TemplateParameters::read)?,
            None => TemplateParameters::new(),
        };
        let given = parameters.for_template(&template)?;
        let destination = self.destination_of(module)?;
        let scope =
            Scope::new(template.clone(), given, destination, self.scope.budget, self.scope.skus);
        work(&template, scope.context())
    }

    /// A module shares its parent's parameters and variables unless it says otherwise. From
    /// language version 2, it never does.
    fn has_own_scope(self, properties: &Node<'_>) -> Reading<bool> {
        match properties.dig(&["expressionEvaluationOptions", "scope"])? {
            Some(scope) => scope.choice(&[("inner", true), ("outer", false)]),
            None => {
                let version = self.scope.template.get("languageVersion")?;
                let version = version.and_then(|version| version.json.scalar());
                Ok(version.is_some_and(|version| version.starts_with('2')))
            }
        }
    }

    fn destination_of(self, module: &Node<'_>) -> Reading<Destination> {
        let outer = &self.scope.destination;
        let value_or = |key, default: &Json| match module.get(key)? {
            Some(value) => self.value_of(&value),
            None => Ok(default.clone()),
        };
        Ok(Destination {
            subscription: value_or("subscriptionId", &outer.subscription)?,
            group: value_or("resourceGroup", &outer.group)?,
            deployment: value_or("name", &outer.deployment)?,
        })
    }

    /// An object with a template's outputs, each as an object with its `type` and `value`.
    pub(super) fn outputs_of(self, template: &Node<'_>) -> Reading<Json> {
        let mut entries = Vec::new();
        if let Some(outputs) = template.get("outputs")? {
            for (name, output) in outputs.entries()? {
                let _step = self.step_at(&output)?;
                let value = self.or_unknown(self.value_of_output(&output))?;
                let type_name = output.get("type")?.map_or(Json::NULL, |node| node.json.clone());
                entries.push((name, Json::object([("type", type_name), ("value", value)])));
            }
        }
        Ok(Json::object(entries))
    }

    fn value_of_output(self, output: &Node<'_>) -> Reading<Json> {
        if !self.is_deployed(output)? {
            return Err(output.mistake("the condition of this output is false"));
        }
        match (output.get("copy")?, output.get("value")?) {
            (Some(copy), _) => self.list_of_loop(&copy),
            (None, Some(value)) => self.value_of(&value),
            (None, None) => Ok(Json::NULL),
        }
    }
}

impl Scope<'_> {
    /// What `reference` gives for a module, which it names by its id, name or symbolic name.
    pub(super) fn reference(&self, resource: &str) -> Worked {
        let name = module_name_in(resource);
        let modules = self.remembered(Subject::Modules, "the modules' names", || self.modules())?;
        let Some(location) = modules.as_object()?.get(name) else {
            return Err(format!(
                "only Azure knows the state of '{}'; pass what you need of it as a parameter",
                printable(resource.rsplit("/providers/").next().unwrap_or(resource))
            )
            .into());
        };
        let [position, index] = location.as_list()? else { unreachable!("`modules` makes pairs") };
        let (position, index) = (position.as_count()?, index.as_count()?);
        self.remembered(Subject::Outputs, name, || {
            let (_symbol, module) =
                self.context().resources_in(&self.template)?.swap_remove(position);
            let round = self.context().rounds_of_resource(&module)?.swap_remove(index);
            let rounds = Vec::from_iter(round);
            let context = Context { rounds: &rounds, ..self.context() };
            if !context.is_deployed(&module)? {
                return Ok(Json::NULL);
            }
            let outputs =
                context.enter_module(&module, |template, inner| inner.outputs_of(template));
            Ok(Json::object([("outputs", outputs?)]))
        })
    }

    /// An object with each name of each module. Its value is the module's position among the
    /// resources, and its round. A module whose loop or name cannot be worked out is left out.
    fn modules(&self) -> Reading<Json> {
        let context = self.context();
        let mut entries = Vec::new();
        for (position, (symbol, node)) in
            context.resources_in(&self.template)?.into_iter().enumerate()
        {
            let written_type = node.need("type")?.json.scalar().unwrap_or_default();
            if !written_type.eq_ignore_ascii_case(MODULE_TYPE) {
                continue;
            }
            for round in context.rounds_of_resource(&node).unwrap_or_default() {
                let index = round.as_ref().map_or(0, |round| round.index);
                let location = Json::list(vec![position.into(), index.into()]);
                let names = self.names_of_module(symbol, &node, round)?;
                entries.extend(names.into_iter().map(|name| (name, location.clone())));
            }
        }
        Ok(Json::object(entries))
    }

    fn names_of_module(
        &self,
        symbol: Option<&str>,
        module: &Node<'_>,
        round: Option<Round>,
    ) -> Reading<Vec<String>> {
        let symbol = symbol.map(|symbol| match &round {
            Some(round) => format!("{symbol}[{}]", round.index),
            None => symbol.to_owned(),
        });
        let rounds = Vec::from_iter(round);
        let name = Context { rounds: &rounds, ..self.context() }.value_of(&module.need("name")?)?;
        let names: Vec<String> =
            name.scalar().map(str::to_owned).into_iter().chain(symbol).collect();
        self.budget.spend(names.concat().len()).map_err(|snag| snag.at(module))?;
        Ok(names)
    }
}

/// The last part of a module's id. Anything else is given back whole.
fn module_name_in(resource: &str) -> &str {
    match resource.rsplit_once('/') {
        Some((owner, name)) if owner.to_lowercase().ends_with(&MODULE_TYPE.to_lowercase()) => name,
        _ => resource,
    }
}
