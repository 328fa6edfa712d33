//! The plain data of event hubs: settings, positions, and what calls answer with.

pub(crate) mod checkpoint;
pub(crate) mod config;
pub(crate) mod description;
pub(crate) mod event;
pub(crate) mod group_progress;
pub(crate) mod limits;
mod made_up;
pub(crate) mod options;
pub(crate) mod position;
#[cfg(feature = "topology")]
pub(crate) mod setting_table;
pub(crate) mod stamp;
