//! Power cuts, failed writes, stalls and damage, played on a disk in memory.

mod backups;
mod churn;
mod damage;
mod drive;
mod failures;
mod full_disk;
#[cfg(feature = "kafka")]
mod kafka;
mod opening;
mod power_cuts;
#[path = "../../../../tests/support/rounds.rs"]
mod rounds;
mod stalls;
mod traffic;
mod upgrading;
#[path = "../../../../tests/support/workload.rs"]
mod workload;
