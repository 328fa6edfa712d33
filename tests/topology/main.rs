//! Loading and applying `Config.json`.
#![cfg(feature = "topology")]

mod applying;
mod reading;
mod sample;
#[path = "../support/mod.rs"]
pub mod support;
