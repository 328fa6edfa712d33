//! Loading the `Config.json` of Microsoft's Service Bus and Event Hubs emulators.

mod duration;
mod keys;
mod node;
mod read;
mod rules;
mod source;
mod text;

use std::io::Read;
use std::path::Path;

use node::File;
pub use node::TopologyWarning;
use read::Section;

use crate::bus::{Kind, QueueOptions, Settings, SubscriptionOptions, TopicOptions};
use crate::error::{Error, Result, ensure, error, excerpt};
use crate::hub::HubOptions;
use crate::namespace::blueprint::{Blueprint, Changes, WantedEntity};
use crate::namespace::{Namespace, NamespaceBuilder};

/// The entities of an emulator's `Config.json`, to [`apply`](Namespace::apply) to a namespace.
///
/// A setting that the file leaves out has Azure's default, not the emulator's.
#[derive(Clone, Debug)]
#[must_use]
pub struct Topology {
    /// Never empty.
    sections: Vec<Section>,
    warnings: Vec<TopologyWarning>,
}

impl Topology {
    /// Reads a file of either emulator.
    ///
    /// # Errors
    /// As for [`parse`](Topology::parse), or if the file cannot be read.
    pub fn load(path: impl AsRef<Path>) -> Result<Topology> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        let read = std::fs::File::open(path)
            .and_then(|file| file.take(text::MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
        let parsed = read
            .map_err(|cause| error!(Argument, "cannot read it: {cause}"))
            .and_then(|_| Topology::parse(bytes));
        parsed.map_err(|error| {
            Error::new(error.kind(), format!("{}: {}", path.display(), error.text()))
        })
    }

    /// Reads JSON in UTF-8 or UTF-16, with comments and trailing commas, and keys in any case.
    ///
    /// # Errors
    /// `Argument`, with the line and the JSON path. The file may have 64 MiB and 128 levels.
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Topology> {
        let text = text::decode(bytes.as_ref())?;
        let (value, file) = (text::parse(&text)?, File::new(&text));
        let sections = read::read_sections(&file.root(&value));
        let warnings = file.into_warnings();
        match (sections, &warnings[..]) {
            (Ok(sections), _) => Ok(Topology { sections, warnings }),
            // What is missing is often there under a wrong name.
            (Err(error), [.., last]) if error.text().contains(" needs ") => {
                Err(error!(Argument, "{}. Note {last}", error.text()))
            }
            (Err(error), _) => Err(error),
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

    /// Keeps only the namespace of that name, in any case.
    pub fn only(mut self, namespace: &str) -> Result<Topology> {
        let names = self.namespaces().map(node::printable).collect::<Vec<_>>().join(", ");
        self.sections.retain(|section| section.name.eq_ignore_ascii_case(namespace));
        ensure!(
            !self.sections.is_empty(),
            Argument,
            "the file has no namespace '{}', but {}; choose one with Topology::only",
            excerpt(namespace),
            excerpt(&names)
        );
        Ok(self)
    }

    /// A builder with the name of the file's first namespace, and the first tier that it gives.
    pub fn builder(&self) -> NamespaceBuilder {
        let tier = self.sections.iter().find_map(|section| section.tier).unwrap_or_default();
        Namespace::builder(self.namespaces().next().unwrap_or_default()).tier(tier)
    }

    /// Changes the settings that the file gave a queue.
    ///
    /// # Errors
    /// `Argument` if the file has no such queue.
    pub fn with_queue(
        mut self,
        name: &str,
        change: impl Fn(QueueOptions) -> QueueOptions,
    ) -> Result<Topology> {
        let found = self.entities(Kind::Queue, name).map(|own| &mut own.settings);
        edit(found, "queue", name, |settings| change(QueueOptions { settings }).settings)
            .map(|()| self)
    }

    /// Changes the settings that the file gave a topic.
    pub fn with_topic(
        mut self,
        name: &str,
        change: impl Fn(TopicOptions) -> TopicOptions,
    ) -> Result<Topology> {
        let found = self.entities(Kind::Topic, name).map(|own| &mut own.settings);
        edit(found, "topic", name, |settings: Settings| change(TopicOptions { settings }).settings)
            .map(|()| self)
    }

    /// Changes the settings that the file gave a subscription. A rule in the options takes the
    /// place of all of the file's.
    pub fn with_subscription(
        mut self,
        topic: &str,
        name: &str,
        change: impl Fn(SubscriptionOptions) -> SubscriptionOptions,
    ) -> Result<Topology> {
        let all = self.entities(Kind::Topic, topic).flat_map(|own| &mut own.children);
        let found = all.filter(|own| own.name.eq_ignore_ascii_case(name));
        let changed = edit(found, "subscription", name, |mut own| {
            let options = change(SubscriptionOptions { settings: own.settings, rule: None });
            own.children =
                options.rule.map_or(own.children, |rule| vec![(rule, own.origin.clone())]);
            own.settings = options.settings;
            own
        });
        changed.map(|()| self)
    }

    /// Changes the settings that the file gave an event hub.
    pub fn with_hub(
        mut self,
        name: &str,
        change: impl Fn(HubOptions) -> HubOptions,
    ) -> Result<Topology> {
        let all = self.sections.iter_mut().flat_map(|own| &mut own.blueprint.hubs);
        let found =
            all.filter(|own| own.name.eq_ignore_ascii_case(name)).map(|own| &mut own.settings);
        edit(found, "event hub", name, change).map(|()| self)
    }

    fn entities(
        &mut self,
        kind: Kind,
        name: &str,
    ) -> impl Iterator<Item = &mut WantedEntity<source::Source>> {
        let all = self.sections.iter_mut().flat_map(|own| &mut own.blueprint.entities);
        all.filter(move |own| own.0 == kind && own.1.name.eq_ignore_ascii_case(name))
            .map(|own| &mut own.1)
    }
}

fn edit<'a, T: Clone + 'a>(
    found: impl Iterator<Item = &'a mut T>,
    what: &str,
    name: &str,
    change: impl Fn(T) -> T,
) -> Result<()> {
    let count = found.map(|own| *own = change(own.clone())).count();
    ensure!(count > 0, Argument, "the file has no {what} '{}'", excerpt(name));
    Ok(())
}

/// What [`Namespace::apply`] did, as the paths of entities, subscriptions, rules and groups.
#[derive(Clone, Debug, PartialEq, Eq)]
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
        let for_hubs = topology.sections.iter().filter(|own| own.is_for_hubs).count();
        let mut topology = topology.clone();
        if for_hubs > 1 || topology.sections.len() - for_hubs > 1 {
            topology = topology.only(self.name())?;
        }
        let mut blueprint = Blueprint { entities: Vec::new(), hubs: Vec::new() };
        for section in topology.sections {
            blueprint.entities.extend(section.blueprint.entities);
            blueprint.hubs.extend(section.blueprint.hubs);
        }
        let changes = self.build_to(&blueprint)?;
        for warning in &topology.warnings {
            tracing::warn!(target: "hearthbus", namespace = self.name(), %warning, "in the topology");
        }
        for rule in &changes.unlisted_rules {
            tracing::warn!(target: "hearthbus", namespace = self.name(), rule, "kept a rule that the topology lacks");
        }
        Ok(Applied(changes))
    }
}
