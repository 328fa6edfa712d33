//! Settings while a format is reading them, one at a time and in any order.

use std::time::Duration;

use crate::bus::model::settings::{Notes, Settings, names};
use crate::duration;
use crate::error::{Result, blame};
use crate::tier::Plan;
use crate::time::minutes;

/// The window of duplicate detection that is asked for without one.
const DEFAULT_WINDOW: Duration = minutes(10);
/// The note that holds a window which was given while detection is off. Its name is stored data.
pub(super) const UNUSED_WINDOW_NOTE: &str = "DuplicateDetectionHistoryTimeWindow";

/// It starts with the default of every setting.
#[derive(Default)]
pub(crate) struct Draft {
    pub(super) settings: Settings,
    // Outside formats have these two settings where `Settings` has one optional window.
    pub(super) detects_duplicates: bool,
    pub(super) window: Option<Duration>,
}

impl Draft {
    pub(crate) fn notes_mut(&mut self) -> &mut Notes {
        &mut self.settings.notes
    }

    fn unused_window(&self) -> Option<Duration> {
        if self.detects_duplicates { None } else { self.window }
    }

    pub(super) fn check_unused_window(&self, plan: &Plan) -> Result<()> {
        let Some(window) = self.unused_window() else { return Ok(()) };
        plan.check_duplicate_window(window).map_err(blame(names::DUPLICATE_WINDOW))
    }

    /// Keeps a window that was given while detection is off, so that it can be shown again.
    pub(crate) fn note_unused_window(&mut self) {
        if let Some(window) = self.unused_window() {
            self.settings.notes.0.insert(UNUSED_WINDOW_NOTE.to_owned(), duration::format(window));
        }
    }

    /// The settings are checked later, when an entity is given them.
    pub(crate) fn into_settings(mut self) -> Settings {
        if self.detects_duplicates {
            self.settings.duplicate_window = Some(self.window.unwrap_or(DEFAULT_WINDOW));
        }
        self.settings
    }
}

/// Azure shows a window even for an entity that does not detect duplicates.
pub(super) fn window_to_show(settings: &Settings) -> Duration {
    let unused_window = || duration::parse(settings.notes.0.get(UNUSED_WINDOW_NOTE)?);
    settings.duplicate_window.or_else(unused_window).unwrap_or(DEFAULT_WINDOW)
}
