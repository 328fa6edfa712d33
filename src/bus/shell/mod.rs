//! The shell of queues and topics: it locks their fragments, times them and wakes their receivers.
//!
//! An [`Entity`] is a queue or topic, and a [`ReceiverLink`] is one receiver's way into it. Only
//! `fragments` locks a fragment.
//!
//! Locks are taken in this order: the clock's playing of timers, administration, the forwarder, an
//! entity's subscriptions, duplicate shards by index, one fragment, then anything else.

mod admin;
mod bodies;
mod broker;
mod cargo;
mod clearing;
mod doorbell;
#[cfg(feature = "amqp")]
mod endpoint;
mod entity;
mod forwarder;
mod fragments;
mod idle;
mod inspection;
mod link;
mod pending;
mod queue;
mod receive;
mod records;
#[cfg(feature = "durable")]
pub(crate) mod restoring;
mod resubmit;
mod saving;
mod send;
mod sessions;
mod settle;
mod shards;
mod stalled;
mod subscriptions;
mod throttle;
mod topic;
mod transact;
mod watching;

pub(crate) use broker::{Broker, Directory};
pub(crate) use entity::Entity;
pub(crate) use link::{Attempt, ReceiverKind, ReceiverLink};
pub(crate) use queue::QueueShell;
pub(super) use sessions::AcceptedSession;
pub(crate) use throttle::MANAGEMENT_CREDITS;
pub(super) use transact::{SendStep, SettleStep, StateStep, Steps};
