//! Making a namespace from a file and flags. The commands that read a topology share it, so that
//! they agree.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use hearthbus::{Applied, Clock, Namespace, NamespaceBuilder, TemplateParameters, Tier, Topology};
use tracing::subscriber::NoSubscriber;

use crate::Result;
use crate::output::tell;

#[derive(Args)]
pub struct Setup {
    /// The tier whose features and limits apply [default: the file's, or standard]
    #[arg(long)]
    tier: Option<TierName>,
    /// The namespace's name, which also picks one of several in the file [default: the file's
    /// first, or hearthbus]
    #[arg(long)]
    name: Option<String>,
    /// A file with values for a template's parameters
    #[arg(long, value_name = "FILE")]
    parameters: Option<PathBuf>,
    /// A value for one of a template's parameters, which wins over the file's. Repeat it for several
    #[arg(long = "parameter", value_name = "NAME=VALUE", value_parser = name_and_value)]
    values: Vec<(String, String)>,
}

fn name_and_value(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

#[derive(Clone, Copy, ValueEnum)]
enum TierName {
    Basic,
    Standard,
    Premium,
    Dedicated,
    Unrestricted,
}

impl From<TierName> for Tier {
    fn from(name: TierName) -> Tier {
        match name {
            TierName::Basic => Tier::Basic,
            TierName::Standard => Tier::Standard,
            TierName::Premium => Tier::Premium,
            TierName::Dedicated => Tier::Dedicated,
            TierName::Unrestricted => Tier::Unrestricted,
        }
    }
}

/// What came of applying a file to an empty namespace in memory.
pub struct Rehearsal {
    pub namespace: Namespace,
    pub applied: Applied,
}

impl Setup {
    /// Reads the file, and keeps only the namespace that `--name` picks.
    pub fn load(&self, file: &Path) -> Result<Topology> {
        let mut parameters = match &self.parameters {
            Some(file) => TemplateParameters::load(file)?,
            None => TemplateParameters::new(),
        };
        for (name, value) in &self.values {
            parameters = parameters.with(name, value);
        }
        let topology = Topology::load_with(file, &parameters)?;
        match &self.name {
            Some(name) => Ok(topology.only(name)?),
            None => Ok(topology),
        }
    }

    /// Like `load`, and prints the file's warnings.
    pub fn load_aloud(&self, file: &Path) -> Result<Topology> {
        let topology = self.load(file)?;
        for warning in topology.warnings() {
            tell(format_args!("warning: {}: {warning}", file.display()));
        }
        Ok(topology)
    }

    pub fn has_parameters(&self) -> bool {
        self.parameters.is_some() || !self.values.is_empty()
    }

    /// A builder with the file's name and tier, unless the flags give others.
    pub fn builder(&self, topology: Option<&Topology>) -> NamespaceBuilder {
        let mut builder = match topology {
            Some(topology) => topology.namespace_builder(),
            None => Namespace::builder("hearthbus"),
        };
        if let Some(name) = &self.name {
            builder = builder.name(name);
        }
        self.on_tier(builder)
    }

    /// Applies the file to a namespace of its own, in memory and without logging its warnings.
    pub fn rehearse(&self, topology: &Topology, file: &Path) -> Result<Rehearsal> {
        rehearse_on(self.builder(Some(topology)), topology, file)
    }

    /// Rehearses each namespace of a template alone and on its own tier, as Azure would have it. A
    /// `Config.json` is rehearsed as it is served.
    pub fn rehearse_apart(&self, topology: &Topology, file: &Path) -> Result<Vec<Rehearsal>> {
        if !topology.is_template() {
            return Ok(vec![self.rehearse(topology, file)?]);
        }
        let rehearse =
            |part: &Topology| rehearse_on(self.on_tier(part.namespace_builder()), part, file);
        topology.clone().split().iter().map(rehearse).collect()
    }

    fn on_tier(&self, builder: NamespaceBuilder) -> NamespaceBuilder {
        match self.tier {
            Some(tier) => builder.tier(tier.into()),
            None => builder,
        }
    }
}

fn rehearse_on(builder: NamespaceBuilder, topology: &Topology, file: &Path) -> Result<Rehearsal> {
    let namespace = builder.clock(Clock::manual()).build()?;
    let applied = tracing::subscriber::with_default(NoSubscriber::new(), || {
        apply(&namespace, topology, file)
    })?;
    Ok(Rehearsal { namespace, applied })
}

/// Applies a topology, and names its file in any error.
pub fn apply(namespace: &Namespace, topology: &Topology, file: &Path) -> Result<Applied> {
    Ok(namespace.apply(topology).map_err(|error| format!("{}: {error}", file.display()))?)
}
