//! Loading the `Config.json` of Microsoft's emulators, and the templates of Resource Manager.
//!
//! `text` makes a `json` tree of a file, whose values are read as `node`s. `config_json` reads one
//! format. For the other, `template` works out the expressions, and `arm` reads the resources. Both
//! give a `section` for each namespace.

pub(crate) mod arm;
mod config_json;
mod declaration;
mod formats;
mod json;
mod keys;
mod node;
mod overrides;
mod remarks;
pub(crate) mod resource_path;
mod rules;
mod section;
mod settings;
mod template;
mod text;

use std::fmt;
use std::io::Read;
use std::path::Path;

pub use arm::ExportedTemplate;
use json::Json;
use node::{Document, Format, Node};
use remarks::Reading;
pub use remarks::TopologyWarning;
#[cfg(feature = "amqp")]
pub(crate) use section::Service;
use section::{Section, Sku, by_service};
pub use template::TemplateParameters;
use template::{Destination, Outputs, Skus};
#[cfg(feature = "amqp")]
pub(crate) use template::{LOCATION, NIL_ID};

use crate::brief;
use crate::error::{Error, Result, ensure, error, excerpt};
use crate::namespace::blueprint::Changes;
use crate::namespace::{Namespace, NamespaceBuilder};
use crate::shield::report;

/// The entities of an emulator's `Config.json` or of a Resource Manager template, to
/// [`apply`](Namespace::apply) to a namespace.
///
/// A setting that the file leaves out has Azure's default, not the emulator's.
#[derive(Clone)]
#[must_use]
pub struct Topology {
    format: Format,
    /// There is at least one.
    sections: Vec<Section>,
    warnings: Vec<TopologyWarning>,
}

impl Topology {
    /// Reads a file of either emulator, or a template whose parameters have defaults.
    ///
    /// # Errors
    /// As for [`parse`](Topology::parse), or if the file cannot be read.
    pub fn load(path: impl AsRef<Path>) -> Result<Topology> {
        Topology::load_with(path, &TemplateParameters::new())
    }

    /// Like [`load`](Topology::load), with values for a template's parameters.
    pub fn load_with(path: impl AsRef<Path>, parameters: &TemplateParameters) -> Result<Topology> {
        let path = path.as_ref();
        let topology = read_file(path).and_then(|bytes| Topology::parse_with(bytes, parameters));
        topology.map_err(in_file(path))
    }

    /// Reads JSON in UTF-8 or UTF-16, with comments and trailing commas, and keys in any case.
    ///
    /// # Errors
    /// `Argument`, with the line and the JSON path. The file may have 64 MiB, 128 levels and 4
    /// million tokens.
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Topology> {
        Topology::parse_with(bytes, &TemplateParameters::new())
    }

    /// Like [`parse`](Topology::parse), with values for a template's parameters.
    pub fn parse_with(
        bytes: impl AsRef<[u8]>,
        parameters: &TemplateParameters,
    ) -> Result<Topology> {
        let tree = parse_json(bytes.as_ref())?;
        let format = formats::format_of(&tree)?;
        let document = Document::new(format);
        let root = document.root(&tree);
        let sections = match format {
            Format::Arm => read_template(&root, parameters),
            Format::ConfigJson if parameters.is_empty() => config_json::read_sections(&root),
            Format::ConfigJson => Err(root.mistake("it is no template, so it takes no parameters")),
        };
        let (sections, warnings) = document.finish(sections)?;
        Ok(Topology { format, sections, warnings })
    }

    /// Whether the file was a template, and not a `Config.json`.
    // Only the program needs it, and it may change.
    #[doc(hidden)]
    pub fn is_template(&self) -> bool {
        self.format == Format::Arm
    }

    /// The keys that were ignored, and the forwards that lead nowhere, by line.
    pub fn warnings(&self) -> &[TopologyWarning] {
        &self.warnings
    }

    /// Makes every warning an error.
    pub fn strict(self) -> Result<Topology> {
        let lines: Vec<String> = self.warnings.iter().map(TopologyWarning::to_string).collect();
        ensure!(lines.is_empty(), Argument, "{}", lines.join("\n"));
        Ok(self)
    }

