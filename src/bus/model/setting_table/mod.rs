//! One table of the settings of queues, topics and subscriptions, for every outside format.
//!
//! A format knows how to read and write each type of [`Value`], and nothing of any one setting.
//! It reads into a [`Draft`], and writes from an [`AnyDescription`]. So a new setting is a row in
//! `rows.rs`, and a new format is a column of [`Setting`] and a reader.

#![allow(dead_code, reason = "a build with one format leaves the other's columns unread")]

mod any_description;
mod draft;
pub(crate) mod merging;
mod rows;

use std::time::Duration;

pub(crate) use any_description::AnyDescription;
pub(crate) use draft::Draft;
pub(crate) use rows::HINTS;

use super::config::Config;
use super::settings::{Kind, Settings};
use crate::status::EntityStatus;

/// A row of the table.
pub(crate) struct Setting {
    /// What refusals call it. One that can be refused takes this from `settings::names`.
    pub(crate) name: &'static str,
    /// The kinds of entity that have it.
    pub(crate) kinds: &'static [Kind],
    /// Its element in the ATOM admin API, if it has one.
    pub(crate) atom: Option<&'static str>,
    /// Its key in the `properties` of Resource Manager, if it has one.
    pub(crate) arm: Option<&'static str>,
    /// Its key in the `Properties` of `Config.json`, if it has one.
    pub(crate) config_json: Option<JsonKey>,
    pub(crate) value: Value,
    /// Copies it from the first settings to the second.
    copy: fn(&Settings, &mut Settings),
    /// For a setting that is shown otherwise than it was given, such as a size that is shown for
    /// all fragments together: whether new settings only repeat what a live entity shows.
    is_echo: Option<fn(&Settings, &Config) -> bool>,
}

impl Setting {
    /// Whether the entity was given anything but the default.
    pub(crate) fn is_set_on(&self, entity: &AnyDescription) -> bool {
        let mut settings = Settings::default();
        (self.copy)(entity.settings(), &mut settings);
        settings != Settings::default()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct JsonKey {
    pub(crate) key: &'static str,
    if_absent: IfAbsent,
}

/// What becomes of a live entity's setting when a file that is applied to it lacks the key.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IfAbsent {
    /// It goes back to its default.
    Reset,
    /// It stays. This is for keys that the emulators lack, and so their files cannot have.
    Keep,
}

/// The type of a setting's value, with the ways to get and set it.
#[derive(Clone, Copy)]
pub(crate) enum Value {
    Flag { get: Getter<bool>, set: Setter<bool> },
    U32 { get: Getter<u32>, set: Setter<u32> },
    U64 { get: Getter<u64>, set: Setter<u64> },
    Usize { get: Getter<usize>, set: Setter<usize> },
    Duration { get: Getter<Duration>, set: Setter<Duration> },
    Status { get: Getter<EntityStatus>, set: Setter<EntityStatus> },
    Text { get: TextGetter, set: Setter<String> },
    // The name of a queue or topic, which a format may write as a URL.
    Target { get: TextGetter, set: Setter<String> },
}

type Getter<T> = fn(&AnyDescription) -> T;
type TextGetter = fn(&AnyDescription) -> Option<&str>;
type Setter<T> = fn(&mut Draft, T);

/// The settings that an entity of this kind has.
pub(crate) fn settings_of(kind: Kind) -> impl Iterator<Item = &'static Setting> {
    rows::SETTINGS.iter().filter(move |setting| setting.kinds.contains(&kind))
}

/// A flag that tunes speed on Azure. It is kept among the notes and given back, and changes
/// nothing. Every kind of entity accepts every hint.
pub(crate) struct Hint {
    name: &'static str,
    /// Its key in Resource Manager.
    pub(crate) arm: &'static str,
    /// The kinds of entity for which Resource Manager shows it.
    pub(crate) arm_kinds: &'static [Kind],
    default: Getter<bool>,
}

impl Hint {
    pub(crate) fn named(name: &str) -> Option<&'static Hint> {
        HINTS.iter().find(|hint| hint.name == name)
    }

    pub(crate) fn get(&self, entity: &AnyDescription) -> bool {
        match entity.settings().notes.0.get(self.name) {
            Some(note) => note == "true",
            None => (self.default)(entity),
        }
    }

    pub(crate) fn is_set_on(&self, entity: &AnyDescription) -> bool {
        entity.settings().notes.0.contains_key(self.name)
    }

    pub(crate) fn set(&self, draft: &mut Draft, is_on: bool) {
        draft.settings.notes.0.insert(self.name.to_owned(), is_on.to_string());
    }
}
