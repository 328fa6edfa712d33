//! The decision log, which says what Azure does in silence.
//!
//! A [`Decision`] is something that the broker did, and the [`DecisionLog`] keeps the latest of them. Some
//! carry a [`Clue`], from which `traps` works out warnings. A [`Forecast`] says what a send would do.

mod clue;
mod decision;
mod forecast;
mod log;
mod traps;

pub(crate) use clue::Clue;
pub use decision::{Decision, DecisionKind};
pub use forecast::{Forecast, Original};
pub(crate) use log::DecisionLog;
