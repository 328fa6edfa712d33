//! Choosing what a namespace is.

use std::sync::Arc;

use super::Namespace;
use super::catalog::Catalog;
use crate::call::services::Services;
use crate::clock::Clock;
use crate::dedup::{DEFAULT_MAX_IDS, check_max_ids};
use crate::error::Result;
use crate::explain::DecisionLog;
use crate::name;
use crate::random::entropy;
use crate::tier::{Limits, Plan, Tier};

/// How many decisions a test's namespace keeps.
const TEST_LOG_CAPACITY: usize = 100_000;

/// The settings of a new namespace, from [`Namespace::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct NamespaceBuilder {
    name: String,
    tier: Tier,
    clock: Option<Clock>,
    seed: Option<u64>,
    capacity_units: usize,
    partitions: usize,
    limits: Option<Limits>,
    max_duplicate_ids: usize,
    is_throttled: bool,
    log_capacity: usize,
    #[cfg(feature = "durable")]
    pub(super) storage: super::durable::Storage,
}

impl NamespaceBuilder {
    pub(super) fn new(name: String) -> NamespaceBuilder {
        NamespaceBuilder {
            name,
            tier: Tier::default(),
            clock: None,
            seed: None,
            capacity_units: 1,
            partitions: 1,
            limits: None,
            max_duplicate_ids: DEFAULT_MAX_IDS,
            is_throttled: false,
            log_capacity: 0,
            #[cfg(feature = "durable")]
            storage: Default::default(),
        }
    }

    /// Another name than the one that it was started with.
    pub fn name(self, name: impl Into<String>) -> NamespaceBuilder {
        NamespaceBuilder { name: name.into(), ..self }
    }

    /// The tier: Standard by default.
    pub fn tier(self, tier: Tier) -> NamespaceBuilder {
        NamespaceBuilder { tier, ..self }
    }

    /// The clock: a new [`Clock::system`] by default.
    pub fn clock(self, clock: Clock) -> NamespaceBuilder {
        NamespaceBuilder { clock: Some(clock), ..self }
    }

    /// The seed of generated ids, lock tokens and every random choice. By default it is fixed on
    /// a manual clock and random on any other.
    pub fn seed(self, seed: u64) -> NamespaceBuilder {
        NamespaceBuilder { seed: Some(seed), ..self }
    }

    /// The messaging, throughput, processing or capacity units, by which some limits are
    /// multiplied: 1 by default, 40 at most.
    pub fn capacity_units(self, capacity_units: usize) -> NamespaceBuilder {
        NamespaceBuilder { capacity_units, ..self }
    }

    /// On Premium and Dedicated, the fragments of every queue and topic: 1, 2 or 4. With 1, which
    /// is the default, they are not partitioned.
    pub fn partitions(self, partitions: usize) -> NamespaceBuilder {
        NamespaceBuilder { partitions, ..self }
    }

    /// On [`Tier::Unrestricted`], your own limits.
    pub fn limits(self, limits: Limits) -> NamespaceBuilder {
        NamespaceBuilder { limits: Some(limits), ..self }
    }

    /// The live ids that one fragment's duplicate index may hold: 100 million by default. At the
    /// limit a new id gets `QuotaExceeded`; none is forgotten early.
    pub fn max_duplicate_ids(self, max_duplicate_ids: usize) -> NamespaceBuilder {
        NamespaceBuilder { max_duplicate_ids, ..self }
    }

    /// Enforces the rates of Basic and Standard, with `ServiceBusy`. The other tiers have none.
    pub fn throttling(self) -> NamespaceBuilder {
        NamespaceBuilder { is_throttled: true, ..self }
    }

    /// Keeps the latest `capacity` decisions for [`Namespace::decisions`], and as many entries
    /// for [`Namespace::history`]. It watches the latest 100,000 ids and keys for the traps of
    /// [`Namespace::warnings`].
    pub fn decision_log(self, capacity: usize) -> NamespaceBuilder {
        NamespaceBuilder { log_capacity: capacity, ..self }
    }

    /// Gives it a new [`Clock::manual`] and a [`decision_log`](NamespaceBuilder::decision_log) of
    /// 100,000, as [`Namespace::for_test`] has. A later call can replace either.
    pub fn for_test(self) -> NamespaceBuilder {
        self.clock(Clock::manual()).decision_log(TEST_LOG_CAPACITY)
    }

    /// Makes the namespace. Without a directory it starts no thread and touches no file.
    ///
    /// # Errors
    /// `Argument` for a bad name, or a setting that the tier does not have. `Storage` for a
    /// directory that is in use, damaged, not a namespace's or from a newer release.
    pub fn build(self) -> Result<Namespace> {
        #[cfg(feature = "durable")]
        if self.storage != Default::default() {
            return self.storage.clone().open(self.into_services()?);
        }
        Ok(Namespace(Catalog::new(Arc::new(self.into_services()?))))
    }

    pub(super) fn into_services(self) -> Result<Services> {
        name::check_part("namespace", &self.name, 50)?;
        check_max_ids(self.max_duplicate_ids)?;
        let plan = Plan::new(
            self.tier,
            self.capacity_units,
            self.partitions,
            self.max_duplicate_ids,
            self.limits,
        )?;
        let clock = self.clock.unwrap_or_else(Clock::system);
        let seed = self.seed.unwrap_or_else(|| if clock.is_manual() { 0 } else { entropy() });
        let log = DecisionLog::new(&self.name, self.log_capacity, clock.is_manual());
        let mut services = Services::new(self.name, plan, clock, log, seed);
        services.is_throttled = self.is_throttled && services.plan.has_rates();
        Ok(services)
    }
}
