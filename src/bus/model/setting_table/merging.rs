//! What an update changes of a live entity's settings, and what it keeps.

use super::draft::UNUSED_WINDOW_NOTE;
use super::rows::SETTINGS;
use super::{AnyDescription, Draft, Hint, IfAbsent, Setting};
use crate::bus::model::config::Config;
use crate::bus::model::settings::Settings;
use crate::error::Result;
use crate::tier::Plan;

/// The settings that an ATOM description stands for. `live` is the entity that it updates, if any.
///
/// What a description leaves out has its default, in an update too. The entity keeps only what a
/// description cannot say, and what this one says just as the entity shows it.
pub(crate) fn merge_atom(
    mut draft: Draft,
    live: Option<&AnyDescription>,
    plan: &Plan,
) -> Result<Settings> {
    draft.check_unused_window(plan)?;
    draft.note_unused_window();
    let settings = draft.into_settings();
    let Some(live) = live else { return Ok(settings) };
    Ok(replace(settings, &live.config, |setting| setting.atom.is_some()))
}

/// The settings that Resource Manager's properties stand for, by the rule of [`merge_atom`]. A `live`
/// entity keeps its keys too, since they are no property there.
pub(crate) fn merge_arm(wanted: &Settings, live: Option<&Config>, plan: &Plan) -> Settings {
    let mut settings = wanted.clone();
    // A template that was exported from Azure has each size as Azure shows it.
    settings.max_megabytes = settings.fragment_size_if_total(plan).unwrap_or(wanted.max_megabytes);
    let Some(live) = live else { return settings };
    let mut settings = replace(settings, live, |setting| setting.arm.is_some());
    let is_property = |note: &str| Hint::named(note).is_some() || note == UNUSED_WINDOW_NOTE;
    let kept_notes = live.settings.notes.0.iter().filter(|(name, _)| !is_property(name));
    settings.notes.0.extend(kept_notes.map(|(name, text)| (name.clone(), text.clone())));
    settings
}

/// `can_say` tells whether the format of the new settings has a setting.
fn replace(mut settings: Settings, live: &Config, can_say: fn(&Setting) -> bool) -> Settings {
    for setting in SETTINGS {
        let is_echo = setting.is_echo.is_some_and(|is_echo| is_echo(&settings, live));
        if !can_say(setting) || is_echo {
            (setting.copy)(&live.settings, &mut settings);
        }
    }
    // An update that turns detection off is refused for that, and not for a setting that its
    // client has never heard of.
    if settings.duplicate_window.is_none() {
        settings.has_entity_wide_duplicates = false;
    }
    settings
}

/// The settings of a live entity once a `Config.json` is applied. `is_given` tells whether the file
/// has a setting's key. The entity keeps whatever the format cannot say.
pub(crate) fn merge_config_json(
    from_file: &Settings,
    live: &Settings,
    is_given: impl Fn(&Setting) -> bool,
) -> Settings {
    let mut settings = live.clone();
    for setting in SETTINGS {
        if let Some(json) = setting.config_json
            && (json.if_absent == IfAbsent::Reset || is_given(setting))
        {
            (setting.copy)(from_file, &mut settings);
        }
    }
    settings
}
