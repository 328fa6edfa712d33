//! The body of a `PUT` for one resource.

use super::reading::{read_group, read_hub, read_rule, read_settings};
use crate::bus::model::setting_table::AnyDescription;
use crate::bus::model::setting_table::merging::merge_arm;
use crate::bus::{Kind, Settings};
use crate::error::{Result, error};
use crate::filter::Rule;
use crate::hub::HubOptions;
use crate::tier::Plan;
use crate::topology::declaration::Declaration;
use crate::topology::json::Json;
use crate::topology::node::{Document, Format, Node};
use crate::topology::remarks::Reading;
use crate::topology::text::{self, Keys};

/// An update sends these back with the properties.
const READ_ONLY: &[&str] = &["id", "location", "name", "systemData", "tags", "type"];

pub(crate) struct Body(pub(super) Json);

impl Body {
    /// No body counts as an empty object, which some clients send for a resource with no settings.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Body> {
        let text = text::decode(bytes)?;
        let text = if text.trim().is_empty() { "{}" } else { &text };
        text::parse_with(text, Keys::MaybeBare).map(Body)
    }

    /// `live` is the entity that the request updates, if any.
    pub(crate) fn settings(
        &self,
        kind: Kind,
        live: Option<&AnyDescription>,
        plan: &Plan,
    ) -> Result<Settings> {
        let wanted = self.read(|node| read_settings(kind, node, &mut Declaration::at(node)))?;
        Ok(merge_arm(&wanted, live.map(|live| &*live.config), plan))
    }

    pub(crate) fn rule(&self, name: &str) -> Result<Rule> {
        self.read(|node| read_rule(name, node))
    }

    pub(crate) fn hub_options(&self, live: Option<&HubOptions>) -> Result<HubOptions> {
        self.read(|node| read_hub(node, live, &mut Declaration::at(node)))
    }

    pub(crate) fn check_for_group(&self) -> Result<()> {
        self.read(read_group)
    }

    /// An answer has no place for warnings, so one is a refusal.
    fn read<T>(&self, read: impl FnOnce(&Node<'_>) -> Reading<T>) -> Result<T> {
        let document = Document::new(Format::Arm);
        let root = document.root(&self.0);
        let reading = root.fields_beside(&["properties"], READ_ONLY).and_then(|_| read(&root));
        let (value, warnings) = document.finish(reading)?;
        match warnings.first() {
            None => Ok(value),
            Some(warning) => Err(error!(
                Argument,
                "nothing was changed, since a part of the body would not work as written: {warning}"
            )),
        }
    }
}
