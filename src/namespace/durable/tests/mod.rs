//! Power cuts, failed writes, stalls and damage, played on a disk in memory.

mod damage;
mod drive;
mod failures;
mod stalls;
#[path = "../../../../tests/support/workload.rs"]
mod workload;
