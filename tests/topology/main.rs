//! Loading and applying `Config.json` and templates, and exporting.
#![cfg(feature = "topology")]

mod applying;
mod exporting;
mod expressions;
mod reading;
mod sample;
#[path = "../support/mod.rs"]
pub mod support;
mod templates;
