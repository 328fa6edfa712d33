//! Making a namespace from a file and flags. `serve` and `check` share it, so that they agree.

use std::path::Path;

use clap::{Args, ValueEnum};
use hearthbus::{Applied, Clock, Namespace, NamespaceBuilder, Tier, Topology};
use tracing::subscriber::NoSubscriber;

use crate::Result;

#[derive(Args)]
pub struct Setup {
    /// The tier whose features and limits apply [default: the file's, or standard]
    #[arg(long)]
    tier: Option<TierName>,
    /// The namespace's name, which also picks one of several in the file [default: the file's
    /// first, or hearthbus]
    #[arg(long)]
    name: Option<String>,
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
        let topology = Topology::load(file)?;
        match &self.name {
            Some(name) => Ok(topology.only(name)?),
            None => Ok(topology),
        }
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
        if let Some(tier) = self.tier {
            builder = builder.tier(tier.into());
        }
        builder
    }

    /// Applies the file to a namespace of its own, in memory and without logging its warnings.
    pub fn rehearse(&self, topology: &Topology, file: &Path) -> Result<Rehearsal> {
        let namespace = self.builder(Some(topology)).clock(Clock::manual()).build()?;
        let applied = tracing::subscriber::with_default(NoSubscriber::new(), || {
            apply(&namespace, topology, file)
        })?;
        Ok(Rehearsal { namespace, applied })
    }
}

/// Applies a topology, and names its file in any error.
pub fn apply(namespace: &Namespace, topology: &Topology, file: &Path) -> Result<Applied> {
    Ok(namespace.apply(topology).map_err(|error| format!("{}: {error}", file.display()))?)
}