    /// The names of the file's namespaces.
    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        self.sections.iter().map(|section| section.name.as_str())
    }

    /// Of several namespaces of one service, keeps the one of that name, in any case.
    pub fn only(mut self, namespace: &str) -> Result<Topology> {
        self.sections = self.chosen(namespace)?.into_iter().cloned().collect();
        Ok(self)
    }

    /// A topology for each of the file's namespaces, with that namespace's own tier. They have no
    /// warnings.
    // Only the program needs it, and it may change.
    #[doc(hidden)]
    pub fn split(self) -> Vec<Topology> {
        let format = self.format;
        let alone = |section| Topology { format, sections: vec![section], warnings: Vec::new() };
        self.sections.into_iter().map(alone).collect()
    }

    /// The section of each service that applies to a namespace of this name.
    fn chosen(&self, name: &str) -> Result<Vec<&Section>> {
        let choices = by_service(&self.sections).map(|sections| choose(sections, name));
        // On Azure no two namespaces share a name, so a name can pick among only one service's.
        if self.is_template() && self.namespaces().any(|named| named.eq_ignore_ascii_case(name)) {
            return Ok(choices.flatten().collect());
        }
        choices.collect()
    }

    /// A builder with the name of the file's first namespace, and with its tier if it has one.
    pub fn namespace_builder(&self) -> NamespaceBuilder {
        let name = self.namespaces().next().expect("a topology has a section");
        // If the name picks no section of the other service, applying the topology will say so.
        let sections = self.chosen(name).unwrap_or_default();
        let mut skus = sections.iter().filter_map(|section| section.sku);
        let sku = if self.is_template() { skus.reduce(Sku::for_both) } else { skus.next() };
        let Sku { tier, units, partitions } = sku.unwrap_or(Sku::of(Default::default()));
        Namespace::builder(name).tier(tier).capacity_units(units).partitions(partitions)
    }
}

fn read_template(root: &Node<'_>, parameters: &TemplateParameters) -> Reading<Vec<Section>> {
    let expansion = template::expand(
        root,
        parameters,
        Destination::placeholder(),
        Skus::default(),
        Outputs::Skipped,
    )?;
    let sections = arm::read_sections(&expansion.resources, root.document)?;
    if sections.is_empty() {
        return Err(root.mistake("the template deploys nothing of Service Bus or Event Hubs"));
    }
    arm::warn_of_gaps(&sections, root);
    Ok(sections)
}

/// Stops one byte past the limit, which is enough for parsing to refuse the file.
fn read_file(path: &Path) -> Result<Vec<u8>> {
    formats::check_name(path)?;
    let unreadable = |cause| error!(Argument, "cannot read it: {cause}");
    let file = std::fs::File::open(path).map_err(unreadable)?;
    let mut bytes = Vec::new();
    file.take(text::MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

fn parse_json(bytes: &[u8]) -> Result<Json> {
    let text = text::decode(bytes)?;
    text::parse(&text).map_err(|not_json| formats::explain(&text, not_json))
}

/// Adds a file's name to an error.
fn in_file(path: &Path) -> impl Fn(Error) -> Error {
    move |error| Error::new(error.kind(), format!("{}: {}", path.display(), error.text()))
}

/// Picks one of a service's sections by name. Its only section counts whatever its name.
fn choose<'a>(sections: &'a [Section], name: &str) -> Result<&'a Section> {
    if let [only] = sections {
        return Ok(only);
    }
    sections.iter().find(|section| section.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let names: Vec<&str> = sections.iter().map(|section| section.name.as_str()).collect();
        error!(
            Argument,
            "the file has no namespace '{}', but {}; choose one with Topology::only",
            excerpt(name),
            excerpt(&names.join(", "))
        )
    })
}

/// What [`Namespace::apply`] did, as the paths of entities, subscriptions, rules and groups.
#[derive(Clone, PartialEq, Eq)]
pub struct Applied(Changes);

impl Applied {
    /// What was missing.
    pub fn created(&self) -> &[String] {
        &self.0.created
    }

    /// What had other settings.
    pub fn updated(&self) -> &[String] {
        &self.0.updated
    }

    /// The rules that the file's subscriptions have and the file lacks. They still take messages:
    /// a `$Default` here lets everything past the file's filters.
    pub fn unlisted_rules(&self) -> &[String] {
        &self.0.unlisted_rules
    }
}

impl Namespace {
    /// Creates what the topology has and the namespace lacks, and updates the rest, which may add
    /// partitions. Settings that the file's format lacks stay as they are unless they are given.
    ///
    /// It deletes nothing, except that a template's rules replace a subscription's `$Default` if that
    /// is its only rule and takes every message.
    ///
    /// The namespace's name matters only if the file has several for the same service. Its tier
    /// is the one that counts.
    ///
    /// # Errors
    /// Whatever creating or updating an entity would give, with the line and the JSON path.
    /// Nothing has changed then.
    pub fn apply(&self, topology: &Topology) -> Result<Applied> {
        let sections = topology.chosen(self.name())?;
        let changes = self.build_to(&Section::blueprints(sections.iter().copied()))?;
        sections.iter().for_each(|section| self.answer_to(&section.name));
        for warning in &topology.warnings {
            report!(warn, target: "hearthbus", namespace = self.name(), %warning, "in the topology");
        }
        for rule in &changes.unlisted_rules {
            report!(warn, target: "hearthbus", namespace = self.name(), rule, "kept a rule that the topology lacks");
        }
        Ok(Applied(changes))
    }
}

impl fmt::Debug for Topology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Topology")
            .field("namespaces", &brief::list(self.sections.iter().map(|section| &section.name)))
            .field("warnings", &brief::list(self.warnings.iter()))
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Applied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Applied")
            .field("created", &brief::list(self.0.created.iter()))
            .field("updated", &brief::list(self.0.updated.iter()))
            .field("unlisted_rules", &brief::list(self.0.unlisted_rules.iter()))
            .finish()
    }
}
