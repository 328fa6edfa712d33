//! Service Bus: queues and topics.
//!
//! Imports run one way, and never back:
//!
//! 1. `processor` runs users' handlers, through `client`, which has the handles that users hold.
//! 2. `shell` locks an entity's fragments, times them and wakes their receivers. For a connected
//!    handle, `remote` stands in its place.
//! 3. `fragment` is the pure state machine of one fragment.
//! 4. `model` is plain data.

mod client;
mod fragment;
pub(crate) mod model;
mod processor;
#[cfg_attr(not(feature = "azure"), allow(dead_code, reason = "nothing is remote"))]
pub(crate) mod remote;
mod shell;

#[cfg(feature = "amqp")]
pub(crate) use client::endpoint;
pub use client::receiver::Receiver;
pub use client::sender::Sender;
pub use client::session::{SessionReceiver, Sessions};
pub use client::transaction::Transaction;
pub(crate) use client::transaction::{EmbeddedTransaction, TransactionReach};
pub(crate) use model::address::{Address, SubQueueKind};
pub(crate) use model::config::Config;
pub use model::counts::Counts;
pub use model::description::{
    Availability, QueueDescription, SubscriptionDescription, TopicDescription,
};
pub use model::metrics::Metrics;
pub use model::options::{QueueOptions, SubscriptionOptions, TopicOptions};
pub use model::receipt::Receipt;
pub use model::received::{MessageState, ReceiveMode, ReceivedMessage};
pub(crate) use model::settings::{Kind, Settings};
pub use model::settlement::Settlement;
pub use model::snapshot::{PartitionSnapshot, SessionSnapshot, Snapshot};
pub use processor::Delivery;
#[cfg(feature = "durable")]
pub(crate) use shell::restoring;
pub(crate) use shell::{
    Broker, Directory, Entity, MANAGEMENT_CREDITS, QueueShell, ReceiverKind, ReceiverLink,
};
