//! Event hubs, through the public API.

mod administration;
mod growth;
mod kafka_groups;
mod kafka_records;
mod placement;
mod processors;
mod reading;
mod retention;
mod sending;
pub mod site;
#[path = "../support/mod.rs"]
pub mod support;
