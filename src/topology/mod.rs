//! Loading the `Config.json` of Microsoft's Service Bus and Event Hubs emulators.

mod declaration;
mod keys;
mod node;
mod overrides;
mod read;
mod remarks;
mod rules;
mod settings;
mod text;

use std::fmt;
use std::io::Read;
use std::path::Path;

use node::Document;
use read::Section;
pub use remarks::TopologyWarning;

use crate::brief;
use crate::error::{Error, Result, ensure, error, excerpt};
use crate::namespace::blueprint::Changes;
use crate::namespace::{Namespace, NamespaceBuilder};
use crate::shield::report;

/// The entities of an emulator's `Config.json`, to [`apply`](Namespace::apply) to a namespace.
///
/// A setting that the file leaves out has Azure's default, not the emulator's.
#[derive(Clone)]
#[must_use]
pub struct Topology {
    /// There is at least one.
    sections: Vec<Section>,
    warnings: Vec<TopologyWarning>,
}

impl Topology {
    /// Reads a file of either emulator.
    ///
    /// # Errors
    /// As for [`parse`](Topology::parse), or if the file cannot be read.
    pub fn load(path: impl AsRef<Path>) -> Result<Topology> {
        let path = path.as_ref();
        read_file(path).and_then(Topology::parse).map_err(|error| {
            Error::new(error.kind(), format!("{}: {}", path.display(), error.text()))
        })
    }

    /// Reads JSON in UTF-8 or UTF-16, with comments and trailing commas, and keys in any case.
    ///
    /// # Errors
    /// `Argument`, with the line and the JSON path. The file may have 64 MiB, 128 levels and 4
    /// million tokens.
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Topology> {
        let text = text::decode(bytes.as_ref())?;
        let tree = text::parse(&text)?;
        let document = Document::new(&text);
        let sections = read::read_sections(&document.root(&tree));
        let warnings = document.into_warnings();
        match sections {
            Ok(sections) => Ok(Topology { sections, warnings }),
            Err(mistake) => Err(mistake.into_error(&warnings)),
        }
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

    /// Of several namespaces in one format, keeps the one of that name, in any case.
    pub fn only(mut self, namespace: &str) -> Result<Topology> {
        self.sections = self.chosen(namespace)?.into_iter().cloned().collect();
        Ok(self)
    }

    /// The section of each format that applies to a namespace of this name.
    fn chosen(&self, name: &str) -> Result<Vec<&Section>> {
        read::by_format(&self.sections).map(|sections| choose(sections, name)).collect()
    }

    /// A builder with the name of the file's first namespace, and with its tier if it has one.
    pub fn namespace_builder(&self) -> NamespaceBuilder {
        let name = self.namespaces().next().expect("a topology has a section");
        // If the name picks no section of the other format, applying the topology will say so.
        let sections = self.chosen(name).unwrap_or_default();
        let tier = sections.iter().find_map(|section| section.tier);
        Namespace::builder(name).tier(tier.unwrap_or_default())
    }
}

/// Stops one byte past the limit, which is enough for parsing to refuse the file.
fn read_file(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |cause| error!(Argument, "cannot read it: {cause}");
    let file = std::fs::File::open(path).map_err(unreadable)?;
    let mut bytes = Vec::new();
    file.take(text::MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

/// Picks one of a format's sections by name. A format's only section counts whatever its name.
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
    /// partitions. It deletes nothing. Settings that the emulators' format lacks stay as they are
    /// unless they are given.
    ///
    /// The namespace's name matters only if the file has several for the same emulator. Its tier
    /// is the one that counts.
    ///
    /// # Errors
    /// Whatever creating or updating an entity would give, with the line and the JSON path.
    /// Nothing has changed then.
    pub fn apply(&self, topology: &Topology) -> Result<Applied> {
        let blueprints: Vec<_> =
            topology.chosen(self.name())?.iter().map(|section| &section.blueprint).collect();
        let changes = self.build_to(&blueprints)?;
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
