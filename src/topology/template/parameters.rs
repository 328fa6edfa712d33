//! The values of a template's parameters: where they come from, and what a template allows.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::brief;
use crate::error::Result;
use crate::topology::json::{Json, Value};
use crate::topology::node::{Document, Format, Node};
use crate::topology::remarks::{Reading, printable};
use crate::topology::{in_file, parse_json, read_file};

/// Values for the parameters of a Resource Manager template.
///
/// ```
/// use hearthbus::{TemplateParameters, Topology};
///
/// let template = r#"{
///     "parameters": { "name": { "type": "string" } },
///     "resources": [{ "type": "Microsoft.EventHub/namespaces", "name": "[parameters('name')]" }]
/// }"#;
/// let topology = Topology::parse_with(template, &TemplateParameters::new().with("name", "site"))?;
/// assert!(topology.namespaces().eq(["site"]));
/// # Ok::<(), hearthbus::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct TemplateParameters {
    /// Of two values with one name, the last counts.
    values: Vec<(Arc<str>, Json)>,
}

impl TemplateParameters {
    /// No values, so that every parameter has its default.
    pub fn new() -> TemplateParameters {
        TemplateParameters::default()
    }

    /// Reads a parameters file.
    ///
    /// # Errors
    /// As for [`parse`](TemplateParameters::parse), or if the file cannot be read.
    pub fn load(path: impl AsRef<Path>) -> Result<TemplateParameters> {
        let path = path.as_ref();
        read_file(path).and_then(TemplateParameters::parse).map_err(in_file(path))
    }

    /// Reads what a parameters file holds: `{"parameters": {"name": {"value": "site"}}}`, or only
    /// the inner object. A reference to Key Vault is an error once a resource needs it.
    ///
    /// # Errors
    /// `Argument`, with the line and the JSON path.
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<TemplateParameters> {
        let json = parse_json(bytes.as_ref())?;
        let document = Document::new(Format::Arm);
        let read = read_file_entries(&document.root(&json));
        let (TemplateParameters { values }, _warnings) = document.finish(read)?;
        // A line in a later message is the template's, so no value may keep one of this file.
        let values = values.into_iter().map(|(name, value)| (name, value.without_lines()));
        Ok(TemplateParameters { values: values.collect() })
    }

    /// Sets a parameter as a command line would. The text is taken as the type that the template
    /// declares: `8`, `true`, or JSON for a list or an object.
    pub fn with(mut self, name: &str, value: &str) -> TemplateParameters {
        self.values.push((name.into(), value.into()));
        self
    }

    /// Reads an object whose every entry has a `value` or a `reference`.
    pub(in crate::topology) fn read(entries: &Node<'_>) -> Reading<TemplateParameters> {
        let mut values = Vec::new();
        for (name, entry) in entries.entries()? {
            let value = match entry.json.value {
                Value::Unknown(_) => entry.json.clone(),
                _ => read_entry(name, &entry)?,
            };
            values.push((name.into(), value));
        }
        Ok(TemplateParameters { values })
    }

    pub(in crate::topology) fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The values as one object, if the template declares them all.
    pub(super) fn for_template(&self, template: &Node<'_>) -> Reading<Json> {
        for (name, _) in &self.values {
            if template.dig(&["parameters", name])?.is_none() {
                let declared = declared_names(template)?.join(", ");
                let (name, declared) = (printable(name), printable(&declared));
                let text = format!("the template has no parameter '{name}', but only: {declared}");
                return Err(template.mistake(text));
            }
        }
        Ok(Json::object(self.values.clone()))
    }
}

fn declared_names<'a>(template: &Node<'a>) -> Reading<Vec<&'a str>> {
    let Some(parameters) = template.get("parameters")? else { return Ok(Vec::new()) };
    Ok(parameters.entries()?.map(|(name, _)| name).collect())
}

fn read_file_entries(root: &Node<'_>) -> Reading<TemplateParameters> {
    TemplateParameters::read(&root.get("parameters")?.unwrap_or(root.clone()))
}

fn read_entry(name: &str, entry: &Node<'_>) -> Reading<Json> {
    let malformed = || entry.expected(r#"an object such as {"value": 4}"#);
    let object = entry.json.as_object().map_err(|_| malformed())?;
    if let Some(value) = object.get("value") {
        return Ok(value.clone());
    }
    if object.get("reference").is_none() {
        return Err(entry.mistake("it needs a value"));
    }
    let name = printable(name);
    let text = format!("the parameter '{name}' is in Key Vault, which cannot be asked offline");
    Ok(Json::unknown(entry.mistake(text)))
}

/// Only the names are shown, since a value may be a secret.
impl fmt::Debug for TemplateParameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = brief::list(self.values.iter().map(|(name, _)| name));
        f.debug_tuple("TemplateParameters").field(&names).finish()
    }
}
