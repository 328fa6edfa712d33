//! Working out an expression. The functions here need its context, and those in `functions` only
//! their arguments.

use super::budget::check_value;
use super::expression::Expression;
use super::operand::{Snag, Worked};
use super::scope::Context;
use super::values::Site;
use super::{LOCATION, functions};
use crate::topology::json::Json;
use crate::topology::node::Node;
use crate::topology::remarks::{Reading, printable};

impl<'a> Context<'a> {
    pub(super) fn evaluate(self, expression: &Expression<'_>, site: &Site<'_>) -> Reading<Json> {
        self.try_evaluate(expression, site).map_err(|snag| site.refuse(snag))
    }

    fn try_evaluate(self, expression: &Expression<'_>, site: &Site<'_>) -> Worked {
        let _step = self.scope.budget.step()?;
        match expression {
            Expression::Text(text) => {
                self.scope.budget.spend(text.len())?;
                Ok(text.as_str().into())
            }
            Expression::Number(number) => Ok((*number).into()),
            Expression::Call { function, arguments, keys } => {
                let result = self.call(function, arguments, site);
                let mut json =
                    result.and_then(check_value).map_err(|snag| snag.in_call(function))?;
                for key in keys {
                    json = self.part_of(&json, &self.evaluate(key, site)?)?;
                }
                Ok(json)
            }
        }
    }

    fn part_of(self, whole: &Json, key: &Json) -> Worked {
        self.scope.budget.spend(key.extent().bytes)?;
        match whole.part(key)? {
            Some(part) => Ok(part.clone()),
            None => Err(format!("{} has no part {}", whole.describe(), key.describe()).into()),
        }
    }

    fn call(self, function: &str, arguments: &[Expression<'_>], site: &Site<'_>) -> Worked {
        self.scope.budget.spend(function.len())?;
        let function = function.to_ascii_lowercase();
        // These work out an argument only if they need it, or once for each item.
        if function == "if" {
            let [condition, then, otherwise] = arguments else { return Err(wrong_count()) };
            let holds = self.evaluate(condition, site)?.as_flag()?;
            return Ok(self.evaluate(if holds { then } else { otherwise }, site)?);
        }
        if let Some(result) = self.call_with_lambdas(&function, arguments, site) {
            return result;
        }

        let mut values = Vec::new();
        for argument in arguments {
            values.push(self.or_unknown(self.evaluate(argument, site))?);
        }
        self.call_on_values(&function, &values, site)
    }

    fn call_on_values(self, function: &str, arguments: &[Json], site: &Site<'_>) -> Worked {
        let scope = self.scope;
        let text_bytes = arguments.iter().filter_map(Json::scalar).map(str::len).sum();
        scope.budget.spend(text_bytes)?;
        match (function, arguments) {
            ("parameters", [name]) => match named(self.arguments, name.as_text()?) {
                Some(argument) => Ok(argument),
                None => scope.parameter(name.as_text()?),
            },
            ("variables", [name]) => scope.variable(name.as_text()?),
            ("lambdavariables", [name]) => named(self.lambda_arguments, name.as_text()?)
                .ok_or_else(|| format!("no lambda has the argument {}", name.describe()).into()),
            ("copyindex", _) => self.copy_index(arguments),
            ("reference", [resource, _version, _full]) => self.full_reference(resource, site),
            ("reference", [resource, ..]) => scope.reference(resource.as_text()?),
            ("parameters" | "variables" | "lambdavariables" | "reference", _) => Err(wrong_count()),
            _ => match function.split_once('.') {
                Some((namespace, member)) => self.call_own_function(namespace, member, arguments),
                None => functions::call(function, arguments, scope, site),
            },
        }
    }

    /// The whole of a resource, of which only a namespace's `sku` or a module's outputs are known.
    fn full_reference(self, resource: &Json, site: &Site<'_>) -> Worked {
        let resource = resource.as_text()?;
        let Some(sku) = self.scope.sku_of(resource)? else {
            return Ok(Json::object([("properties", self.scope.reference(resource)?)]));
        };
        let known = [("sku", sku), ("location", LOCATION.into())];
        let whole = site.partly_known(known, &["identity", "properties", "tags"]);
        self.scope.budget.spend(whole.extent().bytes)?;
        Ok(whole)
    }

    /// `copyIndex` takes a loop's name, an offset, both or neither.
    fn copy_index(self, arguments: &[Json]) -> Worked {
        let (name, offset) = match arguments {
            [] => (None, 0),
            [name] if name.as_text().is_ok() => (Some(name.as_text()?), 0),
            [offset] => (None, offset.as_number()?),
            [name, offset] => (Some(name.as_text()?), offset.as_number()?),
            _ => return Err(wrong_count()),
        };
        let round = self.rounds.iter().rfind(|round| match name {
            Some(name) => round.loop_name.eq_ignore_ascii_case(name),
            None => round.is_default,
        });
        let index = round.ok_or("it is in no such loop")?.index as i64;
        Ok(index.checked_add(offset).ok_or("the offset is too large")?.into())
    }

    /// Calls a function that the template defines in its `functions`.
    fn call_own_function(self, namespace: &str, member: &str, values: &[Json]) -> Worked {
        let definition = self.own_function(namespace, member)?;
        let mut names = Vec::new();
        if let Some(parameters) = definition.get("parameters")? {
            for parameter in parameters.items()? {
                names.push(self.read(&parameter.need("name")?, |name| name.text())?);
            }
        }
        if names.len() != values.len() {
            return Err(wrong_count());
        }
        let arguments: Vec<_> = names.into_iter().zip(values.iter().cloned()).collect();
        let body = definition.need("output")?.need("value")?;
        Ok(Context { arguments: &arguments, ..self.scope.context() }.value_of(&body)?)
    }

    fn own_function(self, namespace: &str, member: &str) -> Worked<Node<'a>> {
        let missing = || format!("the template has no function '{}'", printable(member));
        for library in self.scope.template.get("functions")?.ok_or_else(missing)?.items()? {
            let name = self.read(&library.need("namespace")?, |name| name.text())?;
            if name.eq_ignore_ascii_case(namespace)
                && let Some(definition) = library.dig(&["members", member])?
            {
                return Ok(definition);
            }
        }
        Err(missing().into())
    }
}

/// The last of the values with this name, in any case.
fn named(values: &[(String, Json)], name: &str) -> Option<Json> {
    let found = values.iter().rfind(|(its_name, _)| its_name.eq_ignore_ascii_case(name));
    found.map(|(_, json)| json.clone())
}

pub(super) fn wrong_count() -> Snag {
    "it has the wrong number of arguments".into()
}

impl Snag {
    fn in_call(self, function: &str) -> Snag {
        match self {
            Snag::Here(fault) => Snag::Here(format!("in {}(), {fault}", printable(function))),
            Snag::Elsewhere(_) => self,
        }
    }
}
