#![doc = include_str!("manual/links.md")]
#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]

#[cfg_attr(not(feature = "durable"), allow(dead_code, reason = "memory has no blobs"))]
mod blob;
mod brief;
mod bus;
mod call;
mod client;
mod clock;
#[cfg_attr(not(feature = "durable"), allow(dead_code, reason = "memory reads no records"))]
mod codec;
mod collections;
pub mod dedup;
#[cfg(feature = "topology")]
mod duration;
mod error;
mod explain;
mod faults;
mod filter;
mod handling;
mod hub;
#[cfg(all(test, hearthbus_loom))]
mod interleavings;
#[cfg(doc)]
pub mod manual;
mod message;
mod name;
mod namespace;
mod random;
pub mod routing;
mod shield;
mod status;
#[cfg_attr(not(feature = "durable"), allow(dead_code, reason = "memory reads no records"))]
mod store;
mod sync;
mod tier;
mod time;
#[cfg(feature = "topology")]
mod topology;
mod wait;
mod wait_key;
#[cfg(any(feature = "amqp", feature = "azure", feature = "kafka"))]
mod wire;

pub use bus::{
    Availability, Counts, Delivery, MessageState, Metrics, PartitionSnapshot, QueueDescription,
    QueueOptions, Receipt, ReceiveMode, ReceivedMessage, Receiver, Sender, SessionReceiver,
    SessionSnapshot, Sessions, Settlement, Snapshot, SubscriptionDescription, SubscriptionOptions,
    TopicDescription, TopicOptions, Transaction,
};
pub use bytes::Bytes;
pub use call::grouping::Outcomes;
pub use call::retry::RetryPolicy;
pub use client::Client;
pub use clock::Clock;
pub use error::{Error, ErrorKind, KafkaError, Result};
pub use explain::{Decision, DecisionKind, Forecast, History, Original};
pub use faults::{Fault, FaultHandle, Operation};
pub use filter::{CorrelationFilter, Filter, Rule, SqlAction, SqlFilter};
pub use handling::{HandlerOptions, HandlerResult};
pub use hub::{
    Checkpoint, CheckpointScope, CheckpointStore, Checkpointer, CleanupPolicy, EventReceipt,
    HubDescription, HubOptions, IdempotentOptions, IdempotentProducer, LoadBalancing, Ownership,
    PartitionProperties, Processor, ProcessorOptions, Producer, Reader, ReaderOptions,
    ReceivedEvent, StartPosition, kafka,
};
pub use message::{
    BodyKind, Decimal, IdKind, Message, MessageBatch, MessageId, PropertyValue, Uuid,
};
pub use namespace::{Namespace, NamespaceBuilder};
pub use status::EntityStatus;
pub use tier::{Limits, Tier};
#[cfg(feature = "topology")]
pub use topology::{Applied, ExportedTemplate, TemplateParameters, Topology, TopologyWarning};
pub use wait::{Reply, Wait};
#[cfg(hearthbus_fuzz)]
pub use wire::exercise;
#[cfg(any(feature = "amqp", feature = "kafka"))]
pub use wire::{AccessKey, Endpoint, EndpointOptions, Right};
#[cfg(feature = "azure")]
pub use wire::{AccessToken, ClientOptions};

#[cfg(all(test, feature = "durable"))]
extern crate self as hearthbus;
