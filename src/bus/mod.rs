//! Service Bus: queues and topics.
//!
//! `fragment` is the pure state machine, `entity` the shell around a set of them, and `sender`,
//! `receiver`, `session` and `transaction` are the handles that users hold.

mod address;
mod broker;
mod call;
mod config;
mod counts;
mod courier;
mod dead_letter;
mod description;
mod entity;
mod fragment;
mod link;
mod lock_token;
mod options;
#[cfg(feature = "durable")]
mod pending;
mod placement;
mod receipt;
mod received;
mod receiver;
#[cfg(feature = "amqp")]
mod remote;
mod sender;
mod session;
mod settings;
mod settlement;
mod snapshot;
#[cfg(feature = "stream")]
mod stream;
mod throttle;
mod transaction;

pub(crate) use address::{Address, LaneKind};
pub(crate) use broker::{Broker, Directory};
pub(crate) use call::Call;
pub(crate) use config::Config;
pub use counts::Counts;
#[cfg(feature = "amqp")]
pub(crate) use dead_letter::{DESCRIPTION, REASON};
pub use description::{Availability, QueueDescription, SubscriptionDescription, TopicDescription};
#[cfg(feature = "durable")]
pub(crate) use entity::Definition;
pub(crate) use entity::{Entity, Inbox};
pub(crate) use link::Link;
pub use options::{QueueOptions, SubscriptionOptions, TopicOptions};
pub use receipt::Receipt;
pub use received::{MessageState, ReceiveMode, ReceivedMessage};
pub use receiver::Receiver;
pub use sender::Sender;
pub use session::{SessionReceiver, Sessions};
#[cfg(feature = "amqp")]
pub(crate) use settings::Notes;
#[cfg(any(feature = "amqp", feature = "topology"))]
pub(crate) use settings::{DEFAULT_WINDOW, Partitioning};
pub(crate) use settings::{Kind, Settings};
pub use settlement::Settlement;
pub use snapshot::{PartitionSnapshot, SessionSnapshot, Snapshot};
pub(crate) use throttle::MANAGEMENT_CREDITS;
pub use transaction::Transaction;
