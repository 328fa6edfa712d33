//! Where in the file an entity came from, and which settings the file gave it.

use std::fmt;
use std::sync::Arc;

use super::node::{Format, Node};
use super::remarks::Place;
use crate::bus::model::setting_table::merging::{merge_arm, merge_config_json};
use crate::bus::{Config, Settings};
use crate::error::{Error, Reason};
use crate::hub::HubOptions;
use crate::hub::model::setting_table::merge_hub_options;
use crate::namespace::blueprint::Origin;
use crate::tier::Plan;

/// A change that code makes to what the file says.
pub(super) type Override<T> = Arc<dyn Fn(T) -> T + Send + Sync>;

/// The object of the file that declares a namespace, entity, subscription, rule, hub or group.
#[derive(Clone)]
pub(super) struct Declaration {
    pub(super) place: Place,
    format: Format,
    /// A template has only named it as the parent of something else.
    pub(super) is_implied: bool,
    given: Vec<GivenSetting>,
    pub(super) overrides: Vec<Override<Settings>>,
    pub(super) hub_overrides: Vec<Override<HubOptions>>,
}

#[derive(Clone)]
struct GivenSetting {
    /// The name of its row in the table of settings.
    name: &'static str,
    place: Place,
}

impl Declaration {
    pub(super) fn at(node: &Node<'_>) -> Declaration {
        Declaration {
            place: node.place.clone(),
            format: node.document.format,
            is_implied: false,
            given: Vec::new(),
            overrides: Vec::new(),
            hub_overrides: Vec::new(),
        }
    }

    /// Records that the file gives the named setting at `value`.
    pub(super) fn add_setting(&mut self, name: &'static str, value: &Node<'_>) {
        self.given.push(GivenSetting { name, place: value.place.clone() });
    }

    /// Where the file gives the named setting, if it does.
    pub(super) fn place_of(&self, name: &str) -> Option<&Place> {
        self.given.iter().find(|setting| setting.name == name).map(|setting| &setting.place)
    }

    fn gives(&self, name: &str) -> bool {
        self.place_of(name).is_some()
    }
}

impl Origin for Declaration {
    fn locate(&self, error: Error) -> Error {
        let place = match error.reason() {
            Some(Reason::Setting(name)) => self.place_of(name).unwrap_or(&self.place),
            _ => &self.place,
        };
        let located = Error::new(error.kind(), format!("{place}: {}", error.text()));
        match error.entity() {
            Some(entity) => located.on(entity),
            None => located,
        }
    }

    fn settings(&self, wanted: &Settings, live: Option<&Config>, plan: &Plan) -> Settings {
        let settings = match live {
            Some(live) if self.is_implied => live.settings.clone(),
            _ if self.format == Format::Arm => merge_arm(wanted, live, plan),
            Some(live) => {
                merge_config_json(wanted, &live.settings, |setting| self.gives(setting.name))
            }
            None => wanted.clone(),
        };
        overridden(settings, &self.overrides)
    }

    fn hub_options(&self, wanted: &HubOptions, live: Option<&HubOptions>) -> HubOptions {
        let options = match live {
            Some(live) => merge_hub_options(wanted, live, |setting| self.gives(setting.name)),
            None => wanted.clone(),
        };
        overridden(options, &self.hub_overrides)
    }

    fn displaces_default_rule(&self) -> bool {
        self.format == Format::Arm
    }
}

fn overridden<T>(mut settings: T, overrides: &[Override<T>]) -> T {
    for change in overrides {
        settings = change(settings);
    }
    settings
}

impl fmt::Debug for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.place)
    }
}
