//! Event hubs, through the public API.

mod administration;
mod clearing;
mod compaction;
mod explaining;
mod growth;
mod handling;
mod history;
mod kafka_consumer;
mod kafka_groups;
mod kafka_offsets;
mod kafka_records;
mod ordered_growth;
mod pages;
mod placement;
mod processors;
mod reading;
mod retention;
mod sending;
pub mod site;
#[path = "../support/mod.rs"]
pub mod support;
mod test_kit;
