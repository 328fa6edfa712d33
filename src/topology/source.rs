//! Where in the file an entity came from, and which settings the file gave it.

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

#[derive(Clone, Debug)]
pub(super) struct Source {
    pub(super) place: Place,
    settings: Vec<(&'static str, Place)>,
}

impl Source {
    pub(super) fn of(node: &Node<'_>) -> Source {
        Source { place: node.place.clone(), settings: Vec::new() }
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

    /// A setting that the emulators' format lacks stays as it is, unless the file or code gave one.
    fn keep<T: PartialEq + Clone>(&self, key: &str, wanted: &mut T, default: &T, live: &T) {
        if wanted == default && self.place_of(key).is_none() {
            *wanted = live.clone();
        }
    }
}

/// Calls `keep` for each field, with its key in the file if it has one.
macro_rules! keep {
    ($source:expr, $wanted:expr, $default:expr, $live:expr, $($field:ident $($key:literal)?),+) => {{
        let (mut wanted, default) = ($wanted.clone(), $default);
        $($source.keep(concat!($($key)?), &mut wanted.$field, &default.$field, &$live.$field);)+
        wanted
    }};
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

    fn update(&self, wanted: &Settings, live: &Settings) -> Settings {
        keep!(
            self, wanted, Settings::default(), live,
            partitioning "EnablePartitioning", max_megabytes "MaxSizeInMegabytes",
            has_entity_wide_duplicates, auto_delete_on_idle, max_message_kilobytes,
            dead_letters_filter_errors, user_metadata, status
        )
    }

    fn update_hub(&self, wanted: &HubOptions, live: &HubOptions) -> HubOptions {
        keep!(
            self, wanted, HubOptions::new(), live,
            partitions "PartitionCount", retention "RetentionTimeInHours", cleanup_policy,
            tombstone_retention, min_compaction_lag, partition_megabytes, has_producer_timestamps,
            status
        )
    }
}
