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

impl Setup {
    pub fn load(&self, file: &Path) -> Result<Topology> {
        let topology = Topology::load(file)?;
        Ok(self.name.iter().try_fold(topology, |own, name| own.only(name))?)
    }

    pub fn builder(&self, topology: Option<&Topology>) -> NamespaceBuilder {
        let plain = || Namespace::builder("hearthbus");
        let builder = topology.map_or_else(plain, Topology::namespace_builder);
        let builder = self.name.iter().fold(builder, |own, name| own.name(name));
        self.tier.into_iter().fold(builder, |own, tier| own.tier(tier.into()))
    }

    /// Applies the file to a namespace of its own, in memory and without logging its warnings.
    pub fn rehearse(&self, topology: &Topology, file: &Path) -> Result<(Namespace, Applied)> {
        let namespace = self.builder(Some(topology)).clock(Clock::manual()).build()?;
        let applied = tracing::subscriber::with_default(NoSubscriber::new(), || {
            apply(&namespace, topology, file)
        })?;
        Ok((namespace, applied))
    }
}

pub fn apply(namespace: &Namespace, topology: &Topology, file: &Path) -> Result<Applied> {
    Ok(namespace.apply(topology).map_err(|error| format!("{}: {error}", file.display()))?)
}
