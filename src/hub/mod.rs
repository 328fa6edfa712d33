//! Event Hubs: partitioned logs, and the clients that write and read them.
//!
//! Imports run down this table, and never back up.
//!
//! | Modules | Job |
//! |---|---|
//! | `client`, `processor`, `kafka` | The handles that users hold |
//! | `shell`, `remote` | The first locks the pure state, saves it, times it and wakes those who wait for it. The second takes its place for a connected handle |
//! | `partition`, `kafka_group` | Pure state machines, with no lock, clock or I/O |
//! | `model` | Plain data |
//!
//! One event goes through these files:
//!
//! 1. `client/embedded_producer.rs`: [`Producer::send_event`] makes a request.
//! 2. `shell/send.rs` checks the event, chooses a partition, and wakes the readers afterwards.
//! 3. `shell/layout.rs` locks the partition, and saves what changes in it.
//! 4. `partition/append.rs` admits the event, and `partition/log.rs` stamps and keeps it.
//! 5. `client/embedded_reader.rs`: [`Reader::receive_event`] looks for events, and waits if there are none.
//! 6. `shell/read.rs` decides how much the reader may have, and locks the partition.
//! 7. `partition/read.rs` copies the event out, and moves the reader's cursor past it.

mod client;
pub mod kafka;
mod kafka_group;
pub(crate) mod model;
mod partition;
mod processor;
#[cfg_attr(not(feature = "azure"), allow(dead_code, reason = "nothing is remote"))]
pub(crate) mod remote;
mod shell;

#[cfg(feature = "amqp")]
pub(crate) use client::endpoint;
pub use client::idempotent::{IdempotentOptions, IdempotentProducer};
pub use client::producer::Producer;
pub use client::reader::Reader;
pub use client::reader_options::ReaderOptions;
pub use model::checkpoint::{Checkpoint, CheckpointScope, CheckpointStore, Ownership};
pub(crate) use model::config::Config;
pub use model::description::{HubDescription, PartitionProperties};
pub use model::event::{EventReceipt, ReceivedEvent};
pub use model::options::{CleanupPolicy, HubOptions};
pub use model::position::StartPosition;
#[cfg(feature = "durable")]
pub(crate) use partition::EventUpgrader;
pub(crate) use processor::BuiltInStore;
pub use processor::{Checkpointer, LoadBalancing, Processor, ProcessorOptions};
pub(crate) use shell::Hub;
pub(crate) use shell::registry::{HubDirectory, Hubs};
