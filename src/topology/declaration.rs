//! Where in the file an entity came from, and which settings the file gave it.

use std::fmt;
use std::sync::Arc;

use super::node::{Fields, Node, Place};
use crate::bus::Settings;
use crate::error::Error;
use crate::hub::HubOptions;
use crate::namespace::blueprint::Origin;

/// What a refusal says when it does not name its setting.
const HINTS: [(&str, &str); 5] = [
    ("LockDuration", "lock time"),
    ("EnablePartitioning", "artition"),
    ("PartitionCount", "partition"),
    ("RetentionTimeInHours", "retention"),
    ("RequiresSession", "requires sessions"),
];

/// A change that code makes to what the file says.
pub(super) type Override<T> = Arc<dyn Fn(T) -> T + Send + Sync>;

#[derive(Clone)]
pub(super) struct Source {
    pub(super) place: Place,
    settings: Vec<(&'static str, Place)>,
    pub(super) overrides: Vec<Override<Settings>>,
    pub(super) hub_overrides: Vec<Override<HubOptions>>,
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.place)
    }
}

impl Source {
    pub(super) fn of(node: &Node<'_>) -> Source {
        let (settings, overrides, hub_overrides) = Default::default();
        Source { place: node.place.clone(), settings, overrides, hub_overrides }
    }

    pub(super) fn with(node: &Node<'_>, fields: &Fields<'_>) -> Source {
        let settings = fields.0.iter().filter(|(key, _)| *key != "Name");
        Source {
            settings: settings.map(|(key, own)| (*key, own.place.clone())).collect(),
            ..Source::of(node)
        }
    }

    pub(super) fn place_of(&self, key: &str) -> Option<&Place> {
        self.settings.iter().find(|(own, _)| *own == key).map(|(_, place)| place)
    }
}

/// Takes from the live settings those that the emulators' format lacks, unless the file has the key.
macro_rules! keep {
    ($source:expr, $wanted:expr, $live:expr, $($field:ident $($key:literal)?),+) => {
        $(if $source.place_of(concat!($($key)?)).is_none() {
            $wanted.$field.clone_from(&$live.$field);
        })+
    };
}

impl Origin for Source {
    fn locate(&self, error: Error) -> Error {
        let is_meant = |key: &str| {
            let hints = HINTS.iter().filter(|(own, _)| *own == key).map(|(_, hint)| *hint);
            hints.chain([key]).any(|word| error.text().contains(word))
        };
        let place =
            self.settings.iter().find(|(key, _)| is_meant(key)).map_or(&self.place, |own| &own.1);
        let located = Error::new(error.kind(), format!("{place}: {}", error.text()));
        error.entity().map_or(located.clone(), |entity| located.on(entity))
    }

    fn settings(&self, wanted: &Settings, live: Option<&Settings>) -> Settings {
        let mut wanted = wanted.clone();
        if let Some(live) = live {
            keep!(
                self, wanted, live,
                partitioning "EnablePartitioning", max_megabytes "MaxSizeInMegabytes",
                has_entity_wide_duplicates, auto_delete_on_idle, max_message_kilobytes,
                dead_letters_filter_errors, user_metadata, status, notes
            );
        }
        self.overrides.iter().fold(wanted, |own, change| change(own))
    }

    fn hub_options(&self, wanted: &HubOptions, live: Option<&HubOptions>) -> HubOptions {
        let mut wanted = wanted.clone();
        if let Some(live) = live {
            keep!(
                self, wanted, live,
                partitions "PartitionCount", retention "RetentionTimeInHours", cleanup_policy,
                tombstone_retention, min_compaction_lag, partition_megabytes,
                has_producer_timestamps, status
            );
        }
        self.hub_overrides.iter().fold(wanted, |own, change| change(own))
    }
}
