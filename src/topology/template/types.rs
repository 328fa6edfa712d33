//! Holding a parameter's value to its declaration.

use std::collections::HashSet;

use super::operand::Worked;
use super::scope::Scope;
use crate::topology::json::{Json, Value};
use crate::topology::node::Node;
use crate::topology::remarks::{Reading, printable};
use crate::topology::text;

/// How many definitions may refer to one another in a row.
const MAX_REFERENCES: usize = 32;

/// The value as the declared type, if the declaration allows it. No message shows the value, which
/// may be a secret.
pub(super) fn conform(
    name: &str,
    mut json: Json,
    declaration: &Node<'_>,
    scope: &Scope<'_>,
) -> Reading<Json> {
    let refuse =
        |fault: &str| declaration.mistake(format!("the parameter '{}' {fault}", printable(name)));
    let definitions = definitions_of(declaration, scope)?;
    let find = |key: &str| definitions.iter().find_map(|node| node.get(key).ok().flatten());
    if let Value::Unknown(_) = json.value {
        return Ok(json);
    }
    if json.is_null() {
        let is_nullable = find("nullable").map_or(Ok(false), |node| node.flag())?;
        let has_null_default = matches!(declaration.json.part(&"defaultValue".into()), Ok(Some(_)));
        if is_nullable || has_null_default {
            return Ok(json);
        }
        return Err(refuse("has no value; give it in a parameters file, or on its own"));
    }

    scope.budget.spend(json.extent().bytes).map_err(|snag| snag.at(declaration))?;
    if let Some(type_node) = find("type") {
        let type_name = scope.context().read(&type_node, |name| name.text())?.to_ascii_lowercase();
        let wrong_type = || refuse(&format!("must have the type {}", printable(&type_name)));
        json = as_type(json, &type_name).ok_or_else(wrong_type)?;
    }
    if let Some(allowed) = find("allowedValues") {
        scope.budget.spend(allowed.json.extent().bytes).map_err(|snag| snag.at(&allowed))?;
        if !is_allowed(&json, allowed.json).map_err(|snag| snag.at(&allowed))? {
            let choices = allowed.json.to_text().map_err(|snag| snag.at(&allowed))?;
            return Err(refuse(&format!(
                "must be one of {}",
                printable(&choices).replace('\\', "")
            )));
        }
    }
    for bound in BOUNDS {
        if let Some(node) = find(bound.key)
            && let Some(measure) = (bound.measure)(&json)
        {
            let limit: i64 = scope.context().read(&node, |limit| limit.number())?;
            if !(bound.holds)(&measure, &limit) {
                return Err(refuse(&format!("does not keep to its {} of {limit}", bound.key)));
            }
        }
    }
    Ok(json)
}

/// The declaration, and each definition that its `$ref` leads to.
fn definitions_of<'a>(declaration: &Node<'a>, scope: &Scope<'a>) -> Reading<Vec<Node<'a>>> {
    let mut definitions = vec![declaration.clone()];
    while let Some(reference) = definitions[definitions.len() - 1].get("$ref")? {
        let pointer = scope.context().read(&reference, |pointer| pointer.text())?;
        let keys: Vec<&str> = pointer.split('/').skip(1).collect();
        match scope.template.dig(&keys) {
            Ok(Some(definition)) if definitions.len() < MAX_REFERENCES => {
                definitions.push(definition);
            }
            _ => return Err(reference.mistake("this leads to no definition")),
        }
    }
    Ok(definitions)
}

/// A text may stand for a value of any type, since a command line has nothing else.
fn as_type(json: Json, type_name: &str) -> Option<Json> {
    let is_of_type = |json: &Json| match type_name {
        "int" => json.as_number().is_ok(),
        "bool" => json.as_flag().is_ok(),
        "array" => json.as_list().is_ok(),
        "object" | "secureobject" => json.as_object().is_ok(),
        _ => json.as_text().is_ok(),
    };
    if is_of_type(&json) {
        return Some(json);
    }
    let written = json.scalar()?;
    let converted = match type_name {
        "string" | "securestring" => written.into(),
        "bool" => text::parse(&written.to_ascii_lowercase()).ok()?,
        _ => text::parse(written).ok()?,
    };
    is_of_type(&converted).then(|| converted.without_lines())
}

/// Case does not count, and a list may hold any of the allowed values.
fn is_allowed(json: &Json, allowed: &Json) -> Worked<bool> {
    let spelling = |json: &Json| json.to_text().map(|text| text.to_lowercase());
    let allowed = allowed.as_list()?.iter().map(spelling).collect::<Worked<HashSet<String>>>()?;
    if allowed.contains(&spelling(json)?) {
        return Ok(true);
    }
    let Ok(items) = json.as_list() else { return Ok(false) };
    let items = items.iter().map(spelling).collect::<Worked<HashSet<String>>>()?;
    Ok(items.is_subset(&allowed))
}

struct Bound {
    key: &'static str,
    /// What of a value it bounds, if it bounds such a value.
    measure: fn(&Json) -> Option<i64>,
    holds: fn(&i64, &i64) -> bool,
}

const BOUNDS: [Bound; 4] = [
    Bound { key: "minValue", measure: number_of, holds: i64::ge },
    Bound { key: "maxValue", measure: number_of, holds: i64::le },
    Bound { key: "minLength", measure: length_of, holds: i64::ge },
    Bound { key: "maxLength", measure: length_of, holds: i64::le },
];

fn number_of(json: &Json) -> Option<i64> {
    json.as_number().ok()
}

fn length_of(json: &Json) -> Option<i64> {
    match &json.value {
        Value::Text(text) => Some(text.chars().count() as i64),
        Value::List(list) => Some(list.items.len() as i64),
        _ => None,
    }
}
