//! Telling which format a file is in, and what to do about those that cannot be read.

use std::path::Path;

use super::json::{Json, Value};
use super::node::Format;
use crate::error::{Error, Result, error};

const BICEP: &str = "this is Bicep. Compile it with 'az bicep build --file main.bicep', and give the \
                     main.json that it writes";
const BICEP_PARAMETERS: &str = "these are Bicep's parameters. Compile them with 'az bicep \
                                build-params --file main.bicepparam', and give the JSON that it writes";
const TERRAFORM: &str = "this is Terraform, which hearthbus does not read. Export what it has \
                         deployed with 'az group export --name GROUP > template.json', and give that";

pub(super) fn check_name(path: &Path) -> Result<()> {
    let name = path.to_string_lossy().to_ascii_lowercase();
    let advice = match name.trim_end_matches(".json").rsplit_once('.') {
        Some((_, "tf" | "tfstate" | "tfvars" | "tofu")) => TERRAFORM,
        Some((_, "bicep")) if !name.ends_with(".json") => BICEP,
        Some((_, "bicepparam")) if !name.ends_with(".json") => BICEP_PARAMETERS,
        _ => return Ok(()),
    };
    Err(error!(Argument, "{advice}"))
}

/// A better error than `not_json`, if a line of the text declares something in another language.
pub(super) fn explain(text: &str, not_json: Error) -> Error {
    for line in text.lines() {
        let advice = match line.split_once(' ') {
            Some(("resource" | "module" | "variable" | "provider", rest))
                if rest.starts_with('"') =>
            {
                TERRAFORM
            }
            Some(("resource" | "module", _)) => BICEP,
            Some(("using", _)) => BICEP_PARAMETERS,
            _ => continue,
        };
        return error!(Argument, "{advice}");
    }
    not_json
}

pub(super) fn format_of(root: &Json) -> Result<Format> {
    let Value::Object(object) = &root.value else { return Ok(Format::ConfigJson) };
    let has = |key| object.get(key).is_some();
    if has("UserConfig") {
        Ok(Format::ConfigJson)
    } else if has("terraform_version") {
        Err(error!(Argument, "{TERRAFORM}"))
    } else if has("resources") {
        Ok(Format::Arm)
    } else if has("parameters") {
        Err(error!(Argument, "this file has parameters and no resources; give their template too"))
    } else {
        Ok(Format::ConfigJson)
    }
}
