//! Queues and topics, through the public API.

mod clearing;
mod creating_if_missing;
mod messages;
mod metrics;
mod pages;
mod resubmitting;
#[path = "../support/mod.rs"]
pub mod support;

mod administration;
mod cures;
mod duplicates;
mod explaining;
mod faults;
mod filters;
mod forwarding;
mod history;
mod limits;
mod lost_locks;
mod model;
mod narrowed_faults;
mod partitioning;
mod processing;
mod processing_sessions;
mod resends;
mod retrying;
mod rules;
mod sessions;
mod settling;
mod shop;
mod status;
mod test_kit;
mod throttling;
mod time;
mod topics;
mod transactions;
mod waiting;
