//! Event Hubs: partitioned logs, and the clients that write and read them.
//!
//! `partition`, `balance` and `group` are pure, `shell` locks and wakes a hub's partitions, and
//! `producer`, `reader`, `processor` and `kafka` are the handles that users hold.

mod client;
pub mod kafka;
mod kafka_group;
mod model;
mod partition;
mod processor;
mod shell;

pub use client::idempotent::{IdempotentOptions, IdempotentProducer};
pub use client::producer::Producer;
pub use client::reader::{Reader, ReaderOptions};
pub(crate) use model::config::Config;
pub use model::description::{HubDescription, PartitionProperties};
pub use model::event::{EventReceipt, ReceivedEvent};
pub use model::options::{CleanupPolicy, HubOptions};
pub use model::position::StartPosition;
pub(crate) use processor::BuiltInStore;
pub use processor::{
    Checkpoint, CheckpointScope, CheckpointStore, Checkpointer, LoadBalancing, Ownership,
    Processor, ProcessorOptions,
};
pub(crate) use shell::Hub;
pub(crate) use shell::registry::{HubDirectory, Hubs};
