//! Event Hubs: partitioned logs, and the clients that write and read them.
//!
//! `partition`, `balance` and `group` are pure, `shell` locks and wakes a hub's partitions, and
//! `producer`, `reader`, `processor` and `kafka` are the handles that users hold.

mod balance;
mod config;
mod consumer_group;
mod description;
mod event;
mod group;
mod idempotent;
pub mod kafka;
mod limits;
mod link;
mod options;
mod partition;
mod position;
mod processor;
mod producer;
mod reader;
mod registry;
mod shell;
mod stamp;
mod throttle;

pub(crate) use config::Config;
pub use description::{HubDescription, PartitionProperties};
pub use event::{EventReceipt, ReceivedEvent};
pub use idempotent::{IdempotentOptions, IdempotentProducer};
pub use options::{CleanupPolicy, HubOptions};
pub use position::StartPosition;
pub(crate) use processor::BuiltInStore;
pub use processor::{
    Checkpoint, CheckpointScope, CheckpointStore, Checkpointer, LoadBalancing, Ownership,
    Processor, ProcessorOptions,
};
pub use producer::Producer;
pub use reader::{Reader, ReaderOptions};
pub(crate) use registry::{HubDirectory, Hubs};
pub(crate) use shell::{Call, Hub};
