//! Loading the `Config.json` of Microsoft's Service Bus and Event Hubs emulators.

mod keys;
mod node;
mod read;
mod rules;
mod source;
mod text;

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use node::File;
pub use node::TopologyWarning;
use read::Section;
use source::{Override, Source};

use crate::bus::{Kind, QueueOptions, Settings, SubscriptionOptions, TopicOptions};
use crate::error::{Error, Result, ensure, error, excerpt};
use crate::hub::HubOptions;
use crate::namespace::blueprint::{Changes, WantedEntity};
use crate::namespace::{Namespace, NamespaceBuilder};
use crate::shield::report;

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
    /// `Argument`, with the line and the JSON path. The file may have 64 MiB, 128 levels and 4
    /// million tokens.
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Topology> {
        let text = text::decode(bytes.as_ref())?;
        let (value, file) = (text::parse(&text)?, File::new(&text));
        let sections = read::read_sections(&file.root(&value));
        let warnings = file.into_warnings();
        let error = match sections {
            Ok(sections) => return Ok(Topology { sections, warnings }),
            Err(error) => error,
        };
        // What an object lacks is often there under a wrong name.
        let is_about = |own: &&TopologyWarning| {
            own.path()
                .rsplit_once('.')
                .is_some_and(|(object, _)| error.text().contains(&format!(", {object}: ")))
        };
        Err(warnings
            .iter()
            .find(is_about)
            .map_or(error.clone(), |own| error!(Argument, "{}. Note {own}", error.text())))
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

    /// A format's only namespace counts whatever its name.
    fn chosen(&self, name: &str) -> Result<Vec<&Section>> {
        let mut chosen = Vec::new();
        for format in self.sections.chunk_by(|one, other| one.is_for_hubs == other.is_for_hubs) {
            let found =
                format.iter().find(|own| format.len() == 1 || own.name.eq_ignore_ascii_case(name));
            chosen.push(found.ok_or_else(|| {
                let names =
                    format.iter().map(|own| own.name.as_str()).collect::<Vec<_>>().join(", ");
                error!(
                    Argument,
                    "the file has no namespace '{}', but {}; choose one with Topology::only",
                    excerpt(name),
                    excerpt(&names)
                )
            })?);
        }
        Ok(chosen)
    }

    /// A builder with the name of the file's first namespace, and with its tier if it has one.
    pub fn namespace_builder(&self) -> NamespaceBuilder {
        let name = self.namespaces().next().unwrap_or_default();
        let tier = self.chosen(name).into_iter().flatten().find_map(|section| section.tier);
        Namespace::builder(name).tier(tier.unwrap_or_default())
    }

    /// Changes the settings that a queue is about to be given, each time that this is applied.
    ///
    /// # Errors
    /// `Argument` if the file has no such queue.
    pub fn with_queue(
        self,
        name: &str,
        change: impl Fn(QueueOptions) -> QueueOptions + Send + Sync + 'static,
    ) -> Result<Topology> {
        self.with_entity(
            Kind::Queue,
            name,
            Arc::new(move |settings| change(QueueOptions { settings }).settings),
        )
    }

    /// Changes the settings that a topic is about to be given.
    pub fn with_topic(
        self,
        name: &str,
        change: impl Fn(TopicOptions) -> TopicOptions + Send + Sync + 'static,
    ) -> Result<Topology> {
        self.with_entity(
            Kind::Topic,
            name,
            Arc::new(move |settings| change(TopicOptions { settings }).settings),
        )
    }

    fn with_entity(
        mut self,
        kind: Kind,
        name: &str,
        change: Override<Settings>,
    ) -> Result<Topology> {
        let count =
            self.entities(kind, name).map(|own| own.origin.overrides.push(change.clone())).count();
        check_found(count, if kind == Kind::Queue { "queue" } else { "topic" }, name).map(|()| self)
    }

    /// Changes the settings that a subscription is about to be given. A rule in the options takes
    /// the place of all of the file's.
    pub fn with_subscription(
        mut self,
        topic: &str,
        name: &str,
        change: impl Fn(SubscriptionOptions) -> SubscriptionOptions + Send + Sync + 'static,
    ) -> Result<Topology> {
        let rule = change(SubscriptionOptions::new()).rule;
        let change: Override<Settings> =
            Arc::new(move |settings| change(SubscriptionOptions { settings, rule: None }).settings);
        let all = self.entities(Kind::Topic, topic).flat_map(|own| &mut own.children);
        let changed = all.filter(|own| own.name.eq_ignore_ascii_case(name)).map(|own| {
            own.origin.overrides.push(change.clone());
            if let Some(rule) = &rule {
                own.children = vec![(rule.clone(), own.origin.clone())];
            }
        });
        check_found(changed.count(), "subscription", name).map(|()| self)
    }

    /// Changes the settings that an event hub is about to be given.
    pub fn with_hub(
        mut self,
        name: &str,
        change: impl Fn(HubOptions) -> HubOptions + Send + Sync + 'static,
    ) -> Result<Topology> {
        let change: Override<HubOptions> = Arc::new(change);
        let all = self.sections.iter_mut().flat_map(|own| &mut own.blueprint.hubs);
        let found = all.filter(|own| own.name.eq_ignore_ascii_case(name));
        check_found(
            found.map(|own| own.origin.hub_overrides.push(change.clone())).count(),
            "event hub",
            name,
        )
        .map(|()| self)
    }

    fn entities(
        &mut self,
        kind: Kind,
        name: &str,
    ) -> impl Iterator<Item = &mut WantedEntity<Source>> {
        let all = self.sections.iter_mut().flat_map(|own| &mut own.blueprint.entities);
        all.filter(move |own| own.0 == kind && own.1.name.eq_ignore_ascii_case(name))
            .map(|own| &mut own.1)
    }
}

fn check_found(count: usize, what: &str, name: &str) -> Result<()> {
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
        let blueprints: Vec<_> =
            topology.chosen(self.name())?.iter().map(|own| &own.blueprint).collect();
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
