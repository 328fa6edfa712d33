//! The functions that take a `lambda`, and call it for each item.

use super::calls::wrong_count;
use super::expression::Expression;
use super::operand::{Snag, Worked};
use super::scope::Context;
use super::values::Site;
use crate::topology::json::Json;

/// A call of `lambda`: the names of its arguments, and then its body.
struct Lambda<'a> {
    names: Vec<&'a str>,
    body: &'a Expression<'a>,
    context: Context<'a>,
    site: &'a Site<'a>,
}

impl<'a> Lambda<'a> {
    fn of(
        expression: &'a Expression<'a>,
        context: Context<'a>,
        site: &'a Site<'a>,
    ) -> Worked<Self> {
        let malformed = || Snag::from("it needs a lambda, with names and then a body");
        let Expression::Call { function, arguments, .. } = expression else {
            return Err(malformed());
        };
        let (body, name_expressions) = arguments.split_last().ok_or_else(malformed)?;
        if !function.eq_ignore_ascii_case("lambda") {
            return Err(malformed());
        }
        let mut names = Vec::new();
        for expression in name_expressions {
            let Expression::Text(name) = expression else { return Err(malformed()) };
            names.push(name.as_str());
        }
        Ok(Lambda { names, body, context, site })
    }

    /// A lambda need not name its last arguments, such as an item's index.
    fn call(&self, values: &[Json]) -> Worked {
        let mut arguments = self.context.lambda_arguments.to_vec();
        let names = self.names.iter().map(|name| name.to_string());
        arguments.extend(names.zip(values.iter().cloned()));
        let bytes = arguments.iter().map(|argument| size_of_val(argument) + argument.0.len());
        self.context.scope.budget.spend(bytes.sum())?;
        let context = Context { lambda_arguments: &arguments, ..self.context };
        Ok(context.or_unknown(context.evaluate(self.body, self.site))?)
    }
}

impl Context<'_> {
    /// Gives `None` if the function takes no lambda. Its name is in lower case.
    pub(super) fn call_with_lambdas(
        self,
        function: &str,
        arguments: &[Expression<'_>],
        site: &Site<'_>,
    ) -> Option<Worked> {
        let apply: fn(&Json, &[Lambda<'_>]) -> Worked = match function {
            "map" => map,
            "filter" => filter,
            "sort" => sort,
            "toobject" => to_object,
            "mapvalues" => map_values,
            "reduce" => return Some(self.reduce(arguments, site)),
            _ => return None,
        };
        let call = || {
            let (input, lambdas) = arguments.split_first().ok_or_else(wrong_count)?;
            let lambdas = lambdas.iter().map(|lambda| Lambda::of(lambda, self, site));
            apply(&self.evaluate(input, site)?, &lambdas.collect::<Worked<Vec<_>>>()?)
        };
        Some(call())
    }

    fn reduce(self, arguments: &[Expression<'_>], site: &Site<'_>) -> Worked {
        let [list, start, lambda] = arguments else { return Err(wrong_count()) };
        let lambda = Lambda::of(lambda, self, site)?;
        let mut so_far = self.evaluate(start, site)?;
        for (index, item) in self.evaluate(list, site)?.as_list()?.iter().enumerate() {
            so_far = lambda.call(&[so_far, item.clone(), index.into()])?;
        }
        Ok(so_far)
    }
}

fn map(list: &Json, lambdas: &[Lambda<'_>]) -> Worked {
    let [lambda] = lambdas else { return Err(wrong_count()) };
    let items = list.as_list()?.iter().enumerate();
    let results = items.map(|(index, item)| lambda.call(&[item.clone(), index.into()]));
    Ok(Json::list(results.collect::<Worked<_>>()?))
}

fn filter(list: &Json, lambdas: &[Lambda<'_>]) -> Worked {
    let [is_kept] = lambdas else { return Err(wrong_count()) };
    let mut kept = Vec::new();
    for (index, item) in list.as_list()?.iter().enumerate() {
        if is_kept.call(&[item.clone(), index.into()])?.as_flag()? {
            kept.push(item.clone());
        }
    }
    Ok(Json::list(kept))
}

/// The library's sorts cannot fail, and may panic if a user's lambda is no true order.
fn sort(list: &Json, lambdas: &[Lambda<'_>]) -> Worked {
    let [is_before] = lambdas else { return Err(wrong_count()) };
    let mut sorted: Vec<Json> = Vec::new();
    for item in list.as_list()? {
        let mut range = 0..sorted.len();
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            if is_before.call(&[item.clone(), sorted[middle].clone()])?.as_flag()? {
                range.end = middle;
            } else {
                range.start = middle + 1;
            }
        }
        sorted.insert(range.start, item.clone());
    }
    Ok(Json::list(sorted))
}

fn to_object(list: &Json, lambdas: &[Lambda<'_>]) -> Worked {
    let (key_of, value_of) = match lambdas {
        [key_of] => (key_of, None),
        [key_of, value_of] => (key_of, Some(value_of)),
        _ => return Err(wrong_count()),
    };
    let mut entries = Vec::new();
    for item in list.as_list()? {
        let arguments = std::slice::from_ref(item);
        let key = key_of.call(arguments)?.as_text()?.to_owned();
        key_of.context.scope.budget.spend(key.len())?;
        let value = value_of.map_or(Ok(item.clone()), |value_of| value_of.call(arguments))?;
        entries.push((key, value));
    }
    Ok(Json::object(entries))
}

fn map_values(object: &Json, lambdas: &[Lambda<'_>]) -> Worked {
    let [lambda] = lambdas else { return Err(wrong_count()) };
    let mut entries = Vec::new();
    for (key, value) in &object.as_object()?.entries {
        entries.push((key.clone(), lambda.call(std::slice::from_ref(value))?));
    }
    Ok(Json::object(entries))
}
