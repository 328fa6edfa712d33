//! What a template's expressions can see: its parameters, its variables and its modules.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::Destination;
use super::budget::Budget;
use super::operand::{Snag, Worked};
use super::skus::Skus;
use super::types::conform;
use crate::topology::json::Json;
use crate::topology::node::Node;
use crate::topology::remarks::{Reading, printable};

/// The whole template, or a module that has parameters and variables of its own.
pub(super) struct Scope<'a> {
    pub(super) template: Node<'a>,
    /// An object with the parameters that were given a value.
    given: Json,
    pub(super) destination: Destination,
    pub(super) budget: &'a Budget,
    pub(super) skus: &'a Skus,
    /// Each value is worked out once, when it is first needed. Until that ends it is `None`.
    worked_out: RefCell<HashMap<(Subject, String), Option<Json>>>,
}

/// The kinds of thing whose values a scope remembers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Parameter,
    Variable,
    /// Where each module is in the template.
    Modules,
    /// What `reference` gives for one module.
    Outputs,
}

/// One round of a `copy` loop.
#[derive(Clone)]
pub(super) struct Round {
    pub(super) loop_name: Arc<str>,
    pub(super) index: usize,
    /// Only the loop of a resource or an output can be asked for without its name.
    pub(super) is_default: bool,
}

/// Where an expression stands.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) scope: &'a Scope<'a>,
    /// The loops around it, the outermost first.
    pub(super) rounds: &'a [Round],
    /// The arguments of the template's own function that it is in.
    pub(super) arguments: &'a [(String, Json)],
    /// The arguments of the lambdas around it, the outermost first.
    pub(super) lambda_arguments: &'a [(String, Json)],
}

impl<'a> Scope<'a> {
    pub(super) fn new(
        template: Node<'a>,
        given: Json,
        destination: Destination,
        budget: &'a Budget,
        skus: &'a Skus,
    ) -> Scope<'a> {
        Scope { template, given, destination, budget, skus, worked_out: RefCell::default() }
    }

    /// The context of an expression that is in no loop or function.
    pub(super) fn context(&'a self) -> Context<'a> {
        Context { scope: self, rounds: &[], arguments: &[], lambda_arguments: &[] }
    }

    pub(super) fn remembered(
        &self,
        subject: Subject,
        name: &str,
        work_out: impl FnOnce() -> Reading<Json>,
    ) -> Worked {
        let key = (subject, name.to_lowercase());
        match self.worked_out.borrow().get(&key) {
            Some(Some(json)) => return Ok(json.clone()),
            Some(None) => return Err(format!("'{}' depends on itself", printable(name)).into()),
            None => {}
        }
        self.worked_out.borrow_mut().insert(key.clone(), None);
        let json = self.context().or_unknown(work_out())?;
        self.worked_out.borrow_mut().insert(key, Some(json.clone()));
        Ok(json)
    }

    pub(super) fn parameter(&self, name: &str) -> Worked {
        let Some(declaration) = self.declaration("parameters", name)? else {
            return Err(lacks("parameter", name));
        };
        self.remembered(Subject::Parameter, name, || {
            let given = self.given.as_object().ok().and_then(|given| given.get(name));
            let json = match (given, declaration.get("defaultValue")?) {
                (Some(json), _) if !json.is_null() => json.clone(),
                (_, Some(default)) => self.context().value_of(&default)?,
                (_, None) => Json::NULL,
            };
            conform(name, json, &declaration, self)
        })
    }

    pub(super) fn variable(&self, name: &str) -> Worked {
        let definition = self.declaration("variables", name)?;
        if let Some(definition) = definition {
            return self
                .remembered(Subject::Variable, name, || self.context().value_of(&definition));
        }
        if let Some(copy) = self.loop_of_variable(name)? {
            return self.remembered(Subject::Variable, name, || self.context().list_of_loop(&copy));
        }
        // A null counts as missing above, but a variable may be one.
        let variables = self.template.get("variables")?;
        match variables.map(|variables| variables.json.part(&name.into())).transpose()? {
            Some(Some(null)) => Ok(null.clone()),
            _ => Err(lacks("variable", name)),
        }
    }

    /// The loop in `variables.copy` that makes a variable.
    fn loop_of_variable(&self, name: &str) -> Worked<Option<Node<'a>>> {
        let Some(loops) = self.declaration("variables", "copy")? else { return Ok(None) };
        for copy in loops.items()? {
            self.context().step_at(&copy)?;
            if copy.need("name")?.text()?.eq_ignore_ascii_case(name) {
                return Ok(Some(copy));
            }
        }
        Ok(None)
    }

    fn declaration(&self, section: &str, name: &str) -> Reading<Option<Node<'a>>> {
        self.template.dig(&[section, name])
    }
}

fn lacks(what: &str, name: &str) -> Snag {
    format!("the template has no {what} '{}'", printable(name)).into()
}
