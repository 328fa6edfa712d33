//! The OpenAPI file and the server say the same.

use std::collections::BTreeSet;

use serde_json::{Map, json};

use super::*;

/// What the file says of one operation.
struct Described {
    method: String,
    route: String,
    /// The schema of each field.
    fields: Map<String, Json>,
    required: Vec<String>,
    example: Map<String, Json>,
    answer: Json,
}

fn description() -> Json {
    include_str!("../../../src/wire/http/control/openapi.json").parse().unwrap()
}

fn operations() -> Vec<Described> {
    let mut all = Vec::new();
    for (path, methods) in description()["paths"].as_object().unwrap() {
        let Some(route) = path.strip_prefix("/$control/") else { continue };
        for (method, operation) in methods.as_object().unwrap() {
            let body = &operation["requestBody"]["content"]["application/json"];
            let mut described = Described {
                method: method.to_uppercase(),
                route: route.to_owned(),
                fields: body["schema"]["properties"].as_object().cloned().unwrap_or_default(),
                required: serde_json::from_value(body["schema"]["required"].clone())
                    .unwrap_or_default(),
                example: body["example"].as_object().cloned().unwrap_or_default(),
                answer: operation["responses"]["200"]["content"]["application/json"]["schema"]
                    .clone(),
            };
            for parameter in operation["parameters"].as_array().into_iter().flatten() {
                let name = parameter["name"].as_str().unwrap().to_owned();
                described
                    .example
                    .extend(parameter.get("example").map(|value| (name.clone(), value.clone())));
                described.required.extend((parameter["required"] == true).then(|| name.clone()));
                described.fields.insert(name, parameter["schema"].clone());
            }
            all.push(described);
        }
    }
    all
}

impl Described {
    fn ask(&self, site: &Controlled, fields: &Map<String, Json>) -> (u16, Json) {
        if self.method == "POST" {
            return site.ask("POST", &self.route, &json!(fields).to_string());
        }
        let pairs: Vec<_> =
            fields.iter().map(|(name, value)| format!("{name}={value}").replace('"', "")).collect();
        site.ask(&self.method, &format!("{}?{}", self.route, pairs.join("&")), "")
    }

    /// The error for its example with one field changed, or with that left out.
    #[track_caller]
    fn refusal(&self, site: &Controlled, name: &str, value: Option<Json>) -> String {
        let mut fields = self.example.clone();
        fields.remove(name);
        fields.extend(value.map(|value| (name.to_owned(), value)));
        let (status, answer) = self.ask(site, &fields);
        let error = answer["error"].as_str().unwrap_or_default();
        assert!(
            status == 400 && error.contains(&format!("'{name}'")),
            "{} {name}: {answer}",
            self.route
        );
        error.to_owned()
    }
}

/// The list with which an error ends.
fn listed<'a>(error: &'a str, lead: &str) -> BTreeSet<&'a str> {
    error.rsplit_once(lead).unwrap().1.split(", ").filter(|name| *name != "none").collect()
}

fn check(value: &Json, schema: &Json, whole: &Json) {
    if let Some(reference) = schema["$ref"].as_str() {
        return check(value, whole.pointer(&reference[1..]).unwrap(), whole);
    }
    let kind = match value {
        Json::Null => "null",
        Json::Bool(_) => "boolean",
        Json::Number(number) if number.is_f64() => "number",
        Json::Number(_) => "integer",
        Json::String(_) => "string",
        Json::Array(_) => "array",
        Json::Object(_) => "object",
    };
    assert!(schema["type"].to_string().contains(kind), "{value} is not {schema}");
    assert!(schema["enum"].as_array().is_none_or(|names| names.contains(value)), "{value}");
    for item in value.as_array().into_iter().flatten() {
        check(item, &schema["items"], whole);
    }
    let (Some(fields), Some(described)) = (value.as_object(), schema.get("properties")) else {
        return;
    };
    for name in schema["required"].as_array().unwrap() {
        assert!(fields.contains_key(name.as_str().unwrap()), "{value} lacks {name}");
    }
    for (name, field) in fields {
        check(
            field,
            described.get(name).unwrap_or_else(|| panic!("{name} is not described")),
            whole,
        );
    }
}

#[test]
fn it_has_the_servers_routes() {
    let site = Controlled::new();
    let described: Vec<_> =
        operations().iter().map(|it| format!("{} /{}", it.method, it.route)).collect();
    let (status, answer) = site.ask("GET", "nothing", "");
    assert_eq!(status, 404);
    assert_eq!(
        listed(answer["error"].as_str().unwrap(), "are: "),
        described.iter().map(String::as_str).collect()
    );
    assert_eq!((site.ask("GET", "reset", "").0, site.get("openapi.json")), (405, description()));
}

#[test]
fn each_example_gets_the_answer_that_is_described() {
    for operation in operations() {
        let site = Controlled::new();
        for key in ["a", "b", "c", "d"] {
            let message =
                Message::new(vec![0xff]).with_message_id("order-1").with_partition_key(key);
            site.send("orders", message.clone().with_property("size", 2));
            site.shop.create_producer("clicks").unwrap().send_event(message).now();
        }
        let _ = site.shop.inject(Fault::lose_lock()).unwrap();
        let (status, answer) = operation.ask(&site, &operation.example);
        assert_eq!(status, 200, "{}: {answer}", operation.route);
        check(&answer, &operation.answer, &description());
    }
}

#[test]
fn it_has_each_routes_fields() {
    let site = Controlled::new();
    for operation in operations() {
        let error = operation.refusal(&site, "stray", Some(1.into()));
        assert_eq!(listed(&error, "are: "), operation.fields.keys().map(String::as_str).collect());
        for name in &operation.required {
            operation.refusal(&site, name, None);
        }
    }
}

#[test]
fn a_field_of_the_wrong_type_is_named() {
    let site = Controlled::new();
    for operation in operations() {
        for (name, schema) in &operation.fields {
            // In a query, anything is a string.
            if operation.method != "POST" && schema["type"] == "string" && schema["enum"].is_null()
            {
                continue;
            }
            let error = operation.refusal(&site, name, Some(json!([])));
            if let Some(names) = schema["enum"].as_array() {
                assert_eq!(
                    listed(&error, "one of "),
                    names.iter().filter_map(Json::as_str).collect()
                );
            }
        }
    }
}

#[test]
fn the_manual_shows_the_test_that_is_run() {
    let test = include_str!("../../interop/python/test_traps.py");
    assert!(include_str!("../../../docs/control.md").contains(test));
}
