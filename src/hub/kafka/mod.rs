//! Clients that behave as Kafka's do, over a namespace's event hubs and without a socket.
//!
//! ```
//! use hearthbus::kafka::{ConsumerOptions, OffsetReset, ProducerOptions, Record};
//! use hearthbus::{Namespace, Wait};
//!
//! let cluster = Namespace::builder("shop").build()?.kafka()?;
//! cluster.create_topic("clicks", 4)?;
//! let producer = cluster.create_producer(ProducerOptions::new());
//! producer.send("clicks", Record::new("/lamps").with_key("user-7")).wait()?;
//!
//! let options = ConsumerOptions::new("reports").offset_reset(OffsetReset::Earliest);
//! let mut consumer = cluster.create_consumer(["clicks"], options)?;
//! assert_eq!(consumer.poll(100).wait()?[0].value().unwrap(), "/lamps");
//! consumer.commit().wait()?;
//! # Ok::<(), hearthbus::Error>(())
//! ```

mod assignor;
mod cluster;
mod consumer;
#[cfg(feature = "kafka")]
pub(crate) mod endpoint;
mod headers;
mod partitioner;
mod producer;
mod record;

pub use assignor::Assignor;
pub use cluster::Cluster;
pub use consumer::{Consumer, ConsumerOptions, OffsetReset};
pub use partitioner::Partitioner;
pub use producer::{Producer, ProducerOptions};
pub use record::{ConsumerRecord, Record};

pub use super::kafka_group::{Commit, GroupDescription, GroupState};
