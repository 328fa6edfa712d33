//! Service Bus: queues and topics.
//!
//! `fragment` is the pure state machine, `entity` the shell around a set of them, and `sender`,
//! `receiver`, `session` and `transaction` are the handles that users hold.

mod client;
mod fragment;
mod model;
mod shell;

pub(crate) use client::link::ReceiverLink;
pub use client::receiver::Receiver;
pub use client::sender::Sender;
pub use client::session::{SessionReceiver, Sessions};
pub use client::transaction::Transaction;
pub(crate) use model::address::{Address, SubQueueKind};
pub(crate) use model::config::Config;
pub use model::counts::Counts;
#[cfg(feature = "amqp")]
pub(crate) use model::dead_letter::{DESCRIPTION, REASON};
pub use model::description::{
    Availability, QueueDescription, SubscriptionDescription, TopicDescription,
};
pub use model::options::{QueueOptions, SubscriptionOptions, TopicOptions};
pub use model::receipt::Receipt;
pub use model::received::{MessageState, ReceiveMode, ReceivedMessage};
#[cfg(feature = "amqp")]
pub(crate) use model::settings::Notes;
#[cfg(any(feature = "amqp", feature = "topology"))]
pub(crate) use model::settings::{DEFAULT_WINDOW, Partitioning};
pub(crate) use model::settings::{Kind, Settings};
pub use model::settlement::Settlement;
pub use model::snapshot::{PartitionSnapshot, SessionSnapshot, Snapshot};
pub(crate) use shell::Definition;
pub(crate) use shell::broker::{Broker, Directory};
pub(crate) use shell::throttle::MANAGEMENT_CREDITS;
pub(crate) use shell::{Entity, QueueShell};
