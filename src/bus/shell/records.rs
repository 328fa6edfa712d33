//! The definition of a queue, topic or subscription on disk.
//!
//! Stored records. Never change one: `codec` says how a record gains a field.

use std::time::Duration;

use crate::bus::model::config::Config;
use crate::bus::model::settings::{Kind, Notes, Partitioning, Settings};
use crate::codec::{fields, variants};
use crate::status::EntityStatus;
use crate::time::Dates;

pub(super) struct DefinitionV1 {
    pub(super) kind: KindV1,
    pub(super) path: String,
    pub(super) settings: SettingsV1,
    pub(super) fragments: Option<usize>,
    pub(super) dates: Dates,
}

pub(super) enum KindV1 {
    Queue,
    Topic,
    Subscription,
}

pub(super) struct SettingsV1 {
    partitioning: PartitioningV1,
    duplicate_window: Option<Duration>,
    has_entity_wide_duplicates: bool,
    requires_session: bool,
    lock_duration: Duration,
    max_delivery_count: u32,
    time_to_live: Option<Duration>,
    auto_delete_on_idle: Option<Duration>,
    max_megabytes: u64,
    max_message_kilobytes: Option<usize>,
    dead_letters_expired: bool,
    dead_letters_filter_errors: bool,
    forward_to: Option<String>,
    forward_dead_letters_to: Option<String>,
    user_metadata: Option<String>,
    status: EntityStatus,
    /// Each is a name and a value.
    notes: Vec<(String, String)>,
}

enum PartitioningV1 {
    Unasked,
    AsTheTierDoes,
    Into(usize),
}

fields!(DefinitionV1 { kind, path, settings, fragments, dates });
variants!(KindV1 { 0 => Queue, 1 => Topic, 2 => Subscription });
variants!(PartitioningV1 { 0 => Unasked, 1 => AsTheTierDoes, 2 => Into(count) });
fields!(SettingsV1 {
    partitioning,
    duplicate_window,
    has_entity_wide_duplicates,
    requires_session,
    lock_duration,
    max_delivery_count,
    time_to_live,
    auto_delete_on_idle,
    max_megabytes,
    max_message_kilobytes,
    dead_letters_expired,
    dead_letters_filter_errors,
    forward_to,
    forward_dead_letters_to,
    user_metadata,
    status,
    notes
});

impl From<&Config> for DefinitionV1 {
    fn from(config: &Config) -> DefinitionV1 {
        DefinitionV1 {
            kind: config.kind.into(),
            path: config.path.to_string(),
            settings: config.settings.clone().into(),
            fragments: config.fragments,
            dates: config.dates,
        }
    }
}

impl From<Kind> for KindV1 {
    fn from(kind: Kind) -> KindV1 {
        match kind {
            Kind::Queue => KindV1::Queue,
            Kind::Topic => KindV1::Topic,
            Kind::Subscription => KindV1::Subscription,
        }
    }
}

impl From<KindV1> for Kind {
    fn from(kind: KindV1) -> Kind {
        match kind {
            KindV1::Queue => Kind::Queue,
            KindV1::Topic => Kind::Topic,
            KindV1::Subscription => Kind::Subscription,
        }
    }
}

impl From<Partitioning> for PartitioningV1 {
    fn from(partitioning: Partitioning) -> PartitioningV1 {
        match partitioning {
            Partitioning::Unasked => PartitioningV1::Unasked,
            Partitioning::AsTheTierDoes => PartitioningV1::AsTheTierDoes,
            Partitioning::Into(count) => PartitioningV1::Into(count),
        }
    }
}

impl From<PartitioningV1> for Partitioning {
    fn from(partitioning: PartitioningV1) -> Partitioning {
        match partitioning {
            PartitioningV1::Unasked => Partitioning::Unasked,
            PartitioningV1::AsTheTierDoes => Partitioning::AsTheTierDoes,
            PartitioningV1::Into(count) => Partitioning::Into(count),
        }
    }
}

impl From<Settings> for SettingsV1 {
    fn from(settings: Settings) -> SettingsV1 {
        SettingsV1 {
            partitioning: settings.partitioning.into(),
            duplicate_window: settings.duplicate_window,
            has_entity_wide_duplicates: settings.has_entity_wide_duplicates,
            requires_session: settings.requires_session,
            lock_duration: settings.lock_duration,
            max_delivery_count: settings.max_delivery_count,
            time_to_live: settings.time_to_live,
            auto_delete_on_idle: settings.auto_delete_on_idle,
            max_megabytes: settings.max_megabytes,
            max_message_kilobytes: settings.max_message_kilobytes,
            dead_letters_expired: settings.dead_letters_expired,
            dead_letters_filter_errors: settings.dead_letters_filter_errors,
            forward_to: settings.forward_to,
            forward_dead_letters_to: settings.forward_dead_letters_to,
            user_metadata: settings.user_metadata,
            status: settings.status,
            notes: settings.notes.0.into_iter().collect(),
        }
    }
}

impl From<SettingsV1> for Settings {
    fn from(record: SettingsV1) -> Settings {
        // Every field is named, so that a new setting cannot be overlooked here.
        Settings {
            partitioning: record.partitioning.into(),
            duplicate_window: record.duplicate_window,
            has_entity_wide_duplicates: record.has_entity_wide_duplicates,
            requires_session: record.requires_session,
            lock_duration: record.lock_duration,
            max_delivery_count: record.max_delivery_count,
            time_to_live: record.time_to_live,
            auto_delete_on_idle: record.auto_delete_on_idle,
            max_megabytes: record.max_megabytes,
            max_message_kilobytes: record.max_message_kilobytes,
            dead_letters_expired: record.dead_letters_expired,
            dead_letters_filter_errors: record.dead_letters_filter_errors,
            forward_to: record.forward_to,
            forward_dead_letters_to: record.forward_dead_letters_to,
            user_metadata: record.user_metadata,
            status: record.status,
            notes: Notes(record.notes.into_iter().collect()),
        }
    }
}
