//! The decision log, which says what Azure does in silence.
//!
//! A [`Decision`] is something that the broker did, and the [`DecisionLog`] keeps the latest of them.
//! Its `timeline` also keeps the routine steps, and gives a message's [`History`]. Some decisions
//! carry a [`Clue`], from which `traps` and `resends` work out warnings. A [`Forecast`] says what a
//! send would do.

mod clue;
mod decision;
mod forecast;
mod history;
mod kind;
mod log;
mod resends;
mod timeline;
mod traps;
mod watchlist;

pub(crate) use clue::Clue;
pub use decision::Decision;
pub(crate) use decision::Detail;
pub use forecast::{Forecast, Original};
pub use history::History;
pub use kind::DecisionKind;
pub(crate) use log::DecisionLog;
pub(crate) use resends::{Outline, receipt_mark};
